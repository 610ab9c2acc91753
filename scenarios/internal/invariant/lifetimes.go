package invariant

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/azsim/azsim/controllers/api/asoapi"
	"github.com/azsim/azsim/fakearm"
	"github.com/azsim/azsim/harness"
	"github.com/azsim/azsim/harness/trace"
	"github.com/azsim/azsim/scenarios/internal/inventory"
	"github.com/azsim/azsim/scenarios/internal/view"
)

// finalizerFirst: nothing is made in Azure for an object until its finalizer is
// stored. Otherwise a deletion at the wrong moment leaves the resource behind.
func finalizerFirst(r *records) harness.Invariant {
	return r.invariant("finalizer-first", func(e trace.Event) error {
		if e.Kind != trace.KindARM || e.Verb != http.MethodPut {
			return nil
		}
		if o := r.subject(e); o != nil && !o.guarded {
			return fmt.Errorf("%s sent PUT %s before it had given %s a finalizer", e.Actor, e.Target(), r.subjectKey(e))
		}
		return nil
	})
}

// finalizerLast: a controller lets go of an object only once the resource that it
// names is gone, or is to go with its cluster or its pool.
func finalizerLast(r *records) harness.Invariant {
	absent := map[string]time.Duration{} // when each resource was last deleted, or said to be missing
	return r.invariant("finalizer-last", func(e trace.Event) error {
		switch {
		case e.Kind == trace.KindAzure && e.Azure.Kind == fakearm.ResourceDeleted:
			absent[strings.ToLower(e.Azure.ResourceID)] = e.At
		case e.Kind == trace.KindReply && e.ARM != nil && e.Outcome == "404":
			absent[strings.ToLower(e.Object)] = e.At
		}
		if e.Kind != trace.KindKube || e.Verb == "delete" || len(e.Kube.Changes) != 1 || e.Kube.Changes[0].After != nil || !r.fake {
			return nil
		}
		p, o, before := r.passes[e.Reconcile], r.subject(e), e.Kube.Changes[0].Before
		if o == nil || o.stored != nil || r.movedAway(p) {
			return nil
		}
		released := view.Parse(before)
		id := cmp.Or(released.Status.ID, strings.TrimPrefix(released.Spec.ProviderID, "azure://"))
		exists := slices.ContainsFunc(r.resources(), func(resource fakearm.Resource) bool { return strings.EqualFold(resource.ID, id) })
		if !exists || absent[strings.ToLower(id)] >= o.created || r.mayLeave(p, released, id) {
			return nil
		}
		target, _ := fakearm.ParseID(id)
		return fmt.Errorf("%s let go of %s while %s still exists", e.Actor, r.subjectKey(e), target)
	})
}

// mayLeave reports whether an object's resource is not for its own controller to delete.
func (r *records) mayLeave(p *pass, o *view.Object, id string) bool {
	if o.Status.ID != "" { // ASO's
		policy := o.Metadata.Annotations[asoapi.ReconcilePolicyAnnotation]
		return policy == asoapi.PolicySkip || policy == asoapi.PolicyDetachOnDelete
	}
	staying := func(kind, name string) bool {
		whole := r.current(key{p.cluster, kind, p.Namespace, name})
		return whole != nil && !whole.Deleting()
	}
	if pool := o.Owner(poolKind); pool != "" {
		return !staying(poolKind, pool) || !staying(clusterKind, o.ClusterName())
	}
	return o.Annotated(clusterv1.ManagedByAnnotation) || !staying(clusterKind, o.ClusterName()) ||
		!claims([]byte(r.document(id).Raw)) // someone has taken it over
}

// partsGoToo: what was made for a machine or a pool goes with it, though its cluster
// stays. A part that several share, such as an availability set, goes with the last.
func partsGoToo(r *records, exemptTypes ...string) harness.Invariant {
	made := map[string]bool{}       // by ID in lower case
	users := map[string][]key{}     // whose reconciles have asked about each, in whichever cluster
	use := func(id string, k key) { // the latest comes last
		id = strings.ToLower(id)
		users[id] = append(slices.DeleteFunc(users[id], func(other key) bool { return other == k }), k)
	}
	step := func(e trace.Event) {
		k := r.subjectKey(e)
		if e.Kind != trace.KindARM || k.kind != "azuremachine" && k.kind != "azuremachinepool" {
			return
		}
		k.cluster = ""
		use(e.Object, k)
		if e.Verb == http.MethodPut && inventory.Accepted(e.ARM) {
			made[strings.ToLower(e.Object)] = true
			for _, disk := range disksOf(e.Object, gjson.GetBytes(e.ARM.Body, "properties.storageProfile")) {
				made[strings.ToLower(disk)] = true
				use(disk, k)
			}
		}
	}
	return r.whenSettled("parts-go-too", step, func() (found []string) {
		present := map[key]bool{}
		for k, o := range r.objects {
			k.cluster = ""
			present[k] = present[k] || o.stored != nil
		}
		for _, resource := range r.resources() {
			id := strings.ToLower(resource.ID)
			if made[id] && !r.edited[id] && !slices.Contains(exemptTypes, resource.Type) &&
				!slices.ContainsFunc(users[id], func(k key) bool { return present[k] }) {
				found = append(found, fmt.Sprintf("%s/%s is left, though %s is gone", resource.Type, resource.Name, users[id][len(users[id])-1]))
			}
		}
		return found
	})
}

// disksOf returns the IDs of the disks that Azure makes for a virtual machine, as far as it names them.
func disksOf(machineID string, storage gjson.Result) (ids []string) {
	provider, _, _ := strings.Cut(machineID, "/virtualMachines/")
	for _, disk := range append(storage.Get("dataDisks").Array(), storage.Get("osDisk")) {
		if name := disk.Get("name").Str; name != "" && disk.Get("createOption").Str != "Attach" {
			ids = append(ids, provider+"/disks/"+name)
		}
	}
	return ids
}
