package blocks

// The list of an LRU's free queue is made of runs. A released prompt takes one for each of its pages.

// run is some of a page's entries, which stand in the queue from the last to the first.
type run struct {
	entries mask
	page    int32
	sibling int32 // the page's next run
}

// pageUse is what an LRU knows of a page's entries.
type pageUse struct {
	// held have a reference, shared may have more, and hits are in the memo.
	held, shared, hits mask
	// The others are in these runs, from the oldest on.
	firstRun, lastRun int32
}

var unusedPage = pageUse{firstRun: none, lastRun: none}

// enqueue puts entries at the tail of the queue.
func (p *LRU) enqueue(at int32, entries mask) {
	if tail := p.queue.tail; tail != none && p.runs[tail].page == at && entries>>p.runs[tail].entries.first() == 0 {
		p.runs[tail].entries |= entries
		return
	}
	r := int32(len(p.runs))
	if n := len(p.spareRuns); n > 0 {
		r, p.spareRuns = p.spareRuns[n-1], p.spareRuns[:n-1]
	} else {
		p.runs = append(p.runs, run{})
	}
	p.runs[r] = run{entries, at, none}
	p.queue.push(r)
	page := &p.pages[at]
	if page.lastRun == none {
		page.firstRun = r
	} else {
		p.runs[page.lastRun].sibling = r
	}
	page.lastRun = r
}

// enqueueEmpty puts blocks that cache nothing at the tail of the queue, from the last to the first.
func (p *LRU) enqueueEmpty(ids ...int32) {
	for len(ids) > 0 {
		c := piece{page: p.emptyPage}
		if int(c.page) < len(p.pages) && p.pages[c.page].branch == nil {
			c.to = p.pages[c.page].used.first() % pageSize
		}
		if c.to == 0 { // it is full, or has become spare
			p.emptyPage = p.newPage()
			c.page, c.to = p.emptyPage, pageSize
		}
		c.from = max(c.to-len(ids), 0)
		p.enter(c, ids[len(ids)-c.len():])
		p.enqueue(c.page, c.mask())
		ids = ids[:len(ids)-c.len()]
	}
}

// dequeue takes entries out of the queue, wherever they stand.
func (p *LRU) dequeue(page *page, entries mask) {
	previous := none
	for link := &page.firstRun; entries != 0; {
		at := *link
		r := &p.runs[at]
		r.entries, entries = r.entries&^entries, entries&^r.entries
		if r.entries != 0 {
			previous, link = at, &r.sibling
			continue
		}
		if *link = r.sibling; page.lastRun == at {
			page.lastRun = previous
		}
		p.queue.remove(at)
		p.spareRuns = append(p.spareRuns, at)
	}
}

// queued yields the page and the entry of each block in the list, from the head on.
func (p *LRU) queued(yield func(page int32, entry int) bool) {
	for r := range p.queue.all {
		for entry := range p.runs[r].entries.backward {
			if !yield(p.runs[r].page, entry) {
				return
			}
		}
	}
}
