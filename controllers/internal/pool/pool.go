// Package pool reconciles AzureMachinePools: a scale set, and one pool machine for each instance.
//
// The provider only ever raises a set's capacity. It lowers it by deleting
// Machines, so that Cluster API drains each Node before its instance goes.
package pool

import (
	"context"
	"fmt"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/azsim/azsim/controllers/api/v1beta1"
	"github.com/azsim/azsim/controllers/defect"
	"github.com/azsim/azsim/controllers/internal/async"
	"github.com/azsim/azsim/controllers/internal/azure"
	"github.com/azsim/azsim/controllers/internal/compute"
	"github.com/azsim/azsim/controllers/internal/infra"
	"github.com/azsim/azsim/controllers/internal/loop"
	"github.com/azsim/azsim/controllers/internal/poolmachine"
	"github.com/azsim/azsim/controllers/internal/requeue"
)

const kind = "AzureMachinePool"

// Setup adds the controller to a manager.
func Setup(mgr ctrl.Manager, env *loop.Env) error {
	return loop.Setup(mgr, env, loop.Kind[*infrav1.AzureMachinePool]{
		New:       func() *infrav1.AzureMachinePool { return &infrav1.AzureMachinePool{} },
		Finalizer: infrav1.MachinePoolFinalizer,
		BlockMove: true,
		Reconcile: reconcile,
		Delete:    reconcileDelete,
	},
		loop.On(&clusterv1.MachinePool{}, demands, func(owner *clusterv1.MachinePool) string {
			if ref := owner.Spec.Template.Spec.InfrastructureRef; ref.Kind == kind {
				return ref.Name
			}
			return ""
		}),
		loop.On(&infrav1.AzureMachinePoolMachine{},
			func(m *infrav1.AzureMachinePoolMachine) string {
				return fmt.Sprint(m.Status.ProvisioningState, m.Status.Ready, poolmachine.Observed(m), markedForDeletion(m))
			},
			func(m *infrav1.AzureMachinePoolMachine) string { return loop.OwnerName(m, kind) }),
		loop.On(&clusterv1.Machine{}, func(m *clusterv1.Machine) bool { return markedForDeletion(m) }, nil),
	)
}

// demands sums up everything that a pass takes from the MachinePool.
func demands(owner *clusterv1.MachinePool) string {
	machine := &owner.Spec.Template.Spec
	return fmt.Sprintf("%d %t %s %s %v", ptr.Deref(owner.Spec.Replicas, 1), externallyManaged(owner),
		machine.Version, ptr.Deref(machine.Bootstrap.DataSecretName, ""), owner.Spec.FailureDomains)
}

// pool is one reconcile of an AzureMachinePool.
type pool struct {
	*infra.Scope
	object *infrav1.AzureMachinePool
	spec   *infrav1.AzureMachinePoolSpec
	name   string // of the scale set
	target async.Target

	// What is asked for. Deletion has none of it.
	owner      *clusterv1.MachinePool
	replicas   int
	external   bool
	model      compute.Model
	customData string
	imageKept  bool // Azure would refuse the template's image, so the model has the set's

	// What there is.
	set       *armcompute.VirtualMachineScaleSet // nil if there is none
	state     infrav1.ProvisioningState
	instances []*compute.Instance
	members   []*member
}

func newPool(scope *infra.Scope, object *infrav1.AzureMachinePool) *pool {
	name := setName.Name(object)
	return &pool{
		Scope: scope, object: object, spec: &object.Spec, name: name,
		target: async.Target{Service: async.ScaleSets, ID: scope.ComputeID("virtualMachineScaleSets", name)},
	}
}

// setName shortens the name of a Windows set to nine characters, since each computer's name adds six.
var setName compute.Shortener[*infrav1.AzureMachinePool] = func(object *infrav1.AzureMachinePool) string {
	name := object.Name
	if object.Spec.Template.OSDisk.OSType == infrav1.Windows && len(name) > 9 {
		return "win-" + name[len(name)-5:]
	}
	return name
}

func (p *pool) flexible() bool { return p.spec.OrchestrationMode == infrav1.Flexible }

func (p *pool) role() *compute.Role {
	return compute.RoleOf(p.Scope, &p.spec.ManagedIdentity, p.target.ID)
}

func reconcile(ctx context.Context, pass *loop.Pass, object *infrav1.AzureMachinePool) error {
	owner := &clusterv1.MachinePool{}
	if found, err := pass.Get(ctx, loop.OwnerName(object, "MachinePool"), owner); !found {
		return requeue.Worst(err, pass.Await("its MachinePool"))
	}
	scope, err := infra.Provisioned(ctx, pass)
	if err != nil {
		return err
	}
	if err := setName.Choose(ctx, pass, object, &infrav1.AzureMachinePoolList{}); err != nil {
		return err
	}
	p := newPool(scope, object)
	if err := p.readDemands(ctx, owner); err != nil {
		return err
	}
	if err := p.RecordTags(ctx, p.spec.AdditionalTags); err != nil {
		return err
	}

	// A running or failed operation holds back writes, but the machines are still followed.
	_, operation := p.Ops.Resume(ctx, p.target)
	if err := p.readScaleSet(ctx); err != nil {
		return requeue.Worst(err, operation)
	}
	if p.set != nil {
		p.keepFixed()
	}
	if err := p.followCapacity(ctx); err != nil {
		return requeue.Worst(err, operation)
	}
	if operation == nil {
		operation = p.writeScaleSet(ctx)
	}
	p.reportOperation(operation)
	err = p.syncMachines(ctx)
	if operation == nil && err == nil && p.set != nil {
		err = p.reconcileRoleAndTags(ctx)
	}
	return requeue.Worst(operation, err, p.reportStatus())
}

func (p *pool) readDemands(ctx context.Context, owner *clusterv1.MachinePool) (err error) {
	p.owner, p.replicas, p.external = owner, int(ptr.Deref(owner.Spec.Replicas, 1)), externallyManaged(owner)
	if err := compute.WriteCloudConfig(ctx, p.Scope, &p.spec.ManagedIdentity); err != nil {
		return err
	}
	machine := &owner.Spec.Template.Spec
	if p.customData, err = compute.BootstrapData(ctx, p.Pass, machine.Bootstrap.DataSecretName); err != nil {
		return err
	}
	image, err := compute.Image(&p.spec.Template, machine.Version)
	if err != nil {
		return err
	}
	p.useImage(image)
	return p.recordExtensions(ctx)
}

// confirmDemands checks the cached MachinePool against the API server. Capacity
// that is added, or a Machine that is deleted, for a stale one cannot be taken back.
func (p *pool) confirmDemands(ctx context.Context) error {
	var owner clusterv1.MachinePool
	if err := p.Live.Get(ctx, client.ObjectKeyFromObject(p.owner), &owner); err != nil {
		return err
	}
	if demands(&owner) != demands(p.owner) || owner.DeletionTimestamp != nil {
		return requeue.After(p.Intervals.Requeue, "the MachinePool has changed")
	}
	return nil
}

func (p *pool) reconcileRoleAndTags(ctx context.Context) error {
	if role := p.role(); role != nil {
		identity := ptr.Deref(p.set.Identity, armcompute.VirtualMachineScaleSetIdentity{})
		if err := p.Report(compute.RoleAssignmentReady, role.Assign(ctx, identity.PrincipalID)); err != nil {
			return err
		}
	}
	return p.SyncTags(ctx, p.target.ID, azure.PlainTags(p.set.Tags), p.spec.AdditionalTags)
}

func reconcileDelete(ctx context.Context, pass *loop.Pass, object *infrav1.AzureMachinePool) error {
	scope, err := infra.ForDeletion(ctx, pass)
	if scope == nil {
		return err
	}
	p := newPool(scope, object)
	object.Status.Ready, object.Status.ProvisioningState = false, infrav1.Deleting
	if p.Defects.Has(defect.SyncWhileDeleting) && p.readScaleSet(ctx) == nil {
		err = p.adoptInstances(ctx)
	}
	role := p.role()
	err = requeue.Worst(err, pass.Undo(ctx,
		loop.Step{Condition: scaleSetRunning, Skip: p.GroupIsGoing(ctx), Delete: p.deleteScaleSet},
		loop.Step{Condition: compute.RoleAssignmentReady, Skip: role == nil, Delete: role.Revoke},
	))
	return requeue.Worst(err, p.removeAllMachines(ctx))
}

func (p *pool) deleteScaleSet(ctx context.Context) error {
	target := p.target
	if p.Defects.Has(defect.PoolDeletePanics) {
		target.ID = *p.set.ID
	}
	return p.Ops.Remove(ctx, target, true)
}
