// Package policy compiles the expressions of queue_key and victim_key, by which
// a user orders the queue and picks whom to preempt.
package policy

import (
	"math"
)

// Request is what an expression sees. Times are in microseconds.
type Request struct {
	Prompt, Limit, Generated, Cached, Priority, Preemptions, Arrival, Age float64
}

// Name is one of the names that an expression may use.
type Name struct {
	Name   string
	read   func(*Request) float64
	change change
}

// Names lists what an expression knows of a request.
var Names = []Name{
	{"prompt", func(r *Request) float64 { return r.Prompt }, fixed},           // tokens in its prompt
	{"limit", func(r *Request) float64 { return r.Limit }, fixed},             // the most output tokens that it asked for
	{"generated", func(r *Request) float64 { return r.Generated }, fixed},     // output tokens so far
	{"cached", func(r *Request) float64 { return r.Cached }, drifting},        // what the cache would serve it now, or served at its first admission
	{"priority", func(r *Request) float64 { return r.Priority }, fixed},       // its priority number
	{"preemptions", func(r *Request) float64 { return r.Preemptions }, fixed}, // how often it has been preempted
	{"arrival", func(r *Request) float64 { return r.Arrival }, fixed},         // when it arrived, in microseconds
	{"age", func(r *Request) float64 { return r.Age }, ageing},                // microseconds since it arrived
}

// Example is an expression worth trying.
type Example struct {
	Setting, Expression string
	Plain               string // a few everyday words
}

// Examples lists a few policies, those of queue_key first.
var Examples = []Example{
	{"queue_key", "limit", "shortest output first"},
	{"queue_key", "prompt", "shortest prompt first"},
	{"queue_key", "prompt - age/1000", "shortest prompt first, with ageing"},
	{"queue_key", "prompt - cached", "least left to compute first"},
	{"victim_key", "prompt + generated", "preempt whoever holds most"},
	{"victim_key", "limit - generated", "preempt whoever is furthest from done"},
	{"victim_key", "-preemptions", "preempt in turns"},
}

// change says how a value changes while its request waits in the queue.
type change uint8

const (
	constant change = iota // the same for every request
	fixed                  // never changes
	ageing                 // changes with time, at the same rate for every request
	drifting               // changes in any other way
)

// Key is a compiled expression. It never changes, so any number of runs may share it.
type Key struct {
	term
	readsCache bool
}

// Of returns a request's key, which is always finite: an infinity becomes the
// largest number of its sign, and 0/0 the largest of all.
func (k *Key) Of(r *Request) float64 {
	key := k.value(r)
	if math.IsNaN(key) {
		return math.MaxFloat64
	}
	return max(min(key, math.MaxFloat64), -math.MaxFloat64) + 0 // the sum turns -0 into 0
}

// KeepsOrder reports whether two waiting requests can never trade places, so
// that the queue need not be sorted again. That holds of prompt - age/1000 too,
// since all age alike.
func (k *Key) KeepsOrder() bool { return k.change < drifting }

// ReadsCache reports whether the expression uses Request.Cached, which takes a lookup.
func (k *Key) ReadsCache() bool { return k.readsCache }
