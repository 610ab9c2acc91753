package pool

import (
	"cmp"
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/cluster-api/util/labels/format"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	infrav1 "github.com/azsim/azsim/controllers/api/v1beta1"
	"github.com/azsim/azsim/controllers/defect"
	"github.com/azsim/azsim/controllers/internal/azure"
	"github.com/azsim/azsim/controllers/internal/poolmachine"
	"github.com/azsim/azsim/controllers/internal/requeue"
)

// syncMachines gives each instance a pool machine, removes the machines of
// instances that are lost, and then removes the ones that the pool does not want.
func (p *pool) syncMachines(ctx context.Context) error {
	if err := p.adoptInstances(ctx); err != nil {
		return err
	}
	// An external scaler's deletion may still fail. Removing the Machine early would finish it behind the scaler's back.
	lost := p.filter(func(m *member) bool {
		return !m.going() && (m.poolMachine != nil || m.machine != nil) && (m.instance == nil || m.lost() && !p.external)
	})
	if len(lost) > 0 {
		return p.remove(ctx, lost)
	}
	if p.external && !p.Defects.Has(defect.ExternalPoolVictims) {
		return nil
	}
	if p.set == nil || p.operating() || p.state == infrav1.Creating || p.modelChanged() || len(p.victims()) == 0 {
		return nil
	}
	// The cache may not show the last pass's victims yet, so the choice is made again without it.
	if err := requeue.Worst(p.confirmDemands(ctx), p.readMembers(ctx, p.Live)); err != nil {
		return err
	}
	// Without a Machine nothing would drain the Node, so such a victim waits for one.
	return p.remove(ctx, slices.DeleteFunc(p.victims(), func(m *member) bool { return m.machine == nil }))
}

// adoptInstances creates the pool machines that are missing. Cluster API then creates their Machines.
func (p *pool) adoptInstances(ctx context.Context) error {
	return requeue.Each(p.filter(func(m *member) bool { return m.poolMachine == nil && m.staying() }), func(m *member) error {
		labels := p.labels()
		labels[infrav1.MachinePoolNameLabel] = format.MustFormatValue(p.object.Name)
		labels[p.Cluster.Name] = infrav1.OwnedTagValue
		object := &infrav1.AzureMachinePoolMachine{
			ObjectMeta: metav1.ObjectMeta{
				Namespace: p.object.Namespace, Name: m.name, Labels: labels, Finalizers: []string{infrav1.MachinePoolMachineFinalizer},
			},
			Spec: infrav1.AzureMachinePoolMachineSpec{
				ProviderID: azure.ProviderID(m.instance.ID), InstanceID: cmp.Or(m.instance.InstanceID, m.instance.Name),
			},
		}
		// Its Machine will be its controller.
		if err := controllerutil.SetOwnerReference(p.object, object, p.Client.Scheme()); err != nil {
			return err
		}
		m.poolMachine = object
		return client.IgnoreAlreadyExists(p.Client.Create(ctx, object))
	})
}

// victims returns the members to remove now.
func (p *pool) victims() []*member {
	var candidates []candidate
	for _, m := range p.members {
		if m.going() && !p.Defects.Has(defect.DeletingCountsReady) || m.poolMachine == nil {
			continue
		}
		if !poolmachine.Observed(m.poolMachine) {
			return nil
		}
		candidates = append(candidates, candidate{
			name: m.name, created: m.poolMachine.CreationTimestamp.Time,
			ready: m.ready(), latest: p.latest(m), unusable: p.unusable(m),
			marked: markedForDeletion(m.poolMachine) || m.machine != nil && markedForDeletion(m.machine),
		})
	}
	chosen := p.strategy().choose(candidates)
	return p.filter(func(m *member) bool { return slices.Contains(chosen, m.name) })
}

// remove deletes the members' Machines. Cluster API drains each Node and then
// deletes the pool machine, which deletes the instance.
func (p *pool) remove(ctx context.Context, members []*member) error {
	slices.SortFunc(members, func(a, b *member) int { return cmp.Compare(a.name, b.name) })
	return requeue.Each(members, func(m *member) error {
		var object client.Object
		switch {
		case m.machine != nil && (!m.lost() || !p.Defects.Has(defect.MachineOutlivesInstance)):
			object = m.machine.DeepCopy()
		case m.poolMachine != nil:
			object = m.poolMachine.DeepCopy()
		default:
			return nil
		}
		ctrl.LoggerFrom(ctx).Info("Removing a machine", "machine", m.name, "state", m.state(),
			"ready", m.ready(), "latestModel", p.latest(m), "unusable", p.unusable(m), "replicas", p.replicas)
		err := client.IgnoreNotFound(p.Client.Delete(ctx, object))
		m.removed = err == nil
		return err
	})
}

// removeAllMachines is done when no pool machine remains. Machines that outlast the pool go with their MachinePool.
func (p *pool) removeAllMachines(ctx context.Context) error {
	p.instances = nil
	hasPoolMachine := func(m *member) bool { return m.poolMachine != nil }
	err := p.readMembers(ctx, p.Client)
	if err == nil && p.count(hasPoolMachine) == 0 {
		err = p.readMembers(ctx, p.Live) // the cache may not show the newest yet
	}
	if err == nil {
		err = p.remove(ctx, p.filter(func(m *member) bool { return !m.going() }))
	}
	if err == nil && p.count(hasPoolMachine) > 0 {
		err = requeue.After(p.Intervals.Requeue, "waiting for the pool's machines to be deleted")
	}
	return err
}
