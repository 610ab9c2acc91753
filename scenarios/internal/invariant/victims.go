package invariant

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "github.com/azsim/azsim/controllers/api/v1beta1"
	"github.com/azsim/azsim/harness"
	"github.com/azsim/azsim/harness/trace"
	"github.com/azsim/azsim/scenarios/internal/view"
)

// A victim is a Machine that a pass chose to delete though Azure told it that the
// instance is there to stay, and though no user had marked it.
type victim struct {
	name        string
	pass        *pass
	pool        pool
	poolMachine versions
	// unfit means that Azure showed its instance as failed, or as not running.
	unfit bool
}

func (m *memory) victim(e trace.Event) (victim, bool) {
	if e.Kind != trace.KindKube || e.Verb != "delete" || e.Kube.GVK.Kind != machineKind || !e.IsWrite() || m.passes[e.Reconcile] == nil {
		return victim{}, false
	}
	// Cluster API names a pool's Machines after its pool machines.
	v := victim{name: e.Kube.Name, pass: m.passes[e.Reconcile]}
	v.poolMachine = m.seen(v.pass, poolMachineKind, v.name)
	if len(v.poolMachine) == 0 || slices.Concat(v.poolMachine, m.seen(v.pass, machineKind, v.name)).some(func(o *view.Object) bool {
		return isMarked(o) || o.Status.ProvisioningState == string(infrav1.Deleting)
	}) {
		return victim{}, false
	}
	sightings := v.pass.sightings(v.poolMachine[0])
	var live bool
	v.pool, live = m.pool(v.pass, v.poolMachine[0].Owner(poolKind))
	v.unfit = slices.ContainsFunc(sightings, isUnfit)
	going := slices.ContainsFunc(sightings, func(instance gjson.Result) bool { return stateOf(instance) == infrav1.Deleting })
	return v, live && len(sightings) > 0 && !going && !view.Parse(e.Kube.Changes[0].Before).Deleting()
}

// sightings returns what Azure has told a pass of an object's virtual machine.
func (p *pass) sightings(o *view.Object) []gjson.Result {
	return p.read(strings.TrimPrefix(o.Spec.ProviderID, "azure://"))
}

func stateOf(instance gjson.Result) infrav1.ProvisioningState {
	return infrav1.ProvisioningState(instance.Get("properties.provisioningState").Str)
}

func isUnfit(instance gjson.Result) bool {
	power := instance.Get(`properties.instanceView.statuses.#(code%"PowerState/*").code`)
	return stateOf(instance) == infrav1.Failed || power.Exists() && power.Str != "PowerState/running"
}

func isReady(poolMachine *view.Object) bool {
	return poolMachine.Status.Ready && poolMachine.Status.ProvisioningState == string(infrav1.Succeeded)
}

// externalVictims: in a pool whose size is managed from outside, only that
// scaler decides which instances go.
func externalVictims(m *memory) harness.Invariant {
	return m.invariant("external-scaler-picks-victims", func(e trace.Event) error {
		if v, ok := m.victim(e); ok && v.pool.owner.all((*view.Object).ExternallyScaled) {
			return fmt.Errorf("%s deleted machine/%s, whose instance nobody was deleting, though the replicas of %s are managed from outside",
				e.Actor, v.name, v.pool.name)
		}
		return nil
	})
}

// availabilityBound: deleting a ready Machine leaves a pool its replicas of
// ready ones, less maxUnavailable if the Machine ran an old model.
func availabilityBound(m *memory) harness.Invariant {
	return m.invariant("availability-bound", func(e trace.Event) error {
		v, ok := m.victim(e)
		if !ok || v.unfit || !v.poolMachine.all(isReady) {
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
			return fmt.Errorf("%s deleted machine/%s, which leaves %s with %d ready machines; it needs %d",
				e.Actor, v.name, v.pool.name, left, least)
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

func isMarked(o *view.Object) bool { return o.Annotated(clusterv1.DeleteMachineAnnotation) }

// victimsInOrder: a pool does not lose a healthy Machine while it keeps one that
// the user has marked, or a healthy one of the same model that its deletePolicy
// puts first. A pass may delete its victims in any order, so it is judged at its end.
func victimsInOrder(m *memory) harness.Invariant {
	chosen := map[*trace.Reconcile][]victim{}

	return m.invariant("victims-in-order", func(e trace.Event) error {
		if v, ok := m.victim(e); ok && !v.unfit && v.poolMachine.all(isReady) {
			chosen[e.Reconcile] = append(chosen[e.Reconcile], v)
		}
		if e.Kind != trace.KindReconciled {
			return nil
		}
		victims := chosen[e.Reconcile]
		delete(chosen, e.Reconcile)
		for _, v := range victims {
			if !v.pass.isSaved() {
				break
			}
			for _, k := range m.existing(poolMachineKind) {
				if reason := m.goesBefore(k, v); reason != "" {
					return fmt.Errorf("%s chose the wrong victim: it deleted machine/%s and kept machine/%s, %s",
						e.Actor, v.name, k.name, reason)
				}
			}
		}
		return nil
	})
}

// goesBefore says why a pool machine that stays should have gone before a victim, or returns "".
func (m *memory) goesBefore(k key, v victim) string {
	p := v.pass
	if k.cluster != p.cluster || k.namespace != p.Namespace {
		return ""
	}
	poolMachine, machine := m.seen(p, poolMachineKind, k.name), m.seen(p, machineKind, k.name)
	k.kind = machineKind
	if !m.knownThroughout(p, k) || slices.Concat(poolMachine, machine).some((*view.Object).Deleting) ||
		!poolMachine.all(func(o *view.Object) bool { return o.Owner(poolKind) == v.pool.name }) {
		return ""
	}
	if machine.all(isMarked) {
		return "which is marked for deletion"
	}
	const model = "[sku.name,properties.hardwareProfile.vmSize,properties.storageProfile.imageReference,properties.latestModelApplied]"
	sightings, victimModel := p.sightings(poolMachine[0]), p.sightings(v.poolMachine[0])[0].Get(model).Raw
	if len(sightings) == 0 || !poolMachine.all(isReady) || slices.ContainsFunc(sightings, func(instance gjson.Result) bool {
		return isUnfit(instance) || stateOf(instance) != infrav1.Succeeded || instance.Get(model).Raw != victimModel
	}) {
		return ""
	}
	// Timestamps are all in one format and zone, so they sort as text.
	order := strings.Compare(poolMachine[0].Metadata.CreationTimestamp, v.poolMachine[0].Metadata.CreationTimestamp)
	policy := map[int]infrav1.DeletePolicy{-1: infrav1.Oldest, 1: infrav1.Newest}[order]
	if policy != "" && v.pool.infrastructure.all(func(o *view.Object) bool {
		return o.Spec.Strategy.RollingUpdate.DeletePolicy == policy
	}) {
		return fmt.Sprint("though its deletePolicy is ", policy)
	}
	return ""
}

// knownThroughout reports whether an object exists, and was in a process's cache before its pass began.
func (m *memory) knownThroughout(p *pass, k key) bool {
	cached := p.watched[k].since(p.Began)
	return m.current(k) != nil && len(cached) > 0 && cached[0].at < p.Began && cached[0].stored != nil
}
