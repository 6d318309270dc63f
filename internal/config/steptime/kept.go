// Package steptime brings step times from outside: from a program that answers
// questions, from the answers that a recording kept, or from an NPZ profile.
package steptime

import (
	"fmt"
	"math"
	"slices"
	"sync"

	"batchscope/model"
)

// question is one call of a model.TimingProvider.
type question struct {
	decode bool
	args   [decodeArgs]int
}

const prefillArgs, decodeArgs = 3, 4

// String gives the line that a program is sent.
func (q question) String() string {
	a := q.args
	if q.decode {
		return fmt.Sprintf(`{"kind":"decode","batch_size":%d,"kv_tokens":%d,"context":%d,"capacity":%d}`, a[0], a[1], a[2], a[3])
	}
	return fmt.Sprintf(`{"kind":"prefill","batch_size":%d,"isl":%d,"prefix":%d}`, a[0], a[1], a[2])
}

// Provider is a model.TimingProvider that asks each question once and keeps
// the answer. It is safe for concurrent use.
type Provider struct {
	mu      sync.Mutex
	answers map[question]float64
	program *program // nil if only kept answers are known
}

// Prefill implements model.TimingProvider.
func (p *Provider) Prefill(n, isl, prefix int) (float64, error) {
	return p.answer(question{args: [decodeArgs]int{n, isl, prefix}})
}

// Decode implements model.TimingProvider.
func (p *Provider) Decode(m, kv, context, capacity int) (float64, error) {
	return p.answer(question{decode: true, args: [decodeArgs]int{m, kv, context, capacity}})
}

func (p *Provider) answer(q question) (float64, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if ms, ok := p.answers[q]; ok {
		return ms, nil
	}
	if p.program == nil {
		return 0, fmt.Errorf("the recording holds no step time for %v: give --timing-command to ask the provider again, or another --timing", q)
	}
	ms, err := p.program.ask(q)
	if err == nil {
		p.answers[q] = ms
	}
	return ms, err
}

// Answers are a provider's answers as a recording holds them. A row is the
// arguments of a model.TimingProvider's method and then its result.
type Answers struct {
	Prefill [][]float64 `json:"prefill"`
	Decode  [][]float64 `json:"decode"`
}

// Kept returns the answers that p has given, sorted, or nil if p keeps none.
func Kept(p model.TimingProvider) *Answers {
	keeper, ok := p.(*Provider)
	if !ok {
		return nil
	}
	keeper.mu.Lock()
	defer keeper.mu.Unlock()
	kept := &Answers{Prefill: [][]float64{}, Decode: [][]float64{}}
	for q, ms := range keeper.answers {
		rows, n := &kept.Prefill, prefillArgs
		if q.decode {
			rows, n = &kept.Decode, decodeArgs
		}
		row := make([]float64, 0, n+1)
		for _, arg := range q.args[:n] {
			row = append(row, float64(arg))
		}
		*rows = append(*rows, append(row, ms))
	}
	slices.SortFunc(kept.Prefill, slices.Compare)
	slices.SortFunc(kept.Decode, slices.Compare)
	return kept
}

// Replay returns a provider that knows these answers and no others.
func Replay(kept *Answers) (model.TimingProvider, error) {
	p := &Provider{answers: make(map[question]float64, len(kept.Prefill)+len(kept.Decode))}
	if err := p.learn("prefill", prefillArgs, kept.Prefill); err != nil {
		return nil, err
	}
	if err := p.learn("decode", decodeArgs, kept.Decode); err != nil {
		return nil, err
	}
	return p, nil
}

func (p *Provider) learn(kind string, args int, rows [][]float64) error {
	for i, row := range rows {
		q := question{decode: args == decodeArgs}
		ok := len(row) == args+1 && !math.IsNaN(row[args]) && !math.IsInf(row[args], 0)
		for j := 0; ok && j < args; j++ {
			ok = row[j] >= 0 && row[j] < math.MaxInt64 && row[j] == math.Trunc(row[j])
			q.args[j] = int(row[j])
		}
		if !ok {
			return fmt.Errorf("kept %s answer %d is not %d whole numbers and a time in milliseconds", kind, i+1, args)
		}
		p.answers[q] = row[args]
	}
	return nil
}
