package sim

import (
	"maps"
	"slices"

	"batchscope/internal/tokens/prefix"
	"batchscope/model"
)

// Forget drops all that only the past before oldest needs.
func (w *Shared) Forget(oldest *State) {
	w.start = nil
	w.forgetRequests(oldest)
	w.commands.forget(oldest.nextCommand)
	w.History.forget(oldest.LogLengths)
	w.trie.Sweep(func(keep func(*prefix.Branch)) {
		for ref := range w.Requests() {
			if path := w.Path(ref); len(path) > 0 {
				keep(path[len(path)-1].Branch)
			}
		}
		for _, r := range oldest.Ranks {
			r.Cache().Branches(keep)
		}
	})
}

// HasForgotten reports whether Forget was called.
func (w *Shared) HasForgotten() bool { return w.start == nil }

// forgetRequests drops those that had ended by oldest. The few among them that
// had not, such as a long stream, are kept apart, so that they hold on to no others.
func (w *Shared) forgetRequests(oldest *State) {
	first := w.NextRef()
	for first > w.Roster.First && !oldest.HasEnded(first-1) {
		first--
	}
	// Snapshots share the roster, so it is replaced and not changed.
	roster := model.Roster{First: first, Requests: slices.Clone(w.Roster.Requests[first-w.Roster.First:])}
	roster.Earlier = map[model.Ref]*model.Request{}
	earlier := map[model.Ref]*entry{}
	for ref, r := range w.Requests() {
		switch {
		case ref >= first:
		case !oldest.HasEnded(ref):
			roster.Earlier[ref], earlier[ref] = r, new(*w.entry(ref))
		default:
			delete(w.ids.submitted, r.ID)
		}
	}
	var kept marks
	for _, ref := range slices.Sorted(maps.Keys(earlier)) {
		kept = kept.with(ref, w.marks.of(ref))
	}
	for ref := first; ref < w.NextRef(); ref++ {
		kept = kept.with(ref, w.marks.of(ref))
	}
	w.Roster, w.earlier, w.marks = roster, earlier, kept
	w.entries.forget(int(first))
}
