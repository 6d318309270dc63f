package text

import (
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

// cl100k takes white space up to its last line end as one piece. The library's
// splitter ends the piece at the first, so "\n \n" becomes two tokens where it
// should be one. Such pieces are found and merged here instead.

// blankLines returns the first piece of s that has a space or a tab between two line ends.
func blankLines(s string) (from, to int, found bool) {
	for at := 0; ; at = to {
		end := strings.IndexAny(s[at:], "\r\n")
		if end < 0 {
			return 0, 0, false
		}
		from = at + len(strings.TrimRightFunc(s[at:at+end], unicode.IsSpace))
		to = len(s) - len(strings.TrimLeftFunc(s[from:], unicode.IsSpace))
		// Punctuation keeps the line ends that come straight after it.
		if last, _ := utf8.DecodeLastRuneInString(s[:from]); from > 0 && !unicode.IsLetter(last) && !unicode.IsNumber(last) {
			from = to - len(strings.TrimLeft(s[from:to], "\r\n"))
		}
		piece := s[from : from+strings.LastIndexAny(s[from:to], "\r\n")+1]
		if strings.ContainsAny(strings.TrimRight(piece, "\r\n"), "\r\n") {
			return from, from + len(piece), true
		}
	}
}

// ranks gives each token's id, which is also the order in which pairs merge.
var ranks = sync.OnceValue(func() map[string]int32 {
	byText := make(map[string]int32, vocabularySize)
	for id := range int32(vocabularySize) {
		byText[Decode([]int32{id})] = id
	}
	return byText
})

// appendMerged adds the tokens of one piece: it merges the pair of lowest rank until none is a token.
func appendMerged(ids []int32, piece string) []int32 {
	const longest = 256 // merging takes the square of this
	for ; len(piece) > longest; piece = piece[longest:] {
		ids = appendMerged(ids, piece[:longest])
	}
	starts := make([]int, len(piece)+1)
	for i := range starts {
		starts[i] = i
	}
	for {
		best, lowest := -1, int32(vocabularySize)
		for i := 0; i+2 < len(starts); i++ {
			if rank, ok := ranks()[piece[starts[i]:starts[i+2]]]; ok && rank < lowest {
				best, lowest = i, rank
			}
		}
		if best < 0 {
			break
		}
		starts = slices.Delete(starts, best+1, best+2)
	}
	for i := range len(starts) - 1 {
		ids = append(ids, ranks()[piece[starts[i]:starts[i+1]]])
	}
	return ids
}
