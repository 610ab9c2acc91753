package scaler

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/azsim/azsim/controllers/autoscaler"
	"github.com/azsim/azsim/fakearm"
	"github.com/azsim/azsim/harness"
	"github.com/azsim/azsim/harness/trace"
)

func invariants(groups []autoscaler.Group, named map[string]bool) []harness.Invariant {
	return []harness.Invariant{
		{Name: "increase-never-lowers", Step: increaseNeverLowers()},
		{Name: "scale-in-keeps-minimum", Step: scaleInKeepsMinimum(groups)},
		{Name: "one-deletion-at-a-time", Step: oneDeletionAtATime()},
		{Name: "resize-keeps-model", Step: resizeKeepsModel()},
		{Name: "cleanup-spares-running", Step: cleanupSparesRunning(named)},
	}
}

// drops holds the last capacity change of each scale set, if it was a drop
// caused by the autoscaler. Azure reports it before the request that caused it.
type drops map[string]*fakearm.Event

func (d drops) note(e trace.Event) {
	if e.Kind != trace.KindAzure || e.Azure.Kind != fakearm.CapacityChanged {
		return
	}
	set := strings.ToLower(e.Azure.Name)
	d[set] = nil
	if e.Azure.Capacity < e.Azure.PreviousCapacity {
		d[set] = e.Azure
	}
}

// take returns the drop that a request has just caused, or nil.
func (d drops) take(r request) *fakearm.Event {
	drop := d[r.set]
	delete(d, r.set)
	if drop == nil || drop.Method != r.Method || !r.succeeded() {
		return nil
	}
	return drop
}

// increaseNeverLowers fails when a resize lowers a capacity that the autoscaler knew to be higher.
func increaseNeverLowers() func(trace.Event) error {
	told, lowered := newKnowledge(), drops{}
	return func(e trace.Event) error {
		told.learn(e)
		lowered.note(e)
		r, ok := requestOf(e, trace.KindARM)
		if !ok || !r.isResize() {
			return nil
		}
		known, _ := told.capacityAt(r.set, r.Sent)
		if drop := lowered.take(r); drop != nil && drop.Capacity < known {
			return fmt.Errorf("an increase took %s from %d instances to %d, although Azure's replies had put it at %d",
				r.Name, drop.PreviousCapacity, drop.Capacity, known)
		}
		return nil
	}
}

// scaleInKeepsMinimum fails when a deletion passes the minimum, and the autoscaler could have known it.
func scaleInKeepsMinimum(groups []autoscaler.Group) func(trace.Event) error {
	told, lowered := newKnowledge(), drops{}
	return func(e trace.Event) error {
		told.learn(e)
		lowered.note(e)
		r, ok := requestOf(e, trace.KindARM)
		if !ok || !r.isDeletion() {
			return nil
		}
		minimum := told.minimums[r.set]
		if i := slices.IndexFunc(groups, func(g autoscaler.Group) bool { return strings.EqualFold(g.Name, r.set) }); i >= 0 {
			minimum = groups[i].Min
		}
		known, _ := told.capacityAt(r.set, r.Sent)
		if drop := lowered.take(r); drop != nil && drop.Capacity < minimum && known-len(r.victims()) < minimum {
			return fmt.Errorf("a deletion took %s to a capacity of %d; its minimum is %d", r.Name, drop.Capacity, minimum)
		}
		return nil
	}
}

// oneDeletionAtATime fails when a deletion was sent while another of the same scale set awaited its reply.
func oneDeletionAtATime() func(trace.Event) error {
	type answer struct {
		at      time.Duration
		victims []string
	}
	last := map[string]answer{}
	return func(e trace.Event) error {
		r, ok := requestOf(e, trace.KindReply)
		if !ok || !r.isDeletion() {
			return nil
		}
		if previous := last[r.set]; r.Sent < previous.at {
			return fmt.Errorf("requests to delete instances %v and %v of %s were under way together", previous.victims, r.victims(), r.Name)
		}
		last[r.set] = answer{e.At, r.victims()}
		return nil
	}
}

// resizeKeepsModel fails when a resize leaves a scale set with another model than the last write did.
func resizeKeepsModel() func(trace.Event) error {
	const profile = "properties.virtualMachineProfile"
	written := map[string]gjson.Result{}
	return func(e trace.Event) error {
		if e.Kind != trace.KindARM || e.Verb != http.MethodPut && e.Verb != http.MethodPatch {
			return nil
		}
		r := describe(e)
		if r.set == "" || !r.succeeded() {
			return nil
		}
		before, after := written[r.set], gjson.GetBytes(r.ReplyBody, profile)
		written[r.set] = after
		// A difference that the request did not ask for is the work of a write whose reply was lost.
		if e.Actor != Process || !gjson.GetBytes(r.Body, profile).Exists() {
			return nil
		}
		var changed []string
		before.ForEach(func(key, value gjson.Result) bool {
			if after.Get(key.String()).Raw != value.Raw {
				changed = append(changed, key.String())
			}
			return true
		})
		if len(changed) > 0 {
			return fmt.Errorf("a resize of %s also changed its %s", r.Name, strings.Join(changed, " and "))
		}
		return nil
	}
}

// cleanupSparesRunning fails when the autoscaler, unasked, deletes an instance that it last saw running well.
func cleanupSparesRunning(named map[string]bool) func(trace.Event) error {
	told := newKnowledge()
	return func(e trace.Event) error {
		told.learn(e)
		r, ok := requestOf(e, trace.KindARM)
		if !ok || !r.isDeletion() {
			return nil
		}
		for _, id := range r.victims() {
			if key := instanceKey(r.set, id); told.healthy[key] && !named[key] {
				return fmt.Errorf("instance %s of %s was cleaned up as a failed creation, but Azure had reported it running", id, r.Name)
			}
		}
		return nil
	}
}
