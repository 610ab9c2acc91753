package describe

import (
	"cmp"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/azsim/azsim/fakearm"
	"github.com/azsim/azsim/harness/trace"
)

// Links holds what only the whole of a trace says about each event.
type Links struct {
	events     []trace.Event
	logged     map[int]*trace.Reconcile  // by the index of a log line
	kinds      map[controller]string     // what each reconciles, in lower case
	operations map[string]fakearm.Target // what each is done to, by the ID that is polled
}

type controller struct{ actor, name string }

// logValue matches the values that controller-runtime gives the logger of a reconcile.
var logValue = regexp.MustCompile(`"(controller|namespace|name)"="([^"]*)"`)

// Link reads a trace.
func Link(events []trace.Event) *Links {
	l := &Links{
		events: events, logged: map[int]*trace.Reconcile{},
		kinds: map[controller]string{}, operations: map[string]fakearm.Target{},
	}
	// One object has one reconcile at a time, and its error is logged after its end.
	latest := map[[4]string]*trace.Reconcile{}
	for i, e := range events {
		switch r := e.Reconcile; {
		case e.Kind == trace.KindReconcile && r != nil:
			latest[[4]string{e.Actor, r.Controller, r.Namespace, r.Name}] = r
		case e.Kind == trace.KindLog:
			values := map[string]string{}
			for _, match := range slices.Backward(logValue.FindAllStringSubmatch(e.Detail, -1)) {
				values[match[1]] = match[2]
			}
			l.logged[i] = latest[[4]string{e.Actor, values["controller"], values["namespace"], values["name"]}]
		case e.Kind == trace.KindKube && e.Kube != nil && r != nil && e.Kube.Name == r.Name:
			l.guessKind(e)
		case e.Kind == trace.KindARM && e.ARM != nil && e.IsWrite():
			for _, header := range pollHeaders {
				if poll, err := url.Parse(e.ARM.ReplyHeader.Get(header)); err == nil && poll.Path != "" {
					l.operations[path.Base(poll.Path)] = e.Target()
				}
			}
		}
	}
	return l
}

// guessKind takes a request for an object with the name of the one being reconciled.
// Objects of several kinds may share that name, but a controller writes the status of its own.
func (l *Links) guessKind(e trace.Event) {
	c, kind := controller{e.Actor, e.Reconcile.Controller}, strings.ToLower(e.Kube.GVK.Kind)
	if l.kinds[c] != c.name && (l.kinds[c] == "" || kind == c.name || e.Kube.Subresource == "status") {
		l.kinds[c] = kind
	}
}

// Event returns an event of the trace. A log line has its reconcile filled in.
func (l *Links) Event(index int) trace.Event {
	e := l.events[index]
	e.Reconcile = cmp.Or(e.Reconcile, l.logged[index])
	return e
}

// Reconciled names the object for whose sake an event happened, as "machine/demo-0".
// It is empty for an event outside any reconcile.
func (l *Links) Reconciled(e trace.Event) string {
	if e.Reconcile == nil {
		return ""
	}
	return cmp.Or(l.kinds[controller{e.Actor, e.Reconcile.Controller}], e.Reconcile.Controller) + "/" + e.Reconcile.Name
}

// Polled returns the resource whose operation an event polls, or else the zero Target.
func (l *Links) Polled(e trace.Event) fakearm.Target {
	if e.ARM == nil || !e.Target().Poll {
		return fakearm.Target{}
	}
	return l.operations[path.Base(e.Object)]
}
