package view_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode"

	"github.com/charmbracelet/x/ansi"

	"batchscope/internal/config/settings"
	"batchscope/internal/screen/view"
	"batchscope/internal/tokens/text"
	"batchscope/model"
	"batchscope/scenarios"
)

const hostile = "日本語 👩\u200d💻 \x1b[2J\x1b]0;x\a e\u0301 🇫🇷 <b>\u202e\n\t"

func hostileScenario() *model.Scenario {
	s := &model.Scenario{Name: hostile, Settings: model.Settings{"block_size": "4", "num_gpu_blocks": "40", "max_num_seqs": "3"}}
	for i := range 6 {
		s.Requests = append(s.Requests, model.Request{
			ID: fmt.Sprint(strings.Repeat("x", i%2), hostile, i), ArrivalUS: int64(i) * 10_000, MaxNewTokens: 12, Priority: i,
			Prompt: model.Listed(text.Encode(hostile + fmt.Sprint(i))), IsText: true,
			Class: hostile, Conversation: hostile, CacheSalt: strings.Repeat(hostile, i%2),
			Measured: &model.Measured{TTFTUS: 20_000, E2EUS: 900_000, QueueUS: model.Never},
		})
	}
	return s
}

// Each run is shown at random steps and sizes, and poked with every cursor.
func TestEveryFrameFillsItsWindowExactly(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	runs := []*model.Scenario{hostileScenario(), {Name: "empty"}, load(t, "tour", "num_gpu_blocks=100000"),
		load(t, "tour", "num_speculative_tokens=3"), load(t, "tour", "workers=9", "dp_size=2")}
	for _, entry := range scenarios.BuiltIn() {
		runs = append(runs, load(t, entry.Name))
	}
	for _, p := range settings.Policies() {
		runs = append(runs, load(t, "tour", "engine_type="+string(p.Engine), "policy="+string(p.Policy)))
	}
	for n, scenario := range runs {
		s, other := show(t, scenario, 0, 0), show(t, runs[(n+1)%len(runs)], 0, 0)
		for range 25 {
			s.at(random.IntN(90) - 1)
			shuffle(s, random)
			if s.Versus = nil; random.IntN(5) == 0 {
				s.versus(other, "one", hostile)
			}
			f := s.frame()
			checkGrid(t, f, s.State)
			x, y := random.IntN(s.Width+1), random.IntN(s.Height+1)
			f.Move(&s.State, random.IntN(9)-4, random.IntN(9)-4, s.run.Snapshot)
			f.Wheel(&s.State, x, y, random.IntN(9)-4)
			f.ZoomMap(&s.State, random.IntN(3)-1)
			f.Click(&s.State, x, y)
		}
	}
}

func shuffle(s *stage, random *rand.Rand) {
	sometimes := func() bool { return random.IntN(5) == 0 }
	s.Width, s.Height = 80+random.IntN(130), 24+random.IntN(36)
	if s.Bare = sometimes(); s.Bare || sometimes() {
		s.Width, s.Height = 1+random.IntN(90), 1+random.IntN(26)
	}
	anyPane := func() view.Pane { return view.AllPanes()[random.IntN(len(view.AllPanes()))] }
	if random.IntN(2) == 1 {
		s.Layout = s.Layout.Next()
	}
	s.Detail = sometimes()
	s.Focus, s.Sort = view.PaneWithKey(anyPane().Key()), model.SortKey(random.IntN(5))
	s.Zoomed, s.Present, s.ASCII = sometimes(), sometimes(), sometimes()
	s.Panes, s.Caption, s.Panel, s.Prompt, s.Banners = nil, nil, nil, nil, nil
	s.Hints = []view.Hint{{Key: "q", Does: hostile}}
	long := strings.Repeat(hostile, random.IntN(30))
	s.Flash = view.Span{Text: long[:random.IntN(2)*len(long)]}
	if sometimes() {
		s.Panes = []view.Pane{anyPane(), anyPane()}
	}
	if sometimes() {
		s.Caption = &view.Caption{Title: long, Text: long, Choices: []string{long, hostile}, Point: anyPane()}
	}
	input := new(view.NewInput(long))
	input.SetCursor(random.IntN(999))
	input.Label, input.Marked = ">", random.IntN(99)
	if sometimes() {
		s.Panel = &view.Panel{
			Title: long, Input: input, Lines: append(view.Glossary(), view.Text(view.Bad, long)), Note: view.Text(view.Plain, long),
			Cursor: random.IntN(80) - 1, Bar: []view.Segment{{Label: long, Size: 1, Glyph: '#'}},
		}
	}
	if sometimes() {
		s.Prompt, s.Banners = input, []view.Span{{Text: long}}
	}
}

func checkGrid(t *testing.T, f *view.Frame, s view.State) {
	t.Helper()
	lines := strings.Split(f.ANSI(view.TrueColor), "\n")
	if len(lines) != s.Height {
		t.Fatalf("%d rows in a window of %d", len(lines), s.Height)
	}
	for _, line := range lines {
		if w := ansi.StringWidth(line); w != s.Width {
			t.Fatalf("a row of %d columns in a window of %d: %q", w, s.Width, line)
		}
	}
	if strings.ContainsFunc(f.Text(), func(r rune) bool { return r != '\n' && unicode.IsControl(r) || s.ASCII && r > '~' }) {
		t.Fatalf("a character that does not belong (ASCII is %v):\n%q", s.ASCII, f.Text())
	}
}

func TestHostileTextKeepsColumnsStraight(t *testing.T) {
	f := show(t, hostileScenario(), 150, 12).only(view.Requests).at(4).frame()
	column := -1
	for y := 2; y < 5; y++ {
		x := 0
		for x < 150 && !strings.ContainsRune("●▆·", f.At(x, y).Rune) {
			x++
		}
		if x == 150 || column >= 0 && x != column {
			t.Fatalf("the state in row %d starts at %d, the one above at %d:\n%s", y, x, column, f.Text())
		}
		column = x
	}
}
