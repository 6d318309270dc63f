package view

import (
	"cmp"

	"batchscope/internal/analysis/report"
	"batchscope/internal/config/traits"
	"batchscope/internal/screen/canvas"
	"batchscope/internal/screen/theme"
	"batchscope/model"
)

// limit is one of the three things that a request needs to join a batch.
type limit struct {
	name, short, setting string
	used, whole          int
	// promised is taken but not in use: reserved blocks, or a static batch's idle slots.
	promised int
	// blocked counts the requests that it kept out of the last step.
	blocked int
}

func (p batchPane) limits() [3]limit {
	tokens := limit{name: "tokens", short: "tok"}
	tokens.setting, tokens.whole = traits.TokenBudget(p.cfg)
	slots := limit{name: "slots", short: "slots", setting: "max_num_seqs", whole: p.cfg.MaxNumSeqs}
	kv := limit{
		name: "KV " + p.unit() + "s", short: "KV", setting: "num_gpu_blocks",
		used: p.rank.Pool.Held, promised: p.snap.Reserved, whole: p.rank.Pool.Total,
	}
	if step := p.last; step != nil && !p.rank.Idle {
		tokens.setting, tokens.used, tokens.whole = step.BudgetSetting, step.Tokens(), step.TokenBudget
		slots.used, slots.whole = slotsTaken(step), step.SeqLimit
		slots.promised = step.IdleSlots
	}
	binding := p.rank.Binding
	return [3]limit{tokens.boundBy(binding.Tokens), slots.boundBy(binding.Slots), kv.boundBy(binding.KV)}
}

// boundBy takes on the waiters and the setting that the scheduler recorded.
func (l limit) boundBy(recorded model.Limit) limit {
	l.blocked, l.setting = recorded.Waiting, cmp.Or(recorded.Setting, l.setting)
	return l
}

func (l limit) value(spell func(int) string) rich {
	if l.whole <= 0 {
		return say(spell(l.used), l.style(strong))
	}
	return say(spell(l.used), l.style(strong)).Add("/"+spell(l.whole), l.style(muted))
}

// style returns s, or the warning style for a binding limit.
func (l limit) style(s style) style {
	if l.blocked > 0 {
		return bold(warn)
	}
	return s
}

func (l limit) drawGauge(a area) {
	drawGauge(a, l.whole,
		gaugeSegment{l.used, '━', l.style(canvas.Ink(theme.Accent))},
		gaugeSegment{l.promised, '╱', canvas.Ink(theme.Reserved)})
}

func (p batchPane) drawLimitsInRow(a area) {
	limits := p.limits()
	spell, marker := count[int], "◄ limit"
	if a.W < 110 {
		spell = brief[int]
	}
	if a.W < 70 {
		marker = "◄"
	}
	// What the words leave is split among the gauges.
	spare := a.W + 1
	var values [3]int
	for i := range limits {
		l := &limits[i]
		if a.W < 70 || a.W < 110 && i == 2 {
			l.name = l.short
		}
		values[i] = max(2*len(spell(l.whole))+1, l.value(spell).Width())
		spare -= len(l.name) + values[i] + canvas.Width(marker) + 3
	}
	gauge := spare/3 - 2
	if gauge < 3 {
		gauge = 0
	}
	row := columns{row: a}
	for i, l := range limits {
		row.next(len(l.name)).Print(0, 0, l.name, l.style(muted))
		l.drawGauge(row.next(gauge))
		row.next(values[i]).WriteRight(0, l.value(spell))
		if cell := row.next(canvas.Width(marker) + min(gauge, 1)); l.blocked > 0 {
			cell.Print(0, 0, marker, bold(warn))
		}
	}
}

func (p batchPane) drawLimitsInColumn(a area) {
	limits := p.limits()
	value, flags := 0, 0
	for _, l := range limits {
		value = max(value, 2*len(count(l.whole))+1, l.value(count[int]).Width())
		if a.W >= 72 && p.detailed() {
			flags = max(flags, len(report.Flag(l.setting)))
		}
	}
	note := clamp(a.W/4, 10, 34)
	for y, l := range limits {
		row := columns{row: a.Row(y)}
		row.next(9).Print(0, 0, l.name, l.style(plain))
		row.next(flags).Print(0, 0, report.Flag(l.setting), muted)
		l.drawGauge(row.next(row.rest().W - value - note - 2))
		row.next(value).WriteRight(0, l.value(count[int]))
		switch rest := row.rest(); {
		case l.blocked > 0:
			rest.Write(0, 0, joinFit(rest.W, ": ", say("◄ binding", bold(warn)), say(count(l.blocked)+" wait", warn)))
		case l.promised > 0 && l.name == "slots":
			rest.Write(0, 0, key("+"+count(l.promised), plain, "idle"))
		case l.promised > 0:
			rest.Write(0, 0, key("+"+count(l.promised), plain, "reserved"))
		}
	}
}
