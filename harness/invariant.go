package harness

import (
	"fmt"
	"slices"

	"github.com/azsim/azsim/harness/trace"
)

// An Invariant is something that must hold in every run. Either function may be nil.
type Invariant struct {
	// Name is what a [Violation] calls it, such as "nothing-leaks".
	Name string
	// Step checks safety. It is called after every step, so it should be cheap.
	Step func(trace.Event) error
	// AtRest checks liveness. It must come to hold during [World.Rest].
	AtRest func() error
}

// The invariants that the harness itself reports.
const (
	invariantExpectation = "expectation"
	invariantPanic       = "no-panic"
	invariantHang        = "no-hang"
	invariantSpin        = "no-spin"
	invariantLimit       = "within-limits"
	invariantSettles     = "settles"
	invariantStaysUp     = "stays-up"
	invariantNetwork     = "no-network"
)

// A Violation is the reason that a run failed.
type Violation struct {
	// Invariant is the name of an [Invariant], or one of the harness's own:
	// no-panic, no-hang, no-spin, no-network, within-limits, settles, stays-up, and expectation for an
	// error that the run's function returned.
	Invariant string
	// Message says what was wrong.
	Message string
	// Event is the index in the trace of the last event before it, or -1.
	Event int
	// Cause is the error behind the message, if there is one.
	Cause error
}

func (v *Violation) Error() string { return v.Invariant + ": " + v.Message }

// Unwrap returns the cause.
func (v *Violation) Unwrap() error { return v.Cause }

// Check holds the rest of the run to invariants, less any that [Options] leaves out.
func (w *World) Check(invariants ...Invariant) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, invariant := range invariants {
		if !slices.Contains(w.options.WithoutInvariants, invariant.Name) {
			w.invariants = append(w.invariants, invariant)
		}
	}
}

// fail stops the run, unless it has stopped already.
func (w *World) fail(v *Violation) {
	if w.Context().Err() == nil {
		v.Event = len(w.Trace()) - 1
		w.scheduler.Stop(v)
	}
}

func (w *World) checkStep(invariants []Invariant, e trace.Event) {
	for _, invariant := range invariants {
		if invariant.Step == nil {
			continue
		}
		if err := invariant.Step(e); err != nil {
			if v := (&Violation{Invariant: invariant.Name, Message: err.Error(), Cause: err}); !w.tolerated(v) {
				w.fail(v)
				return
			}
		}
	}
}

// checkRest returns the first liveness invariant that does not hold and is not excused, or nil.
func (w *World) checkRest(excused func(*Violation) bool) *Violation {
	w.mu.Lock()
	invariants := w.invariants
	w.mu.Unlock()
	for _, invariant := range invariants {
		if invariant.AtRest == nil {
			continue
		}
		if err := invariant.AtRest(); err != nil {
			if v := (&Violation{Invariant: invariant.Name, Message: err.Error(), Cause: err}); !excused(v) {
				return v
			}
		}
	}
	return nil
}

func noPanic() Invariant {
	return Invariant{Name: invariantPanic, Step: func(e trace.Event) error {
		if e.Kind == trace.KindReconciled && e.Outcome == trace.OutcomePanic {
			return fmt.Errorf("controller %s of %s panicked on %s: %s", e.Verb, e.Actor, e.Object, e.Detail)
		}
		return nil
	}}
}
