package scaler

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/azsim/azsim/controllers/autoscaler"
	"github.com/azsim/azsim/fakearm"
	"github.com/azsim/azsim/harness"
	"github.com/azsim/azsim/harness/trace"
)

// A witness holds the autoscaler's answers against what it did in Azure. A call that
// succeeds has had its effect. And while nothing has misled the client's caches, a
// call fails only for the limits of its group, and an increase is exact.
type witness struct {
	config autoscaler.Config

	mu         sync.Mutex
	capacities map[string]int // the true ones, by name in lower case
	// misled is set, for the rest of a life, by any failure and by any resize of someone else's.
	misled bool
	// resizes counts those that Azure accepted, or found outdated. asked is the capacity of the last.
	resizes, asked int
	leaving        map[string]bool // by instanceKey: the client was told that these are being deleted
	calls          int             // that have begun
	running        int
	verdict        error
}

func newWitness(config autoscaler.Config, resources []fakearm.Resource) *witness {
	w := &witness{config: config, capacities: map[string]int{}, leaving: map[string]bool{}}
	for _, resource := range resources {
		if resource.Type == scaleSets {
			w.capacities[strings.ToLower(resource.Name)] = resource.Capacity
		}
	}
	return w
}

func (w *witness) invariant() harness.Invariant {
	return harness.Invariant{Name: "answers-are-true", Step: func(e trace.Event) error {
		w.mu.Lock()
		defer w.mu.Unlock()
		verdict := errors.Join(w.verdict, w.observe(e))
		w.verdict = nil
		return verdict
	}}
}

func (w *witness) observe(e trace.Event) error {
	switch change := e.Azure; {
	case e.Actor == Process && e.Kind == trace.KindProcess:
		w.misled = false
	case e.Kind == trace.KindFault:
		w.misled = w.misled || e.Actor == Process || change != nil && strings.HasPrefix(change.Type, scaleSets)
	case change != nil && strings.HasPrefix(change.Type, scaleSets):
		if change.Kind == fakearm.CapacityChanged {
			w.capacities[strings.ToLower(change.Name)] = change.Capacity
		}
		resized := change.Kind == fakearm.CapacityChanged || change.Kind == fakearm.ResourceDeleted || change.Method == http.MethodDelete
		w.misled = w.misled || resized && change.Caller != Process || change.Kind == fakearm.OperationEnded && change.Status != "Succeeded"
	}
	r, ok := requestOf(e, trace.KindARM)
	if !ok {
		return nil
	}
	w.misled = w.misled || !r.succeeded()
	switch {
	case r.isResize() && (r.succeeded() || r.Status == http.StatusPreconditionFailed):
		w.resizes, w.asked = w.resizes+1, int(gjson.GetBytes(r.Body, "sku.capacity").Int())
		if w.config.Etag != (r.Header.Get("If-Match") != "") {
			return fmt.Errorf("a resize of %s has If-Match: %q, though enableVMSSEtag is %t", r.Name, r.Header.Get("If-Match"), w.config.Etag)
		}
	case r.isDeletion() && r.succeeded():
		for _, id := range r.victims() {
			w.leaving[instanceKey(r.set, id)] = true
		}
		if !w.config.ForceDelete && strings.Contains(r.URL, "forceDeletion=true") {
			return fmt.Errorf("a deletion from %s was forced, though enableForceDelete is off", r.Name)
		}
	case r.Action == "list":
		for _, name := range gjson.GetBytes(r.ReplyBody, `value.#(properties.provisioningState=="Deleting")#.name`).Array() {
			w.leaving[strings.ToLower(name.Str)] = true
		}
	}
	return nil
}

// object has the next step break the invariant.
func (w *witness) object(verdict error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.verdict = verdict
}

// A call is what the witness knew when one began.
type call struct {
	group             autoscaler.Group
	capacity, resizes int
	// exact means that the client must have known that capacity. It is set when the call ends.
	exact bool
}

// watch makes a call, and has judge look at its result unless the process has died meanwhile.
func (w *witness) watch(do Call, judge func(c call, failure error) error) Call {
	return func(ctx context.Context, set *autoscaler.ScaleSet) error {
		w.mu.Lock()
		c := call{group: set.Group(), resizes: w.resizes}
		capacity, known := w.capacities[strings.ToLower(c.group.Name)]
		w.calls, w.running = w.calls+1, w.running+1
		alone, number := w.running == 1, w.calls
		w.mu.Unlock()

		failure := do(ctx, set)

		w.mu.Lock()
		defer w.mu.Unlock()
		w.running--
		// With strict updates the caches lag behind a deletion on purpose.
		c.capacity, c.exact = capacity, known && alone && number == w.calls && !w.misled && !w.config.StrictCacheUpdates
		if ctx.Err() == nil && w.verdict == nil {
			w.verdict = judge(c, failure)
		}
		return failure
	}
}

func (w *witness) judgeIncrease(delta int) func(call, error) error {
	return func(c call, failure error) error {
		switch name, target := c.group.Name, c.capacity+delta; {
		case failure == nil && w.resizes == c.resizes:
			return fmt.Errorf("an increase of %s was said to have succeeded, but Azure accepted none", name)
		case failure == nil && w.asked > c.group.Max:
			return fmt.Errorf("an increase took %s to %d; its maximum is %d", name, w.asked, c.group.Max)
		case c.exact && failure == nil && w.asked != target:
			return fmt.Errorf("an increase of %s by %d took it from %d to %d", name, delta, c.capacity, w.asked)
		case c.exact && failure != nil && delta > 0 && target <= c.group.Max:
			return fmt.Errorf("an increase of %s from %d to %d failed, though nothing had gone wrong: %w", name, c.capacity, target, failure)
		}
		return nil
	}
}

func (w *witness) judgeDeletion(victims []autoscaler.Instance) func(call, error) error {
	return func(c call, failure error) error {
		name := c.group.Name
		staying := slices.DeleteFunc(slices.Clone(victims), func(i autoscaler.Instance) bool { return w.leaving[instanceKey(name, i.ID)] })
		switch {
		case failure == nil && len(staying) > 0:
			return fmt.Errorf("instance %s of %s was said to be deleted, but Azure accepted no such request", staying[0].ID, name)
		case c.exact && failure != nil && len(staying) == len(victims) && c.capacity-len(victims) >= c.group.Min:
			return fmt.Errorf("a deletion of %d from %s, which has %d, failed, though nothing had gone wrong: %w",
				len(victims), name, c.capacity, failure)
		}
		return nil
	}
}

// judgeInstances holds a list against the capacity. Those that are being deleted no longer count.
func (w *witness) judgeInstances(instances *[]autoscaler.Instance) func(call, error) error {
	return func(c call, failure error) error {
		staying := slices.DeleteFunc(slices.Clone(*instances), func(i autoscaler.Instance) bool { return i.State == autoscaler.Deleting })
		switch {
		case !c.exact:
		case failure != nil && !strings.Contains(failure.Error(), "enableVmssFlexNodes"):
			return fmt.Errorf("listing %s failed, though nothing had gone wrong: %w", c.group.Name, failure)
		case failure == nil && len(staying) != c.capacity:
			return fmt.Errorf("%s was said to have %d instances that stay, but has %d", c.group.Name, len(staying), c.capacity)
		}
		return nil
	}
}
