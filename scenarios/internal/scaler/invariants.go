package scaler

import (
	"fmt"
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
		{Name: "cleanup-spares-running", Step: cleanupSparesRunning(named)},
	}
}

// onDrop calls judge when a request of the autoscaler's has lowered a capacity.
// known is the capacity that Azure's replies implied when the request was sent.
func onDrop(judge func(r request, drop *fakearm.Event, known int, told *knowledge) error) func(trace.Event) error {
	told := newKnowledge()
	var last request
	var lastAt time.Duration
	return func(e trace.Event) error {
		told.learn(e)
		if r, ok := requestOf(e, trace.KindARM); ok {
			last, lastAt = r, e.At
		}
		// What a request does at once follows it in the trace, at the same instant.
		change := e.Azure
		if change == nil || change.Kind != fakearm.CapacityChanged || change.Capacity >= change.PreviousCapacity ||
			change.Caller != Process || e.At != lastAt || !strings.EqualFold(change.Name, last.set) {
			return nil
		}
		known, _ := told.capacityAt(last.set, last.Sent)
		return judge(last, change, known, told)
	}
}

// increaseNeverLowers fails when a resize lowers a capacity that the autoscaler knew to be
// higher, or asks for just the capacity that it knew the set to have.
func increaseNeverLowers() func(trace.Event) error {
	lowers := onDrop(func(r request, drop *fakearm.Event, known int, _ *knowledge) error {
		if r.isResize() && drop.Capacity < known {
			return fmt.Errorf("an increase took %s from %d instances to %d, although Azure's replies had put it at %d",
				r.Name, drop.PreviousCapacity, drop.Capacity, known)
		}
		return nil
	})
	told, actual := newKnowledge(), map[string]int{}
	return func(e trace.Event) error {
		told.learn(e)
		if change := e.Azure; change != nil && change.Kind == fakearm.CapacityChanged {
			actual[strings.ToLower(change.Name)] = change.Capacity
		}
		if r, ok := requestOf(e, trace.KindARM); ok && r.isResize() && r.succeeded() {
			asked := int(gjson.GetBytes(r.Body, "sku.capacity").Int())
			if known, _ := told.capacityAt(r.set, r.Sent); asked > 0 && asked == known && asked == actual[r.set] {
				return fmt.Errorf("an increase left %s at %d instances, where Azure's replies had already put it", r.Name, asked)
			}
		}
		return lowers(e)
	}
}

// scaleInKeepsMinimum fails when a deletion passes the minimum, and the autoscaler could have known it.
func scaleInKeepsMinimum(groups []autoscaler.Group) func(trace.Event) error {
	return onDrop(func(r request, drop *fakearm.Event, known int, told *knowledge) error {
		minimum := told.minimums[r.set]
		if i := slices.IndexFunc(groups, func(g autoscaler.Group) bool { return strings.EqualFold(g.Name, r.set) }); i >= 0 {
			minimum = groups[i].Min
		}
		if r.isDeletion() && drop.Capacity < minimum && known-len(r.victims()) < minimum {
			return fmt.Errorf("a deletion took %s to a capacity of %d; its minimum is %d", r.Name, drop.Capacity, minimum)
		}
		return nil
	})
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
