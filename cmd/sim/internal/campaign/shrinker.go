package campaign

import (
	"context"
	"slices"

	"github.com/azsim/azsim/harness"
	"github.com/azsim/azsim/internal/input"
	"github.com/azsim/azsim/internal/output"
	"github.com/azsim/azsim/internal/script"
	"github.com/azsim/azsim/internal/shrink"
)

// A shrinker holds the smallest draft known to fail, and keeps it saved.
type shrinker struct {
	ctx     context.Context
	runner  runner
	watcher Watcher
	finding *Finding
	budget  int

	best    draft
	outcome Outcome // of best
	err     error   // the first; no run follows it
}

// shrink takes the cheap, large cuts first, because they shorten every later run.
func (s *shrinker) shrink() {
	s.cutUnused()
	s.cutFaults()
	if _, ok := s.best.control(); ok || s.outcome.broke() != expectation {
		lines := len(s.best.lines)
		if s.cutLines(); len(s.best.lines) < lines && len(s.best.faults) > 1 {
			s.cutFaults()
		}
	}
}

// cutUnused removes what should have had no bearing: faults that never fired,
// lines that were never reached, and expectations other than a failed one.
func (s *shrinker) cutUnused() {
	d := s.best
	d.faults = slices.DeleteFunc(slices.Clone(d.faults), func(f harness.Fault) bool { return !slices.Contains(s.outcome.Fired, f.String()) })
	reached, failed := s.best.upTo(s.outcome.Line), []script.Line(nil)
	if s.outcome.broke() != expectation {
		d.explored = true // a shorter script will not meet its expectations
	} else if n := len(reached); n > 0 {
		reached, failed = reached[:n-1], reached[n-1:]
	}
	d.lines = append(slices.DeleteFunc(slices.Clone(reached), func(line script.Line) bool { return line.Verb == "expect" }), failed...)
	s.adopt(d, false)
}

func (s *shrinker) cutFaults() {
	shrink.List(s.best.faults, func(faults []harness.Fault) bool {
		d := s.best
		d.faults = faults
		return s.adopt(d, false)
	})
}

func (s *shrinker) cutLines() {
	shrink.List(s.best.lines, func(lines []script.Line) bool {
		d := s.best
		d.lines = lines
		return len(lines) > 0 && s.adopt(d, true)
	})
}

// adopt makes d the best draft if it fails the same invariant. A script that has
// lost lines can fail for a reason of its own: a pool without its cluster never
// converges either. So with strict, the cause must be the same too, and the
// control must pass.
func (s *shrinker) adopt(d draft, strict bool) bool {
	outcome, ok := s.try(d)
	if !ok || outcome.broke() != s.outcome.broke() {
		return false
	}
	if (strict || outcome.broke() == expectation) && causeOf(d, outcome) != causeOf(s.best, s.outcome) {
		return false
	}
	if control, ok := d.control(); ok && strict {
		if outcome, ok := s.try(control); !ok || outcome.broke() != "" {
			return false
		}
	}
	s.best, s.outcome = d, outcome
	s.err = s.save()
	return true
}

// try runs a candidate if the budget allows, under the name that it would be saved by.
func (s *shrinker) try(d draft) (Outcome, bool) {
	if s.finding.Spent > s.budget { // the confirming run is free
		s.finding.Unfinished = "it reached --shrink-runs"
		return Outcome{}, false
	}
	return s.run(Job{Name: s.finding.Saved, Script: d.text()})
}

// run reports false if the job has no verdict. A script that lost a line which
// another refers to is refused unrun, and costs nothing.
func (s *shrinker) run(job Job) (Outcome, bool) {
	if s.err != nil {
		return Outcome{}, false
	}
	s.watcher.Shrinking(s.finding)
	outcome, err := execute(s.ctx, s.runner, job)
	if !input.IsError(err) {
		s.err = err
		s.finding.Spent++
	}
	return outcome, err == nil
}

func (s *shrinker) save() error {
	f := s.finding
	f.Violation, f.Detail, f.Commands = *s.outcome.Record.Violation, s.outcome.Detail, s.best.commands()
	return output.WriteFile(f.Saved, s.best.text(), 0o666)
}
