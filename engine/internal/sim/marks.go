package sim

import (
	"sort"

	"batchscope/internal/tokens/prefix"
	"batchscope/model"
)

// marks holds the trie's mark from before each request was added, from which its path follows.
// Nearly every request founds one branch, so millions of marks come to a few runs.
type marks []markRun

// markRun stands for the requests from first on, whose marks are a branch apart.
type markRun struct {
	first model.Ref
	mark  uint32
}

// before returns the runs that begin before a request.
func (m marks) before(ref model.Ref) marks {
	return m[:sort.Search(len(m), func(i int) bool { return m[i].first >= ref })]
}

func (m marks) of(ref model.Ref) uint32 {
	run := m[len(m.before(ref+1))-1]
	return run.mark + prefix.MarkPerBranch*uint32(ref-run.first)
}

// with adds a request that comes after all the others.
func (m marks) with(ref model.Ref, mark uint32) marks {
	if len(m) > 0 && m.of(ref) == mark {
		return m
	}
	return append(m, markRun{ref, mark})
}
