package view_test

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"testing"

	"batchscope/internal/config/settings"
	"batchscope/internal/screen/view"
	"batchscope/model"
)

func TestHeaderNamesEveryPolicyAt80Columns(t *testing.T) {
	for _, p := range settings.Policies() {
		s := show(t, load(t, sample, "engine_type="+string(p.Engine), "policy="+string(p.Policy)), 80, 24).at(2)
		header, _, _ := strings.Cut(s.frame().Text(), "\n")
		for _, want := range []string{"sample", string(p.Policy), "paused", "step 2"} {
			if !strings.Contains(header, want) {
				t.Errorf("no %q in %q", want, header)
			}
		}
	}
	show(t, load(t, sample), 80, 24).at(math.MaxInt).wants("ended")
	show(t, load(t, sample, "vllm_rules=recent"), 80, 24).wants("recent vLLM", "unchecked", "async scheduling not modelled")
}

func TestASmallWindowSaysWhatItNeeds(t *testing.T) {
	show(t, load(t, sample), 79, 24).wants("too small", "79x24", "80x24").lacks("Requests")
	show(t, load(t, sample), 30, 1).wants("80x24")
}

func TestTheHeaderLabelsItsTimeAsSimulatedAtEveryWidth(t *testing.T) {
	for width := 80; width <= 160; width++ {
		header, _, _ := strings.Cut(show(t, load(t, sample), width, 24).at(5).frame().Text(), "\n")
		if strings.Count(header, " sim") != 1 {
			t.Errorf("at %d columns: %s", width, header)
		}
	}
}

func TestOnlyTheBindingLimitIsMarked(t *testing.T) {
	for flag, change := range map[string]string{
		"--max-num-seqs": "max_num_seqs=1", "--max-num-batched-tokens": "max_num_batched_tokens=4", "--num-gpu-blocks": "num_gpu_blocks=12",
	} {
		s := show(t, load(t, sample, change), 100, 6).only(view.Batch)
		s.until(func(step *model.Step) bool { return len(step.Deferred)+step.RestCount > 0 })
		for line := range strings.SplitSeq(s.frame().Text(), "\n") {
			if strings.Contains(line, "◄ binding") != strings.Contains(line, flag) {
				t.Errorf("under %s: %s", change, line)
			}
		}
	}
}

func TestTheMapHasATileForEveryBlock(t *testing.T) {
	tiles := map[string]*regexp.Regexp{
		"held": regexp.MustCompile(`([A-F]=?|×\d)[▆▁]+`), "cached": regexp.MustCompile(`[A-F]?░{3,}`),
		"reserved": regexp.MustCompile(`╱{3,}`), "free": regexp.MustCompile(`·{3,}`),
	}
	for _, p := range settings.Policies() {
		s := show(t, load(t, sample, "engine_type="+string(p.Engine), "policy="+string(p.Policy)), 150, 3).only(view.Blocks)
		for s.run.Step() != nil {
			screen, snap := s.frame().Text(), s.snapshot()
			row, pool, sum := strings.Split(screen, "\n")[1], snap.Ranks[0].Pool, 0
			for word, tile := range tiles {
				n := len(tile.FindAllString(row, -1))
				if sum += n; n > 0 && !strings.Contains(screen, fmt.Sprintf(" %d %s", n, word)) || word == "held" && n != pool.Held {
					t.Fatalf("%s: %d tiles are %s in a pool of %+v\n%s", p.Policy, n, word, pool, screen)
				}
			}
			if sum != pool.Total {
				t.Fatalf("%s: %d tiles in a pool of %+v\n%s", p.Policy, sum, pool, screen)
			}
		}
	}
}

func TestLargeTilesShowTheWordsThatTheyStore(t *testing.T) {
	show(t, load(t, sample), 160, 24).only(view.Blocks).at(0).wants("You know all about", "birds. Keep it", "night?")
}

func TestALargePoolZoomsInToSingleBlocks(t *testing.T) {
	s := show(t, crowd(load(t, sample, "num_gpu_blocks=100000")), 80, 12).only(view.Blocks).at(3).wants("by owner")
	s.frame().ZoomMap(&s.State, 1)
	s.wants("1 cell = ").move(0, 0).move(0, 1000).move(1000, 0)
	for s.frame().ZoomMap(&s.State, 1) {
	}
	s.lacks("1 cell = ").wants("[99999] free")
	s.move(-100000, 0).wants("[1] held by A +1, 4/4 tokens")
	if got := s.frame().Cursor(); got.Kind != view.OnBlock || got.Index != 1 || s.Selected != 0 {
		t.Errorf("the cursor is on %+v with request %d selected, want block 1 and its holder", got, s.Selected)
	}
}

func TestSelectionIsLinked(t *testing.T) {
	s := show(t, load(t, sample), 120, 36).at(5).lacks("›")
	if s.click("swift "); s.Selected != 1 {
		t.Fatalf("a click on swift selected request %d", s.Selected)
	}
	s.wants("▸B swift", "►")
	marks := strings.Count(s.only(view.Blocks).frame().Text(), "›")
	if want := s.snapshot().Selection.Blocks; marks != want {
		t.Errorf("%d blocks are lit, but it holds %d", marks, want)
	}
}

func TestWhatAStepChangedIsMarked(t *testing.T) {
	s := show(t, load(t, sample), 120, 36)
	s.until(func(step *model.Step) bool { return step.Scheduled[len(step.Scheduled)-1].Request == 1 })
	s.wants("* cache hit", "+ allocated", "*hit")
	s.until(func(step *model.Step) bool { return len(step.Evicted) > 0 }).wants("! evicted")
}

func TestTheCursorWalksAListLongerThanItsSnapshot(t *testing.T) {
	scenario := &model.Scenario{Settings: model.Settings{"max_num_seqs": "2"}}
	for i := range 200 {
		scenario.Requests = append(scenario.Requests, model.Request{ID: fmt.Sprint(1000 + i), Prompt: model.Unique(8), MaxNewTokens: 9})
	}
	s := show(t, scenario, 80, 24).only(view.Requests).at(1).move(0, 1)
	for i := range 60 {
		s.wants(fmt.Sprintf("▸%d ", 1000+i)).move(0, 1)
	}
	s.move(0, 1000).wants("1199", "of 200").move(0, -1000).wants("1000 ●")
	x, y := s.find("1001 ●")
	s.frame().Wheel(&s.State, x, y, 100)
	s.wants("1100").lacks("1000 ●").move(0, 1).wants("1001 ●")
}

func TestALargeTreeFoldsButKeepsTheSelection(t *testing.T) {
	scenario := &model.Scenario{}
	for i := range 40 {
		prompt := slices.Concat(model.Named(1, 32), model.Named(uint64(2+i), 32+16*i))
		scenario.Requests = append(scenario.Requests, model.Request{ID: fmt.Sprint(i), Prompt: prompt, MaxNewTokens: 90})
	}
	s := show(t, scenario, 60, 8).only(view.Tree).at(20).wants("… 36 more folded", "+36").lacks("tokens 32-79")
	s.Selected = 0
	s.wants("›├─● request 0 ")
	s.move(0, 1).move(0, 100).lacks("more folded").wants("▸╰─●")
}

func TestTimeline(t *testing.T) {
	lanes := func(changes ...string) *stage {
		return show(t, load(t, sample, changes...), 70, 12).only(view.Timeline)
	}
	lanes().until(preempts).wants("●↺", "↺ preempted")
	lanes("policy=static_batch", "num_gpu_blocks=60").at(40).wants("✓╱╱╱", "idle slot")
	lanes("policy=guaranteed_no_evict", "num_gpu_blocks=60").at(40).lacks("╱")
	lanes("engine_type=sglang").at(8).wants("○", "paused")
}

func TestDraftsShowInTheBatchTheMapAndTheTimeline(t *testing.T) {
	for rates, wants := range map[string][]string{
		"1,1": {"A✓✓", "2 of 2 drafts accepted", "▆3", "✓ drafts accepted"},
		"0,0": {"A✗✗", "0 of 2 drafts accepted", "▆1", "✗ all rejected"},
	} {
		show(t, load(t, sample, "num_speculative_tokens=2", "speculative_accept_rates="+rates), 120, 50).at(1).wants(wants...)
	}
}

func TestTheLatencyCursorFindsTheSpike(t *testing.T) {
	s := show(t, load(t, sample), 120, 36).at(math.MaxInt)
	worst := slices.MaxFunc(s.snapshot().Recent, func(a, b model.Step) int { return int(a.ITLUS - b.ITLUS) })
	s.Focus, s.Zoomed = view.Latency, true
	s.move(0, 1).move(0, 1).wants("histogram of ITL", fmt.Sprintf("step %d: ITL", worst.Index))
	if got := s.frame().Cursor(); got.Kind != view.OnPoint || got.Index != worst.Index {
		t.Errorf("the cursor is on %+v, want step %d", got, worst.Index)
	}
}

func TestMeasuredStandsBesideSimulated(t *testing.T) {
	plain := show(t, load(t, sample), 200, 50).at(math.MaxInt).lacks("measure")
	for factor, verdict := range map[int64]string{1: "✓ reproduces", 3: "✗ does not reproduce"} {
		scenario := load(t, sample)
		for _, r := range plain.run.Results(0) {
			scenario.Requests[r.Ref].Measured = &model.Measured{TTFTUS: factor * r.TTFTUS(), E2EUS: factor * r.E2EUS(), QueueUS: model.Never}
		}
		show(t, scenario, 200, 50).at(math.MaxInt).wants("TTFT sim / measured", "actual", verdict)
	}
}

func TestRequestsShowWhatTheSourceHas(t *testing.T) {
	scenario := load(t, sample)
	show(t, scenario, 160, 40).at(3).lacks("prio").lacks("class")
	scenario = load(t, sample)
	scenario.Requests[1].Priority, scenario.Requests[1].Class, scenario.Requests[1].Conversation = -7, "urgent", "birds"
	scenario.NoPrefixData = true
	show(t, scenario, 160, 40).at(3).wants("prio class", "-7 urgent birds", "no prefix data").lacks("% reused")
}

func TestChoosingAWorker(t *testing.T) {
	show(t, load(t, sample), 120, 36).at(9).lacks("Workers")
	s := show(t, load(t, sample, "workers=2"), 120, 36).at(9).wants("6 Workers", "owl ").lacks("swift ")
	s.click("worker 1")
	s.wants("▸worker 1", "swift ").lacks("owl ").move(0, -1).wants("▸worker 0")
	show(t, load(t, sample, "prefill_workers=1", "decode_workers=2"), 120, 50).at(9).
		wants("prefill worker 0", "decode worker 1", "in transit", "▆→")
}

func TestTheScrubberTakesClicks(t *testing.T) {
	s := show(t, load(t, sample), 80, 24).at(math.MaxInt).at(0)
	o := s.run.Overview()
	if got := s.click("↺"); got.Kind != view.OnScrubber || got.Index != o.Preemptions[0] {
		t.Errorf("the mark leads to %+v, want step %d", got, o.Preemptions[0])
	}
	f, last := s.frame(), 0
	for x := range s.Width {
		if got := f.Hit(x, 1); got.Kind == view.OnScrubber {
			last = got.Index
		}
	}
	if last != o.LastStep {
		t.Errorf("the scrubber ends at step %d, want %d", last, o.LastStep)
	}
}

func TestADialogKeepsItsCursorInViewAndTheCaptionToo(t *testing.T) {
	s := show(t, load(t, sample), 80, 24).at(3)
	s.Caption = &view.Caption{Text: "Look at *this* and 2 * 3.", Choices: []string{"yes", "no"}, Point: view.Blocks}
	s.wants("Look at this and 2 * 3.", "► KV blocks")
	if got := s.click("2  no"); got.Kind != view.OnChoice || got.Index != 2 {
		t.Errorf("a click on the second choice gave %+v", got)
	}
	s.Panel = &view.Panel{Title: "List", Cursor: 70}
	for i := range 99 {
		s.Panel.Lines = append(s.Panel.Lines, view.Text(view.Plain, fmt.Sprintf("item %d\tvalue", i)))
	}
	s.wants("▸ item 70  value", "↓ more", "Look at this")
	if got := s.click("item 69"); got.Kind != view.OnPanel || got.Index != 69 {
		t.Errorf("a click on item 69 gave %+v", got)
	}
}

func TestALongMessageIsShownWhole(t *testing.T) {
	s := show(t, load(t, sample), 80, 24).at(3)
	_, before := s.find("3 Requests")
	s.Flash = view.Span{Text: "FIRST " + strings.Repeat("word ", 30) + "LAST"}
	if _, after := s.wants("FIRST", "LAST").find("3 Requests"); after != before {
		t.Errorf("the panes moved from row %d to %d", before, after)
	}
}

func TestACancelShowsBeforeTheNextStep(t *testing.T) {
	s := show(t, load(t, sample), 80, 24).at(3)
	if err := s.run.Do(model.Command{Kind: model.Cancel, Target: "owl"}); err != nil {
		t.Fatal(err)
	}
	s.wants("owl   ✗ cancelling")
}

func TestInputMarksWhatIsReusable(t *testing.T) {
	s := show(t, load(t, sample), 80, 24)
	s.Panel = &view.Panel{Cursor: model.Never, Input: new(view.NewInput("reused fresh"))}
	s.Panel.Input.Marked = 6
	x, y := s.find("reused fresh")
	for i := range 12 {
		if got := s.frame().At(x+i, y).Underline; got != (i < 6) {
			t.Errorf("character %d is marked: %v", i, got)
		}
	}
	s.Panel.Input.SetValue(strings.Repeat("word ", 5000) + "END")
	s.Panel.Input.CursorEnd()
	s.wants("END")
}

func TestProfilesUseOnlyTheirOwnColours(t *testing.T) {
	f := show(t, load(t, sample), 120, 36).until(preempts).frame()
	for profile, code := range map[view.Profile]string{
		view.NoColor: `[0147]`, view.ANSI16: `[0147]|[39]\d`, view.ANSI256: `[0147]|[34]8;5;\d+`,
	} {
		allowed := regexp.MustCompile(`\x1b\[(` + code + `)(;(` + code + `))*m`)
		if rest := allowed.ReplaceAllString(f.ANSI(profile), ""); strings.Contains(rest, "\x1b") {
			t.Errorf("profile %d has other sequences: %q", profile, rest)
		}
	}
}

func TestTheGlossaryHasEveryGlyph(t *testing.T) {
	known := "╭╮╰╯│┃├┤┬┴┼┏┓┗┛╵…▂▃▄▅▇" // frames, and the heights of bars
	for _, line := range view.Glossary() {
		for _, span := range line {
			known += span.Text
		}
	}
	for _, changes := range [][]string{
		nil, {"policy=static_batch"}, {"engine_type=sglang"}, {"num_speculative_tokens=2"}, {"prefill_workers=1", "decode_workers=1"},
		{"vllm_rules=0.27", "kv_cache_groups=sliding_window:8,full", "num_gpu_blocks=41"}, {"vllm_rules=0.27", "num_cpu_blocks=20"},
	} {
		s := show(t, load(t, sample, changes...), 120, 50)
		for s.run.Step() != nil {
			s.SetLayout(s.Layout.Next())
			for _, r := range s.move(0, 1).frame().Text() {
				if r > '~' && !strings.ContainsRune(known, r) {
					t.Errorf("%c is not explained", r)
					known += string(r)
				}
			}
		}
	}
}

func TestAnIdleWorkerDoesNotShowItsOldStepAsNew(t *testing.T) {
	s := show(t, load(t, sample, "prefill_workers=1", "decode_workers=1"), 120, 50)
	s.at(0).wants("On prefill worker 0: A joined", "A prefill").lacks("idle")
	s.at(math.MaxInt).wants("Nothing has run on prefill worker 0 since step", "idle", " was 0").
		lacks("allocated").lacks(" now ").lacks("0 finished")
}

func TestANarrowListShortensReasonsInsteadOfCuttingThem(t *testing.T) {
	for _, p := range settings.Policies() {
		s := show(t, load(t, sample, "engine_type="+string(p.Engine), "policy="+string(p.Policy)), 80, 6).only(view.Requests)
		for s.run.Step() != nil {
			s.lacks("…")
		}
	}
}
