package search

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/azsim/azsim/internal/input"
	"github.com/azsim/azsim/internal/script"
	"github.com/azsim/azsim/internal/shrink"
)

// DefaultShrinkRuns is the most runs spent on shrinking one failure, unless the user says.
const DefaultShrinkRuns = 60

// A Pursuit confirms and shrinks one failure.
type Pursuit[R any] struct {
	// Best is the smallest attempt known to fail.
	Best Attempt[R]
	// Spent counts the runs that the pursuit has made.
	Spent int
	// Unfinished says why shrinking stopped early, if it did.
	Unfinished string
}

// Pursue begins with a failed attempt.
func Pursue[R any](failed Attempt[R]) *Pursuit[R] {
	failed.Case.Summary = fmt.Sprintf("Found by exploring %s: %s.", failed.Case.Name, failed.Invariant)
	return &Pursuit[R]{Best: failed}
}

// Confirm runs the failure again. If the two runs differ, the failure becomes
// [Nondeterminism]. Diverge says where two runs part, or returns "" if they do not.
func (p *Pursuit[R]) Confirm(run Runner[R], diverge func(first, second R) string) error {
	if !p.Best.Repeatable() {
		return nil
	}
	again, err := run(p.Best.Case)
	if p.Spent++; err != nil {
		return err
	}
	difference := diverge(p.Best.Result, again.Result)
	if difference == "" && again.Invariant == p.Best.Invariant {
		return nil
	}
	flaky := p.Best
	flaky.Invariant, flaky.Message = Nondeterminism, fmt.Sprintf("one run %s and the next %s; %s",
		p.Best.verdict(), again.verdict(), cmp.Or(difference, "the runs took the same steps"))
	p.Best = Pursue(flaky).Best
	return nil
}

// Shrink removes faults and lines while the case still fails in the same way. It makes
// at most so many runs: zero means [DefaultShrinkRuns], and a negative number none.
// Improved, if not nil, is called each time that Best has become smaller.
func (p *Pursuit[R]) Shrink(run Runner[R], runs int, improved func() error) error {
	if !p.Best.Repeatable() {
		return nil
	}
	s := &shrinker[R]{Pursuit: p, run: run, improved: improved, left: cmp.Or(runs, DefaultShrinkRuns)}
	// The cheap, large cuts come first, because they shorten every later run.
	s.cutUnused()
	s.cutFaults()
	if _, ok := p.Best.Case.control(); ok || p.Best.Invariant != Expectation {
		lines := len(p.Best.Case.lines)
		s.cutScriptedFaults()
		if s.cutLines(); len(p.Best.Case.lines) < lines && len(p.Best.Case.Faults) > 1 {
			s.cutFaults()
		}
	}
	s.isolateFault()
	return s.err
}

type shrinker[R any] struct {
	*Pursuit[R]
	run      Runner[R]
	improved func() error
	left     int   // runs
	err      error // the first; no run follows it
}

// cutUnused removes what should have had no bearing: faults that never fired,
// lines that were never reached, and expectations other than a failed one.
func (s *shrinker[R]) cutUnused() {
	c := s.Best.Case
	c.Faults = slices.DeleteFunc(slices.Clone(c.Faults), func(f Fault) bool { return !slices.Contains(s.Best.Fired, f.String()) })
	reached, failed := s.Best.Case.upTo(s.Best.Line), []script.Line(nil)
	if n := len(reached); n > 0 && s.Best.Invariant == Expectation {
		reached, failed = reached[:n-1], reached[n-1:]
	} else if n > 0 {
		c.Explored = true // a shorter script will not meet its expectations
	}
	isExpect := func(line script.Line) bool { return line.Verb == "expect" }
	c.lines = append(slices.DeleteFunc(slices.Clone(reached), isExpect), failed...)
	if !bytes.Equal(c.Text(), s.Best.Case.Text()) {
		s.adopt(c, false)
	}
}

func (s *shrinker[R]) cutFaults() {
	shrink.List(s.Best.Case.Faults, func(faults []Fault) bool {
		c := s.Best.Case
		c.Faults = faults
		return s.adopt(c, false)
	})
}

// isolateFault tries each of several faults alone, aimed at an earlier match. A fault
// that waits for its nth match may need the others only because they cause retries.
func (s *shrinker[R]) isolateFault() {
	const earliest = 3
	c := s.Best.Case
	if len(c.Faults) < 2 {
		return
	}
	for _, fault := range s.Best.Case.Faults {
		at := slices.IndexFunc(fault, func(word string) bool { return strings.HasPrefix(word, "nth=") })
		for n := 1; at >= 0 && n <= earliest && fault[at] != fmt.Sprint("nth=", n); n++ {
			c.Faults = []Fault{slices.Replace(slices.Clone(fault), at, at+1, fmt.Sprint("nth=", n))}
			if s.adopt(c, false) {
				return
			}
		}
	}
}

// cutScriptedFaults tries the script without its own fault lines, and failing that
// without those of the kinds that never fired. A generated script has many, spread
// evenly, and cutting by halves would need a run or two for each.
func (s *shrinker[R]) cutScriptedFaults() {
	tried := len(s.Best.Case.lines)
	for _, keepFired := range []bool{false, true} {
		c := s.Best.Case
		c.lines = slices.DeleteFunc(slices.Clone(c.lines), func(line script.Line) bool {
			return line.Verb == "fault" && (!keepFired || !s.Best.FiredKind(line.Args[0]))
		})
		if n := len(c.lines); n > 0 && n < len(s.Best.Case.lines) && n != tried {
			tried = n
			s.adopt(c, true)
		}
	}
}

func (s *shrinker[R]) cutLines() {
	shrink.List(s.Best.Case.lines, func(lines []script.Line) bool {
		c := s.Best.Case
		c.lines = lines
		return len(lines) > 0 && s.adopt(c, true)
	})
}

// adopt makes c the best case if it fails the same invariant. A script that has
// lost lines can fail for a reason of its own: a pool without its cluster never
// converges either. So with strict, the cause must be the same too, and the
// control must pass.
func (s *shrinker[R]) adopt(c Case, strict bool) bool {
	attempt, ok := s.try(c)
	if !ok || attempt.Invariant != s.Best.Invariant {
		return false
	}
	if (strict || attempt.Invariant == Expectation) && attempt.Cause() != s.Best.Cause() {
		return false
	}
	if control, ok := c.control(); ok && strict {
		if attempt, ok := s.try(control); !ok || attempt.Failed() {
			return false
		}
	}
	if s.Best = attempt; s.improved != nil {
		s.err = s.improved()
	}
	return true
}

// try runs a candidate, and reports false if it has no verdict. A script that lost a
// line which another refers to is refused unrun, and costs nothing.
func (s *shrinker[R]) try(c Case) (Attempt[R], bool) {
	if s.left <= 0 {
		s.Unfinished = cmp.Or(s.Unfinished, "it reached its limit of runs")
	}
	if s.left <= 0 || s.err != nil {
		return Attempt[R]{}, false
	}
	attempt, err := s.run(c)
	if input.IsError(err) {
		return attempt, false
	}
	s.err, s.Spent, s.left = err, s.Spent+1, s.left-1
	if attempt.Invariant == Hang || attempt.Invariant == WorkerHung {
		s.left, s.Unfinished = 0, "a smaller run hung"
	}
	return attempt, err == nil
}
