package memory

import "testing"

func TestAGibibyteHoldsAWeekButNotTheLargestScenario(t *testing.T) {
	l := lowest(unlimited, limit{2 << 30, "this machine"}, limit{1 << 30, "GOMEMLIMIT"})
	if err := l.check(3_000_000, bytesPerRequest); err != nil {
		t.Error(err)
	}
	const want = "5000000 requests need about 1557 MiB of memory, and GOMEMLIMIT leaves 1024 MiB: " +
		"allow more, or keep to about 3250000 requests"
	if err := l.check(5_000_000, bytesPerRequest); err == nil || err.Error() != want {
		t.Errorf("got %v", err)
	}
}
