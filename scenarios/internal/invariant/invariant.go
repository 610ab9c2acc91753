// Package invariant holds the standing invariants of the Cluster API world. They
// come in three rings: those for any controller, which package general has; those
// for any Cluster API provider; and the bundled controllers' own promises.
//
// None knows which defect is switched on. Those that judge a process go by what
// it has been told since it started: a cache may lag and Azure may answer with
// stale data, and acting on either is no fault of the process.
package invariant

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/azsim/azsim/fakearm"
	"github.com/azsim/azsim/harness"
	"github.com/azsim/azsim/harness/trace"
	"github.com/azsim/azsim/scenarios/internal/invariant/general"
	"github.com/azsim/azsim/scenarios/internal/inventory"
	"github.com/azsim/azsim/scenarios/internal/view"
)

// World is what the invariants need of a [view.View].
type World interface {
	Pending() []view.Item
	Mismatches() []string
	Leaks() []string
}

// Options tell the invariants what the provider was configured to do. The
// functions are asked each time that a process starts.
type Options struct {
	// Debounce is the least time between successful reconciles of one object.
	// Nil, or a result below a second, means none.
	Debounce func() time.Duration
	// Resync is the longest that a change in Azure may go unnoticed. Nil means
	// ten minutes.
	Resync func() time.Duration
	// Bundled says that the provider is the bundled one, and so is held to all its promises.
	Bundled bool
}

// Standing returns all three rings for one run. Call it before any process starts.
func Standing(w *harness.World, azure *inventory.Inventory, world World, options Options) []harness.Invariant {
	m := newMemory()
	w.Subscribe(noteUnjudged(w.Note))
	return slices.Concat(
		forProviders(m, world, azure.Resources),
		forBundled(m, options),
		general.Standing(w, azure, general.Options{
			Resync: options.Resync, StandIn: isStandIn, Periodic: renewsToken, Model: model{world},
		}),
		forReconcilers(m, world, cloudOf(w.Context(), azure), options),
	)
}

// forProviders returns the second ring.
func forProviders(m *memory, world World, resources func() []fakearm.Resource) []harness.Invariant {
	return []harness.Invariant{
		ownResourcesOnly(m),
		moveDeletesNothing(m),
		oneWriter(m),
		pausedWritesNothing(m),
		machineKept(m),
		oneMachineOneVM(m),
		surgeBound(m),
		availabilityBound(m),
		externalVictims(m),
		victimsInOrder(m),
		readyWhileScaling(),
		noLateChildren(m),
		general.AtRest("one-to-one", world.Mismatches),
		general.AtRest("one-owner", m.sharedResources),
		general.AtRest("matches-spec", func() []string {
			if !(model{world}).Settled() { // converges then has the better verdict
				return nil
			}
			return m.departuresFromSpec(resources())
		}),
	}
}

// forBundled returns the third ring.
func forBundled(m *memory, options Options) []harness.Invariant {
	return []harness.Invariant{noFinishedFuture(m), debounced(m, options.Debounce)}
}

// successors maps the names of retired invariants to the wider ones that cover them.
var successors = map[string]string{"scale-set-kept": "machine-kept", "resize-keeps-model": "no-lost-update"}

// CurrentNames returns names of invariants, with each that is retired replaced by its successor.
func CurrentNames(names ...string) (current []string) {
	for _, name := range names {
		current = append(current, cmp.Or(successors[name], name))
	}
	return current
}

// needReconciles names the invariants that judge what a process does in one reconcile.
var needReconciles = []string{
	"move-deletes-nothing", "paused-writes-nothing", "machine-kept", "surge-bound", "availability-bound",
	"external-scaler-picks-victims", "victims-in-order", "no-late-children",
	"finalizer-first", "finalizer-last", "parts-go-too", "no-finished-future", "debounced",
}

// noteUnjudged returns the subscriber that says, once for each process that writes
// to Azure and reports no reconciles, which invariants do not judge it.
func noteUnjudged(note func(format string, args ...any)) func(trace.Event) {
	silent := map[string]bool{}
	return func(e trace.Event) {
		_, known := silent[e.Actor]
		switch {
		case general.IsStart(e) && !known:
			silent[e.Actor] = !isStandIn(e.Actor)
		case !silent[e.Actor]:
		case e.Kind == trace.KindReconcile:
			silent[e.Actor] = false
		case general.ChangesAzure(e):
			silent[e.Actor] = false
			note("not judged: %s reports no reconciles, which these invariants need: %s",
				e.Actor, strings.Join(needReconciles, ", "))
		}
	}
}

// isStandIn reports whether a process is no controller: the kubelets follow
// Azure, and the script tells the autoscaler what to do.
func isStandIn(process string) bool { return process == "kubelet" || process == "autoscaler" }

// renewsToken reports whether a write is the bootstrap provider's, which replaces tokens for ever.
func renewsToken(e trace.Event) bool {
	if e.Reconcile != nil {
		return e.Reconcile.Controller == "kubeadmconfig"
	}
	return strings.HasPrefix(e.Actor, "kubeadm")
}

// model tells the first ring what the view knows.
type model struct{ World }

// Settled implements [general.Model].
func (m model) Settled() bool { return len(m.Pending()) == 0 }

// Unfinished implements [general.Model].
func (m model) Unfinished() []string {
	var lines []string
	for _, item := range m.Pending() {
		if !item.Blocked {
			lines = append(lines, item.String())
		}
	}
	return lines
}
