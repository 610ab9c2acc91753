// Package poolmachine reconciles AzureMachinePoolMachines. Each mirrors one
// instance and its Node, and deletes the instance when it is deleted. What to
// do about a failed or vanished instance is the pool's decision.
package poolmachine

import (
	"context"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/azsim/azsim/controllers/api/v1beta1"
	"github.com/azsim/azsim/controllers/internal/async"
	"github.com/azsim/azsim/controllers/internal/azure"
	"github.com/azsim/azsim/controllers/internal/compute"
	"github.com/azsim/azsim/controllers/internal/infra"
	"github.com/azsim/azsim/controllers/internal/loop"
	"github.com/azsim/azsim/controllers/internal/requeue"
)

const (
	nodeHealthy  = "NodeHealthy"
	nodeNotFound = "NodeNotFound"
)

// Setup adds the controller to a manager.
func Setup(mgr ctrl.Manager, env *loop.Env) error {
	return loop.Setup(mgr, env, loop.Kind[*infrav1.AzureMachinePoolMachine]{
		New:       func() *infrav1.AzureMachinePoolMachine { return &infrav1.AzureMachinePoolMachine{} },
		Finalizer: infrav1.MachinePoolMachineFinalizer,
		Reconcile: reconcile,
		Delete:    reconcileDelete,
	}, compute.OnMachine("AzureMachinePoolMachine"), loop.On(&infrav1.AzureMachinePool{}, latestModel, nil))
}

// Observed reports whether status.ready says anything yet. A move drops the
// status, and a healthy machine then looks unready until its next pass.
func Observed(object *infrav1.AzureMachinePoolMachine) bool {
	for _, condition := range object.Status.Conditions {
		if condition.Type == nodeHealthy {
			return true
		}
	}
	return false
}

// WithoutNodeFor returns how long a pool machine has been unhealthy if it has no Node now, and otherwise zero.
func WithoutNodeFor(object *infrav1.AzureMachinePoolMachine) time.Duration {
	for _, condition := range object.Status.Conditions {
		if condition.Type == nodeHealthy && condition.Reason == nodeNotFound {
			return time.Since(condition.LastTransitionTime.Time)
		}
	}
	return 0
}

func latestModel(pool *infrav1.AzureMachinePool) compute.Model {
	if pool.Status.Image == nil {
		return compute.Model{}
	}
	return compute.ModelOf(pool.Spec.Template.VMSize, compute.ImageReference(pool.Status.Image))
}

func reconcile(ctx context.Context, pass *loop.Pass, object *infrav1.AzureMachinePoolMachine) error {
	var pool infrav1.AzureMachinePool
	if found, err := pass.Get(ctx, loop.OwnerName(object, "AzureMachinePool"), &pool); !found {
		return requeue.Worst(err, pass.Await("its AzureMachinePool"))
	}
	scope, err := infra.Provisioned(ctx, pass)
	if err != nil {
		return err
	}
	instance, err := compute.GetInstance(ctx, scope.ARM, azure.ResourceID(object.Spec.ProviderID))
	if err != nil {
		return err
	}
	status := &object.Status
	again := requeue.After(pass.Intervals.PoolRequeue, "waiting for the instance and its Node")
	if instance == nil {
		status.ProvisioningState, status.Ready = infrav1.Deleted, false
		pass.MarkFalse(nodeHealthy, "InstanceNotFound", "")
		return again
	}
	status.ProvisioningState, status.LatestModelApplied = instance.State, instance.Model == latestModel(&pool)

	reader, err := pass.Workloads(ctx, client.ObjectKeyFromObject(pass.Cluster))
	if err != nil {
		return requeue.After(pass.Intervals.PoolRequeue, "waiting for the workload cluster")
	}
	node, err := findNode(ctx, reader, object.Spec.ProviderID, instance)
	if err != nil {
		return err
	}
	observe(pass, status, instance, node)
	if !status.Ready || azure.Busy(instance.State) {
		return again
	}
	return nil
}

func observe(pass *loop.Pass, status *infrav1.AzureMachinePoolMachineStatus, instance *compute.Instance, node *corev1.Node) {
	status.Ready = false
	if node == nil {
		pass.MarkFalse(nodeHealthy, nodeNotFound, "")
		return
	}
	status.NodeRef, status.Version = &infrav1.NodeReference{Name: node.Name}, node.Status.NodeInfo.KubeletVersion
	// Azure knows of a machine's end before its Node shows it.
	status.Ready = !instance.Off() && instance.State != infrav1.Deleting && slices.ContainsFunc(node.Status.Conditions,
		func(c corev1.NodeCondition) bool {
			return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
		})
	if status.Ready {
		pass.MarkTrue(nodeHealthy)
	} else {
		pass.MarkFalse(nodeHealthy, "NodeNotReady", "")
	}
}

// findNode returns the Node with a provider ID, or nil. It is usually named after the computer.
func findNode(ctx context.Context, reader client.Reader, providerID string, instance *compute.Instance) (*corev1.Node, error) {
	var named corev1.Node
	if instance.ComputerName != "" {
		err := reader.Get(ctx, client.ObjectKey{Name: strings.ToLower(instance.ComputerName)}, &named)
		if client.IgnoreNotFound(err) != nil || strings.EqualFold(named.Spec.ProviderID, providerID) {
			return &named, err
		}
	}
	var nodes corev1.NodeList
	if err := reader.List(ctx, &nodes, client.UnsafeDisableDeepCopy); err != nil {
		return nil, err
	}
	for i := range nodes.Items {
		if strings.EqualFold(nodes.Items[i].Spec.ProviderID, providerID) {
			return &nodes.Items[i], nil
		}
	}
	return nil, nil
}

func reconcileDelete(ctx context.Context, pass *loop.Pass, object *infrav1.AzureMachinePoolMachine) error {
	var pool infrav1.AzureMachinePool
	if found, err := pass.Get(ctx, loop.OwnerName(object, "AzureMachinePool"), &pool); !found || pool.DeletionTimestamp != nil {
		return err // the instance goes with its scale set
	}
	scope, err := infra.ForDeletion(ctx, pass)
	if scope == nil || scope.GroupIsGoing(ctx) {
		return err
	}
	target := async.Target{Service: "scalesetvms", ID: azure.ResourceID(object.Spec.ProviderID)}
	if !scope.Ops.Deleting(target) {
		instance, err := compute.GetInstance(ctx, scope.ARM, target.ID)
		if instance == nil {
			return err
		}
		if instance.State == infrav1.Deleting {
			// Another DELETE would only preempt the one that is running.
			return requeue.After(pass.Intervals.Requeue, "%s is being deleted", azure.Short(target.ID))
		}
	}
	return scope.Ops.Delete(ctx, target, false)
}
