// Package bubble runs a function inside a testing/synctest bubble, from a test
// or from an ordinary program, and turns a hang into an error.
package bubble

import (
	"fmt"
	"regexp"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// A Watchdog tells a slow run from a hung one. The zero value is ready to use.
type Watchdog struct {
	beats  atomic.Int64
	paused atomic.Int64
}

// Beat reports progress.
func (w *Watchdog) Beat() { w.beats.Add(1) }

// Pause runs f, which may wait on the outside world for as long as it likes.
func (w *Watchdog) Pause(f func()) {
	w.paused.Add(1)
	defer w.paused.Add(-1)
	defer w.Beat()
	f()
}

// Hang is the error of a bubble whose clock cannot advance.
type Hang struct {
	// For is the wall time without progress.
	For time.Duration
	// Goroutines holds the stacks of those that hold the clock up.
	Goroutines []string
}

func (h *Hang) Error() string {
	return fmt.Sprintf("no progress for %v of wall time. Virtual time cannot pass while a goroutine computes, "+
		"or waits for a mutex, a socket or a channel from outside the run. A controller that holds a mutex across a request, "+
		"as azidentity does, must run as a program (sim build).\n\n%s", h.For, strings.Join(h.Goroutines, "\n\n"))
}

// Run calls f in a new bubble and waits for it to return. If the watchdog hears
// no beat for stall, Run abandons the bubble and describes the hang. The stuck
// goroutines cannot be stopped, so the process should then exit soon.
func Run(watchdog *Watchdog, stall time.Duration, f func()) *Hang {
	var tag atomic.Pointer[string]
	done := make(chan struct{})
	go func() {
		defer close(done)
		returned := false
		defer func() {
			// synctest panics when goroutines outlive f. Libraries do leak a few,
			// and those stay blocked for good.
			if returned {
				_ = recover()
			}
		}()
		// The zero T works as long as nothing fails it.
		synctest.Test(new(testing.T), func(*testing.T) {
			tag.Store(new(currentTag()))
			f()
			returned = true
		})
	}()

	// Counting ticks, not wall time, keeps a suspended machine from looking hung.
	const ticksPerStall = 10
	tick := time.NewTicker(stall / ticksPerStall)
	defer tick.Stop()
	for last, silent := int64(0), 0; silent < ticksPerStall; silent++ {
		select {
		case <-done:
			return nil
		case <-tick.C:
		}
		if beats := watchdog.beats.Load(); beats != last || watchdog.paused.Load() > 0 || tag.Load() == nil {
			last, silent = beats, -1
		}
	}
	return &Hang{For: stall, Goroutines: culprits(*tag.Load())}
}

// Inside reports whether the caller is in a bubble, whose clock has no monotonic reading.
func Inside() bool {
	now := time.Now()
	return now == now.Round(0) //nolint:staticcheck // only == compares that reading
}

var tagPattern = regexp.MustCompile(`synctest bubble \d+[\] ]`)

// currentTag returns the words that mark this bubble in goroutine dumps.
func currentTag() string {
	header := make([]byte, 256)
	return string(tagPattern.Find(header[:runtime.Stack(header, false)]))
}

// culprits returns the stacks of the bubble's goroutines that are not durably
// blocked. If all are, the one that runs f has blocked where it must not.
func culprits(tag string) []string {
	dump := make([]byte, 64<<20)
	var stuck, main []string
	for stack := range strings.SplitSeq(string(dump[:runtime.Stack(dump, true)]), "\n\n") {
		switch header, _, _ := strings.Cut(stack, "\n"); {
		case !strings.Contains(header, tag):
		case !strings.Contains(header, "(durable)"):
			stuck = append(stuck, stack)
		case strings.Contains(stack, "/bubble.Run.func") && !strings.Contains(header, "synctest.Run") &&
			strings.Contains(stack, "testing.tRunner"):
			main = append(main, stack)
		}
	}
	if stuck == nil {
		return main
	}
	return stuck
}
