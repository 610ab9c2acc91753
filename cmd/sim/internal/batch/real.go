package batch

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/azsim/azsim/harness/report"
	"github.com/azsim/azsim/scenarios/realazure"
)

// Real is a real subscription to run against. Batch.Options must name the location.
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
		plan, err := b.Real.Subscription.Plan(ctx, b.Simulator, job.Scenario, b.observed(b.options(job)))
		if errors.Is(err, realazure.ErrNeedsFake) {
			err = done(&report.Run{Scenario: job.Scenario.Name(), Seed: b.options(job).Seed, Skipped: err.Error()}, nil)
		} else {
			runnable, plans = append(runnable, job), append(plans, plan)
		}
		if err != nil {
			return err
		}
	}
	if len(plans) == 0 {
		return nil
	}
	if err := b.Real.Confirm(b.summarise(plans)); err != nil {
		return err
	}
	for _, plan := range plans { // all of them, before any has cost money
		if err := plan.Check(ctx); err != nil {
			return err
		}
	}
	for i, job := range runnable {
		if err := b.runPlan(ctx, job, plans[i], done); err != nil {
			return err
		}
	}
	return nil
}

func (b *Batch) summarise(plans []*realazure.Plan) string {
	paragraphs := []string{
		fmt.Sprintf("This will create resources that cost money, in %s,\nin %s.", b.Options.Location, b.Real.Subscription),
	}
	for _, plan := range plans {
		paragraphs = append(paragraphs, plan.String())
	}
	return strings.Join(paragraphs, "\n\n")
}

// runPlan runs a plan that has been checked, and so has a result.
func (b *Batch) runPlan(ctx context.Context, job Job, plan *realazure.Plan, done func(*report.Run, error) error) error {
	result, leftOver := plan.Run(ctx)
	run := b.report(job, result)
	run.RealAzure = true
	reportErr := done(run, result.Err)
	if leftOver != nil { // this matters more than an interrupt, and must not pass for one
		return errors.Join(reportErr, leftOver)
	}
	return errors.Join(result.Err, reportErr)
}
