package pool

import (
	"context"
	"slices"
	"strings"
	"time"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/labels/format"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/azsim/azsim/controllers/api/v1beta1"
	"github.com/azsim/azsim/controllers/internal/azure"
	"github.com/azsim/azsim/controllers/internal/compute"
	"github.com/azsim/azsim/controllers/internal/loop"
	"github.com/azsim/azsim/controllers/internal/poolmachine"
)

// member is an instance, its pool machine and its Machine. At rest it has all
// three; while it comes or goes, any may be nil. They are read-only.
type member struct {
	name        string // of the pool machine
	instance    *compute.Instance
	poolMachine *infrav1.AzureMachinePoolMachine
	machine     *clusterv1.Machine
	removed     bool // in this pass
}

func (m *member) state() infrav1.ProvisioningState {
	if m.instance == nil {
		return infrav1.Deleted
	}
	return m.instance.State
}

// going reports whether the member's removal has begun.
func (m *member) going() bool {
	return m.removed || m.machine != nil && m.machine.DeletionTimestamp != nil ||
		m.poolMachine != nil && m.poolMachine.DeletionTimestamp != nil
}

// lost reports whether Azure has deleted the instance, or is deleting it.
func (m *member) lost() bool { return m.state() == infrav1.Deleted || m.state() == infrav1.Deleting }

func (m *member) staying() bool { return !m.going() && !m.lost() }

func (m *member) ready() bool {
	return m.poolMachine != nil && m.poolMachine.Status.Ready && m.instance != nil && !m.instance.Off()
}

func (p *pool) latest(m *member) bool { return m.instance != nil && m.instance.Model == p.model }

// unusable reports whether an instance has failed, been evicted or has no
// Node. One whose Node is ready has only had a later operation fail, and is kept.
func (p *pool) unusable(m *member) bool {
	evicted := p.spec.Template.SpotVMOptions != nil && m.instance != nil && m.instance.Deallocated()
	return evicted || azure.Broken(m.state()) && !m.ready() || m.lacksNode()
}

const (
	// joinTimeout is longer than a bootstrap token lasts.
	joinTimeout = 20 * time.Minute
	// rejoinTimeout lets a kubelet that is restarting register its Node again.
	rejoinTimeout = 5 * time.Minute
)

// lacksNode reports whether a running instance has been without a Node for too long: it came up
// too late for its bootstrap token, or its Node was deleted, which a kubelet does not mend.
func (m *member) lacksNode() bool {
	if m.poolMachine == nil || m.state() != infrav1.Succeeded || m.instance.Off() {
		return false
	}
	timeout := joinTimeout
	if m.poolMachine.Status.NodeRef != nil || m.machine != nil && m.machine.Status.NodeRef.IsDefined() {
		timeout = rejoinTimeout
	}
	return m.poolMachine.Status.ProvisioningState == infrav1.Succeeded && poolmachine.WithoutNodeFor(m.poolMachine) > timeout
}

func (p *pool) count(match func(*member) bool) int { return len(p.filter(match)) }

func (p *pool) filter(match func(*member) bool) []*member {
	return slices.DeleteFunc(slices.Clone(p.members), func(m *member) bool { return !match(m) })
}

func markedForDeletion(object client.Object) bool {
	_, marked := object.GetAnnotations()[clusterv1.DeleteMachineAnnotation]
	return marked
}

// labels are those by which Cluster API finds a pool's machines.
func (p *pool) labels() map[string]string {
	return map[string]string{
		clusterv1.ClusterNameLabel:     p.Cluster.Name,
		clusterv1.MachinePoolNameLabel: format.MustFormatValue(loop.OwnerName(p.object, "MachinePool")),
	}
}

// readMembers matches the instances, in Azure's order, with the objects that reader lists.
func (p *pool) readMembers(ctx context.Context, reader client.Reader) error {
	var poolMachines infrav1.AzureMachinePoolMachineList
	var machines clusterv1.MachineList
	for _, list := range []client.ObjectList{&poolMachines, &machines} {
		if err := reader.List(ctx, list, client.InNamespace(p.object.Namespace),
			client.MatchingLabels(p.labels()), client.UnsafeDisableDeepCopy); err != nil {
			return err
		}
	}
	p.members = nil
	byName := map[string]*member{}
	named := func(name string) *member {
		if byName[name] == nil {
			byName[name] = &member{name: name}
			p.members = append(p.members, byName[name])
		}
		return byName[name]
	}
	for _, instance := range p.instances {
		named(p.machineName(instance)).instance = instance
	}
	for i := range poolMachines.Items {
		named(poolMachines.Items[i].Name).poolMachine = &poolMachines.Items[i]
	}
	for i := range machines.Items {
		named(machines.Items[i].Spec.InfrastructureRef.Name).machine = &machines.Items[i]
	}
	return nil
}

func (p *pool) machineName(instance *compute.Instance) string {
	if p.flexible() {
		return strings.ToLower(strings.ReplaceAll(instance.Name, "_", "-"))
	}
	return p.object.Name + "-" + instance.InstanceID
}
