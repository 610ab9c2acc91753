// Package invariant holds the standing invariants of the Cluster API world.
//
// None knows which defect is switched on. Those that judge a process go by what
// it has been told since it started: a cache may lag and Azure may answer with
// stale data, and acting on either is no fault of the process.
package invariant

import (
	"time"

	"github.com/azsim/azsim/harness"
	"github.com/azsim/azsim/scenarios/internal/view"
)

// World is what the invariants need of a [view.View].
type World interface {
	Pending() []view.Item
	Mismatches() []string
	Leaks() []string
}

// Options tell the invariants what the provider was configured to do. The
// functions are asked each time that a process starts.
type Options struct {
	// Debounce is the least time between successful reconciles of one object.
	// Nil, or a result below a second, means none.
	Debounce func() time.Duration
	// Resync is the longest that a change in Azure may go unnoticed. Nil means
	// ten minutes.
	Resync func() time.Duration
}

// Standing returns the invariants for one run, which must see all of its events.
func Standing(world World, options Options) []harness.Invariant {
	m := newMemory()
	return []harness.Invariant{
		retryAfter(),
		noFinishedFuture(m),
		debounced(m, options.Debounce),
		ownResourcesOnly(m),
		moveDeletesNothing(m),
		oneWriter(m),
		surgeBound(m),
		availabilityBound(m),
		externalVictims(m),
		scaleSetKept(m),
		readyWhileScaling(),
		noLateChildren(m),
		stableOrder(),
		settledIsQuiet(m, world, options.Resync),
		atRest("one-to-one", world.Mismatches),
		atRest("converges", func() []string { return unblocked(world.Pending()) }),
		atRest("no-leaks", world.Leaks),
	}
}

// atRest holds once find has nothing to report.
func atRest(name string, find func() []string) harness.Invariant {
	return harness.Invariant{Name: name, AtRest: func() error { return view.Summary(find()) }}
}

func unblocked(items []view.Item) []string {
	var lines []string
	for _, item := range items {
		if !item.Blocked {
			lines = append(lines, item.String())
		}
	}
	return lines
}

// brief rounds a duration for a message.
func brief(d time.Duration) time.Duration { return d.Round(10 * time.Millisecond) }
