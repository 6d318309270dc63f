package engine

import (
	"cmp"
	"slices"

	"batchscope/engine/internal/record"
	"batchscope/engine/internal/sched"
	"batchscope/engine/internal/sim"
	"batchscope/model"
)

const (
	// queuedLanes is how much of the queue gets a lane in the timeline.
	queuedLanes = 64
	// nextEvicted is how much of the eviction order it holds.
	nextEvicted = 16
)

// Snapshot returns the state right after the last step.
func (s *state) Snapshot(q model.Query) *model.Snapshot {
	c, r, pending := s.core, s.rank(q.Rank), s.pending()
	q.Rank = r.Index
	if c.Shared.Roster.Get(q.Selected) == nil {
		q.Selected = model.Nobody
	}
	snap := &model.Snapshot{
		Name: c.Shared.Source.Name, NoPrefixData: c.Shared.Source.NoPrefixData, Origin: s.Origin(),
		Config: *pending.Config, Roster: s.Roster(), Query: q,
		Step: s.Position(), NowUS: c.NowUS, Ended: c.Ended(), Stalled: c.Stalled(),
		Totals: c.Totals(), Ranks: s.Ranks(), Recent: s.recentSteps(r),
		TTFTs: c.TTFTs(), Defects: slices.Clone(c.Defects),
		NextEvicted: r.Cache().EvictionOrder(nextEvicted), NextVictim: r.NextVictim(),
	}
	snap.NewTokenRatio, snap.BatchFull = sched.Latch(r.Scheduler)

	if s.listed == nil {
		s.listed = new(endedRows)
	}
	list := newRequestList(c, r, pending, s.listed)
	list.fill(snap)
	snap.Lanes = s.lanes(r, list, snap.Recent)

	for _, seq := range list.active {
		snap.Reserved += r.Promised(seq)
		snap.WastedSlots += wastedSlots(r, seq, c.Config.For(r.Role))
	}
	snap.Reserved = min(snap.Reserved, r.Pool().Available())
	s.describePool(snap, q, r, list.active)
	if planned := r.Planned(); planned != nil && c.Config.For(r.Role).AsyncScheduling {
		p := record.Clone(planned)
		// Its storage still holds these of an earlier step.
		p.Running, p.Waiting, p.PeakAllocated, p.Pool, p.CPU = 0, 0, 0, model.Pool{}, model.CPUPool{}
		snap.Planned = &p
	}
	if r.Tier != nil {
		snap.Loads, snap.Stores = r.Tier.Copies()
		if !q.NoBlocks && (!q.Coarse || snap.Ranks[r.Index].CPU.Total <= coarsePool) {
			snap.CPUBlocks = r.Tier.Blocks(s.tokensOf(q.Selected))
		}
	}
	s.addPictures(snap, r, list)
	return snap
}

func (s *state) recentSteps(r *sim.Rank) []model.Step {
	if r.Last.Index == model.Never {
		return nil
	}
	var earlier []*model.Step
	if s.recent != nil {
		for i := r.Last.Index - 1; i >= s.recent.from && len(earlier) < model.RecentSteps-1; i-- {
			if s.recent.at(i).Rank == r.Index {
				earlier = append(earlier, s.recent.lend(i))
			}
		}
	}
	steps := make([]model.Step, len(earlier)+1)
	for i, step := range earlier {
		steps[len(earlier)-1-i] = *step
	}
	steps[len(earlier)] = record.Clone(r.Last)
	return steps
}

func (s *state) lanes(r *sim.Rank, list *requestList, recent []model.Step) []model.Result {
	var refs []model.Ref
	head := func(seqs []*sched.Seq) []*sched.Seq { return seqs[:min(len(seqs), queuedLanes)] }
	for _, seqs := range [][]*sched.Seq{list.active, head(list.queue), head(list.outside)} {
		for _, seq := range seqs {
			refs = append(refs, seq.Ref)
		}
	}
	for i := range recent {
		step := &recent[i]
		refs = append(append(refs, step.Finished...), step.HandedOff...)
		// A mass cancel must not make every later frame slow.
		refs = append(refs, step.Cancelled[:min(len(step.Cancelled), step.SeqLimit+queuedLanes)]...)
		refs = append(refs, step.Rejected[:min(len(step.Rejected), queuedLanes)]...)
		for _, p := range step.Preempted {
			refs = append(refs, p.Victim)
		}
	}
	// What ended since the rank's last step is in no step yet.
	for ended := range s.core.Results(s.core.LogLengths.Ended - 4*queuedLanes) {
		if ended.EndStep > r.Last.Index && int(ended.Rank) == r.Index {
			refs = append(refs, ended.Ref)
		}
	}
	slices.Sort(refs)
	refs = slices.Compact(refs)
	lanes := slices.Grow([]model.Result(nil), len(refs))
	for _, ref := range refs {
		if lane := s.core.Result(ref); lane.ArrivalStep != model.Never {
			lanes = append(lanes, lane)
		}
	}
	slices.SortStableFunc(lanes, func(a, b model.Result) int { return cmp.Compare(a.ArrivalUS, b.ArrivalUS) })
	return lanes
}
