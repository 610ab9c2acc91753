// Package collector paces Go's garbage collector for the sim command.
//
// A run makes far more garbage than it keeps, so at Go's default the collector takes a
// quarter of the CPU. A fixed GOGC that cures this would multiply a large heap too, and a
// fixed memory limit would thrash once a run outgrew it.
package collector

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync/atomic"
)

const (
	leastDue = 384 << 20
	// percent holds a small heap that no run steps, such as that of sim serve.
	percent = 800
	// stride is how many steps pass between looks at the heap.
	stride = 32
)

var (
	tuned atomic.Bool
	steps atomic.Uint64
)

// Tune takes the pacing over, unless GOGC or GOMEMLIMIT is set.
func Tune() {
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		tuned.Store(true)
		debug.SetGCPercent(percent)
		moveLimit(struct{}{})
	}
}

// BetweenSteps collects if that is due. Go's own collections go on beside the run, and must
// keep all that it allocates meanwhile, which in a large run is a third of the heap.
// It does nothing without Tune.
func BetweenSteps() {
	if tuned.Load() && steps.Add(1)%stride == 0 && read("/memory/classes/heap/objects:bytes") > due() {
		runtime.GC()
	}
}

// moveLimit has Go collect by itself if no step ends in time. It runs after every
// collection, as the cleanup of an object made for the purpose.
func moveLimit(struct{}) {
	debug.SetMemoryLimit(due() * 3 / 2)
	runtime.AddCleanup(new([64]byte), moveLimit, struct{}{})
}

// due returns the size of heap at which to collect.
func due() int64 { return max(leastDue, 2*read("/gc/heap/live:bytes")) }

func read(name string) int64 {
	samples := []metrics.Sample{{Name: name}}
	metrics.Read(samples)
	return int64(samples[0].Value.Uint64())
}
