package explore

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/azsim/azsim/harness"
	"github.com/azsim/azsim/harness/trace"
	"github.com/azsim/azsim/internal/shrink"
)

// Func runs the thing under test once, with the faults injected from the start.
type Func func(ctx context.Context, seed uint64, faults []harness.Fault) *harness.Result

// Options bounds a search. The zero value is a sensible one.
type Options struct {
	// First and Last are the range of seeds. With both zero it is 1 to 100 for
	// [Seeds], and 1 alone for [Crashes]. With Last zero it is First alone.
	First, Last uint64
	// Kinds are the kinds of fault that random plans draw on. None means all.
	Kinds []harness.FaultKind
	// Spare lists processes that random plans leave alone, as patterns for path.Match.
	Spare []string
	// ShrinkRuns is the most runs spent on shrinking. Zero means 60, and a negative
	// number none.
	ShrinkRuns int
}

// A Report is the outcome of a search.
type Report struct {
	// Runs leaves out those spent on confirming and shrinking.
	Runs int
	// WriteOrders is the number of distinct orders of writes among the runs.
	WriteOrders int
	// Fired counts, for each kind, the runs in which such a fault fired.
	Fired map[harness.FaultKind]int
	// Failure is the first failure, which ends the search. It is nil if all passed.
	Failure *Failure
}

// A Failure is a seed and faults with which the function fails.
type Failure struct {
	Seed   uint64
	Faults []harness.Fault
	// Result is that of running Seed with Faults.
	Result *harness.Result
	// Divergence is set if a second run took other steps. The code under test is
	// then not deterministic, and Faults have not been shrunk.
	Divergence *trace.Divergence
}

// String gives the violation, the seed and one line for each fault.
func (f *Failure) String() string {
	lines := []string{fmt.Sprintf("seed %d: %s: %s", f.Seed, f.Result.Violation.Invariant, f.Result.Violation.Message)}
	for _, fault := range f.Faults {
		lines = append(lines, "  fault "+fault.String())
	}
	if f.Divergence != nil {
		lines = append(lines, "The failure does not replay; "+f.Divergence.String())
	}
	return strings.Join(lines, "\n")
}

// Seeds runs each seed with its random plan, until one fails. It always begins
// with [CalmSeed], in the range or not. The error is that of the options, of the
// environment or of ctx; the report then tells what had been found.
func Seeds(ctx context.Context, run Func, o Options) (*Report, error) {
	s := newSearch(run, o)
	if err := o.Validate(); err != nil {
		return s.report, err
	}
	calm, err := s.try(ctx, CalmSeed, nil)
	if s.over(err) {
		return s.report, err
	}
	planner, err := NewPlanner(calm.Trace, o)
	if err != nil {
		return s.report, err
	}
	for seed := range o.seeds(100) {
		if seed == CalmSeed {
			continue
		}
		if _, err := s.try(ctx, seed, planner.Plan(seed)); s.over(err) {
			return s.report, err
		}
	}
	return s.report, nil
}

// Crashes runs each seed without faults, and then once for each of its
// [CrashPoints], until a run fails. The error is as for [Seeds].
func Crashes(ctx context.Context, run Func, process string, o Options) (*Report, error) {
	s := newSearch(run, o)
	if err := o.Validate(); err != nil {
		return s.report, err
	}
	for seed := range o.seeds(1) {
		calm, err := s.try(ctx, seed, nil)
		if s.over(err) {
			return s.report, err
		}
		points, err := CrashPoints(calm.Trace, process)
		if err != nil {
			return s.report, err
		}
		for _, point := range points {
			if _, err := s.try(ctx, seed, []harness.Fault{point}); s.over(err) {
				return s.report, err
			}
		}
	}
	return s.report, nil
}

func (o Options) seeds(usual uint64) func(yield func(uint64) bool) {
	first, last := o.First, max(o.First, o.Last)
	if last == 0 {
		first, last = 1, usual
	}
	return func(yield func(uint64) bool) {
		for seed := first; yield(seed); seed++ {
			if seed == last {
				return
			}
		}
	}
}

type search struct {
	run        Func
	shrinkRuns int
	report     *Report
	orders     map[string]bool
}

func newSearch(run Func, o Options) *search {
	return &search{
		run: run, shrinkRuns: cmp.Or(o.ShrinkRuns, 60),
		report: &Report{Fired: map[harness.FaultKind]int{}}, orders: map[string]bool{},
	}
}

func (s *search) over(err error) bool { return err != nil || s.report.Failure != nil }

// try makes one run, counts it, and pursues it if it fails.
func (s *search) try(ctx context.Context, seed uint64, faults []harness.Fault) (*harness.Result, error) {
	result := s.run(ctx, seed, faults)
	if result.Err != nil {
		return nil, result.Err
	}
	s.orders[result.WriteOrder] = true
	s.report.Runs, s.report.WriteOrders = s.report.Runs+1, len(s.orders)
	counted := map[harness.FaultKind]bool{}
	for _, injected := range result.Faults {
		if kind := injected.Fault().Kind; injected.Hits() > 0 && !counted[kind] {
			counted[kind] = true
			s.report.Fired[kind]++
		}
	}
	if result.Violation == nil {
		return result, nil
	}

	failure := &Failure{Seed: seed, Faults: faults, Result: result}
	s.report.Failure = failure
	again := s.run(ctx, seed, faults)
	if again.Err != nil {
		return nil, again.Err
	}
	if failure.Divergence = trace.Diverge(result.Trace, again.Trace); failure.Divergence != nil {
		return result, nil
	}
	return result, s.shrink(ctx, failure)
}

// shrink removes faults from f while the same invariant fails.
func (s *search) shrink(ctx context.Context, f *Failure) error {
	var err error
	fails := func(faults []harness.Fault) bool {
		if s.shrinkRuns--; s.shrinkRuns < 0 || err != nil {
			return false
		}
		result := s.run(ctx, f.Seed, faults)
		if err = result.Err; err != nil || result.Violation == nil || result.Violation.Invariant != f.Result.Violation.Invariant {
			return false
		}
		f.Faults, f.Result = faults, result
		return true
	}
	// Faults that never fired can all go in one run.
	fired := slices.DeleteFunc(slices.Clone(f.Faults), func(fault harness.Fault) bool {
		return !slices.ContainsFunc(f.Result.Faults, func(injected *harness.Injected) bool {
			return injected.Hits() > 0 && injected.Fault().String() == fault.String()
		})
	})
	if len(fired) < len(f.Faults) {
		fails(fired)
	}
	shrink.List(f.Faults, fails)
	return err
}
