package aks

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/azsim/azsim/controllers/internal/azure"
	"github.com/azsim/azsim/controllers/internal/loop"
	"github.com/azsim/azsim/controllers/internal/requeue"
)

// publish tells Cluster API of the instances in the scale set that AKS keeps for the pool.
func (p *agentPool) publish(ctx context.Context) error {
	arm, err := clientOf(ctx, p.Pass, p.plane)
	if err != nil {
		return err
	}
	set, err := p.findScaleSet(ctx, arm)
	if err != nil {
		return err
	}
	instances, err := azure.List[armcompute.VirtualMachineScaleSetVM](ctx, arm, *set.ID+"/virtualMachines", nil)
	if err != nil {
		return err
	}
	var ids []string
	for _, instance := range instances {
		if instance.Properties == nil || ptr.Deref(instance.Properties.ProvisioningState, "") != "Deleting" {
			ids = append(ids, azure.ProviderID(ptr.Deref(instance.ID, "")))
		}
	}
	slices.Sort(ids)
	p.pool.Spec.ProviderIDList = ids
	p.pool.Status.Ready, p.pool.Status.Replicas = true, int32(len(ids))

	if err := FollowAutoscaler(ctx, p.Pass, p.owner, p.pool.Spec.Scaling != nil, int32(*set.SKU.Capacity)); err != nil {
		return err
	}
	if p.pool.Status.Replicas != ptr.Deref(p.owner.Spec.Replicas, 1) {
		return requeue.After(p.Intervals.PoolRequeue, "waiting for the scale set to reach its size")
	}
	return nil
}

func (p *agentPool) findScaleSet(ctx context.Context, arm *azure.Client) (armcompute.VirtualMachineScaleSet, error) {
	group := azure.GroupID(p.plane.Spec.SubscriptionID, p.plane.Spec.NodeResourceGroupName)
	sets, err := azure.List[armcompute.VirtualMachineScaleSet](ctx, arm, group+"/providers/Microsoft.Compute/virtualMachineScaleSets", nil)
	for _, set := range sets {
		pool := ptr.Deref(cmp.Or(set.Tags["aks-managed-poolName"], set.Tags["poolName"]), "")
		if pool == p.pool.Spec.Name && set.ID != nil && set.SKU != nil && set.SKU.Capacity != nil {
			return set, nil
		}
	}
	return armcompute.VirtualMachineScaleSet{}, cmp.Or(err, requeue.After(p.Intervals.ASORequeue, "waiting for the pool's scale set"))
}

// FollowAutoscaler makes the MachinePool say whether AKS chooses its size and, if so, what AKS chose.
func FollowAutoscaler(ctx context.Context, pass *loop.Pass, owner *clusterv1.MachinePool, autoscaled bool, capacity int32) error {
	before := owner.DeepCopy()
	if !autoscaled {
		delete(owner.Annotations, clusterv1.ReplicasManagedByAnnotation)
	} else {
		loop.Annotate(owner, clusterv1.ReplicasManagedByAnnotation, "true")
		owner.Spec.Replicas = &capacity
	}
	if maps.Equal(before.Annotations, owner.Annotations) && ptr.Equal(before.Spec.Replicas, owner.Spec.Replicas) {
		return nil
	}
	return pass.Client.Patch(ctx, owner, client.MergeFrom(before))
}
