package batch

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strconv"

	"github.com/azsim/azsim/cmd/sim/internal/baseline"
	"github.com/azsim/azsim/harness/report"
	"github.com/azsim/azsim/harness/trace"
	"github.com/azsim/azsim/internal/format"
	"github.com/azsim/azsim/internal/input"
	"github.com/azsim/azsim/scenarios"
)

// Batch says how to run jobs.
type Batch struct {
	Simulator *scenarios.Simulator
	// Options are those of every run, but for Seed, Observe and Real.
	Options scenarios.Options
	// Seed overrides each scenario's own. With neither, the seed is 1.
	Seed *uint64

	// Baseline, if set, fails a run that costs too much more than it says. With
	// Update, it takes in the cost of each scenario that passes instead.
	Baseline *baseline.File
	Update   bool
	// Real, if set, takes the place of the fake.
	Real *Real

	// Observer, if set, gives the function that is told of one run's events.
	Observer func() func(trace.Event)
	// Replay, if set, gives the command that repeats a run, less its seed.
	Replay func(Job) []string
	// Progress is told of warnings.
	Progress io.Writer
}

// Run runs the jobs and hands each run to done, with an error if it has no
// verdict. Any error ends the batch; a run that fails does not.
func (b *Batch) Run(ctx context.Context, jobs []Job, done func(*report.Run, error) error) error {
	if b.Real != nil {
		return b.runReal(ctx, jobs, done)
	}
	for _, job := range jobs {
		run, err := b.runOnce(ctx, job, b.observed(b.options(job)))
		switch {
		case err != nil || run.Failure != nil || run.Skipped != "" || b.Baseline == nil:
		case b.Update:
			run, err = b.update(ctx, job, run)
		default:
			b.compare(run)
		}
		if err := cmp.Or(done(run, err), err); err != nil {
			return err
		}
	}
	return nil
}

func (b *Batch) options(job Job) scenarios.Options {
	options := b.Options
	options.Seed = 1
	if b.Seed != nil {
		options.Seed = *b.Seed
	} else if own, ok := job.Scenario.Seed(); ok {
		options.Seed = own
	}
	return options
}

func (b *Batch) observed(options scenarios.Options) scenarios.Options {
	if b.Observer != nil {
		options.Observe = b.Observer()
	}
	return options
}

func (b *Batch) runOnce(ctx context.Context, job Job, options scenarios.Options) (*report.Run, error) {
	result := b.Simulator.Run(ctx, job.Scenario, options)
	return b.report(job, result), result.Err
}

func (b *Batch) report(job Job, result *scenarios.Result) *report.Run {
	run := result.Report()
	if b.Replay != nil {
		run.Replay = format.Command(append(b.Replay(job), "--seed", strconv.FormatUint(result.Seed, 10))...)
	}
	return run
}

// compare fails a run that has outgrown the baseline.
func (b *Batch) compare(run *report.Run) {
	grown, known := b.Baseline.Compare(run.Scenario, report.Measure(run.Trace))
	if !known {
		_, _ = fmt.Fprintf(b.Progress, "warning: %s is not in the baseline; --update-baseline adds it\n", run.Scenario)
	}
	if len(grown) > 0 {
		run.Failure = &report.Failure{
			Invariant: "baseline", Event: -1,
			Message: "the run costs more than the baseline allows; if that is meant, use --update-baseline\n" + baseline.Table(grown),
		}
	}
}

// update runs the seeds that follow a run's, and stores the worst of them all.
// It returns the run to report, which is the first unless another fails.
func (b *Batch) update(ctx context.Context, job Job, first *report.Run) (*report.Run, error) {
	usages := []report.Usage{report.Measure(first.Trace)}
	options := b.options(job)
	for range baseline.Seeds - 1 {
		options.Seed++
		run, err := b.runOnce(ctx, job, options)
		if err != nil || run.Failure != nil {
			return run, err
		}
		usages = append(usages, report.Measure(run.Trace))
	}
	b.Baseline.Update(first.Scenario, usages...)
	return first, nil
}

// CheckBaseline refuses a baseline that would judge none of the jobs, or could
// not tell two of them apart.
func CheckBaseline(path string, file *baseline.File, jobs []Job, update bool) error {
	sources, known := map[string]string{}, update
	for _, job := range jobs {
		name := job.Scenario.Name()
		if other, taken := sources[name]; taken && other != job.Source {
			return input.Errorf(path, 0, "%s and %s would both be %q in the baseline; rename one", other, job.Source, name)
		}
		_, stored := file.Scenarios[name]
		sources[name], known = job.Source, known || stored
	}
	if !known {
		return input.Errorf(path, 0, "the baseline holds none of these scenarios; --update-baseline adds them")
	}
	return nil
}
