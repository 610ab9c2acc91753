package collector

import (
	"runtime/debug"
	"testing"
)

var garbage []byte

// collections steps past the size at which a collection is due, and counts those that were made.
func collections() int64 {
	const forced = "/gc/cycles/forced:gc-cycles"
	before := read(forced)
	debug.SetGCPercent(-1) // so that the garbage stays
	for range 2 * stride {
		garbage = make([]byte, leastDue/(2*stride)+1<<20)
		BetweenSteps()
	}
	return read(forced) - before
}

func TestStepsCollectOnlyIfTheUserHasNotChosen(t *testing.T) {
	t.Setenv("GOMEMLIMIT", "")
	t.Setenv("GOGC", "200")
	Tune()
	if n := collections(); n != 0 {
		t.Errorf("%d collections with GOGC set; want none", n)
	}
	debug.FreeOSMemory()
	t.Setenv("GOGC", "")
	Tune()
	if n := collections(); n != 1 {
		t.Errorf("%d collections; want 1", n)
	}
}
