package textfile

import (
	"fmt"
	"strconv"

	"batchscope/model"
)

// IDs keeps the ids of a trace apart. Logs repeat them, as when a request is retried.
type IDs struct {
	uses    map[string]int
	renamed int
}

// Unique returns id, with a number added if one of the earlier requests has it.
func (ids *IDs) Unique(id string, earlier []model.Request) string {
	if ids.uses == nil {
		ids.uses = map[string]int{}
	}
	for i := len(ids.uses); i < len(earlier); i++ {
		ids.uses[earlier[i].ID] = 1
	}
	unique := id
	if ids.Has(id) {
		ids.renamed++
	}
	for ids.Has(unique) {
		ids.uses[id]++
		unique = id + "#" + strconv.Itoa(ids.uses[id])
	}
	ids.uses[unique] = 1
	return unique
}

// Has reports whether Unique has seen the id.
func (ids *IDs) Has(id string) bool { return ids.uses[id] > 0 }

// Notices says how many ids were changed.
func (ids *IDs) Notices() []string {
	if ids.renamed == 0 {
		return nil
	}
	return []string{fmt.Sprintf("added #2, #3 and so on to %s", Count(ids.renamed, "repeated id"))}
}

// InUse reports whether Unique has been called, after which every id must go through it.
func (ids *IDs) InUse() bool { return ids.uses != nil }
