// Package general holds the first ring of standing invariants: those that any
// controller of Azure resources is held to. They know only requests, replies and
// states. They need no reconciles, so they judge a program as they judge a linked
// process.
//
// A process is judged by what it has been told since it started. A cache may lag
// and Azure may answer with stale data, and acting on either is no offence.
package general

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/azsim/azsim/fakearm"
	"github.com/azsim/azsim/harness"
	"github.com/azsim/azsim/harness/trace"
	"github.com/azsim/azsim/scenarios/internal/inventory"
)

// Options adapt the invariants to a world. The zero value suits one that holds
// only the user's processes.
type Options struct {
	// Resync is the longest that a change in Azure may go unnoticed. It is asked
	// each time that a process starts. Nil, or less than ten minutes, means ten.
	Resync func() time.Duration
	// StandIn reports whether a process plays a part of the surroundings, as the
	// kubelets do. Its writes are then causes, like the user's. Nil means none does.
	StandIn func(process string) bool
	// Periodic reports whether a write is meant to be repeated for ever, as the
	// renewal of a token is. Nil means none is.
	Periodic func(trace.Event) bool
	// Model is what the world knows of its kinds. Nil means to go by the
	// conventions of Kubernetes alone.
	Model Model
}

// A Model says how far the world is from what its objects declare.
type Model interface {
	// Settled reports whether nothing is pending, not even what waits for a person.
	Settled() bool
	// Unfinished lists what the controllers have yet to do.
	Unfinished() []string
	// Leaks lists the resources in Azure that no object accounts for.
	Leaks() []string
}

// Standing returns the invariants for one run. Call it before any process starts
// and any object is made, and give the result to [harness.World.Check].
func Standing(w *harness.World, azure *inventory.Inventory, options Options) []harness.Invariant {
	r := newRun(w, azure, options)
	w.Subscribe(r.observe)
	return []harness.Invariant{
		retryAfter(),
		backsOff(r),
		noWriteLoop(r),
		noLostUpdate(w, r),
		settledIsQuiet(r),
		stableOrder(r),
		AtRest("converges", r.Model.Unfinished),
		AtRest("no-leaks", r.Model.Leaks),
		AtRest("edits-reach-azure", r.lostEdits),
		AtRest("ready-means-exists", r.falseClaims),
		AtRest("failure-is-handled", r.ignoredFailures),
	}
}

// AtRest returns an invariant that holds once find has nothing to report.
func AtRest(name string, find func() []string) harness.Invariant {
	return harness.Invariant{Name: name, AtRest: func() error { return Summary(find()) }}
}

// Summary returns an error that gives the first few findings, or nil for none.
func Summary(findings []string) error {
	const most = 4
	switch {
	case len(findings) == 0:
		return nil
	case len(findings) > most:
		return fmt.Errorf("%s; and %d more", strings.Join(findings[:most], "; "), len(findings)-most)
	default:
		return errors.New(strings.Join(findings, "; "))
	}
}

// run is what several invariants need of the past, kept once for all of them.
type run struct {
	Options
	world *harness.World
	azure *inventory.Inventory

	judged    map[string]bool // of each process, whether it is no stand-in
	objects   *objects
	resources *resources
	// causes counts the events that come from outside the judged processes, and
	// that may rightly set them to work. lastCause is the time of the latest.
	causes    int
	lastCause time.Duration
}

func newRun(w *harness.World, azure *inventory.Inventory, options Options) *run {
	r := &run{Options: options, world: w, azure: azure, judged: map[string]bool{}}
	r.objects, r.resources = newObjects(), newResources()
	if r.Model == nil {
		r.Model = conventions{r}
	}
	return r
}

func (r *run) observe(e trace.Event) {
	if IsStart(e) {
		r.judged[e.Actor] = r.StandIn == nil || !r.StandIn(e.Actor)
	}
	if r.isCause(e) {
		r.causes, r.lastCause = r.causes+1, e.At
	}
	r.objects.observe(e, r.isProcess(e.Actor))
	r.resources.observe(e, r.judged[e.Actor])
}

// isProcess counts the stand-ins too.
func (r *run) isProcess(actor string) bool {
	_, started := r.judged[actor]
	return started
}

func (r *run) isCause(e trace.Event) bool {
	switch e.Kind {
	case trace.KindNote, trace.KindFault, trace.KindProcess: // scripts note each command
		return true
	case trace.KindAzure:
		return !r.judged[e.Actor] || hasFailed(e.Azure)
	case trace.KindARM:
		return isRefusal(e) || e.IsWrite() && !r.judged[e.Actor]
	default:
		return e.IsWrite() && !r.judged[e.Actor]
	}
}

// IsStart reports whether an event begins a life of a process.
func IsStart(e trace.Event) bool { return e.Kind == trace.KindProcess && e.Verb == trace.VerbStart }

// ChangesAzure reports whether an event is a request to change Azure. A POST
// that only fetches, such as listKeys, is none.
func ChangesAzure(e trace.Event) bool {
	return e.Kind == trace.KindARM && e.IsWrite() &&
		(e.Verb != http.MethodPost || !fetchingAction.MatchString(e.Target().Action))
}

// isRefusal reports whether a request to Azure got an error or no reply. That a
// resource is absent is an answer to a read or a deletion, and no error.
func isRefusal(e trace.Event) bool {
	absent := e.ARM.Status == http.StatusNotFound && (!e.IsWrite() || e.Verb == http.MethodDelete)
	return e.ARM.Status == 0 || e.ARM.Status >= http.StatusBadRequest && !absent
}

func hasFailed(e *fakearm.Event) bool {
	return e.Kind == fakearm.OperationEnded && e.Status != "Succeeded"
}
