package invariant

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/util/intstr"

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
			surge, _ := intstr.GetScaledValueFromIntOrPercent(
				intstr.ValueOrDefault(bounds.MaxSurge, intstr.FromInt32(1)), replicas, true)
			unavailable, _ := intstr.GetScaledValueFromIntOrPercent(
				intstr.ValueOrDefault(bounds.MaxUnavailable, intstr.FromInt32(0)), replicas, false)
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
		unraised := slices.ContainsFunc(p.read(set.ID), func(set gjson.Result) bool {
			return set.Get("sku.capacity").Int() >= capacity
		})
		if capacity > int64(limit) && !unraised {
			return fmt.Errorf("%s raised the capacity of %s to %d; the limit is %d, as %s", e.Actor, set, capacity, limit, rule)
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
			wasReady := gjson.GetBytes(change.Before, "status.ready").Bool()
			if !wasReady || change.After == nil || gjson.GetBytes(change.After, "status.ready").Bool() {
				continue
			}
			after := view.Parse(change.After)
			state := infrav1.ProvisioningState(after.Status.ProvisioningState)
			if !after.Deleting() && (state == infrav1.Succeeded || state == infrav1.Updating) {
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
				return fmt.Errorf("%s created azuremachinepoolmachine/%s, though it knew that %s is being deleted",
					e.Actor, change.Name, parent)
			}
		}
		return nil
	})
}
