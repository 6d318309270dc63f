package sim

import (
	"math/rand/v2"
	"testing"

	"batchscope/internal/tokens/prefix"
	"batchscope/model"
)

func TestMarksComeBackAsTheyWereAdded(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var m marks
	var want []uint32
	for mark, round := uint32(0), 0; round < 2000; round++ {
		if random.IntN(50) == 0 && len(want) > 0 {
			end := random.IntN(len(want))
			m, mark, want = m.before(model.Ref(end)), want[end], want[:end]
		}
		m, want = m.with(model.Ref(len(want)), mark), append(want, mark)
		mark += prefix.MarkPerBranch * []uint32{0, 1, 1, 1, 2}[random.IntN(5)]
		for ref, mark := range want {
			if got := m.of(model.Ref(ref)); got != mark {
				t.Fatalf("round %d: request %d has mark %d, not %d", round, ref, got, mark)
			}
		}
	}
}

func TestRequestsThatEachFoundABranchAreOneRun(t *testing.T) {
	var trie prefix.Trie
	var m marks
	for ref := range model.Ref(1000) {
		m = m.with(ref, trie.Add(&model.Request{Prompt: model.Unique(20), MaxNewTokens: 5}))
	}
	// The first also founds the root.
	if len(m) != 2 {
		t.Errorf("%d runs", len(m))
	}
}
