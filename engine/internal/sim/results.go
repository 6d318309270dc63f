package sim

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"unique"

	"batchscope/model"
)

// pageResults is how many records share a page. Their bytes must fit in a uint16.
const pageResults = 256

// resultLog holds the records of the requests that have ended, in that order.
// Millions stay in memory, so each is packed into some 30 bytes that hold no
// pointer for the garbage collector to follow. Indexes never shift.
type resultLog struct {
	// pages[0] is page number firstPage. Records before first are forgotten.
	pages      []resultPage
	firstPage  int
	first, end int
}

// A record is a bit mask of its fields that are not 0, then those fields as varints.
type resultPage struct {
	data   []byte
	starts []uint16
	// origin is the page's first request. The others are stored relative to it.
	origin     origin
	rejections []unique.Handle[string]
}

type origin struct{ ref, arrivalUS, arrivalStep int64 }

type fields [24]int64

func (p *resultPage) flatten(r *model.Result) fields {
	o, flags, rejection := &p.origin, int64(r.State-model.Finished)*2, 0
	if r.Stopped {
		flags++
	}
	if r.Rejection != "" {
		p.rejections = append(p.rejections, unique.Make(r.Rejection))
		rejection = len(p.rejections)
	}
	return fields{
		int64(r.Ref) - o.ref, r.ArrivalUS - o.arrivalUS, int64(r.ArrivalStep) - o.arrivalStep,
		r.AdmittedUS - r.ArrivalUS, r.FirstTokenUS - r.AdmittedUS, r.EndUS - r.FirstTokenUS, r.WorstITLUS,
		int64(r.AdmittedStep - r.ArrivalStep), int64(r.FirstTokenStep - r.AdmittedStep),
		int64(r.WorstITLStep - r.FirstTokenStep), int64(r.EndStep - r.FirstTokenStep),
		int64(r.PromptTokens), int64(r.Generated) - usualOutput(r), int64(r.CachedTokens),
		flags, int64(r.Rank), int64(r.PrefillRank - r.Rank),
		int64(r.CPUTokens), int64(r.Preemptions), int64(r.Recomputed), int64(r.Overtaken), int64(rejection),
	}
}

// usualOutput is what a request generates if it gets one token in every step.
func usualOutput(r *model.Result) int64 { return int64(r.EndStep-r.FirstTokenStep) + 1 }

// unflatten undoes flatten.
func (p *resultPage) unflatten(f *fields, r *model.Result) {
	o := &p.origin
	r.Ref, r.ArrivalUS, r.ArrivalStep = model.Ref(o.ref+f[0]), o.arrivalUS+f[1], int(o.arrivalStep+f[2])
	r.AdmittedUS = r.ArrivalUS + f[3]
	r.FirstTokenUS = r.AdmittedUS + f[4]
	r.EndUS, r.WorstITLUS = r.FirstTokenUS+f[5], f[6]
	r.AdmittedStep = r.ArrivalStep + int(f[7])
	r.FirstTokenStep = r.AdmittedStep + int(f[8])
	r.WorstITLStep, r.EndStep = r.FirstTokenStep+int(f[9]), r.FirstTokenStep+int(f[10])
	r.PromptTokens, r.Generated, r.CachedTokens = int32(f[11]), int32(f[12]+usualOutput(r)), int32(f[13])
	r.State, r.Stopped = model.Finished+model.State(f[14]/2), f[14]%2 == 1
	r.Rank, r.PrefillRank = int32(f[15]), int32(f[15]+f[16])
	r.CPUTokens, r.Preemptions, r.Recomputed, r.Overtaken = int32(f[17]), int32(f[18]), int32(f[19]), int(f[20])
	r.Rejection = ""
	if f[21] > 0 {
		r.Rejection = p.rejections[f[21]-1].Value()
	}
}

func (l *resultLog) append(r *model.Result) {
	if l.end/pageResults == l.firstPage+len(l.pages) {
		page := resultPage{starts: make([]uint16, 0, pageResults), origin: origin{int64(r.Ref), r.ArrivalUS, int64(r.ArrivalStep)}}
		if n := len(l.pages); n > 0 { // the full page is cut to size, and hands on its buffer
			page.data, l.pages[n-1].data = l.pages[n-1].data[:0], slices.Clone(l.pages[n-1].data)
		}
		l.pages = append(l.pages, page)
	}
	p := &l.pages[len(l.pages)-1]
	values, mask := p.flatten(r), uint64(0)
	for i, v := range &values {
		mask |= min(uint64(v), 1) << i
	}
	p.starts, p.data = append(p.starts, uint16(len(p.data))), binary.AppendUvarint(p.data, mask)
	for ; mask != 0; mask &= mask - 1 {
		p.data = binary.AppendVarint(p.data, values[bits.TrailingZeros64(mask)])
	}
	l.end++
}

// read unpacks the i-th record, which must not be forgotten.
func (l *resultLog) read(i int, into *model.Result) {
	p := &l.pages[i/pageResults-l.firstPage]
	data := p.data[p.starts[i%pageResults]:]
	var values fields
	for mask, n := binary.Uvarint(data); mask != 0; mask &= mask - 1 {
		data = data[n:]
		values[bits.TrailingZeros64(mask)], n = binary.Varint(data)
	}
	p.unflatten(&values, into)
}

func (l *resultLog) truncate(end int) {
	if end >= l.end {
		return
	}
	l.pages, l.end = l.pages[:end/pageResults-l.firstPage+1], end
	p, kept := &l.pages[len(l.pages)-1], end%pageResults
	p.data, p.starts = p.data[:p.starts[kept]], p.starts[:kept]
}

func (l *resultLog) forget(first int) {
	first = min(first, l.end)
	l.pages = slices.Delete(l.pages, 0, first/pageResults-l.firstPage)
	l.firstPage, l.first = first/pageResults, first
}
