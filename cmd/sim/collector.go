package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// A run makes far more garbage than it keeps, so at Go's default the collector
// takes a quarter of the CPU. A fixed GOGC that cures this would multiply a
// large heap too, and a memory limit would thrash once a run outgrew it.
const (
	heapTarget = 384 << 20 // collect at this size, within the two percentages
	minPercent = 40
	maxPercent = 800
)

// tuneCollector lets a small heap grow to heapTarget between collections, and
// holds a large one close to what is live. GOGC and GOMEMLIMIT switch it off.
func tuneCollector() {
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		retune(struct{}{})
	}
}

// retune runs after every collection, as the cleanup of an object made for the purpose.
func retune(struct{}) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(collectorPercent(live[0].Value.Uint64()))
	runtime.AddCleanup(new([64]byte), retune, struct{}{})
}

func collectorPercent(liveBytes uint64) int {
	percent := int(100*heapTarget/max(liveBytes, 1<<20)) - 100
	return min(max(percent, minPercent), maxPercent)
}
