// Package model is batchscope's vocabulary, as plain values: what goes into a
// run (Scenario, Request, Command), what each step decides (Step, Deferral),
// and what can be read back (Snapshot, Life, Summary).
//
// Times are int64 microseconds from the start of the run, and simulated unless
// the Origin is FromServer. Steps count from 0. Structs gain fields over time,
// so name the fields in literals.
package model
