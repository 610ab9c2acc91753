package realazure

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/azsim/azsim/harness"
	"github.com/azsim/azsim/harness/trace"
	"github.com/azsim/azsim/scenarios"
)

// Run runs the scenario against Azure, and then deletes its groups, whatever has happened.
// It waits until they are gone, for up to 45 minutes, even if ctx has ended.
//
// A run that was ended early has a Violation named "guard", "time-limit" or "refused". The error
// says what could not be deleted. Or it is that of [Plan.Check]: then nothing was created,
// and the result is nil.
func (p *Plan) Run(ctx context.Context) (*scenarios.Result, error) {
	if !p.checked {
		if err := p.Check(ctx); err != nil {
			return nil, err
		}
	}
	var result *scenarios.Result
	stop, leftOver := p.guarded(ctx, func(ctx context.Context, options scenarios.Options) { result = p.simulate(ctx, options) })
	if stop != nil && errors.Is(result.Err, context.Canceled) {
		stop.Event = len(result.Trace) - 1
		result.Violation, result.Err = stop, nil
	}
	return result, leftOver
}

// guarded calls run with options that lead through the guard, and a context that ends
// for the reason returned. Then it cleans up.
func (p *Plan) guarded(ctx context.Context, run func(context.Context, scenarios.Options)) (stop *harness.Violation, leftOver error) {
	s := p.subscription
	limited, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	end := func(name string, cause error) { cancel(&harness.Violation{Invariant: name, Message: cause.Error()}) }
	timer := time.AfterFunc(s.config.MaxTime, func() {
		end("time-limit", fmt.Errorf("the run had not finished after %s (--max-time)", s.config.MaxTime))
	})
	defer timer.Stop()

	n := newNames(p.runID, runTags(p.runID, time.Now().Add(s.config.MaxTime)))
	for _, group := range p.groups {
		n.add(group)
	}
	t := &transport{next: s.transport, endpoint: s.endpoint, guard: newGuard(n, s.config), refused: func(err error) { end("guard", err) }}
	defer func() { // after a panic too
		stop, _ = errors.AsType[*harness.Violation](context.Cause(limited))
		cancel(nil)
		leftOver = p.cleanUp(context.WithoutCancel(ctx), t.close())
	}()

	options, refused := p.options, &refusals{endured: p.endured, streaks: map[refusedWrite]streak{}}
	options.Real = &harness.RealAzure{Credential: s.credential, Cloud: s.cloud, Transport: t}
	options.Observe = func(e trace.Event) {
		if p.options.Observe != nil {
			p.options.Observe(e)
		}
		if err := refused.observe(e); err != nil {
			end("refused", err)
		}
	}
	run(limited, options)
	return nil, nil
}

func (p *Plan) cleanUp(ctx context.Context, groups []string) error {
	if len(groups) == 0 {
		return nil
	}
	s := p.subscription
	later := fmt.Sprintf("sim cleanup --subscription %s --run %s", s.config.Subscription, p.runID)
	_, _ = fmt.Fprintf(s.config.Progress, "Cleaning up %s. If this is cut short, run: %s\n", strings.Join(groups, ", "), later)
	if err := s.deleteAll(ctx, groups); err != nil {
		return fmt.Errorf("%w\nWhat is left costs money. To try again: %s", err, later)
	}
	return nil
}
