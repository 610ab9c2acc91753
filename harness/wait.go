package harness

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/azsim/azsim/harness/trace"
)

// ErrTimeout is wrapped by the error of a wait that reached its limit.
var ErrTimeout = errors.New("timed out")

// lookInterval is the longest that a condition goes without being looked at.
const lookInterval = time.Second

// Advance lets d pass. Like every wait, it returns early with the run's
// [Violation] if there is one.
func (w *World) Advance(d time.Duration) error {
	if d > w.options.MaxVirtual-w.Elapsed() {
		w.fail(w.exceeded(w.options.MaxVirtual.String()))
	}
	_, err := w.scheduler.Wait(d, nil)
	return err
}

// yield lets everything that the caller has just woken run until it blocks, and
// lets invariants see what the caller did. No time passes.
func (w *World) yield() error { return w.Advance(0) }

// Step lets exactly one thing happen and returns it.
func (w *World) Step() (trace.Event, error) { return w.Await(time.Hour, trace.Event.IsStep) }

// Await runs the world until the next event that matches, and stops right after it.
func (w *World) Await(limit time.Duration, match func(trace.Event) bool) (trace.Event, error) {
	e, err := w.scheduler.Wait(limit, match)
	switch {
	case err != nil:
		return trace.Event{}, err
	case e == nil:
		return trace.Event{}, w.timeout(limit, errors.New("no such event"))
	default:
		return *e, nil
	}
}

// Until runs the world until condition returns nil. It is called after every
// write and every change in Azure, and at least once a second. Its last error
// explains a timeout.
func (w *World) Until(limit time.Duration, condition func() error) error {
	for deadline := w.Elapsed() + min(limit, w.options.MaxVirtual); ; {
		if w.Context().Err() != nil {
			return context.Cause(w.Context())
		}
		pending := condition()
		if pending == nil {
			return nil
		}
		left := deadline - w.Elapsed()
		if left <= 0 {
			return w.timeout(limit, pending)
		}
		if _, err := w.scheduler.Wait(min(left, lookInterval), w.isChange); err != nil {
			return err
		}
	}
}

// Settle runs the world until, for quiet, nothing has been written and no Azure
// operation has been at work. Operations that a fault holds do not count.
func (w *World) Settle(quiet, limit time.Duration) error {
	return w.settle(quiet, limit, func() bool { return true })
}

// Rest ends the faults and checks that the world recovers: within limit, every
// invariant's AtRest must hold and nothing must have changed for quiet. If not,
// the run fails.
func (w *World) Rest(quiet, limit time.Duration) error {
	if err := w.stopFaults(); err != nil {
		return err
	}
	// What fails on the way to rest may yet come right, so a tolerated failure is noted only at the end.
	var excused []*Violation
	err := w.settle(quiet, limit, func() bool {
		excused = nil
		return w.checkRest(func(v *Violation) bool {
			excused = append(excused, v)
			return w.toleranceOf(v) != nil
		}) == nil
	})
	for _, v := range excused {
		w.tolerated(v)
	}
	if !errors.Is(err, ErrTimeout) || w.Context().Err() != nil {
		return err
	}
	violation := w.checkRest(w.tolerated)
	if violation == nil {
		violation = &Violation{Invariant: invariantSettles, Message: err.Error(), Cause: err}
		if w.tolerated(violation) {
			return nil
		}
	} else {
		violation.Message = fmt.Sprintf("%v after faults stopped: %s", limit, violation.Message)
	}
	w.fail(violation)
	return violation
}

func (w *World) settle(quiet, limit time.Duration, done func() bool) error {
	const patience = 5 * time.Second // between looks, when there is no telling how long to wait
	began := w.Elapsed()
	for {
		if err := w.yield(); err != nil {
			return err
		}
		w.mu.Lock()
		last := w.lastChange
		w.mu.Unlock()
		wait := max(began, last.At) + quiet - w.Elapsed()
		working := w.azure.working()
		if wait <= 0 {
			if working == nil && done() {
				return nil
			}
			wait = patience
		}
		left := limit - (w.Elapsed() - began)
		if left <= 0 && working != nil {
			return w.timeout(limit, fmt.Errorf("%s %s/%s is still running", working.Method, working.Type, working.Name))
		} else if left <= 0 {
			return w.timeout(limit, fmt.Errorf("the last change was %s%s", describeChange(last), busiest(w.Trace(), trace.Event.IsWrite)))
		}
		if err := w.Advance(min(wait, left)); err != nil {
			return err
		}
	}
}

func describeChange(e trace.Event) string {
	object := e.Object
	if e.Kind == trace.KindARM || e.Kind == trace.KindAzure {
		object = e.Target().String()
	}
	words := strings.Fields(strings.Join([]string{e.Actor, e.Verb, object, e.Outcome}, " "))
	return fmt.Sprintf("%s, at %v", strings.Join(words, " "), e.At.Round(time.Second))
}

// isChange reports whether e shows that the world is not at rest.
func (w *World) isChange(e trace.Event) bool {
	if w.options.Real != nil && e.Kind == trace.KindARM && e.Target().Poll {
		return true // all that real Azure shows of an operation
	}
	return e.IsWrite() || slices.Contains([]trace.Kind{trace.KindAzure, trace.KindProcess, trace.KindFault}, e.Kind)
}

// timeout also mentions a process that gave up, which is the likeliest cause.
func (w *World) timeout(limit time.Duration, pending error) error {
	w.mu.Lock()
	exit := w.lastExit
	w.mu.Unlock()
	if exit.Actor != "" {
		return fmt.Errorf("%w after %v: %w (%s exited at %v: %s)", ErrTimeout,
			limit, pending, exit.Actor, exit.At.Round(time.Second), exit.Detail)
	}
	return fmt.Errorf("%w after %v: %w", ErrTimeout, limit, pending)
}
