package realazure

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/azsim/azsim/harness/report"
	"github.com/azsim/azsim/harness/trace"
	"github.com/azsim/azsim/internal/format"
	"github.com/azsim/azsim/internal/input"
	"github.com/azsim/azsim/scenarios"
)

// ErrNeedsFake is wrapped by the error of [Subscription.Plan] for a scenario that has a line
// which only the fake can run. A caller with many scenarios skips that one.
var ErrNeedsFake = errors.New("needs the fake")

// A Plan is one run of a scenario that has yet to happen, and what its rehearsal showed
// that it will create. It is not safe for concurrent use.
type Plan struct {
	subscription *Subscription
	// simulate runs the scenario with the options.
	simulate func(context.Context, scenarios.Options) *scenarios.Result
	options  scenarios.Options
	runID    string
	checked  bool

	// The rest comes from the rehearsal.
	scenario  string
	groups    []string       // as the scenario names them
	resources map[string]int // by type
	machines  int            // the most at once
	needs     needs
	// endured holds the refusals that the rehearsal met and passed in spite of.
	endured  map[refusedWrite]bool
	expected time.Duration
	failure  string
}

// Plan rehearses a scenario against the fake, and sends Azure no request. It returns an
// error if the guard would refuse anything that the rehearsal did.
//
// The options must have a Location. Their Subscription and Real are replaced, and their
// Observe is told only of the real run.
func (s *Subscription) Plan(
	ctx context.Context, simulator *scenarios.Simulator, scenario *scenarios.Scenario, options scenarios.Options,
) (*Plan, error) {
	if line, needsFake := scenario.NeedsFake(); needsFake {
		return nil, fmt.Errorf("%w at %s", ErrNeedsFake, line)
	}
	if options.Location == "" {
		return nil, input.Errorf("", 0, "a run against real Azure needs a location")
	}
	simulate := func(ctx context.Context, options scenarios.Options) *scenarios.Result {
		return simulator.Run(ctx, scenario, options)
	}
	options.Subscription, options.Real = s.config.Subscription, nil
	unobserved := options
	unobserved.Observe = nil
	_, _ = fmt.Fprintf(s.config.Progress, "Rehearsing %s against the fake.\n", scenario.Name())
	rehearsal := simulate(ctx, unobserved)
	if rehearsal.Err != nil {
		return nil, rehearsal.Err
	}
	plan, err := s.planFrom(rehearsal.Report())
	if err != nil {
		return nil, input.Errorf("", 0, "%s cannot run against real Azure: %w", scenario.Name(), err)
	}
	plan.simulate, plan.options = simulate, options
	return plan, nil
}

// planFrom puts the requests of a rehearsal through a guard.
func (s *Subscription) planFrom(rehearsal *report.Run) (*Plan, error) {
	p := &Plan{
		subscription: s, runID: newRunID(), scenario: rehearsal.Scenario, expected: rehearsal.Virtual,
		resources: map[string]int{}, needs: newNeeds(), endured: map[refusedWrite]bool{},
	}
	g := newGuard(newNames(p.runID, nil), s.config)
	made := map[string]bool{}
	for _, e := range rehearsal.Trace {
		if e.Kind != trace.KindARM || e.ARM == nil || e.Target().Type == "login" {
			continue
		}
		if target := e.Target(); e.Verb == http.MethodPut && target.Type == "resourceGroups" && !g.own[strings.ToLower(target.Group)] {
			g.add(target.Group)
			p.groups = append(p.groups, target.Group)
		}
		out, err := g.admit(e.Verb, e.Object, string(e.ARM.Body))
		if err != nil {
			return nil, err
		}
		if out.isWrite() {
			p.needs.note(out, g)
			p.endured[refusalOf(e)] = rehearsal.Failure == nil
		}
		g.settle(out, e.ARM.Status, string(e.ARM.ReplyBody))
		if id := strings.ToLower(out.target.ID); e.Verb == http.MethodPut && !made[id] {
			if made[id] = true; out.target.Type != "resourceGroups" && out.target.Type != "tags" {
				p.resources[out.target.Type]++
			}
		}
	}
	if rehearsal.Failure != nil {
		if p.failure = rehearsal.Failure.Invariant; len(p.groups) == 0 {
			return nil, fmt.Errorf("against the fake it fails before it creates anything: %s", rehearsal.Record().Violation.Message)
		}
	}
	p.machines = g.peak
	for _, id := range slices.Sorted(maps.Keys(g.identities)) {
		if !made[strings.ToLower(id)] {
			p.needs.identities = append(p.needs.identities, id)
		}
	}
	return p, nil
}

// String says what will be created, for a person to confirm. Its wording may change.
func (p *Plan) String() string {
	var groups, resources []string
	for _, group := range p.groups {
		groups = append(groups, group+suffixMark+p.runID)
	}
	for _, kind := range slices.Sorted(maps.Keys(p.resources)) {
		resources = append(resources, fmt.Sprintf("%d %s", p.resources[kind], kind))
	}
	lines, limits := []string{p.scenario}, p.subscription.config
	row := func(title string, values ...string) {
		if len(values) > 0 {
			lines = append(lines, fmt.Sprintf("  %-18s%s", title, strings.Join(values, ", ")))
		}
	}
	row("resource groups", groups...)
	row("resources", resources...)
	row("virtual machines", append([]string{fmt.Sprintf("%d at once (limit %d)", p.machines, limits.MaxInstances)},
		p.needs.sizeNames()...)...)
	row("uses identities", p.needs.identities...)
	row("open to anyone", ports(p.needs.openPorts)...)
	row("time", fmt.Sprintf("about %s (limit %s), and then cleanup", format.Span(p.expected), limits.MaxTime))
	if p.expected > limits.MaxTime {
		row("note", "it will probably reach the time limit; see --max-time")
	}
	if p.needs.spot() {
		row("note", "it uses spot machines, which not every subscription may have, and which Azure may evict")
	}
	if p.resources["managedClusters"] > 0 {
		row("note", "the extra nodes of an AKS upgrade do not count towards the limit")
	}
	if p.failure != "" {
		row("note", "against the fake it fails ("+p.failure+"), so it may get further here")
	}
	return strings.Join(lines, "\n")
}

func ports(ranges map[string]bool) []string {
	var words []string
	for _, port := range slices.Sorted(maps.Keys(ranges)) {
		words = append(words, "port "+port)
	}
	return words
}
