package view_test

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"testing"

	"batchscope/internal/analysis/report"
	"batchscope/internal/config/settings"
	"batchscope/internal/screen/survey"
	"batchscope/internal/screen/view"
	"batchscope/internal/tokens/text"
	"batchscope/model"
)

func underEveryPolicy(t *testing.T, width, height int, test func(*stage)) {
	for _, p := range settings.Policies() {
		t.Run(string(p.Engine)+" "+string(p.Policy), func(t *testing.T) {
			test(show(t, load(t, sample, "engine_type="+string(p.Engine), "policy="+string(p.Policy)), width, height))
		})
	}
}

func TestTheHeadOfTheQueueIsAlwaysOnTheSmallestScreen(t *testing.T) {
	underEveryPolicy(t, 80, 24, func(s *stage) {
		for s.run.Step() != nil {
			queue, snap := s.run.Queue(0), s.snapshot()
			if len(queue) == 0 {
				continue
			}
			head := s.run.Status(queue[0])
			s.wants("KV ", "Prefix tree", "TTFT", "│ 1 "+report.Tag(snap.Roster, head.Ref)+" ", fmt.Sprint(snap.Queue.Len, " waiting"))
			if d := head.Deferral; d.Reason == model.KVCapacity || d.Reason == model.SeqLimit {
				s.wants(fmt.Sprint(d.Need))
			}
		}
	})
}

func TestEveryLayoutShowsTheHeadOfTheQueueOnTheSmallestScreen(t *testing.T) {
	head := regexp.MustCompile(`│ +1 +\w+ .*(\n.*)?(needs \d|preempted)`)
	for _, changes := range [][]string{{}, {"workers=2"}, {"workers=8", "async_scheduling=true"}} {
		s := show(t, with(t, longQueue(400), changes...), 80, 24)
		s.until(func(step *model.Step) bool { return step.Rank == 0 && step.Index > 2 && step.RestCount > 0 })
		s.Overload = &report.Overload{OfferedPerS: 3.4, ServedPerS: 2, Workers: 1}
		for range view.LayoutNames() {
			s.SetLayout(s.Layout.Next())
			for _, s.Focus = range slices.DeleteFunc(view.AllPanes(), func(p view.Pane) bool { return p.Key() == "" }) {
				for _, s.Present = range []bool{false, true} {
					if screen := s.frame().Text(); !head.MatchString(screen) {
						t.Errorf("%v, %s layout, focus on %s:\n%s", changes, s.Layout, s.Focus, screen)
					}
				}
			}
		}
	}
}

func TestTheSmallestVersusHasEverySlotAndBothQueues(t *testing.T) {
	open := func(changes ...string) *stage {
		s := show(t, load(t, sample, append(changes, "max_num_seqs=6")...), 80, 24)
		s.Focus, s.Scales.Slots = view.Slots, 6
		return s
	}
	s := open().until(preempts).versus(open("policy=static_batch"), "continuous", "static")
	if screen := s.frame().Text(); strings.Count(screen, "│    6 ") != 2 || strings.Count(screen, " wait: ") != 2 {
		t.Errorf("a side lacks its sixth slot or its queue:\n%s", screen)
	}
}

func TestALongVersusIsFittedToItsLongerRun(t *testing.T) {
	open := func(slots int) *stage {
		scenario := &model.Scenario{Settings: model.Settings{"max_num_seqs": fmt.Sprint(slots)}}
		for _, id := range []string{"A", "B"} {
			scenario.Requests = append(scenario.Requests, model.Request{ID: id, Prompt: model.Unique(8), MaxNewTokens: 400})
		}
		s := show(t, scenario, 100, 30).only(view.Slots).at(math.MaxInt)
		s.Survey = survey.Of(t.Context(), scenario, nil)
		return s
	}
	s, other := open(1), open(2)
	s.versus(other, "one", "two").Versus.Survey = other.Survey
	if screen := s.frame().Text(); strings.Count(screen, "╵0") != 2 || !regexp.MustCompile(`A▅*█+▅*B|A█+B`).MatchString(screen) {
		t.Errorf("the axes do not start at 0, or A is not followed by B:\n%s", screen)
	}
}

func TestSlotsTooManyForRowsAreCounted(t *testing.T) {
	s := show(t, with(t, longQueue(100), "num_gpu_blocks=1000", "max_num_seqs=60"), 80, 10).only(view.Slots).at(3)
	s.wants("slots taken, of 60", " run ", " 60 ", " 40 ")
	s.Zoomed = true
	s.wants("│    1 ").lacks(" run ")
}

func longQueue(n int) *model.Scenario {
	s := &model.Scenario{Settings: model.Settings{"block_size": "4", "num_gpu_blocks": "21", "max_model_len": "80"}}
	for i := range n {
		s.Requests = append(s.Requests, model.Request{ID: fmt.Sprint(i), Prompt: model.Unique([]int{48, 48, 4}[min(i, 2)]), MaxNewTokens: 9})
	}
	return s
}

func TestTheQueueSumsWhatItCannotShow(t *testing.T) {
	s := show(t, longQueue(3000), 80, 6).only(view.Queue).at(1)
	s.wants("2,999 waiting", "needs 12, 7 available", "behind #1, though it would fit", "2,996 more behind #1")
	s.move(0, 1).move(0, 2000).wants("▸2,001 2001").move(0, 5000).wants("▸2,999 2999")
	if got := s.click("2998"); got.Request != 2998 {
		t.Errorf("a click on request 2998 gave %+v", got)
	}
	s.at(math.MaxInt).wants("Nobody waits")
}

func TestTheTreeIsDrawnWhereItFits(t *testing.T) {
	s := show(t, load(t, sample), 80, 14).only(view.Tree)
	s.until(func(step *model.Step) bool { return step.Scheduled[len(step.Scheduled)-1].Request == 1 })
	s.wants("╭ *hit ─", " A B ╮", "│ You know all about birds. Keep", "8 tokens, stored once for 2", "►│ short. Do swifts")
	if got := s.click("Do swifts"); got.Kind != view.OnNode || s.Selected != 1 {
		t.Errorf("a click on B's box gave %+v", got)
	}
	s.Height = 4
	s.wants("▌short. Why", "Do swifts").lacks("╭ *hit")
	s.Width = 30
	s.wants("╰─● short")
}

func TestALargeTreeMergesChainsAndNamesConversations(t *testing.T) {
	scenario := &model.Scenario{Settings: model.Settings{"engine_type": "sglang", "chunked_prefill_size": "16"}}
	for i := range 3 {
		scenario.Requests = append(scenario.Requests, model.Request{
			ID: fmt.Sprint(i), Conversation: fmt.Sprint("chat-", i), Prompt: model.Named(uint64(1+i), 160), MaxNewTokens: 1,
		})
	}
	s := show(t, scenario, 70, 8).only(view.Tree).at(math.MaxInt)
	if nodes := len(s.snapshot().Tree); nodes < 20 {
		t.Fatalf("the chunks made only %d nodes", nodes)
	}
	s.wants("chat-0", "chat-2", "160 tok").lacks("folded")
}

func TestTokensShowWhatAStepDid(t *testing.T) {
	words := func(s string) model.Tokens { return model.Listed(text.Encode(s)) }
	scenario := &model.Scenario{
		Settings: model.Settings{"block_size": "2", "max_num_batched_tokens": "4", "max_num_seqs": "2"},
		Requests: []model.Request{
			{ID: "A", Prompt: words("You are a guide"), Output: words(" The Forum and more"), MaxNewTokens: 9, IsText: true},
			{ID: "B", ArrivalUS: 1, Prompt: words("You are a guide Is Oslo cold in May"), MaxNewTokens: 2, IsText: true},
		},
	}
	s := show(t, scenario, 80, 10).only(view.Tokens).at(1)
	s.wants("You│are│a│guide│→ The│Forum│", "reused 4 · computed 3 · 2 to go", "Is│Oslo│cold│in░May░").lacks("more")
	look := func(word string) [2]any { x, y := s.find(word); c := s.frame().At(x, y); return [2]any{c.FG, c.BG} }
	x, y := s.find("guide│Is")
	if fresh, toCome := look("Oslo"), look("May"); fresh == toCome || !s.frame().At(x, y).Underline {
		t.Errorf("reused, fresh and coming tokens do not look different")
	}
	if s.click("Oslo"); s.Selected != 1 {
		t.Errorf("a click on B's text selected %d", s.Selected)
	}
	show(t, load(t, sample, "num_speculative_tokens=2", "speculative_accept_rates=1,0"), 80, 12).only(view.Tokens).at(1).
		wants("1 of 2 drafts accepted", "│─✗─", "thrown away")
	show(t, load(t, sample), 80, 24).only(view.Tokens).until(preempts).wants("preempted · 24 tokens lost their KV")
}

func TestTheTableHasEveryBlockOfARequestInOrder(t *testing.T) {
	physical := regexp.MustCompile(`(?:physical|  ) +(\d+)\b`)
	underEveryPolicy(t, 200, 5, func(s *stage) {
		s.only(view.Table).Selected = 1
		for s.run.Step() != nil {
			for _, table := range s.snapshot().Tables {
				if table.Status.Ref != 1 {
					continue
				}
				row := strings.Split(s.frame().Text(), "\n")[3]
				var got []string
				for _, match := range physical.FindAllStringSubmatch(regexp.MustCompile(`\d of 4`).ReplaceAllString(row, ""), -1) {
					got = append(got, match[1])
				}
				if fmt.Sprint(got) != fmt.Sprint(table.Blocks) {
					s.t.Fatalf("B holds %v, but the table reads\n%s", table.Blocks, s.frame().Text())
				}
			}
		}
	})
	s := show(t, load(t, sample), 100, 12).only(view.Table).at(14)
	s.Selected = 1
	s.wants("reused", "×2", "birds. Keep").move(1, 0).move(1, 0)
	if got := s.frame().Cursor(); got.Kind != view.OnBlock || got.Index != 2 {
		t.Errorf("the second block of B is %+v, want the shared block 2", got)
	}
}

func TestSlotsShowWhatStaticBatchesWaste(t *testing.T) {
	slots := func(changes ...string) *stage {
		return show(t, load(t, sample, append(changes, "num_gpu_blocks=60", "max_num_seqs=2")...), 80, 6).only(view.Slots).at(math.MaxInt)
	}
	static, continuous := slots("policy=static_batch"), slots()
	scales := view.ScalesOf(static.snapshot(), continuous.snapshot())
	static.Scales, continuous.Scales = scales, scales
	static.wants("█A▅▅", "▅╱╱╱", "╱ idle").lacks(" 0% idle")
	continuous.wants("█A▅▅", " 0% idle").lacks("╱")
	x1, _ := static.find("╵200 ms")
	if x2, _ := continuous.find("╵200 ms"); x1 != x2 {
		t.Errorf("200 ms is at column %d on one side and %d on the other", x1, x2)
	}
	if continuous.click("D▅"); continuous.Selected != 3 {
		t.Errorf("a click on D's bar selected %d", continuous.Selected)
	}
}

func TestALongStepIsWideInTheTimeline(t *testing.T) {
	scenario := &model.Scenario{Requests: []model.Request{
		{ID: "A", Prompt: model.Unique(8), MaxNewTokens: 30}, {ID: "B", ArrivalUS: 50_000, Prompt: model.Unique(4000), MaxNewTokens: 2},
	}}
	show(t, scenario, 100, 6).only(view.Timeline).at(25).wants("╵100 ms", "●"+strings.Repeat("─", 10), strings.Repeat("▆", 10))
}

func TestALargePoolIsShownByOwner(t *testing.T) {
	scenario := crowd(&model.Scenario{Settings: model.Settings{"num_gpu_blocks": "4001", "max_num_batched_tokens": "65536"}})
	for i, tokens := range []int{8000, 32000} {
		scenario.Requests[i] = model.Request{ID: []string{"X", "Y"}[i], Prompt: model.Unique(tokens - 1), MaxNewTokens: 2 + i}
	}
	s := show(t, scenario, 80, 11).only(view.Blocks).at(0).wants("50%  2,000 blocks", "12%    500 blocks", "38%  1,500 blocks")
	if s.click("12%"); s.Selected != 0 {
		t.Errorf("a click on X's part selected %d", s.Selected)
	}
	s.at(2).wants("cached <10 s")
}

func TestASmallWorkloadShowsOnlyTheBlocksThatItTouches(t *testing.T) {
	s := show(t, load(t, sample, "num_gpu_blocks=100000"), 80, 12).only(view.Blocks)
	for s.run.Step() != nil {
		s.wants("the first 48 of 99,999")
	}
}

func TestAClusterShowsItsCachesSideBySide(t *testing.T) {
	s := show(t, load(t, sample, "workers=2"), 100, 12).only(view.Blocks).at(9)
	_, y0 := s.find("worker 0  ▆")
	if _, y1 := s.find("worker 1  ▆"); y0 != y1 {
		t.Errorf("the caches start on rows %d and %d", y0, y1)
	}
	s.click("worker 1  ▆")
	s.frame().ZoomMap(&s.State, 1)
	s.wants("B").lacks("worker 0")
}

func TestTheDefaultScreenIsCalmAndDetailIsOneSwitchAway(t *testing.T) {
	s := show(t, load(t, sample), 200, 50).until(preempts)
	jargon := []string{"null", "matchable", "next evicted", "wasted", "--max-num-seqs"}
	for _, word := range jargon {
		s.lacks(word)
	}
	s.Detail = true
	s.wants(jargon...)
}

func TestPanesAndScalesHoldStill(t *testing.T) {
	s := show(t, load(t, sample), 120, 50).at(math.MaxInt)
	s.Scales = view.ScalesOf(s.snapshot())
	fixtures := regexp.MustCompile(`╭ \d \w+|0-[\d.]+ ms|╵\d+ ms`)
	for range 4 {
		s.SetLayout(s.Layout.Next())
		place := func() string {
			var out []string
			for y, line := range strings.Split(s.frame().Text(), "\n") {
				for _, at := range fixtures.FindAllStringIndex(line, -1) {
					out = append(out, fmt.Sprint(line[at[0]:at[1]], " at ", len([]rune(line[:at[0]])), y))
				}
			}
			return strings.Join(out, "\n")
		}
		want := ""
		for s.at(0); s.run.Step() != nil; want = place() {
			if got := place(); want != "" && got != want {
				t.Fatalf("%s, step %d:\n%s\nbut before it\n%s", s.Layout, s.run.Position(), got, want)
			}
		}
	}
}

func TestAnOverloadIsToldUnderTheHeader(t *testing.T) {
	s := show(t, load(t, sample), 80, 24).at(3)
	s.Overload = &report.Overload{OfferedPerS: 3.4, ServedPerS: 2, PeakWaiting: 3040, Workers: 1}
	s.wants("overloaded", "3.4 requests/s", "2 workers would cope", "Queue")
	s.Width = 160
	s.wants("2 such workers")
}

func TestTheQueueCallsTheTimeSinceArrivalAnAge(t *testing.T) {
	s := show(t, load(t, sample), 80, 8).only(view.Queue).until(preempts)
	snap := s.snapshot()
	victim := s.run.Status(snap.Last().Preempted[0].Victim)
	s.wants(report.Duration(snap.NowUS-victim.ArrivalUS) + " old")
}

func TestALongTableShowsItsStartAndABarForEachRequest(t *testing.T) {
	scenario := &model.Scenario{Settings: model.Settings{"block_size": "16", "num_gpu_blocks": "5000", "max_num_batched_tokens": "8192"}}
	for i := range 20 {
		scenario.Requests = append(scenario.Requests, model.Request{
			ID: fmt.Sprint(i), Prompt: append(model.Named(1, 800), model.Unique(799)...), MaxNewTokens: 50,
		})
	}
	s := show(t, crowd(scenario), 80, 24).at(0)
	s.SetLayout(view.TraceLayout)
	s.Focus = view.Table
	s.wants("0-49", "1-50  ×10", "50-99", "100 blocks", "50% reused ═", "═▆", " more").lacks("Overview")
}
