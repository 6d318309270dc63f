package model

// Query says which part of a run's state a Snapshot should hold. The zero
// value selects request 0, so set Selected to Nobody for no selection.
type Query struct {
	// Rank is the rank whose blocks, tree, steps and queue are wanted.
	Rank     int
	Selected Ref

	// FirstRow and Rows pick a window of the request list.
	FirstRow, Rows int
	// Follow moves the window as little as is needed to contain Selected.
	Follow bool
	Sort   SortKey
	// Filter keeps the requests whose id, class, conversation, state or reason
	// contains every one of its words, in any case. An id equal to it comes first.
	Filter string

	// NoBlocks and NoTree leave out what will not be shown.
	NoBlocks, NoTree bool

	// QueueFirst and QueueRows pick a window of the queue, which FollowQueue moves as Follow does.
	QueueFirst, QueueRows int
	FollowQueue           bool
	// Tables, Holdings and Caches ask for those parts of a Snapshot. The last two need its Blocks.
	Tables, Holdings, Caches bool
	// Coarse allows a large pool's Blocks to be left out, where that saves time.
	Coarse bool
	// TrimTree allows a large Tree to lack the older branches that nobody holds.
	TrimTree bool
}

// SortKey orders the request list.
type SortKey uint8

// The orders. All but the first put the largest value first and cover every rank.
const (
	SortSchedule SortKey = iota // running, then the queue, then ended, latest first
	SortTTFT                    // a request still without a token counts its age
	SortWorstITL
	SortLatency
	SortPreemptions
)

// Snapshot is a run's state right after a step. It shares nothing that changes
// with the engine, so it may be kept or handed to another goroutine.
type Snapshot struct {
	Name         string
	NoPrefixData bool
	Origin       Origin
	// Config is in force from the next step on, changes just made included.
	Config Config
	Roster Roster
	Query  Query

	// Step is the index of the last step, or Never before the first.
	Step  int
	NowUS int64
	// Ended says that nothing more will happen without a command. Stalled says
	// that requests remain which cannot run until one is cancelled.
	Ended, Stalled bool
	// Live says that requests come as clients send them, so that it never really ends.
	Live   bool
	Totals Totals
	Ranks  []Rank

	// Recent holds up to RecentSteps of Query.Rank's last steps, oldest first.
	// Only the last has Blocks, Evicted, Cache and Deferred.
	Recent []Step
	// Planned is the step that Query.Rank has planned to follow the last, under async
	// scheduling, or nil. Nothing that is read at completion is filled in yet.
	Planned *Step
	// Defects lists the faults of the real engine that the run has met so far.
	Defects []DefectCount
	// Lanes holds requests that were on Query.Rank during Recent, by arrival:
	// all that ran or ended there, and the head of the queue.
	Lanes []Result
	// TTFTs holds the latest first tokens of the whole run, oldest first.
	TTFTs []Sample

	// Rows is the window of the request list that starts at FirstRow of TotalRows.
	Rows                []Status
	FirstRow, TotalRows int
	// Selection is the status of Query.Selected, if any, and SelectedRow its
	// place in the whole list, or Never.
	Selection   *Status
	SelectedRow int

	// Blocks is indexed by block id. Ids past its end are free and were never used.
	Blocks []Block
	// Coarse says that they were left out. The Tree's nodes then have no marks but MarkSelected and MarkHit.
	Coarse bool
	// CPUBlocks holds the CPU tier's blocks that are in use: the idle ones from the
	// next to be evicted on, then those being copied. It is left out with Blocks, and for a large tier by a Coarse query.
	CPUBlocks []CPUBlock
	// Loads and Stores are the copies that are under way.
	Loads, Stores []Copy
	// Reserved counts available blocks that are promised to future output.
	Reserved int
	// WastedSlots counts the empty token slots of held blocks.
	WastedSlots int
	// NextEvicted holds the first cached blocks in line for eviction.
	NextEvicted []int32
	// NextVictim would be preempted first if memory ran out, or is Nobody.
	NextVictim Ref
	// NewTokenRatio and BatchFull are SGLang's reserve ratio and latch.
	NewTokenRatio float64
	BatchFull     bool

	// Tree is the prefix tree in depth-first order, without its root.
	Tree []Node
	// TreeTrimmed says that it lacks some of what is cached.
	TreeTrimmed bool

	Queue QueueWindow
	// Tables holds the requests that have blocks on Query.Rank, by arrival.
	Tables   []BlockTable
	Holdings Holdings
	// Caches holds a snapshot for each rank of a cluster of up to 16, in which
	// only Blocks, Reserved, Holdings and, for a small pool, Tree and Tables are that rank's.
	Caches []*Snapshot
}

// RecentSteps bounds Snapshot.Recent.
const RecentSteps = 256

// Last returns the last step of the queried rank, or nil if Recent is empty.
func (s *Snapshot) Last() *Step {
	if len(s.Recent) == 0 {
		return nil
	}
	return &s.Recent[len(s.Recent)-1]
}

// Worker returns the configuration of the queried rank.
func (s *Snapshot) Worker() *WorkerConfig { return s.Config.For(s.Ranks[s.Query.Rank].Role) }

// Totals are counts over a run so far, for the whole run or for one rank.
type Totals struct {
	Steps                                   int
	Arrived, Completed, Cancelled, Rejected int
	Preemptions, EvictedBlocks              int
	// PromptTokens and CachedTokens count first admissions: their ratio is the hit rate.
	PromptTokens, CachedTokens int64
	// ResumedTokens are hits of preempted requests, mostly on their own blocks.
	ResumedTokens int64
	// QueriedTokens and QueryHitTokens count every lookup, as vLLM's metrics do:
	// resumptions, and a blocked head again in each step.
	QueriedTokens, QueryHitTokens int64
	// ComputedTokens went through the model, RecomputedTokens of them not for the first time.
	ComputedTokens, RecomputedTokens int64
	OutputTokens                     int64
	// Decodes counts one for each request in each step in which it decoded.
	Decodes, Drafts, AcceptedDrafts int64
	// DiscardedTokens of the ComputedTokens were planned ahead and then thrown away.
	DiscardedTokens int64
	// CPUTokens of the CachedTokens came from the CPU tier.
	CPUTokens                  int64
	LoadedBlocks, StoredBlocks int64
}

// Rank is one scheduler with its pool, at a glance.
type Rank struct {
	Worker, DPRank   int
	Role             Role
	Pool             Pool
	CPU              CPUPool
	Running, Waiting int
	// BatchTokens and BatchSeqs describe its last step.
	BatchTokens, BatchSeqs int
	// Transfers counts the requests whose KV it holds, or holds room for, for a handoff.
	Transfers int
	// WaitingFor counts the requests that its last step deferred, by Reason.
	// WaitingBy is the same for the first NumReasons.
	WaitingFor [MaxReasons]int
	WaitingBy  [NumReasons]int
	// Binding tells which limits deferred them.
	Binding Binding
	Totals  Totals
	// MidPass says that its next step is already planned and under way, so that
	// its blocks, states and reasons are that step's and not the last one's.
	MidPass bool
	// Idle says that its last step is over and no other has begun, while the rest
	// of its cluster has moved on.
	Idle bool
	// NewTokenRatio is as in Snapshot.
	NewTokenRatio float64
}

// Binding holds the three limits that a request must pass to join a batch.
type Binding struct {
	Tokens, Slots, KV Limit
}

// Limit counts the requests that one limit kept out of a step.
type Limit struct {
	Waiting int
	// Setting is that of their Deferral, or "" if nobody waits.
	Setting string
}

// Sample is one request's latency, and the step that ended it.
type Sample struct {
	Step    int
	Request Ref
	US      int64
}

// BlockState says what a block is used for.
type BlockState uint8

// The states of a block.
const (
	BlockFree   BlockState = iota
	BlockHeld              // referenced by a request
	BlockCached            // unreferenced, reusable until evicted
	BlockNull              // vLLM's block 0, never handed out
)

// BlockMarks is a set of facts about a block.
type BlockMarks uint8

// The marks. The first four tell what the rank's last step did.
const (
	MarkAllocated BlockMarks = 1 << iota
	MarkHit
	MarkEvicted
	MarkDraft     // took a speculative token that was accepted, or room for one that was not
	MarkSelected  // the selected request holds it or would reuse it
	MarkReusable  // other requests can match it
	MarkDuplicate // another block holds the same tokens and is matched first
)

// Block is one KV block, or one page for SGLang.
type Block struct {
	// Owner is its first holder or, for a cached block, who computed it.
	Owner Ref
	Refs  int32
	// Fill counts the tokens stored.
	Fill  int32
	State BlockState
	Marks BlockMarks
	Flags BlockFlags
	// Group is the KV group that holds or caches it. A recurrent state's block is always full.
	Group uint8
}

// BlockFlags is a set of facts about a block that KV groups, the CPU tier and defects add.
type BlockFlags uint8

// The flags.
const (
	FlagTrimmed    BlockFlags = 1 << iota // the last step's window slid past it, or a later state replaced it
	FlagLoading                           // being filled from the CPU tier
	FlagStoring                           // being copied to the CPU tier
	FlagDraining                          // held by nobody, and not yet released: a step in flight or a load still writes it
	FlagUncomputed                        // cached, though it was never computed
)

// Node is a run of reusable blocks along one prefix. For SGLang it is a real
// node of the radix cache.
type Node struct {
	// Depth is 0 for a child of the root. A node's parent is the nearest node
	// before it with a smaller depth.
	Depth int
	// Start is the place of its first token in the prompt, and Len its token count.
	Start, Len int
	// Head holds its first tokens, for a label. IsText is as in Request.
	Head   Tokens
	IsText bool
	Salt   string
	// Blocks holds its block ids in order.
	Blocks []int32
	// Groups holds, if the worker has KVGroups, each group's block at each place of
	// Blocks, or 0 where it has none cached. Blocks is then the first full group's.
	Groups [][]int32
	// OnCPU counts the Blocks whose tokens the CPU tier has too.
	OnCPU int
	// Refs counts the requests that hold it: SGLang's lock count.
	Refs int
	// Owner is as for its first block.
	Owner Ref
	// Orphan says that blocks before it were evicted, so nothing can match it.
	Orphan bool
	// Split says that the last step cut it from the node below it.
	Split bool
	// Marks is the union of its blocks' marks.
	Marks BlockMarks
}

// Overview is the part of a run that has been explored, for a scrubber.
type Overview struct {
	// FirstStep is the earliest step that can be shown, and LastStep the
	// furthest reached, at LastUS.
	FirstStep, LastStep int
	LastUS              int64
	// Complete says that the run ends at LastStep. Until it does, Share
	// estimates how much of the run that is, from the requests that have ended.
	Complete bool
	Share    float64
	// Preemptions and Spikes list steps in order. A spike is a gap between
	// tokens of over three times the recent mean.
	Preemptions, Spikes []int
}
