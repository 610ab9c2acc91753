package engine

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/azsim/azsim/scenarios/internal/condition"
)

// subject is what expect, require and await are about.
type subject interface {
	// check returns nil if the subject holds now, and otherwise says what is so.
	check(*Run) error
	await(r *Run, limit time.Duration) error
}

var subjectWords = []string{"ready", "gone", "azure", "fault", "arm", "operation", "kube", "reconcile"}

func (c *checker) subject(a *arguments) subject {
	switch a.oneOf(subjectWords...) {
	case "ready":
		a.check(c.needsClusterAPI("ready", "; name the objects, as in: await KIND 'self.status.ready'"))
		return readiness{}
	case "gone":
		a.check(c.needsClusterAPI("gone", "; name the objects, as in: await KIND count=0"))
		return state(func(r *Run) error { return r.View.Gone() })
	case "azure":
		return documents(a.resources().documents, a)
	case "fault":
		return c.faultHits(a)
	case "arm":
		return c.events(a, "requests", armRequests(a))
	case "operation":
		c.needsFake()
		return c.events(a, "operations", operations(a))
	case "kube":
		return c.events(a, "requests", kubeRequests(a))
	case "reconcile":
		return c.events(a, "reconciles", reconciles(a))
	default:
		return documents(a.objects().documents, a)
	}
}

func parseRequire(c *checker, a *arguments) (action, error) {
	subject := c.subject(a)
	return func(r *Run) error {
		if err := subject.check(r); err != nil {
			return unmetRequirement{err}
		}
		return nil
	}, nil
}

// unmetRequirement is a failure that no added fault excuses.
type unmetRequirement struct{ error }

func parseExpect(c *checker, a *arguments) (action, error) {
	subject := c.subject(a)
	return func(r *Run) error {
		err := subject.check(r)
		if err != nil && r.explored {
			r.World.Note("not held against an explored run: %v", err)
			return nil
		}
		return err
	}, nil
}

func parseAwait(c *checker, a *arguments) (action, error) {
	limit := a.duration("within", defaultLimit)
	subject := c.subject(a)
	if awaited, ok := subject.(events); ok && awaited.want.least == 0 {
		a.failf("there is nothing to wait for in a count that allows no events; use expect")
	}
	return func(r *Run) error { return subject.await(r, limit) }, nil
}

// state is a subject that can be read off the world at any moment.
type state func(*Run) error

func (s state) check(r *Run) error { return s(r) }

func (s state) await(r *Run, limit time.Duration) error {
	return r.World.Until(limit, func() error { return s(r) })
}

// readiness is the subject "ready".
type readiness struct{}

func (readiness) check(r *Run) error { return r.ready() }

// await looks at every object only once the replica counts are right. To do so
// after each write would make a run's cost grow with the square of its size.
func (readiness) await(r *Run, limit time.Duration) error {
	return r.World.Until(limit, func() error {
		if r.View.Scaling() {
			return explanation(r.View.Ready)
		}
		return r.ready()
	})
}

// An explanation is an error whose text is worked out only if the wait times out.
type explanation func() error

func (e explanation) Error() string { return fmt.Sprint(e()) }

func (r *Run) ready() error {
	if len(r.Kube.Objects(clusterKind)) == 0 {
		return errors.New("there is no Cluster")
	}
	if err := r.View.Ready(); err != nil {
		return err
	}
	r.machines = r.View.Machines()
	return nil
}

func andMore(n int) string {
	if n == 0 {
		return ""
	}
	return fmt.Sprintf(" (and %d more)", n)
}

func (c *checker) faultHits(a *arguments) state {
	name, want := a.word("the fault's name"), a.count()
	a.check(c.knownFault(name))
	return func(r *Run) error {
		fault, err := r.fault(name)
		if err == nil && !want.allows(fault.Hits()) {
			err = fmt.Errorf("the fault fired %d times; want %s", fault.Hits(), want)
		}
		return err
	}
}

// count is the range that count=, count>= and count<= allow.
type count struct {
	least, most int
	given       bool
}

// count takes a count. Without one, anything but zero will do.
func (a *arguments) count() count {
	a.keys = append(a.keys, "count")
	want := count{most: math.MaxInt}
	for _, comparison := range []string{">=", "<=", "="} {
		text, given := a.prefixed("count" + comparison)
		if !given {
			continue
		}
		n, err := parseNumber(text)
		a.check(err)
		if want.given = true; comparison != "<=" {
			want.least = max(want.least, n)
		}
		if comparison != ">=" {
			want.most = min(want.most, n)
		}
	}
	if !want.given {
		want.least = 1
	}
	if want.least > want.most {
		a.failf("no number meets these counts")
	}
	return want
}

func (c count) allows(n int) bool { return c.least <= n && n <= c.most }

func (c count) String() string {
	switch {
	case c.least == c.most:
		return fmt.Sprint(c.least)
	case c.most == math.MaxInt:
		return fmt.Sprint("at least ", c.least)
	case c.least == 0:
		return fmt.Sprint("at most ", c.most)
	default:
		return fmt.Sprintf("%d to %d", c.least, c.most)
	}
}

// document is a Kubernetes object or an Azure resource.
type document struct {
	name   string
	fields map[string]any // nil unless asked for
}

func (selected objects) documents(r *Run, _ bool) ([]document, error) {
	found, err := r.findObjects(selected)
	all := make([]document, len(found))
	for i, o := range found {
		all[i] = document{o.String(), o.Object}
	}
	return all, err
}

// documents is the subject [EXPRESSION] [COUNT] about whatever find returns.
func documents(find func(r *Run, withFields bool) ([]document, error), a *arguments) state {
	expression, want := a.expression(), a.count()
	return func(r *Run) error {
		found, err := find(r, expression != nil)
		if err != nil {
			return err
		}
		var passed, failed []document
		for _, d := range found {
			if ok, err := holds(expression, d.fields); err != nil {
				return fmt.Errorf("%s: %w", d.name, err)
			} else if ok {
				passed = append(passed, d)
			} else {
				failed = append(failed, d)
			}
		}
		switch {
		case !want.given && len(failed) > 0:
			return errors.New(describeDocuments(failed, expression))
		case want.allows(len(passed)):
			return nil
		case len(found) == 0:
			return fmt.Errorf("%w; want %s", errNoMatch, want)
		case len(passed) < want.least && len(failed) > 0:
			return fmt.Errorf("found %d; want %s; left out: %s", len(passed), want, describeDocuments(failed, expression))
		default:
			return fmt.Errorf("found %d; want %s: %s", len(passed), want, describeDocuments(passed, expression))
		}
	}
}

// mostListed is how many things a failure names.
const mostListed = 5

func describeDocuments(all []document, expression *condition.Condition) string {
	var texts []string
	for _, d := range all[:min(len(all), mostListed)] {
		if texts = append(texts, d.name); expression != nil {
			if facts := expression.Explain(d.fields); facts != "" {
				texts[len(texts)-1] += " (" + facts + ")"
			}
		}
	}
	return strings.Join(texts, ", ") + andMore(len(all)-len(texts))
}
