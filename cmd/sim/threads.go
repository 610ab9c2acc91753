package main

import (
	"os"
	"runtime"
)

// useOneThread runs all goroutines on one thread, until restore is called. A run takes
// one step at a time, so further threads only wake to find nothing to do. GOMAXPROCS switches it off.
func useOneThread() (restore func()) {
	if os.Getenv("GOMAXPROCS") != "" {
		return func() {}
	}
	runtime.GOMAXPROCS(1)
	return runtime.SetDefaultGOMAXPROCS
}
