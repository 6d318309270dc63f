package jsonyaml

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"batchscope/internal/files/textfile"
	"batchscope/model"
)

// Scalar returns a string's content or the spelling of anything else, and ""
// for what is not given. The result shares memory with the document.
func (v Value) Scalar() string {
	switch {
	case v.IsText():
		return v.json.Str
	case v.Given():
		return v.json.Raw
	}
	return ""
}

// Text returns a string, or a number or truth value as it was spelled, and "" for what is not given.
func (v Value) Text() string {
	if v.NotFinite() {
		v.Failf("%s is %s, which JSON does not allow; give a value, or leave it out", v.name, v.json.Raw)
		return ""
	}
	if v.IsList() || v.IsObject() {
		v.Want("text")
		return ""
	}
	return strings.Clone(v.Scalar())
}

// Choice returns which of these words the value is, whatever its case and dashes.
func (v Value) Choice(words ...string) string {
	word := strings.ReplaceAll(strings.ToLower(v.Text()), "-", "_")
	switch {
	case slices.Contains(words, word):
		return word
	case word == "":
		v.Want("one of " + strings.Join(words, ", "))
	default:
		v.Failf("unknown %s %s; %s", v.name, textfile.Quote(word), Suggest(word, words))
	}
	return ""
}

// digits returns a number's spelling, even if it was quoted or has YAML's underscores.
func (v Value) digits() string {
	if v.IsText() {
		return strings.ReplaceAll(strings.TrimSpace(v.json.Str), "_", "")
	}
	return v.json.Raw
}

func (v Value) whole() (int64, bool) {
	digits := v.digits()
	if n, err := strconv.ParseInt(digits, 10, 64); err == nil {
		return n, true
	}
	f, err := strconv.ParseFloat(digits, 64)
	return int64(f), err == nil && f == math.Trunc(f) && math.Abs(f) <= 1<<53
}

// Int returns a whole number from least to most.
func (v Value) Int(least, most int) int {
	n, ok := v.whole()
	if !ok || n < int64(least) || n > int64(most) {
		v.Want("a whole number " + describeRange(float64(least), float64(most)))
		return least
	}
	return int(n)
}

// Tokens returns a count of tokens within the limit.
func (v Value) Tokens() int {
	if f, _ := strconv.ParseFloat(v.digits(), 64); f > model.MaxTokens {
		v.Failf("%s", textfile.TooManyTokens(v.name))
	}
	return v.Int(0, model.MaxTokens)
}

// Uint returns any whole number that is not negative.
func (v Value) Uint() uint64 {
	n, err := strconv.ParseUint(v.digits(), 10, 64)
	if err != nil {
		v.Want("a whole number from 0 to 2^64-1")
	}
	return n
}

// Float returns a number from least to most.
func (v Value) Float(least, most float64) float64 {
	f, err := strconv.ParseFloat(v.digits(), 64)
	if err != nil || !(f >= least && f <= most) {
		v.Want("a number " + describeRange(least, most))
		return least
	}
	return f
}

// describeRange words a range, leaving out an end that only a fault would reach.
func describeRange(least, most float64) string {
	format := func(f float64) string { return strconv.FormatFloat(f, 'f', -1, 64) }
	switch {
	case least < -1e18:
		return "of ordinary size"
	case most > 1e18:
		return "from " + format(least) + " up"
	}
	return "from " + format(least) + " to " + format(math.Floor(most))
}

// Micros returns a time given as whole microseconds or with a unit, like "1.5s".
func (v Value) Micros() int64 {
	if n, ok := v.whole(); ok && n >= 0 {
		return n
	}
	if d, err := time.ParseDuration(strings.ReplaceAll(v.digits(), " ", "")); err == nil && d >= 0 {
		return d.Round(time.Microsecond).Microseconds()
	}
	v.Want("whole microseconds from 0 to 2^63-1, or a time such as 250ms")
	return 0
}

// Bool returns a truth value.
func (v Value) Bool() bool {
	switch strings.ToLower(v.Scalar()) {
	case "true", "yes", "on":
		return true
	case "false", "no", "off":
	default:
		v.Want("true or false")
	}
	return false
}

// TokenIDs returns a list of token ids. It is never nil.
func (v Value) TokenIDs() []int32 {
	n := strings.Count(v.json.Raw, ",") + 1
	if n > model.MaxTokens {
		v.Failf("%s", textfile.TooManyTokens(v.name))
		return []int32{}
	}
	ids := make([]int32, 0, n)
	for item := range v.Items() {
		ids = append(ids, int32(item.Int(math.MinInt32, math.MaxInt32)))
	}
	return ids
}
