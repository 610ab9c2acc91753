package explore

import (
	"context"
	"fmt"
	"strings"

	"github.com/azsim/azsim/harness"
	"github.com/azsim/azsim/harness/trace"
	"github.com/azsim/azsim/internal/search"
)

// Func runs the thing under test once, with the faults injected from the start.
type Func func(ctx context.Context, seed uint64, faults []harness.Fault) *harness.Result

// Options bounds a search. The zero value is a sensible one.
type Options struct {
	// First and Last are the range of seeds. A zero First means 1. With both zero
	// it is 1 to 100 for [Seeds], and 1 alone for [Crashes]. With Last zero it is
	// First alone.
	First, Last uint64
	// Kinds are the kinds of fault that random plans draw on. None means all.
	Kinds []harness.FaultKind
	// WithoutKinds are left out of those.
	WithoutKinds []harness.FaultKind
	// Spare lists processes that random plans leave alone, as patterns for path.Match.
	Spare []string
	// ShrinkRuns is the most runs spent on shrinking. Zero means 60, and a negative
	// number none. A run that hung is never run again.
	ShrinkRuns int
}

// A Report is the outcome of a search.
type Report struct {
	// Runs leaves out those spent on confirming and shrinking. A seed whose plan is
	// followed up has two.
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
	// Seed is that of the run that failed.
	Seed uint64
	// Faults are what shrinking left of those that the search added.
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
	e := newExploration(run, o)
	if err := o.Validate(); err != nil {
		return e.report, err
	}
	calm, err := e.try(ctx, CalmSeed, nil)
	if e.over(err) {
		return e.report, err
	}
	planner, err := NewPlanner(calm.Trace, o)
	if err != nil {
		return e.report, err
	}
	for seed := range o.seeds(100) {
		if seed == CalmSeed {
			continue
		}
		result, err := e.try(ctx, seed, planner.Plan(seed))
		if !e.over(err) && planner.FollowsUp(seed) {
			if plan := planner.FollowUp(seed, result.Trace); plan != nil {
				_, err = e.try(ctx, seed, plan)
			}
		}
		if e.over(err) {
			return e.report, err
		}
	}
	return e.report, nil
}

// Crashes runs each seed without faults, and then once for each of its
// [CrashPoints], until a run fails. The error is as for [Seeds].
func Crashes(ctx context.Context, run Func, process string, o Options) (*Report, error) {
	e := newExploration(run, o)
	if err := o.Validate(); err != nil {
		return e.report, err
	}
	for seed := range o.seeds(1) {
		calm, err := e.try(ctx, seed, nil)
		if e.over(err) {
			return e.report, err
		}
		points, err := CrashPoints(calm.Trace, process)
		if err != nil {
			return e.report, err
		}
		for _, point := range points {
			if _, err := e.try(ctx, seed, []harness.Fault{point}); e.over(err) {
				return e.report, err
			}
		}
	}
	return e.report, nil
}

func (o Options) seeds(usual uint64) func(yield func(uint64) bool) {
	first, last := max(o.First, 1), max(o.First, o.Last)
	if last == 0 {
		last = usual
	}
	return func(yield func(uint64) bool) {
		for seed := first; yield(seed); seed++ {
			if seed == last {
				return
			}
		}
	}
}

// An exploration makes runs one after another, and keeps their report.
type exploration struct {
	run        Func
	shrinkRuns int
	report     *Report
	orders     map[string]bool
}

func newExploration(run Func, o Options) *exploration {
	report := &Report{Fired: map[harness.FaultKind]int{}}
	return &exploration{run: run, shrinkRuns: o.ShrinkRuns, report: report, orders: map[string]bool{}}
}

func (e *exploration) over(err error) bool { return err != nil || e.report.Failure != nil }

// try makes one run, counts it, and confirms and shrinks it if it fails.
func (e *exploration) try(ctx context.Context, seed uint64, plan []harness.Fault) (*harness.Result, error) {
	run := func(c search.Case) (search.Attempt[*harness.Result], error) {
		faults, err := faultsOf(c)
		if err != nil {
			return search.Attempt[*harness.Result]{}, err
		}
		result := e.run(ctx, c.Seed, faults)
		a := search.Attempt[*harness.Result]{Case: c, Fired: search.Fired(result.Faults), Result: result}
		if v := result.Violation; v != nil {
			a.Invariant, a.Message = v.Invariant, v.Message
		}
		return a, result.Err
	}
	first, err := run(search.Case{}.With(seed, search.Faults(plan)))
	if err != nil {
		return nil, err
	}
	if e.count(first.Result); !first.Failed() {
		return first.Result, nil
	}

	failure, pursuit := &Failure{Seed: seed}, search.Pursue(first)
	err = pursuit.Confirm(run, func(a, b *harness.Result) string {
		if failure.Divergence = trace.Diverge(a.Trace, b.Trace); failure.Divergence == nil {
			return ""
		}
		return failure.Divergence.String()
	})
	if err == nil {
		err = pursuit.Shrink(run, e.shrinkRuns, nil)
	}
	failure.Result = pursuit.Best.Result
	failure.Faults, _ = faultsOf(pursuit.Best.Case) // the case has been run
	e.report.Failure = failure
	return first.Result, err
}

// faultsOf returns the faults of a case, which shrinking may have reworded.
func faultsOf(c search.Case) ([]harness.Fault, error) {
	faults := make([]harness.Fault, len(c.Faults))
	for i, words := range c.Faults {
		var err error
		if faults[i], err = harness.ParseFault(words); err != nil {
			return nil, err
		}
	}
	return faults, nil
}

func (e *exploration) count(result *harness.Result) {
	e.orders[result.WriteOrder] = true
	e.report.Runs, e.report.WriteOrders = e.report.Runs+1, len(e.orders)
	counted := map[harness.FaultKind]bool{}
	for _, injected := range result.Faults {
		if kind := injected.Fault().Kind; injected.Hits() > 0 && !counted[kind] {
			counted[kind] = true
			e.report.Fired[kind]++
		}
	}
}
