// Package text turns text into cl100k tokens and back, and makes text from
// files and clients safe to show.
package text

import (
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/tiktoken-go/tokenizer/codec"
)

// vocabularySize is the number of ordinary cl100k tokens. Their ids count from 0.
const vocabularySize = 100256

// maxChunk bounds the bytes that go to the tokenizer at once, since it needs
// some forty times its input in memory.
const maxChunk = 16 << 10

// The library's splitter drops DEL, and no other character, so it is kept from
// it. DEL is part of no token but its own.
const del, delToken = '\x7f', 221

// cl100k loads the vocabulary on first use. Naming this one codec, and not the
// library's chooser, keeps the other vocabularies out of the binary.
var cl100k = sync.OnceValue(codec.NewCl100kBase)

// Encode returns the cl100k tokens of s, in time and memory proportional to its
// length. Invalid UTF-8 reads as U+FFFD. It is safe for concurrent use.
func Encode(s string) []int32 {
	from, to, found := blankLines(s)
	if !found {
		return EncodeVersion1(s)
	}
	var ids []int32
	merged := map[string][]int32{} // the same indentation comes again and again
	for ; found; from, to, found = blankLines(s) {
		if merged[s[from:to]] == nil {
			merged[s[from:to]] = appendMerged(nil, s[from:to])
		}
		ids, s = append(append(ids, EncodeVersion1(s[:from])...), merged[s[from:to]]...), s[to:]
	}
	return append(ids, EncodeVersion1(s)...)
}

// EncodeVersion1 is Encode as the library has it, with blank lines split apart.
// Scenario files of version 1 were written so, and must replay the same.
func EncodeVersion1(s string) []int32 {
	if len(s) >= longText {
		return encodeLong(s)
	}
	return appendTokens(make([]int32, 0, len(s)/4+1), s)
}

func appendTokens(ids []int32, s string) []int32 {
	for s != "" {
		if s[0] == del {
			ids, s = append(ids, delToken), s[1:]
			continue
		}
		n := chunkLen(s)
		// Only a strict codec or a match time limit can fail, and neither is set.
		part, _, _ := cl100k().Encode(s[:n])
		for _, id := range part {
			ids = append(ids, int32(id))
		}
		s = s[n:]
	}
	return ids
}

// chunkLen returns how much of s to tokenize at once. It cuts where cl100k
// would cut anyway, if the chunk has such a place, so that only text with no
// word ending in maxChunk bytes can tokenize otherwise than it does whole.
func chunkLen(s string) int {
	if at := strings.IndexByte(s[:min(len(s), maxChunk)], del); at >= 0 {
		return at
	}
	if len(s) <= maxChunk {
		return len(s)
	}
	for i := maxChunk; i > 0; i-- {
		if endsPiece(s[:i], s[i:]) {
			return i
		}
	}
	for i := maxChunk; i > maxChunk-utf8.UTFMax; i-- {
		if utf8.RuneStart(s[i]) {
			return i
		}
	}
	return maxChunk
}

// endsPiece reports whether no token can span the gap between two texts: a run
// of letters or of digits ends there.
func endsPiece(before, after string) bool {
	if !utf8.RuneStart(after[0]) {
		return false
	}
	last, _ := utf8.DecodeLastRuneInString(before)
	next, _ := utf8.DecodeRuneInString(after)
	return unicode.IsLetter(last) && !unicode.IsLetter(next) || unicode.IsNumber(last) && !unicode.IsNumber(next)
}

// Decode returns the text of these tokens. An id that is neither in the vocabulary
// nor from Foreign reads as U+FFFD. A token can hold part of a character, so the result need not be
// valid UTF-8; pass it through Clean to show it.
func Decode(ids []int32) string {
	var out strings.Builder
	known := make([]uint, 0, len(ids))
	flush := func() {
		if len(known) > 0 {
			// It fails only for ids outside the vocabulary, which never get here.
			s, _ := cl100k().Decode(known)
			out.WriteString(s)
			known = known[:0]
		}
	}
	for _, id := range ids {
		if id >= 0 && id < vocabularySize {
			known = append(known, uint(id))
			continue
		}
		flush()
		out.WriteString(foreignWord(id))
	}
	flush()
	return out.String()
}
