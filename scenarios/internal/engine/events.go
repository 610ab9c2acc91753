package engine

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/azsim/azsim/fakearm"
	"github.com/azsim/azsim/harness"
	"github.com/azsim/azsim/harness/trace"
	"github.com/azsim/azsim/internal/armselect"
	"github.com/azsim/azsim/internal/input"
	"github.com/azsim/azsim/scenarios/internal/condition"
)

// matcher picks events. It fails only if its expression does.
type matcher func(trace.Event) (bool, error)

// events is a subject that counts what has happened.
type events struct {
	noun  string
	match matcher
	want  count
	since string
}

func (c *checker) events(a *arguments, noun string, match matcher) events {
	e := events{noun: noun, match: match, want: a.count(), since: a.option("since", "")}
	if e.since != "" && !slices.Contains(c.marks, e.since) {
		a.failf("no earlier line is `mark %.40s`%s", e.since, input.Suggest(e.since, c.marks))
	}
	return e
}

// past returns the matching events since the mark, or since the run began.
func (e events) past(r *Run) ([]trace.Event, error) {
	var found []trace.Event
	for _, event := range r.World.Trace()[r.marks[e.since]:] {
		if ok, err := e.match(event); err != nil {
			return nil, err
		} else if ok {
			found = append(found, event)
		}
	}
	return found, nil
}

func (e events) check(r *Run) error {
	found, err := e.past(r)
	if err != nil || e.want.allows(len(found)) {
		return err
	}
	var times []string
	for _, event := range found[:min(len(found), mostListed)] {
		times = append(times, event.At.Round(time.Millisecond).String())
	}
	when := ""
	if len(found) > 0 {
		when = ", at " + strings.Join(times, ", ") + andMore(len(found)-len(times))
	}
	return fmt.Errorf("%s that match: %d%s; want %s", e.noun, len(found), when, e.want)
}

func (e events) await(r *Run, limit time.Duration) error {
	var seen int
	if e.since != "" {
		found, err := e.past(r)
		if seen = len(found); err != nil {
			return err
		}
	}
	if seen >= e.want.least {
		return nil
	}
	var matchErr error
	_, err := r.World.Await(limit, func(event trace.Event) bool {
		ok, err := e.match(event)
		if ok {
			seen++
		}
		matchErr = err
		return seen >= e.want.least || err != nil
	})
	if errors.Is(err, harness.ErrTimeout) {
		return fmt.Errorf("%w after %s: %s that match: %d; want %s", harness.ErrTimeout, limit, e.noun, seen, e.want)
	}
	return cmp.Or(err, matchErr)
}

// holdsForJSON evaluates a condition that may be nil. Something that is no JSON object
// meets no condition.
func holdsForJSON(c *condition.Condition, document []byte) (bool, error) {
	if c == nil {
		return true, nil
	}
	var self map[string]any
	if isObject := utiljson.Unmarshal(document, &self) == nil; !isObject {
		return false, nil
	}
	return c.Holds(self)
}

// azureSelector takes the words that requests to Azure and their operations are both selected by.
func (a *arguments) azureSelector() armselect.Selector {
	method := a.oneOf(armselect.Methods()...)
	text, _ := a.name()
	selector, err := armselect.ParseTarget(text)
	selector.Method, selector.Caller = method, string(a.caller())
	selector.Action = cmp.Or(string(a.pattern("action")), armselect.None)
	selector.Group = cmp.Or(string(a.pattern("group")), armselect.None)
	a.check(cmp.Or(err, selector.CheckSpelling()))
	return selector
}

func armRequests(a *arguments) matcher {
	selector, expression, status := a.azureSelector(), a.expression(), a.httpStatus()
	return func(e trace.Event) (bool, error) {
		if e.Kind != trace.KindARM || !status.matches(e.Outcome) {
			return false, nil
		}
		to := e.Target()
		call := armselect.Call{Method: e.Verb, Caller: e.Actor, Group: to.Group, Type: to.Type, Name: to.Name, Action: to.Action}
		if !selector.Matches(call) {
			return false, nil
		}
		return holdsForJSON(expression, e.ARM.Body)
	}
}

func operations(a *arguments) matcher {
	selector, kind := a.azureSelector(), fakearm.OperationEnded
	status := a.status("", "succeeded", "failed", "canceled")
	if status == "" {
		kind = fakearm.OperationStarted
	}
	return func(e trace.Event) (bool, error) {
		op := e.Azure
		return e.Kind == trace.KindAzure && op.Kind == kind && status.matches(op.Status) && selector.Matches(armselect.Call{
			Method: op.Method, Caller: op.Caller, Group: op.Group, Type: op.Type, Name: op.Name, Action: op.Action,
		}), nil
	}
}

// status takes status=, which must be able to match one of known.
func (a *arguments) status(fallback pattern, known ...string) pattern {
	status := parsedOption(a, "status", fallback, parsePattern)
	if status != fallback && !slices.ContainsFunc(known, status.matches) {
		a.failf("unknown status %.40q; want one of %s", status, strings.Join(known, ", "))
	}
	return status
}

// httpStatus takes status=, which must be able to match the outcome of a request.
func (a *arguments) httpStatus() pattern {
	status := a.pattern("status")
	possible := status.matches(trace.OutcomeError)
	for code := 100; code < 600 && !possible; code++ {
		possible = status.matches(strconv.Itoa(code))
	}
	if !possible {
		a.failf("unknown status %.40q; want an HTTP status such as 429 or 5*, or error for no reply", status)
	}
	return status
}

func kubeRequests(a *arguments) matcher {
	verb := a.oneOf("get", "list", "watch", "create", "update", "patch", "apply", "delete", "deletecollection", "write")
	selected := objects{name: "*", namespace: "*"}
	if text, given := a.name(); given {
		selected = a.objectsNamed(text)
	} else {
		selected.cluster = a.option("in", "")
	}
	expression, caller, status := a.expression(), a.caller(), a.httpStatus()
	return func(e trace.Event) (bool, error) {
		if e.Kind != trace.KindKube || !caller.matches(e.Actor) || !status.matches(e.Outcome) ||
			verb != "" && verb != e.Verb && (verb != "write" || !e.IsWrite()) ||
			selected.cluster != "" && selected.cluster != e.Cluster ||
			selected.text != "" && selected.kind != e.Kube.GVK.GroupKind() {
			return false, nil
		}
		// A create may leave the name to the server.
		name, after := e.Kube.Name, []byte(nil)
		if changes := e.Kube.Changes; len(changes) > 0 {
			name, after = changes[0].Name, changes[0].After
		}
		if !selected.name.matches(name) || !selected.namespace.matches(e.Kube.Namespace) {
			return false, nil
		}
		return holdsForJSON(expression, after)
	}
}

func reconciles(a *arguments) matcher {
	controllerText, nameText, _ := strings.Cut(a.optionalWord(), "/")
	controller, err := parsePattern(cmp.Or(controllerText, "*"))
	a.check(err)
	if controller.isPlain() {
		a.check(a.known.checkController(string(controller)))
	}
	name, err := parsePattern(cmp.Or(nameText, "*"))
	a.check(err)
	caller, status := a.caller(), a.status("*", trace.OutcomeOK, trace.OutcomeRequeue, trace.OutcomeError, trace.OutcomePanic)
	if a.known.bare && !a.known.anyProcess || slices.Contains(a.known.programs, string(caller)) {
		a.failf("a program reports no reconciles; look at its requests, with kube or arm")
	}
	return func(e trace.Event) (bool, error) {
		return e.Kind == trace.KindReconciled && controller.matches(e.Verb) && name.matches(e.Reconcile.Name) &&
			caller.matches(e.Actor) && status.matches(e.Outcome), nil
	}
}
