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
		if s.cutScript(); len(p.Best.Case.lines) < lines && len(p.Best.Case.Faults) > 1 {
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
	wary     bool  // every cut of lines needs its control to pass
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
	isUnused := func(line script.Line) bool { return line.Verb == "expect" || s.isIdleFault(line) }
	c.lines = append(slices.DeleteFunc(slices.Clone(reached), isUnused), failed...)
	if !bytes.Equal(c.Text(), s.Best.Case.Text()) {
		s.adopt(c, false)
	}
}

// isIdleFault reports whether a line injects a fault of a kind that never fired, and that no other line can name.
func (s *shrinker[R]) isIdleFault(line script.Line) bool {
	names := func(other script.Line) bool {
		return other.Verb == "release" || other.Verb == "clear" || other.Verb != "expect" && slices.Contains(other.Args, "fault")
	}
	return line.Verb == "fault" && !s.Best.FiredKind(line.Args[0]) && !slices.ContainsFunc(s.Best.Case.lines, names)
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

// cutScript removes lines. A script that has lost lines can fail for a reason of its own: a
// pool without its cluster never converges either. So its control must pass. That is seldom
// in doubt and would double the runs, so it is checked once at the end, and at every cut only if it fails.
func (s *shrinker[R]) cutScript() {
	sound := s.Best
	if _, ok := sound.Case.control(); !ok {
		s.cutLines()
		return
	}
	s.left-- // one run is kept for the control
	s.cutLines()
	s.left++
	if len(s.Best.Case.lines) == len(sound.Case.lines) || s.controlPasses(s.Best.Case) || s.err != nil {
		return
	}
	s.wary = true
	s.improve(sound)
	s.cutLines()
}

// cutLines goes from the largest cuts to the smallest. A generated script has many faults, spread
// evenly, and most of its episodes have no bearing on a failure in the last.
func (s *shrinker[R]) cutLines() {
	keep := func(lines []script.Line) bool {
		c := s.Best.Case
		c.lines = lines
		return len(lines) > 0 && s.adopt(c, true)
	}
	isFault := func(line script.Line) bool { return line.Verb == "fault" }
	if slices.ContainsFunc(s.Best.Case.lines, isFault) {
		keep(slices.DeleteFunc(slices.Clone(s.Best.Case.lines), isFault))
	}
	episodes := splitAfter(s.Best.Case.lines, "rest")
	if len(episodes) < 2 {
		shrink.List(s.Best.Case.lines, keep)
		return
	}
	first, last := episodes[0], episodes[len(episodes)-1]
	shrink.List(episodes[1:len(episodes)-1], func(middle [][]script.Line) bool {
		return keep(slices.Concat(first, slices.Concat(middle...), last))
	})
	shrink.Some(s.Best.Case.lines, isFault, keep)
	shrink.Each(s.Best.Case.lines, func(line script.Line) bool { return !isFault(line) }, keep)
}

// splitAfter cuts lines after each that has a verb.
func splitAfter(lines []script.Line, verb string) (parts [][]script.Line) {
	start := 0
	for i, line := range lines {
		if line.Verb == verb || i == len(lines)-1 {
			parts, start = append(parts, lines[start:i+1]), i+1
		}
	}
	return parts
}

// adopt makes c the best case if it fails the same invariant. If it has lost lines, the cause must be the same too.
func (s *shrinker[R]) adopt(c Case, lostLines bool) bool {
	attempt, ok := s.try(c)
	switch {
	case !ok, attempt.Invariant != s.Best.Invariant:
	case (lostLines || attempt.Invariant == Expectation) && attempt.Cause() != s.Best.Cause():
	case lostLines && s.wary && !s.controlPasses(c):
	default:
		s.improve(attempt)
		return true
	}
	return false
}

// controlPasses reports whether a case passes without what is held to blame for its failure.
func (s *shrinker[R]) controlPasses(c Case) bool {
	control, _ := c.control()
	attempt, ok := s.try(control)
	return ok && !attempt.Failed()
}

func (s *shrinker[R]) improve(attempt Attempt[R]) {
	if s.Best = attempt; s.improved != nil {
		s.err = s.improved()
	}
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
