package invariant

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/azsim/azsim/fakearm"
	"github.com/azsim/azsim/harness"
	"github.com/azsim/azsim/harness/trace"
	"github.com/azsim/azsim/scenarios/internal/inventory"
	"github.com/azsim/azsim/scenarios/internal/view"
)

// machineKept: a virtual machine is deleted only after its Machine, so that its Node
// is drained first, and so is a scale set or a group that holds one. A scale set
// is deleted only after its pool. A machine that Azure showed as failed or not running may go.
func machineKept(m *memory) harness.Invariant {
	return m.invariant("machine-kept", func(e trace.Event) error {
		p := m.passes[e.Reconcile]
		if p == nil || e.Kind != trace.KindARM || e.Verb != http.MethodDelete || m.movedAway(p) || m.own(p).some((*view.Object).Deleting) ||
			inventory.IsMachine(e.Target().Type) && slices.ContainsFunc(p.read(e.Object), isUnfit) {
			return nil
		}
		blame := func(kept key) error {
			return fmt.Errorf("%s asked Azure to delete %s, though nobody has deleted %s", e.Actor, e.Target(), kept)
		}
		if e.Target().Type == inventory.ScaleSet {
			if pool, live := m.pool(p, p.Name); live {
				return blame(key{kind: poolKind, name: pool.name})
			} else if len(pool.owner) > 0 { // the pool's Machines go with it
				return nil
			}
		}
		within := func(o *view.Object) bool {
			return !o.Deleting() && strings.HasPrefix(strings.ToLower(o.Spec.ProviderID+"/"), strings.ToLower("azure://"+e.Object+"/"))
		}
		for _, k := range m.existing(machineKind) {
			if k.cluster == p.cluster && k.namespace == p.Namespace && m.seen(p, machineKind, k.name).all(within) {
				return blame(k)
			}
		}
		return nil
	})
}

// runsOn returns the test for a Machine that is there to stay, and names a virtual machine.
func runsOn(id string) func(*view.Object) bool {
	return func(o *view.Object) bool { return !o.Deleting() && strings.EqualFold(o.Spec.ProviderID, "azure://"+id) }
}

// oneMachineOneVM: a Machine has one virtual machine in its life. Its provider ID
// does not change, and no process makes a second one under that ID. A process that watches
// no cluster knows of no Machine, and cannot help it if Azure reuses an instance's ID.
func oneMachineOneVM(m *memory) harness.Invariant {
	return m.invariant("one-machine-one-vm", func(e trace.Event) error {
		switch {
		case m.processes[e.Actor] == nil:
		case e.Kind == trace.KindKube && e.Kube.GVK.Kind == machineKind:
			for _, change := range e.Kube.Changes {
				before, after := gjson.GetBytes(change.Before, "spec.providerID").Str, gjson.GetBytes(change.After, "spec.providerID").Str
				if before != "" && after != "" && !strings.EqualFold(before, after) {
					return fmt.Errorf("%s changed the provider ID of machine/%s from %s to %s", e.Actor, change.Name, before, after)
				}
			}
		case m.processes[e.Actor].home == "":
		case e.Kind == trace.KindAzure && e.Azure.Kind == fakearm.ResourceCreated && inventory.IsMachine(e.Azure.Type):
			for _, k := range m.existing(machineKind) {
				if runsOn(e.Azure.ResourceID)(m.current(k)) {
					return fmt.Errorf("%s made a second virtual machine for %s, under the same ID", e.Actor, k)
				}
			}
		}
		return nil
	})
}

// sharedResources lists the objects of one kind that name the same resource as theirs.
func (m *memory) sharedResources() (found []string) {
	type claim struct{ cluster, kind, id string }
	owners := map[claim]key{}
	for _, k := range m.existing(machineKind, azureMachineKind, poolKind, poolMachineKind) {
		o := m.current(k)
		if o.Spec.ProviderID == "" || o.Deleting() {
			continue
		}
		c := claim{k.cluster, k.kind, strings.ToLower(o.Spec.ProviderID)}
		if first, taken := owners[c]; taken {
			target, _ := fakearm.ParseID(o.Spec.ProviderID)
			found = append(found, fmt.Sprintf("%s and %s both own %s", first, k, target))
		}
		owners[c] = k
	}
	return found
}
