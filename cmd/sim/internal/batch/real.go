package batch

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/azsim/azsim/harness"
	"github.com/azsim/azsim/harness/report"
	"github.com/azsim/azsim/scenarios/realazure"
)

// Real is a real subscription to run against. Batch.Options must name it, and
// the location.
type Real struct {
	Subscription *realazure.Subscription
	// Confirm is shown what will be created. No request is sent before it
	// returns, nor at all if it returns an error.
	Confirm func(plan string) error
}

func (b *Batch) runReal(ctx context.Context, jobs []Job, done func(*report.Run, error) error) error {
	var runnable []Job
	var plans []*realazure.Plan
	for _, job := range jobs {
		if line, needsFake := job.Scenario.NeedsFake(); needsFake {
			skipped := &report.Run{Scenario: job.Scenario.Name(), Seed: b.options(job).Seed, Skipped: "needs the fake at " + line.String()}
			if err := done(skipped, nil); err != nil {
				return err
			}
			continue
		}
		plan, err := b.rehearse(ctx, job)
		if err != nil {
			return err
		}
		runnable, plans = append(runnable, job), append(plans, plan)
	}
	if len(plans) == 0 {
		return nil
	}
	if err := b.Real.Confirm(b.summarise(plans)); err != nil {
		return err
	}
	if err := b.Real.Subscription.Check(ctx, plans...); err != nil {
		return err
	}
	for i, job := range runnable {
		if err := b.runPlan(ctx, job, plans[i], done); err != nil {
			return err
		}
	}
	return nil
}

func (b *Batch) rehearse(ctx context.Context, job Job) (*realazure.Plan, error) {
	_, _ = fmt.Fprintf(b.Progress, "Rehearsing %s against the fake.\n", job.Scenario.Name())
	rehearsal, err := b.runOnce(ctx, job, b.options(job))
	if err != nil {
		return nil, err
	}
	return b.Real.Subscription.Plan(rehearsal)
}

func (b *Batch) summarise(plans []*realazure.Plan) string {
	paragraphs := []string{fmt.Sprintf("This will create resources that cost money, in %s,\nin %s.", b.Options.Location, b.Real.Subscription)}
	for _, plan := range plans {
		paragraphs = append(paragraphs, plan.String())
	}
	return strings.Join(paragraphs, "\n\n")
}

func (b *Batch) runPlan(ctx context.Context, job Job, plan *realazure.Plan, done func(*report.Run, error) error) error {
	var run *report.Run
	var err error
	stop, leftOver := b.Real.Subscription.Run(ctx, plan, b.Progress, func(ctx context.Context, access realazure.Access) {
		options := b.observed(b.options(job))
		options.Real = new(harness.RealAzure(access))
		run, err = b.runOnce(ctx, job, options)
	})
	run.RealAzure = true
	if stop != nil && errors.Is(err, context.Canceled) {
		run.Failure, err = &report.Failure{Invariant: stop.Limit, Message: stop.Message, Event: len(run.Trace) - 1}, nil
	}
	reportErr := done(run, err)
	if leftOver != nil { // this matters more than an interrupt, and must not pass for one
		return errors.Join(reportErr, leftOver)
	}
	return errors.Join(err, reportErr)
}
