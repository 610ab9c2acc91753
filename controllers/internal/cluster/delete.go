package cluster

import (
	"context"
	"slices"

	infrav1 "github.com/azsim/azsim/controllers/api/v1beta1"
	"github.com/azsim/azsim/controllers/internal/asoclient"
	"github.com/azsim/azsim/controllers/internal/asokind"
	"github.com/azsim/azsim/controllers/internal/identity"
	"github.com/azsim/azsim/controllers/internal/infra"
	"github.com/azsim/azsim/controllers/internal/loop"
	"github.com/azsim/azsim/controllers/internal/requeue"
)

func reconcileDelete(ctx context.Context, pass *loop.Pass, azureCluster *infrav1.AzureCluster) error {
	if err := awaitMachines(ctx, pass); err != nil {
		return err
	}
	scope, err := infra.New(ctx, pass, azureCluster)
	switch {
	case err == nil:
		err = cluster{scope}.delete(ctx)
	case azureCluster.Spec.NetworkSpec.Vnet.ID == "":
		// Logging in fails. No network was ever made, so deleting the ASO objects is enough.
		err = requeue.Each([]*asokind.Kind{asokind.VirtualNetwork, asokind.ResourceGroup},
			func(kind *asokind.Kind) error { return asoclient.Delete(ctx, pass, kind) })
	}
	if err != nil {
		return err
	}
	return identity.Release(ctx, pass, azureCluster.Spec.IdentityRef, infrav1.ClusterFinalizer)
}

// awaitMachines holds the AzureCluster, and so the means to log in, until its
// machines are gone. Cluster API keeps that order, but deleting a whole manifest does not.
func awaitMachines(ctx context.Context, pass *loop.Pass) error {
	var machines infrav1.AzureMachineList
	var pools infrav1.AzureMachinePoolList
	err := requeue.Worst(pass.Client.List(ctx, &machines, pass.InCluster()...), pass.Client.List(ctx, &pools, pass.InCluster()...))
	if err != nil {
		return err
	}
	if slices.ContainsFunc(machines.Items, func(m infrav1.AzureMachine) bool { return len(m.Finalizers) > 0 }) ||
		slices.ContainsFunc(pools.Items, func(p infrav1.AzureMachinePool) bool { return len(p.Finalizers) > 0 }) {
		return requeue.After(pass.Intervals.Requeue, "waiting for the cluster's machines and pools to be deleted")
	}
	return nil
}

// delete deletes the resource groups whole if they are the cluster's, and otherwise undoes each step.
func (c cluster) delete(ctx context.Context) error {
	steps := c.steps(ctx)
	owned, err := c.OwnsGroups(ctx)
	if err != nil {
		return err
	}
	if c.Undoing(groupsReady) {
		return c.Undo(ctx, steps[0])
	}
	if !owned {
		return c.Undo(ctx, steps...)
	}
	// One end of each peering lies outside the groups.
	if err := c.armStep(peeringsReady).Delete(ctx); err != nil {
		return err
	}
	// Left to the garbage collector, these objects would outlive the Secret that the operator logs in with.
	if err := requeue.Each(networkKinds, func(kind *asokind.Kind) error { return asoclient.Abandon(ctx, c.Pass, kind) }); err != nil {
		return err
	}
	return c.Undo(ctx, steps[0])
}
