package realazure

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/azsim/azsim/harness/report"
	"github.com/azsim/azsim/harness/trace"
	"github.com/azsim/azsim/internal/format"
	"github.com/azsim/azsim/internal/input"
)

// A Plan is what one scenario will create, as its rehearsal showed.
type Plan struct {
	scenario   string
	runID      string
	groups     []string // as the scenario names them
	resources  map[string]int
	sizes      []string
	machines   int
	identities []string // those that must exist beforehand
	expected   time.Duration
	failure    string // of the rehearsal
	limits     Options
}

// Plan reads a run against the fake. It sends no request, and returns an
// *input.Error if the guard would refuse any of that run's.
func (s *Subscription) Plan(rehearsal *report.Run) (*Plan, error) {
	plan := &Plan{scenario: rehearsal.Scenario, runID: newRunID(), resources: map[string]int{}, expected: rehearsal.Virtual, limits: s.options}
	if rehearsal.Failure != nil {
		plan.failure = rehearsal.Failure.Invariant
	}
	g := newGuard(newNames(plan.runID, nil), s.options)
	made := map[string]bool{}
	for _, e := range rehearsal.Trace {
		if e.Kind != trace.KindARM || e.ARM == nil || e.Target().Type == "login" {
			continue
		}
		if target := e.Target(); e.Verb == http.MethodPut && target.Type == "resourceGroups" && !g.own[strings.ToLower(target.Group)] {
			g.add(target.Group)
			plan.groups = append(plan.groups, target.Group)
		}
		out, err := g.admit(e.Verb, e.Object, string(e.ARM.Body))
		if err != nil {
			return nil, input.Errorf("", 0, "%s cannot run against real Azure: %w", plan.scenario, err)
		}
		g.settle(out, e.ARM.Status, string(e.ARM.ReplyBody))
		if id := strings.ToLower(out.target.ID); e.Verb == http.MethodPut && !made[id] {
			made[id] = true
			plan.note(out)
		}
	}
	if len(plan.groups) == 0 && rehearsal.Failure != nil {
		return nil, input.Errorf("", 0, "%s cannot run against real Azure: against the fake it fails before it creates anything: %s",
			plan.scenario, rehearsal.Record().Violation.Message)
	}
	plan.machines = g.peak
	for _, id := range slices.Sorted(maps.Keys(g.identities)) {
		if !made[strings.ToLower(id)] {
			plan.identities = append(plan.identities, id)
		}
	}
	return plan, nil
}

func (p *Plan) note(out *outbound) {
	if out.target.Type != "resourceGroups" && out.target.Type != "tags" {
		p.resources[out.target.Type]++
	}
	paths := []string{"properties.hardwareProfile.vmSize", "properties.vmSize", "properties.agentPoolProfiles.#.vmSize"}
	if out.target.Type == "virtualMachineScaleSets" {
		paths = []string{"sku.name"}
	}
	for _, found := range gjson.GetMany(out.body, paths...) {
		for _, size := range found.Array() {
			if !slices.Contains(p.sizes, size.Str) {
				p.sizes = append(p.sizes, size.Str)
			}
		}
	}
}

// String says what will be created, for the user to confirm.
func (p *Plan) String() string {
	var groups, resources []string
	for _, group := range p.groups {
		groups = append(groups, group+suffixMark+p.runID)
	}
	for _, kind := range slices.Sorted(maps.Keys(p.resources)) {
		resources = append(resources, fmt.Sprintf("%d %s", p.resources[kind], kind))
	}
	lines := []string{p.scenario}
	row := func(title string, values ...string) {
		if len(values) > 0 {
			lines = append(lines, fmt.Sprintf("  %-18s%s", title, strings.Join(values, ", ")))
		}
	}
	row("resource groups", groups...)
	row("resources", resources...)
	row("virtual machines", slices.Concat([]string{fmt.Sprintf("%d at once (limit %d)", p.machines, p.limits.MaxInstances)}, p.sizes)...)
	row("uses identities", p.identities...)
	row("time", fmt.Sprintf("about %s (limit %s), and then cleanup", format.Span(p.expected), p.limits.MaxTime))
	if p.expected > p.limits.MaxTime {
		row("note", "it will probably reach the time limit; see --max-time")
	}
	if p.failure != "" {
		row("note", "against the fake it fails ("+p.failure+"), so it may get further here")
	}
	return strings.Join(lines, "\n")
}

// Check logs in and looks for what the plans need. It creates nothing.
func (s *Subscription) Check(ctx context.Context, plans ...*Plan) error {
	if err := s.Login(ctx); err != nil {
		return err
	}
	if _, err := s.groups.NewListPager(nil).NextPage(ctx); err != nil {
		return describe(ctx, "cannot read subscription "+s.options.Subscription, err)
	}
	for _, plan := range plans {
		for _, id := range plan.identities {
			_, err := s.resources.GetByID(ctx, id, "2023-01-31", nil)
			if hasStatus(err, http.StatusNotFound) {
				return input.Errorf("", 0, "%s gives its machines the identity %s, which does not exist; create it, or take it out of the manifest", plan.scenario, id)
			} else if err != nil {
				return describe(ctx, "cannot read the identity "+id, err)
			}
		}
	}
	return nil
}

func describe(ctx context.Context, what string, err error) error {
	if ctx.Err() != nil {
		return fmt.Errorf("%s: %w", what, ctx.Err())
	}
	return fmt.Errorf("%s: %s", what, brief(err))
}
