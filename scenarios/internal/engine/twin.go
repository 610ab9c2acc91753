package engine

import (
	"context"
	"slices"
	"time"

	"github.com/azsim/azsim/harness"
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
	quiet := r.settings.quietTime()
	if err := r.World.Rest(quiet, quiet+restLimit); err != nil {
		return err
	}
	if why := general.TakeEnd(r.World, r.Azure).Incomparable; why != "" {
		r.World.Note("not compared with its twin: %s", why)
		return nil
	}
	if err := r.World.Advance(catchUp); err != nil {
		return err
	}
	if err := r.World.Rest(quiet, quiet+restLimit); err != nil {
		return err
	}
	r.end = general.TakeEnd(r.World, r.Azure)
	return nil
}

// compareWithTwin runs a program again without its faults, and fails the outcome
// if that ends differently. A difference counts only if a second seed confirms it.
func (e *Engine) compareWithTwin(ctx context.Context, p *Program, options Options, outcome *Outcome) {
	options.Observe, options.Logs = nil, false
	var twins []*general.End
	var differences []string
	for range 2 {
		twin := e.runScript(ctx, p.withoutFaults(), options)
		if outcome.Err = twin.Err; twin.Violation != nil || !outcome.end.ComparableWith(twin.end) {
			return
		}
		twins = append(twins, twin.end)
		if differences = outcome.end.Differences(twins...); len(differences) == 0 {
			return
		}
		options.Seed++
	}
	err := general.Summary(differences)
	outcome.Violation = &harness.Violation{
		Invariant: general.TwinInvariant, Message: err.Error(), Cause: err, Event: len(outcome.Trace) - 1,
	}
}

func (p *Program) withoutFaults() *Program {
	twin := *p
	twin.steps = nil
	for _, s := range p.steps {
		switch s.portable.Verb {
		case "fault", "release", "clear":
		case "twin":
			twin.steps = append(twin.steps, step{s.line, s.portable, (*Run).takeEnd})
		default:
			twin.steps = append(twin.steps, s)
		}
	}
	return &twin
}
