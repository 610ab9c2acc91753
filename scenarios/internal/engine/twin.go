package engine

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/azsim/azsim/harness"
	"github.com/azsim/azsim/internal/search"
	"github.com/azsim/azsim/scenarios/internal/invariant/general"
)

// catchUp is how long the world runs on before its end is taken. A change may
// reach Azure only at the next resync or after the longest back-off, and one run
// must not seem wrong for having stopped sooner than another.
const catchUp = 25 * time.Minute

func parseTwin(c *checker, _ *arguments) (action, error) {
	c.needsFake()
	return func(r *Run) error {
		if !slices.ContainsFunc(r.faults, func(f *namedFault) bool { return f.Hits() > 0 }) {
			r.World.Note("no fault has fired, so the run is its own twin")
			return nil
		}
		return r.takeEnd()
	}, nil
}

// takeEnd lets the world come to rest, and keeps its state for the comparison.
func (r *Run) takeEnd() error {
	if err := r.rest(); err != nil {
		return err
	}
	if why := general.TakeEnd(r.World, r.Azure, r.View.Unsteady()).Incomparable; why != "" {
		r.World.Note("not compared with its twin: %s", why)
		return nil
	}
	if err := r.World.Advance(catchUp); err != nil {
		return err
	}
	if err := r.rest(); err != nil {
		return err
	}
	r.end = general.TakeEnd(r.World, r.Azure, r.View.Unsteady())
	return nil
}

// compareWithTwin runs a program again without its faults, and fails the outcome
// if that ends differently. A difference counts only if a second seed confirms it.
// If the twin itself breaks an invariant, its outcome is the one returned.
func (e *Engine) compareWithTwin(ctx context.Context, p *Program, options Options, outcome *Outcome) *Outcome {
	options.Observe = nil
	var twins []*general.End
	var differences []string
	for range 2 {
		twin := e.runScript(ctx, p.withoutFaults(), options)
		// Its expectations may be about the faults.
		if v := twin.Violation; v != nil && v.Invariant != search.Expectation && len(twins) == 0 {
			return twin
		}
		if outcome.Err = twin.Err; twin.Violation != nil || !outcome.end.ComparableWith(twin.end) {
			return outcome
		}
		twins = append(twins, twin.end)
		if differences = outcome.end.Differences(twins...); len(differences) == 0 {
			return outcome
		}
		options.Seed++
	}
	err := general.Summary(differences)
	outcome.Violation = &harness.Violation{
		Invariant: general.TwinInvariant, Message: err.Error(), Cause: err, Event: len(outcome.Trace) - 1,
	}
	return outcome
}

// withoutFaults returns the twin of a program. It stops at the last twin line, since nothing later is compared.
func (p *Program) withoutFaults() *Program {
	twin, last := *p, 0
	twin.steps = nil
	for _, s := range p.steps {
		switch s.portable.Verb {
		case "fault", "release", "clear":
			s.run = func(r *Run) error {
				r.World.Note("left out, because this run is the twin")
				return nil
			}
		case "twin":
			s.run, last = (*Run).takeEnd, len(twin.steps)
		}
		twin.steps = append(twin.steps, s)
	}
	if last > 0 {
		twin.steps = twin.steps[:last+1]
		twin.steps[last].run = func(r *Run) error { return cmp.Or(r.takeEnd(), errStop) }
	}
	return &twin
}
