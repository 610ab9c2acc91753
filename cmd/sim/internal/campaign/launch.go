package campaign

import (
	"context"
	"sync"
	"time"

	"github.com/azsim/azsim/harness/explore"
	"github.com/azsim/azsim/internal/input"
	"github.com/azsim/azsim/internal/search"
)

// A trial is one run of a campaign, as opposed to one spent on a failure.
type trial struct {
	attempt
	err error
	// dropped is set if the run was not made, or belongs to another shard.
	dropped bool
}

// launchAll starts the runs seed by seed, so that a campaign which is cut short
// has given every scenario its share.
func (c *campaign) launchAll(ctx context.Context) error {
	planned := make([]*plannedScenario, len(c.Scenarios))
	for i, scenario := range c.Scenarios {
		base, err := search.NewCase(scenario.Name, scenario.Script, c.Defects)
		if err != nil {
			return err
		}
		planned[i] = &plannedScenario{base: base, plans: c.Plans}
	}
	var crashRuns uint64
	for seed := range c.Seeds.all() {
		if c.Generate != nil && c.over(ctx) {
			return nil
		}
		if c.Generate != nil && c.Shard.owns(seed) {
			c.launch(ctx, func(r runner) trial { return c.tryGenerated(ctx, r, seed) })
		}
		for _, s := range planned {
			if c.over(ctx) {
				return nil
			}
			if c.Crash != "" {
				if err := c.launchCrashes(ctx, s.base.With(seed, nil), &crashRuns); err != nil {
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
		if t.err != nil || c.FailFast && !t.dropped && t.Failed() {
			c.halted.Store(true)
		}
		if !t.Failed() {
			t.Result.Trace = nil
		}
		r.Release()
		done <- t
	}()
}

// launchCrashes starts a run without faults, and then one for each of its crash
// points. There are few seeds and many points, so shards share out the runs rather
// than the seeds. Count numbers those runs through the whole campaign.
func (c *campaign) launchCrashes(ctx context.Context, base search.Case, count *uint64) error {
	mine := func() bool {
		*count++
		return c.Shard.owns(*count)
	}
	r, err := c.take(ctx)
	if err != nil {
		return err
	}
	calm := try(ctx, r, base, true)
	r.Release()
	if calm.err != nil {
		return calm.err
	}
	if mine() {
		c.launch(ctx, func(runner) trial { return calm })
	}
	if calm.Failed() {
		return nil // every crash would meet the same failure
	}
	points, err := explore.CrashPoints(calm.Result.Trace, c.Crash)
	if err != nil && len(c.Scenarios) == 1 { // among many, some may well not run the process
		return input.Errorf("", 0, "--crash: in %s, %w", base.Name, err)
	}
	for _, point := range search.Faults(points) {
		if mine() && !c.over(ctx) {
			c.launch(ctx, func(r runner) trial { return try(ctx, r, base.With(base.Seed, []search.Fault{point}), false) })
		}
	}
	return nil
}

// tryGenerated runs the scenario that a seed makes.
func (c *campaign) tryGenerated(ctx context.Context, r runner, seed uint64) trial {
	scenario, err := c.Generate(seed)
	if err != nil {
		return trial{err: err}
	}
	base, err := search.NewCase(scenario.Name, scenario.Script, c.Defects)
	if err != nil {
		return trial{err: err}
	}
	return try(ctx, r, base.With(seed, nil), false)
}

// A plannedScenario is a scenario that gets random plans.
type plannedScenario struct {
	base  search.Case
	plans explore.Options

	once    sync.Once
	calm    trial
	planner *explore.Planner
}

// try runs one seed. Every shard first makes the calm seed's run for itself, and
// so draws the same plans as every other.
func (s *plannedScenario) try(ctx context.Context, r runner, seed uint64) trial {
	s.once.Do(func() {
		if s.calm = try(ctx, r, s.base.With(explore.CalmSeed, nil), true); s.calm.err == nil {
			s.planner, s.calm.err = explore.NewPlanner(s.calm.Result.Trace, s.plans)
		}
		if !s.calm.Failed() {
			s.calm.Result.Trace = nil
		}
	})
	if seed == explore.CalmSeed || s.calm.err != nil {
		return s.calm
	}
	follows := s.planner.FollowsUp(seed)
	t := try(ctx, r, s.base.With(seed, search.Faults(s.planner.Plan(seed))), follows)
	if follows && t.err == nil && !t.Failed() {
		if plan := s.planner.FollowUp(seed, t.Result.Trace); plan != nil {
			return try(ctx, r, s.base.With(seed, search.Faults(plan)), false)
		}
	}
	return t
}

func try(ctx context.Context, r runner, c search.Case, withTrace bool) trial {
	run := search.Runner[Outcome](func(c search.Case) (attempt, error) { return execute(ctx, r, c, Job{Trace: withTrace}) })
	a, err := run.Try(c)
	return trial{attempt: a, err: err}
}
