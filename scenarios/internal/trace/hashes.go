package trace

import (
	"errors"
	"fmt"
	"math/bits"
	"strconv"
	"strings"

	"batchscope/internal/files/textfile"
	"batchscope/model"
	"batchscope/scenarios/internal/tokenruns"
)

// MaxBlockSize is the most tokens that a hash id can stand for.
const MaxBlockSize = 1 << 20

func (t *table) blockSize(r *row) int {
	switch {
	case t.opts.BlockSize > 0:
		return t.opts.BlockSize
	case r.agent != nil:
		return r.agent.blockSize
	case t.layout[parent] != nil: // Bailian
		return 16
	}
	return 512
}

// hashed returns a prompt in which each hash id stands for one block of tokens,
// cut at length if that is not 0. The blocks of consecutive ids lie end to end
// in one imaginary text, so the new part of a prompt is mostly a single run.
func (t *table) hashed(r *row, length int) (model.Tokens, error) {
	c, size := r.cells[hashes], t.blockSize(r)
	perName, firstName := uint64(1<<30)/uint64(size), uint64(1)
	if r.agent != nil {
		firstName += r.agent.hashScope
	}
	pieces, total, ids := t.scratch[:0], 0, 0
	// next is the id that goes on from the last piece, which has room for that many more.
	var next, room uint64
	for item, rest := nextItem(c.text); item != ""; item, rest = nextItem(rest) {
		if ids++; length > 0 && total == length {
			continue
		}
		hash, ok := parseHash(item)
		if !ok {
			return nil, fmt.Errorf("%s holds %s, which is not a whole number or a hash; mend or remove the row", c.column.name,
				textfile.Quote(item))
		}
		n := size
		if length > 0 {
			n = min(n, length-total)
		}
		if total += n; total > model.MaxTokens {
			return nil, errors.New(textfile.TooManyTokens("the prompt"))
		}
		if hash == next && room > 0 {
			pieces[len(pieces)-1].Len += int32(n)
		} else {
			pieces = append(pieces, model.Run{Name: hash/perName + firstName, Offset: int32(hash % perName * uint64(size)), Len: int32(n)})
			room = perName - hash%perName
		}
		next, room = hash+1, room-1
	}
	// A size that the user or the file gives is believed. One that is only the format's is not.
	surplus, sizeGiven := length > 0 && ids > (length+size-1)/size, t.opts.BlockSize > 0 || r.agent != nil
	switch {
	case total < length && r.agent != nil: // only full blocks have an id there
		pieces = append(pieces, model.Run{Len: int32(length - total)})
	case total < length, surplus && !sizeGiven:
		return nil, fmt.Errorf("%s covers %d tokens at %d to an id, but the prompt has %d; "+
			"mend the row, or give the trace's --trace-block-size (%d fits this row)",
			c.column.name, ids*size, size, length, fittingBlockSize(length, ids))
	case surplus:
		t.surplusIDs++
	}
	t.scratch = pieces
	return append(make(model.Tokens, 0, len(pieces)), pieces...), t.budget.Spend(len(pieces) - 1)
}

// fittingBlockSize returns a size at which a prompt has this many blocks: a power of two if one does.
func fittingBlockSize(length, ids int) int {
	least := (length + max(ids, 1) - 1) / max(ids, 1)
	if round := 1 << bits.Len(uint(least-1)); (ids-1)*round < length {
		return round
	}
	return least
}

// parseHash reads a whole number, also as "7.0", or else names a negative or hexadecimal hash.
func parseHash(s string) (hash uint64, ok bool) {
	if n, ok := smallNumber(s); ok {
		return uint64(n), true
	}
	s = withoutZeroDecimals(s)
	if hash, err := strconv.ParseUint(s, 10, 64); err == nil {
		return hash, true
	}
	isHex := len(s) >= 8 && strings.Trim(strings.TrimPrefix(s, "0x"), "0123456789abcdefABCDEF") == ""
	return tokenruns.Name(s), isHex || isDigits(strings.TrimPrefix(s, "-"))
}
