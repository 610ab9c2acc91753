// Package machine reconciles AzureMachines: one virtual machine and what it needs.
package machine

import (
	"cmp"
	"context"
	"strings"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	ctrl "sigs.k8s.io/controller-runtime"

	infrav1 "github.com/azsim/azsim/controllers/api/v1beta1"
	"github.com/azsim/azsim/controllers/internal/async"
	"github.com/azsim/azsim/controllers/internal/compute"
	"github.com/azsim/azsim/controllers/internal/infra"
	"github.com/azsim/azsim/controllers/internal/loop"
	"github.com/azsim/azsim/controllers/internal/requeue"
)

// Setup adds the controller to a manager.
func Setup(mgr ctrl.Manager, env *loop.Env) error {
	return loop.Setup(mgr, env, loop.Kind[*infrav1.AzureMachine]{
		New:       func() *infrav1.AzureMachine { return &infrav1.AzureMachine{} },
		Finalizer: infrav1.MachineFinalizer,
		BlockMove: true,
		Reconcile: reconcile,
		Delete:    reconcileDelete,
	}, compute.OnMachine("AzureMachine"))
}

// machine is one reconcile of an AzureMachine.
type machine struct {
	*infra.Scope
	object *infrav1.AzureMachine
	spec   *infrav1.AzureMachineSpec
	name   string // of the virtual machine
	role   infrav1.SubnetRole
	vm     async.Target

	// Deletion has none of these.
	owner      clusterv1.Machine
	customData string
	principal  *string           // of a system-assigned identity
	actualTags map[string]string // of the virtual machine
}

func newMachine(scope *infra.Scope, object *infrav1.AzureMachine) *machine {
	m := &machine{Scope: scope, object: object, spec: &object.Spec, name: vmName.Name(object), role: infrav1.SubnetNode}
	if _, ok := object.Labels[clusterv1.MachineControlPlaneLabel]; ok {
		m.role = infrav1.SubnetControlPlane
	}
	m.vm = async.Target{Service: "virtualmachine", ID: scope.ComputeID("virtualMachines", m.name)}
	return m
}

// vmName shortens the name of a Windows machine to the 15 characters that NetBIOS allows.
var vmName compute.Shortener[*infrav1.AzureMachine] = func(object *infrav1.AzureMachine) string {
	name := object.Name
	if object.Spec.OSDisk.OSType == infrav1.Windows && len(name) > 15 {
		return strings.TrimSuffix(name[:9], "-") + "-" + name[len(name)-5:]
	}
	return name
}

func (m *machine) zone() string { return cmp.Or(m.owner.Spec.FailureDomain, m.spec.FailureDomain) }

// steps lists what a machine consists of, in the order of creation.
func (m *machine) steps() []loop.Step {
	role := compute.RoleOf(m.Scope, &m.spec.ManagedIdentity, m.vm.ID)
	// Once the machine runs, what it was built from is in use and cannot go. Only a load balancer can, with its rules.
	built := m.spec.ProviderID != "" && m.object.Status.Ready && m.object.DeletionTimestamp == nil
	balanced := m.role == infrav1.SubnetControlPlane || m.Network.NodeOutboundLB != nil
	return []loop.Step{
		{Condition: "PublicIPsReady", Skip: built || !m.spec.AllocatePublicIP, Reconcile: m.reconcilePublicIP, Delete: m.deletePublicIP},
		{Condition: "InboundNATRulesReady", Skip: !m.hasNATRule(), Reconcile: m.reconcileNATRule, Delete: m.deleteNATRule},
		{Condition: "NetworkInterfacesReady", Skip: built && !balanced, Reconcile: m.reconcileInterfaces, Delete: m.deleteInterfaces},
		{
			Condition: "AvailabilitySetReady", Skip: built || m.availabilitySetID() == "",
			Reconcile: m.reconcileAvailabilitySet, Delete: m.deleteAvailabilitySet,
		},
		{Condition: "DisksReady", Reconcile: m.reconcileDisks, Delete: m.deleteDisks},
		{
			Condition: "VMRunning", Reconcile: m.reconcileVM,
			Delete: func(ctx context.Context) error { return m.Ops.Remove(ctx, m.vm, true) },
		},
		{
			Condition: compute.RoleAssignmentReady, Skip: role == nil,
			Reconcile: func(ctx context.Context) error { return role.Assign(ctx, m.principal) }, Delete: role.Revoke,
		},
		{
			Condition: "BootstrapSucceeded", Skip: built || len(compute.Extensions(&m.spec.VirtualMachine)) == 0,
			Reconcile: m.reconcileExtensions,
		},
	}
}

func reconcile(ctx context.Context, pass *loop.Pass, object *infrav1.AzureMachine) error {
	if object.Status.FailureReason != "" {
		return nil
	}
	var owner clusterv1.Machine
	if found, err := pass.Get(ctx, loop.OwnerName(object, "Machine"), &owner); !found {
		return requeue.Worst(err, pass.Await("its Machine"))
	}
	scope, err := infra.Provisioned(ctx, pass)
	if err != nil {
		return err
	}
	if err := vmName.Choose(ctx, pass, object, &infrav1.AzureMachineList{}); err != nil {
		return err
	}
	m := newMachine(scope, object)
	m.owner = owner
	err = m.reconcile(ctx)
	if requeue.IsTerminal(err) {
		object.Status.Ready, object.Status.FailureMessage = false, err.Error()
		object.Status.FailureReason = "CreateError"
		if object.Spec.ProviderID != "" {
			object.Status.FailureReason = "UpdateError"
		}
	}
	return err
}

func (m *machine) reconcile(ctx context.Context) (err error) {
	// A clone uses its template's config.
	if m.object.Annotations[clusterv1.TemplateClonedFromNameAnnotation] == "" {
		if err := compute.WriteCloudConfig(ctx, m.Scope, &m.spec.ManagedIdentity); err != nil {
			return err
		}
	}
	if m.spec.ProviderID == "" {
		if m.customData, err = compute.BootstrapData(ctx, m.Pass, m.owner.Spec.Bootstrap.DataSecretName); err != nil {
			return err
		}
	}
	if err := m.RecordTags(ctx, m.spec.AdditionalTags); err != nil {
		return err
	}
	if err := m.Run(ctx, m.steps()...); err != nil {
		return err
	}
	m.object.Status.Ready = true
	return m.SyncTags(ctx, m.vm.ID, m.actualTags, m.spec.AdditionalTags)
}

func reconcileDelete(ctx context.Context, pass *loop.Pass, object *infrav1.AzureMachine) error {
	scope, err := infra.ForDeletion(ctx, pass)
	if scope == nil {
		return err
	}
	m := newMachine(scope, object)
	if !scope.GroupIsGoing(ctx) {
		return pass.Undo(ctx, m.steps()...)
	}
	if role := compute.RoleOf(scope, &m.spec.ManagedIdentity, m.vm.ID); role != nil {
		return role.Revoke(ctx)
	}
	return nil
}
