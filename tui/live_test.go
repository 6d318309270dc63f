package tui

import (
	"slices"
	"strings"
	"testing"

	"batchscope/internal/driver"
)

func TestALiveRun(t *testing.T) {
	t.Chdir(t.TempDir())
	u := sit(t, Options{Host: driver.NewHost(serving(t, driver.Speed{}), []string{"curl me"}, nil), Paused: true})
	u.sees("curl me", "paused").seesNo("ended").hit("right").sees("until a request arrives")
	u.hit("a").write(systemPrompt).hit("enter right right right").isAt(2).seesNo("curl me")
	u.hit("left").isAt(1).sees("G returns").hit("c").seesNo("Cancelled")
	u.hit("G").isAt(2).hit("p").pick("static batches").sees("replay", "vLLM 0.10.2")
	u.hit("r").sees("cannot be restarted").hit("o").sees("cannot be swapped").hit("v").sees("Save the traffic with w")
	u.hit("c").sees("Cancelled").hit("w enter").sees("Wrote")
}

func TestAServerOnStageKeepsItsLayoutAndShowsWhatWasReused(t *testing.T) {
	for _, size := range [][2]int{{80, 24}, {120, 36}, {200, 50}} {
		u := sit(t, Options{Host: driver.NewHost(serving(t, driver.Speed{}), []string{"curl me"}, nil), Paused: true, Present: true})
		u.resize(size[0], size[1])
		places := func() (rows []int) {
			for y, row := range strings.Split(u.frame.Text(), "\n") {
				if strings.Contains(row, "1 KV blocks") || strings.Contains(row, "2 Prefix tree") || y > size[1]/2 && strings.HasPrefix(row, "╰") {
					rows = append(rows, y)
				}
			}
			return rows
		}
		before := places()
		u.sees("curl me")
		for _, question := range []string{"Why?", "When?", "How far is it?"} {
			u.hit("a ctrl+u").write(systemPrompt + question).hit("enter right right right c right").seesNo("curl me")
			if now := places(); len(now) == 0 || !slices.Equal(now, before) {
				t.Fatalf("at %v the panes moved from the rows %v:\n%s", size, before, u.frame.Text())
			}
		}
		u.sees("reused", "How│far│is│it│?│→")
	}
}

func TestAServerOnStageShowsTheTreeAndKeepsItsPunchline(t *testing.T) {
	u := sit(t, Options{Host: driver.NewHost(serving(t, driver.Speed{}), nil, nil), Paused: true, Present: true})
	u.resize(80, 24)
	u.sees("Prefix tree").hit("a").write("Hello").hit("enter")
	for range 100 {
		u.hit("right")
	}
	u.hit("esc").sees("Waiting for the next request").seesNo("has ended").hit("space")
	u.send(noticeMsg("B reused 32 of 41 tokens"))
	u.wait(1000).sees("B reused 32 of 41 tokens").hit("space").seesNo("B reused")
}

func TestAServerOnASmallStageShowsWhoWaits(t *testing.T) {
	u := sit(t, Options{Host: driver.NewHost(serving(t, driver.Speed{}), nil, nil), Paused: true, Present: true})
	u.resize(80, 24)
	u.seesNo("Queue").hit("A right right").sees("Queue #3 +3 wait: 2 of 2 slots taken", "Prefix tree")
}
