package harness

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/azsim/azsim/harness/trace"
)

// spinLimit is the most reconciles of one object in one minute.
const spinLimit = 3000

// noSpin catches a controller that keeps waking itself, long before the step limit would.
func noSpin() Invariant {
	type queueKey struct{ actor, controller, object string }
	counts, minute := map[queueKey]int{}, time.Duration(0)
	return Invariant{Name: invariantSpin, Step: func(e trace.Event) error {
		if e.Kind != trace.KindReconcile {
			return nil
		}
		if e.At-minute > time.Minute {
			clear(counts)
			minute = e.At
		}
		key := queueKey{e.Actor, e.Verb, e.Object}
		if counts[key]++; counts[key] > spinLimit {
			return fmt.Errorf("controller %s of %s reconciled %s more than %d times in a minute", e.Verb, e.Actor, e.Object, spinLimit)
		}
		return nil
	}}
}

func (w *World) checkLimits() error {
	switch {
	case w.scheduler.Steps() > w.options.MaxSteps:
		return w.exceeded(fmt.Sprint(w.options.MaxSteps, " steps"))
	case w.Elapsed() > w.options.MaxVirtual:
		return w.exceeded(w.options.MaxVirtual.String())
	default:
		return nil
	}
}

func (w *World) exceeded(limit string) *Violation {
	events := w.Trace()
	return &Violation{
		Invariant: invariantLimit, Event: len(events) - 1,
		Message: "the run is longer than its limit of " + limit + busiest(events, trace.Event.IsStep),
	}
}

// busiest returns a clause for a message, naming the source of most of the latest events
// that count.
func busiest(events []trace.Event, counts func(trace.Event) bool) string {
	const window = 10_000
	tally := map[string]int{}
	for _, e := range events[max(0, len(events)-window):] {
		if !counts(e) || e.Actor == "" {
			continue
		}
		if r := e.Reconcile; r != nil {
			tally["controller "+r.Controller+" of "+e.Actor]++
		} else if e.Kind == trace.KindKube || e.Kind == trace.KindARM {
			tally[e.Actor]++
		}
	}
	if len(tally) == 0 {
		return ""
	}
	return "; the busiest of late is " + slices.MaxFunc(slices.Sorted(maps.Keys(tally)), func(a, b string) int {
		return cmp.Compare(tally[a], tally[b])
	})
}
