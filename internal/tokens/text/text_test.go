package text

import (
	"math"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

func TestEncodeGivesCl100kIDs(t *testing.T) {
	if got, want := Encode("hello world"), []int32{15339, 1917}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if got := Encode(""); len(got) != 0 {
		t.Errorf("empty text gave %v", got)
	}
}

func TestLongTextTokenizesAsItDoesWhole(t *testing.T) {
	for _, line := range []string{
		"It's 1234567 o'clock;  they'll   wait.\r\n\r\n\tfunc(x) {}\n",
		"连续批处理让请求随时加入，也随时离开。",
		"12345678,",
	} {
		s := strings.Repeat(line, 3*maxChunk/len(line))
		whole, _, err := cl100k().Encode(s)
		if err != nil {
			t.Fatal(err)
		}
		if !slices.EqualFunc(Encode(s), whole, func(a int32, b uint) bool { return uint(a) == b }) {
			t.Errorf("cutting changed the tokens of %q repeated", line)
		}
	}
}

func TestEndlessWordsSurviveARoundTrip(t *testing.T) {
	for _, unit := range []string{"a", " ", "\n", " \n", "!", "7", "語", "🙂", "\x7f", "a\x7f"} {
		s := strings.Repeat(unit, 100_000/len(unit))
		if Decode(Encode(s)) != s {
			t.Errorf("%q repeated did not come back", unit)
		}
	}
}

func TestDecodeTakesAnyID(t *testing.T) {
	got := Decode([]int32{15339, -1, vocabularySize, math.MaxInt32, math.MinInt32, 1917})
	if want := "hello���� world"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	for id := range int32(vocabularySize) {
		if Decode([]int32{id}) == "" {
			t.Fatalf("token %d has no text", id)
		}
	}
}

func TestClean(t *testing.T) {
	for in, want := range map[string]string{
		"plain 語 🙂":        "plain 語 🙂",
		"a\tb\nc":          "a b c",
		"\x1b[31mred":      "�[31mred",
		"\u009b2J\x7f\x00": "�2J��",
		"bad\xffbyte":      "bad�byte",
		"ab\u202ecd":       "abcd",
	} {
		if got := Clean(in); got != want {
			t.Errorf("Clean(%q) = %q, want %q", in, got, want)
		}
	}
}

func FuzzText(f *testing.F) {
	f.Add("Hello, \x1b[2J wörld\xff")
	f.Fuzz(func(t *testing.T, s string) {
		if c := Clean(s); !utf8.ValidString(c) || strings.ContainsFunc(c, unicode.IsControl) {
			t.Errorf("Clean left %q", c)
		}
		if back := Decode(Encode(s)); utf8.ValidString(s) && back != s {
			t.Errorf("came back as %q", back)
		}
	})
}

func BenchmarkEncode(b *testing.B) {
	for name, unit := range map[string]string{"prose": "The scheduler picks a batch, then runs it. ", "word": "a", "spaces": " "} {
		s := strings.Repeat(unit, 1<<20/len(unit))
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(s)))
			for b.Loop() {
				Encode(s)
			}
		})
	}
}
