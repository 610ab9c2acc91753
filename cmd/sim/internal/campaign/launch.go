package campaign

import (
	"context"
	"sync"
	"time"

	"github.com/azsim/azsim/harness"
	"github.com/azsim/azsim/harness/explore"
	"github.com/azsim/azsim/internal/input"
)

// A trial is one run of a campaign, as opposed to one spent on a failure.
type trial struct {
	draft   draft
	outcome Outcome
	err     error
	// dropped is set if the run was not made, or belongs to another shard.
	dropped bool
}

// launchAll starts the runs seed by seed, so that a campaign which is cut short
// has given every scenario its share.
func (c *campaign) launchAll(ctx context.Context) error {
	subjects := make([]*subject, len(c.Scenarios))
	for i, scenario := range c.Scenarios {
		d, err := newDraft(scenario, c.Defects)
		if err != nil {
			return err
		}
		subjects[i] = &subject{draft: d, plans: c.Plans}
	}
	var crashRuns uint64
	for seed := range c.Seeds.all() {
		for _, s := range subjects {
			if c.over(ctx) {
				return nil
			}
			if c.Crash != "" {
				if err := c.launchCrashes(ctx, s.draft.with(seed, nil), &crashRuns); err != nil {
					return err
				}
			} else if c.Shard.owns(seed) {
				c.launch(ctx, func(r runner) trial { return s.try(ctx, r, seed) })
			}
		}
	}
	return nil
}

func (c *campaign) over(ctx context.Context) bool {
	return ctx.Err() != nil || c.halted.Load() || c.Time > 0 && time.Since(c.began) >= c.Time
}

// launch takes a place in the queue, waits for a worker and starts a run on it.
func (c *campaign) launch(ctx context.Context, run func(runner) trial) {
	done := make(chan trial, 1)
	c.queue <- done
	r, err := c.take(ctx)
	if err != nil {
		done <- trial{err: err}
		return
	}
	if c.over(ctx) {
		r.Release()
		done <- trial{dropped: true}
		return
	}
	go func() {
		t := run(r)
		if t.err != nil || c.FailFast && !t.dropped && t.outcome.broke() != "" {
			c.halted.Store(true)
		}
		if t.outcome.broke() == "" {
			t.outcome.Trace = nil
		}
		r.Release()
		done <- t
	}()
}

// launchCrashes starts a run without faults, and then one for each of its crash
// points. There are few seeds and many points, so shards share out the runs,
// which count numbers.
func (c *campaign) launchCrashes(ctx context.Context, d draft, count *uint64) error {
	mine := func() bool {
		*count++
		return c.Shard.owns(*count)
	}
	r, err := c.take(ctx)
	if err != nil {
		return err
	}
	calm := try(ctx, r, d, true)
	r.Release()
	if calm.err != nil {
		return calm.err
	}
	if mine() {
		c.launch(ctx, func(runner) trial { return calm })
	}
	if calm.outcome.broke() != "" {
		return nil // every crash would meet the same failure
	}
	points, err := explore.CrashPoints(calm.outcome.Trace, c.Crash)
	if err != nil && len(c.Scenarios) == 1 { // among many, some may well not run the process
		return input.Errorf("", 0, "--crash: in %s, %w", d.name, err)
	}
	for _, point := range points {
		if mine() && !c.over(ctx) {
			c.launch(ctx, func(r runner) trial { return try(ctx, r, d.with(d.seed, []harness.Fault{point}), false) })
		}
	}
	return nil
}

// A subject is a scenario that gets random plans.
type subject struct {
	draft draft
	plans explore.Options

	once    sync.Once
	calm    trial
	planner *explore.Planner
}

// try runs one seed. Every shard first makes the calm seed's run for itself, and
// so draws the same plans as every other.
func (s *subject) try(ctx context.Context, r runner, seed uint64) trial {
	s.once.Do(func() {
		if s.calm = try(ctx, r, s.draft.with(explore.CalmSeed, nil), true); s.calm.err == nil {
			s.planner, s.calm.err = explore.NewPlanner(s.calm.outcome.Trace, s.plans)
		}
		if s.calm.outcome.broke() == "" {
			s.calm.outcome.Trace = nil
		}
	})
	if seed == explore.CalmSeed || s.calm.err != nil {
		return s.calm
	}
	return try(ctx, r, s.draft.with(seed, s.planner.Plan(seed)), false)
}

func try(ctx context.Context, r runner, d draft, withTrace bool) trial {
	job := d.job()
	job.Trace = withTrace
	outcome, err := execute(ctx, r, job)
	if err != nil || outcome.broke() != expectation || d.explored {
		return trial{draft: d, outcome: outcome, err: err}
	}
	// A standing invariant says more than the expectation that happened to fail
	// first, so see whether one follows.
	further := d
	further.explored = true
	if t := try(ctx, r, further, false); t.err != nil || t.outcome.broke() != "" && t.outcome.broke() != expectation {
		return t
	}
	return trial{draft: d, outcome: outcome}
}
