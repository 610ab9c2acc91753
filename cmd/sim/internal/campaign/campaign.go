// Package campaign is the work behind `sim explore`: it spreads runs of scenario
// files over worker processes and groups the failures by cause. Package search
// confirms and shrinks one of each, and the campaign saves it.
//
// Runs are started in a fixed order and their outcomes are taken in that order,
// so nothing that is reported depends on the number of workers or their speed.
package campaign

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/azsim/azsim/cmd/sim/internal/worker"
	"github.com/azsim/azsim/harness/explore"
	"github.com/azsim/azsim/internal/search"
)

// A Scenario is a self-contained scenario file.
type Scenario struct {
	Name   string
	Script []byte
}

// A Generator makes the scenario of a seed. It may be called from several goroutines.
type Generator func(seed uint64) (Scenario, error)

// Options describes a campaign.
type Options struct {
	// Scenarios are each run on every seed, with the Defects switched on.
	Scenarios []Scenario
	Defects   []string
	Seeds     Seeds
	// Generate, if set, makes each seed's scenario, faults included, in place of
	// Scenarios and their plans.
	Generate Generator
	// Shard is the part of those runs to make.
	Shard Shard
	// Plans holds the kinds of fault to draw, the processes to spare, and the most
	// runs to spend on shrinking one failure.
	Plans explore.Options
	// Crash names a process to crash at each of its writes, in place of random plans.
	Crash string
	// Time is how long new runs are started for. Zero means no limit.
	Time time.Duration
	// FailFast ends the campaign at the first failure.
	FailFast bool
	// Out is the folder for saved failures.
	Out     string
	Workers worker.Options
	Watcher Watcher
}

// A Watcher is told how a campaign goes. Its methods are called one at a time.
type Watcher interface {
	// Ran reports each run, in order. A failure comes after its finding has been shrunk.
	Ran(Run) error
	// Shrinking reports a finding before each run that is spent on it.
	Shrinking(*Finding)
	// Found reports a new cause, once it has been shrunk and saved.
	Found(*Finding) error
}

// lookahead is how many runs each worker may get ahead of the one being reported.
// It keeps the others busy while one shrinks a failure, and bounds memory.
const lookahead = 32

// Explore carries out a campaign. If ctx ends or the environment fails, it returns
// the error together with what had been found, all of which has been saved.
func Explore(ctx context.Context, o Options) (*Summary, error) {
	pool := worker.NewPool[Job, Outcome](o.Workers)
	defer pool.Close()
	return conduct(ctx, o, func(ctx context.Context) (runner, error) { return pool.Take(ctx) })
}

type campaign struct {
	Options
	take     func(context.Context) (runner, error)
	began    time.Time
	queue    chan (<-chan trial)
	halted   atomic.Bool // no further run is to start
	findings map[string]*Finding
	summary  *Summary
}

func conduct(ctx context.Context, o Options, take func(context.Context) (runner, error)) (*Summary, error) {
	c := &campaign{
		Options: o, take: take, began: time.Now(), summary: newSummary(),
		queue: make(chan (<-chan trial), lookahead*o.Workers.Size), findings: map[string]*Finding{},
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() {
		defer close(c.queue)
		if err := c.launchAll(ctx); err != nil {
			cancel(err)
		}
	}()

	// The queue is drained even after an error: that waits for every worker, and
	// keeps the runs that had finished.
	for next := range c.queue {
		t := <-next
		if t.err == nil && !t.dropped && (!c.FailFast || c.summary.Failed == 0) {
			t.err = c.collect(ctx, t)
		}
		if t.err != nil {
			cancel(t.err)
		}
	}
	c.summary.Wall = time.Since(c.began)
	return c.summary, context.Cause(ctx)
}

// collect counts one finished run, and pursues it if it failed.
func (c *campaign) collect(ctx context.Context, t trial) error {
	run := newRun(t, c.Generate != nil)
	if !run.Passed {
		finding, err := c.pursue(ctx, t.attempt)
		if err != nil {
			return err
		}
		if run.Saved, run.Detail = finding.Saved, finding.Detail; finding.Invariant == search.Nondeterminism {
			run.Violation = new(finding.Violation)
		}
	}
	c.summary.add(run)
	return c.Watcher.Ran(run)
}
