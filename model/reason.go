package model

// Reason says why a request got no tokens in a step.
type Reason uint8

// The reasons, and what Deferral's Need, Have and By mean for each.
const (
	NoReason Reason = iota
	// TokenBudget: the step's tokens are spent (Need is 0, Have the budget), or
	// an unchunked prompt of Need tokens exceeds the Have that are left. By took the most.
	TokenBudget
	// SeqLimit: Need of Have sequence slots are taken. By has held one longest.
	SeqLimit
	// KVCapacity: it needs Need blocks and Have are available. By holds the most.
	KVCapacity
	// KVReserved: it needs Need blocks and only Have of the free ones are not
	// promised to others' future output. By is promised the most. Under vLLM's
	// watermark, Have are available above it and By holds the most.
	KVReserved
	// Behind: not examined, because the scan stopped at By, which needs Need
	// blocks where Have are available.
	Behind
	// Preempting: it was preempted to make room for By, or the step preempted By
	// and so admitted nobody. Step.Preempted tells which.
	Preempting
	// BatchLocked: a static batch is under way, with Need of Have slots still
	// busy, or SGLang's batch_is_full latch is still set. By is the batch's oldest request.
	BatchLocked
	// PrefillFirst: it is running, but this step only prefills, By first.
	PrefillFirst
	// InTransfer: its KV is on the way to a decode worker.
	InTransfer
	// PlannedAhead: it arrived before the step began, but after the step was planned;
	// or the step was planned as if its Need drafts would end it.
	PlannedAhead
	// CPULoad: Need of its blocks are being loaded from the CPU tier, or By is
	// loading blocks that it will share.
	CPULoad
	// CPUStore: blocks that it needs are still being stored in the CPU tier, by
	// By, who may be itself.
	CPUStore
	// StateNotReady: it would reuse a recurrent state that By computes in this very step.
	StateNotReady
	// Skipped: it is running, but preempting By made the scheduler's loop miss it.
	Skipped
	// NotKnown: a real server passed it over, and its log does not say why.
	NotKnown

	// numReasons stays last. A new reason goes above it, and gets a name below.
	numReasons
)

// NumReasons counts the reasons up to InTransfer, which Rank.WaitingBy covers.
// It never grows: range over Reasons, and size an array by MaxReasons.
const NumReasons = int(InTransfer) + 1

// MaxReasons is above every Reason, present or future.
const MaxReasons = 24

// Reasons returns every Reason but NoReason, in order.
func Reasons() []Reason {
	var reasons []Reason
	for r := NoReason + 1; r < numReasons; r++ {
		reasons = append(reasons, r)
	}
	return reasons
}

var reasonNames = [MaxReasons]string{
	"", "token_budget", "seq_limit", "kv_capacity", "kv_reserved",
	"behind", "preemption", "batch_locked", "prefill_first", "transfer",
	"planned_ahead", "cpu_load", "cpu_store", "state_not_ready", "skipped", "not_known",
}

// String returns the name that outputs use, such as "kv_capacity".
func (r Reason) String() string { return reasonNames[r] }

// Deferral is the comparison that kept a request out of a step, with its
// numbers at the moment of planning.
type Deferral struct {
	Request    Ref
	Reason     Reason
	By         Ref // the request responsible, or Nobody
	Need, Have int
	// Setting is the key of the setting that was binding, if one was.
	Setting string
}
