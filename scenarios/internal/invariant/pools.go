package invariant

import (
	"fmt"
	"math"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/util/intstr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "github.com/azsim/azsim/controllers/api/v1beta1"
	"github.com/azsim/azsim/harness"
	"github.com/azsim/azsim/harness/trace"
	"github.com/azsim/azsim/scenarios/internal/inventory"
	"github.com/azsim/azsim/scenarios/internal/view"
)

// A pool is an AzureMachinePool and its MachinePool, as a pass may have seen them.
type pool struct {
	name                  string
	infrastructure, owner versions
}

// pool reports false unless the pass may have seen both objects, and neither deleted.
func (m *memory) pool(p *pass, name string) (pool, bool) {
	found := pool{name: name, infrastructure: m.seen(p, poolKind, name)}
	if len(found.infrastructure) > 0 {
		found.owner = m.seen(p, machinePoolKind, found.infrastructure[len(found.infrastructure)-1].Owner(machinePoolKind))
	}
	return found, len(found.owner) > 0 && !slices.Concat(found.owner, found.infrastructure).some((*view.Object).Deleting)
}

// A plan is a size that a pool may be meant to have, with its rollout's bounds.
type plan struct{ replicas, surge, unavailable int }

func (p pool) plans() []plan {
	var plans []plan
	for _, owner := range p.owner {
		for _, infrastructure := range p.infrastructure {
			replicas, bounds := owner.Spec.Replicas, infrastructure.Spec.Strategy.RollingUpdate
			// Admission has refused what does not parse.
			surge, _ := intstr.GetScaledValueFromIntOrPercent(intstr.ValueOrDefault(bounds.MaxSurge, intstr.FromInt32(1)), replicas, true)
			unavailable, _ := intstr.GetScaledValueFromIntOrPercent(intstr.ValueOrDefault(bounds.MaxUnavailable, intstr.FromInt32(0)), replicas, false)
			if surge == 0 { // a rollout needs room on one side
				unavailable = max(unavailable, 1)
			}
			plans = append(plans, plan{replicas, surge, unavailable})
		}
	}
	return plans
}

// surgeBound: a provider raises a scale set's capacity no higher than the pool's
// replicas, plus maxSurge if the set's model has changed.
func surgeBound(m *memory) harness.Invariant {
	models := map[string]string{} // the first that was seen of each set
	changed := map[string]bool{}

	return m.invariant("surge-bound", func(e trace.Event) error {
		if e.Kind != trace.KindARM || !inventory.Accepted(e.ARM) {
			return nil
		}
		set := e.Target()
		if set.Type != inventory.ScaleSet || set.Action != "" || e.Verb == http.MethodDelete {
			return nil
		}
		id := strings.ToLower(set.ID)
		model := gjson.GetBytes(e.ARM.ReplyBody, "[sku.name,zones,properties.virtualMachineProfile.storageProfile.imageReference]").Raw
		if models[id] == "" {
			models[id] = model
		}
		changed[id] = changed[id] || model != models[id]

		p := m.passes[e.Reconcile]
		if p == nil || !e.IsWrite() {
			return nil
		}
		pool, ok := m.pool(p, p.Name)
		if !ok {
			return nil
		}
		limit, rule := 0, "its model has not changed"
		for _, plan := range pool.plans() {
			if !changed[id] {
				plan.surge = 0
			} else {
				rule = fmt.Sprint("maxSurge is ", plan.surge)
			}
			limit = max(limit, plan.replicas+plan.surge)
		}
		capacity := gjson.GetBytes(e.ARM.Body, "sku.capacity").Int()
		unraised := slices.ContainsFunc(p.read(set.ID), func(set gjson.Result) bool { return set.Get("sku.capacity").Int() >= capacity })
		if capacity > int64(limit) && !unraised {
			return fmt.Errorf("%s raised the capacity of %s to %d; the limit is %d, as %s", e.Actor, set, capacity, limit, rule)
		}
		return nil
	})
}

// A victim is a Machine that a pass chose to delete though Azure told it that the
// instance is there to stay, and though no user had marked it.
type victim struct {
	name        string
	pass        *pass
	pool        pool
	poolMachine versions
	failed      bool
}

func (m *memory) victim(e trace.Event) (victim, bool) {
	if e.Kind != trace.KindKube || e.Verb != "delete" || e.Kube.GVK.Kind != machineKind || !e.IsWrite() || m.passes[e.Reconcile] == nil {
		return victim{}, false
	}
	// Cluster API names a pool's Machines after its pool machines.
	v := victim{name: e.Kube.Name, pass: m.passes[e.Reconcile]}
	v.poolMachine = m.seen(v.pass, poolMachineKind, v.name)
	if len(v.poolMachine) == 0 || slices.Concat(v.poolMachine, m.seen(v.pass, machineKind, v.name)).some(func(o *view.Object) bool {
		return o.Annotated(clusterv1.DeleteMachineAnnotation) || o.Status.ProvisioningState == string(infrav1.Deleting)
	}) {
		return victim{}, false
	}
	sightings := v.pass.read(strings.TrimPrefix(v.poolMachine[0].Spec.ProviderID, "azure://"))
	was := func(state infrav1.ProvisioningState) bool {
		return slices.ContainsFunc(sightings, func(instance gjson.Result) bool {
			return instance.Get("properties.provisioningState").Str == string(state)
		})
	}
	var live bool
	v.pool, live = m.pool(v.pass, v.poolMachine[0].Owner(poolKind))
	v.failed = was(infrav1.Failed)
	return v, live && len(sightings) > 0 && !was(infrav1.Deleting) && !view.Parse(e.Kube.Changes[0].Before).Deleting()
}

// externalVictims: in a pool whose size is managed from outside, only that
// scaler decides which instances go.
func externalVictims(m *memory) harness.Invariant {
	return m.invariant("external-scaler-picks-victims", func(e trace.Event) error {
		if v, ok := m.victim(e); ok && v.pool.owner.all((*view.Object).ExternallyScaled) {
			return fmt.Errorf("%s deleted machine/%s, whose instance nobody was deleting, though the replicas of %s are managed from outside", e.Actor, v.name, v.pool.name)
		}
		return nil
	})
}

// availabilityBound: deleting a ready Machine leaves a pool its replicas of
// ready ones, less maxUnavailable if the Machine ran an old model.
func availabilityBound(m *memory) harness.Invariant {
	return m.invariant("availability-bound", func(e trace.Event) error {
		v, ok := m.victim(e)
		if !ok || v.failed || !v.poolMachine.all(func(o *view.Object) bool {
			return o.Status.Ready && o.Status.ProvisioningState == string(infrav1.Succeeded)
		}) {
			return nil
		}
		least := math.MaxInt
		for _, plan := range v.pool.plans() {
			if v.poolMachine.all(func(o *view.Object) bool { return o.Status.LatestModelApplied }) {
				plan.unavailable = 0
			}
			least = min(least, plan.replicas-plan.unavailable)
		}
		if left := m.readyBesides(v); left < least {
			return fmt.Errorf("%s deleted machine/%s, which leaves %s with %d ready machines; it needs %d", e.Actor, v.name, v.pool.name, left, least)
		}
		return nil
	})
}

// readyBesides counts the machines that the pass could believe ready and staying.
func (m *memory) readyBesides(v victim) (n int) {
	p := v.pass
	for k := range m.stored {
		if k.kind != poolMachineKind || k.cluster != p.cluster || k.namespace != p.Namespace || k.name == v.name {
			continue
		}
		ready := m.seen(p, poolMachineKind, k.name).some(func(o *view.Object) bool {
			return o.Status.Ready && !o.Deleting() && o.Owner(poolKind) == v.pool.name
		})
		k.kind = machineKind
		if ready && !p.deleted[k] && !m.seen(p, machineKind, k.name).all((*view.Object).Deleting) {
			n++
		}
	}
	return n
}

// scaleSetKept: a scale set is deleted only with its pool.
func scaleSetKept(m *memory) harness.Invariant {
	return m.invariant("scale-set-kept", func(e trace.Event) error {
		if e.Kind != trace.KindARM || e.Verb != http.MethodDelete || e.Target().Type != inventory.ScaleSet || m.passes[e.Reconcile] == nil {
			return nil
		}
		if pool, live := m.pool(m.passes[e.Reconcile], e.Reconcile.Name); live {
			return fmt.Errorf("%s asked Azure to delete %s, though nobody has deleted azuremachinepool/%s", e.Actor, e.Target(), pool.name)
		}
		return nil
	})
}

// readyWhileScaling: a pool whose scale set is in order stays ready, because
// Cluster API ignores the instances of a pool that is not.
func readyWhileScaling() harness.Invariant {
	return harness.Invariant{Name: "ready-while-scaling", Step: func(e trace.Event) error {
		if e.Kind != trace.KindKube || e.Kube.GVK.Kind != poolKind {
			return nil
		}
		for _, change := range e.Kube.Changes {
			if !gjson.GetBytes(change.Before, "status.ready").Bool() || change.After == nil || gjson.GetBytes(change.After, "status.ready").Bool() {
				continue
			}
			after := view.Parse(change.After)
			if state := infrav1.ProvisioningState(after.Status.ProvisioningState); !after.Deleting() && (state == infrav1.Succeeded || state == infrav1.Updating) {
				return fmt.Errorf("%s marked azuremachinepool/%s not ready while its scale set is %s", e.Actor, change.Name, state)
			}
		}
		return nil
	}}
}

// noLateChildren: a pool that is being deleted gains no pool machines.
func noLateChildren(m *memory) harness.Invariant {
	return m.invariant("no-late-children", func(e trace.Event) error {
		if e.Kind != trace.KindKube || e.Kube.GVK.Kind != poolMachineKind || m.passes[e.Reconcile] == nil {
			return nil
		}
		for _, change := range e.Kube.Changes {
			if change.Before != nil {
				continue
			}
			parent := view.Parse(change.After).Owner(poolKind)
			if m.seen(m.passes[e.Reconcile], poolKind, parent).all((*view.Object).Deleting) {
				return fmt.Errorf("%s created azuremachinepoolmachine/%s, though it knew that %s is being deleted", e.Actor, change.Name, parent)
			}
		}
		return nil
	})
}
