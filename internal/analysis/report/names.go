package report

import (
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"batchscope/internal/tokens/text"
	"batchscope/model"
)

const (
	capitals = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	// A tag's later characters are no capitals, so tags stay apart when they touch.
	smallLetters = "abcdefghijkmnopqrstuvwxyz"
	// An id is its own tag if it is a number of up to longestNumber digits, or has up
	// to longestWord characters, or longestCode if the other ids are as short.
	longestNumber, longestCode, longestWord = 8, 3, 2
)

// Tag returns a request's name on screen, which `why` takes too. It is the id if
// that is a number or short, and the number if all ids are one word and a number,
// as in req-1550. Other requests are A to Z, then Aa, Ab and so on without end.
func Tag(r model.Roster, ref model.Ref) string {
	if ref < 0 {
		return "?"
	}
	if request := r.Get(ref); request != nil {
		isLong := func(other *model.Request) bool { return !fitsAsTag(other.ID, longestCode) }
		if fitsAsTag(request.ID, longestWord) || !isLong(request) && !slices.ContainsFunc(firstRequests(r), isLong) {
			return request.ID
		}
		if number, ok := numberAfterCommonStart(r, request.ID); ok {
			return number
		}
	}
	tag := letters(int(ref))
	if len(tag) <= longestCode && slices.ContainsFunc(firstRequests(r), func(other *model.Request) bool { return other.ID == tag }) {
		return tag + "'"
	}
	return tag
}

// firstRequests is the sample by which a roster's ids are judged, so that a tag takes constant time.
func firstRequests(r model.Roster) []*model.Request {
	return r.Requests[:min(len(r.Requests), len(capitals))]
}

func fitsAsTag(id string, longest int) bool {
	if id == "" || len(id) > longestNumber || strings.ContainsFunc(id, func(c rune) bool { return c <= ' ' || c > '~' }) {
		return false
	}
	return len(id) <= longest || isNumber(id)
}

func numberAfterCommonStart(r model.Roster, id string) (number string, ok bool) {
	start := strings.TrimRight(id, digits)
	number = id[len(start):]
	return number, number != "" && len(number) <= longestNumber &&
		!slices.ContainsFunc(firstRequests(r), func(other *model.Request) bool { return !strings.HasPrefix(other.ID, start) })
}

// letters counts A to Z, Aa to Zz, Aaa and so on.
func letters(n int) string {
	if n < len(capitals) {
		return capitals[n : n+1]
	}
	n -= len(capitals)
	return letters(n/len(smallLetters)) + string(smallLetters[n%len(smallLetters)])
}

// Find returns the request that has this id, or else this tag. A # may come first.
func Find(r model.Roster, name string) (ref model.Ref, found bool) {
	bare := strings.TrimPrefix(name, "#")
	for _, matches := range []func(model.Ref) bool{
		func(ref model.Ref) bool { return r.Get(ref).ID == name },
		func(ref model.Ref) bool { return r.Get(ref).ID == bare },
		func(ref model.Ref) bool { return Tag(r, ref) == bare },
	} {
		for i := range r.Requests {
			if ref := r.First + model.Ref(i); matches(ref) {
				return ref, true
			}
		}
	}
	return model.Nobody, false
}

// Name returns a request's id, or its tag if a live run has forgotten it.
func Name(r model.Roster, ref model.Ref) string {
	if request := r.Get(ref); request != nil {
		return text.Clean(request.ID)
	}
	return Tag(r, ref)
}

// ShortID fits an id into width cells. It cuts the start, since ids differ at the end.
func ShortID(id string, width int) string {
	if over := ansi.StringWidth(id) - width; over > 0 {
		return ansi.TruncateLeft(id, over+1, "…")
	}
	return id
}

// Namer names a request in a sentence.
type Namer func(model.Ref) string

// Tags names requests by tag, as the screen does.
func Tags(r model.Roster) Namer {
	return func(ref model.Ref) string { return apartFromFigures(Tag(r, ref)) }
}

// Names names requests by id, as the source does.
func Names(r model.Roster) Namer {
	return func(ref model.Ref) string { return apartFromFigures(Name(r, ref)) }
}

// apartFromFigures keeps a trace's row number from reading as a quantity.
func apartFromFigures(name string) string {
	if isNumber(name) {
		return "#" + name
	}
	return name
}

const digits = "0123456789"

func isNumber(name string) bool { return strings.Trim(name, digits) == "" }

// list returns "A", "A and B", "A, B and C" or "A, B and 7 others".
func (name Namer) list(refs []model.Ref) string {
	const most = 3
	var names []string
	for i, ref := range refs {
		if i == most-1 && len(refs) > most {
			names = append(names, num(len(refs)-i)+" others")
			break
		}
		names = append(names, name(ref))
	}
	return and(names)
}

func and(items []string) string {
	if len(items) < 2 {
		return strings.Join(items, "")
	}
	return strings.Join(items[:len(items)-1], ", ") + " and " + items[len(items)-1]
}
