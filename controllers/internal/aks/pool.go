package aks

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/tidwall/gjson"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	ctrl "sigs.k8s.io/controller-runtime"

	infrav1 "github.com/azsim/azsim/controllers/api/v1beta1"
	"github.com/azsim/azsim/controllers/internal/asoclient"
	"github.com/azsim/azsim/controllers/internal/asokind"
	"github.com/azsim/azsim/controllers/internal/loop"
	"github.com/azsim/azsim/controllers/internal/passed"
)

const poolsReady = "AgentPoolsReady"

func setUpPool(mgr ctrl.Manager, env *loop.Env) error {
	kind := loop.Kind[*infrav1.AzureManagedMachinePool]{
		New:       func() *infrav1.AzureManagedMachinePool { return &infrav1.AzureManagedMachinePool{} },
		Finalizer: infrav1.ClusterFinalizer, // as upstream
		BlockMove: true,
		Reconcile: reconcilePool,
		Delete:    deletePool,
		Pause:     asoclient.Pause(asokind.AgentPool),
	}
	// The version is set when the control plane is initialized.
	running := func(plane *infrav1.AzureManagedControlPlane) string { return plane.Status.Version }
	return loop.Setup(mgr, env, kind,
		OnMachinePool("AzureManagedMachinePool"),
		loop.On(&infrav1.AzureManagedControlPlane{}, running, nil))
}

// OnMachinePool wakes a MachinePool's infrastructure object, if it is of this kind, when the size or the version changes.
func OnMachinePool(kind string) loop.Watch {
	type wish struct {
		replicas int32
		version  string
	}
	wished := func(owner *clusterv1.MachinePool) wish {
		return wish{ptr.Deref(owner.Spec.Replicas, 1), owner.Spec.Template.Spec.Version}
	}
	infrastructure := func(owner *clusterv1.MachinePool) string {
		if ref := owner.Spec.Template.Spec.InfrastructureRef; ref.Kind == kind {
			return ref.Name
		}
		return ""
	}
	return loop.On(&clusterv1.MachinePool{}, wished, infrastructure)
}

// agentPool is one pass over an AzureManagedMachinePool.
type agentPool struct {
	*loop.Pass
	pool  *infrav1.AzureManagedMachinePool
	owner *clusterv1.MachinePool            // nil if there is none
	plane *infrav1.AzureManagedControlPlane // likewise
	// ownsCluster is false for an AKS cluster that someone else made.
	ownsCluster bool
}

func loadPool(ctx context.Context, pass *loop.Pass, pool *infrav1.AzureManagedMachinePool) (p *agentPool, err error) {
	p = &agentPool{Pass: pass, pool: pool}
	if p.owner, err = ownerOf(ctx, pass, pool); err != nil {
		return nil, err
	}
	if p.plane, err = controlPlaneOf(ctx, pass); p.plane != nil {
		p.ownsCluster, err = asoclient.Manages(ctx, pass, p.plane, clusterResource(p.plane))
	}
	return p, err
}

func reconcilePool(ctx context.Context, pass *loop.Pass, pool *infrav1.AzureManagedMachinePool) error {
	p, err := loadPool(ctx, pass, pool)
	if err != nil {
		return err
	}
	if err := pass.Report(poolsReady, p.apply(ctx)); err != nil {
		return err
	}
	return p.publish(ctx)
}

func (p *agentPool) resource() asoclient.Resource {
	return asoclient.Resource{
		Kind: asokind.AgentPool, Name: p.pool.Spec.Name, Prefix: p.plane.Name, OwnerID: clusterID(p.plane), Adopt: p.ownsCluster,
	}
}

func (p *agentPool) apply(ctx context.Context) error {
	switch {
	case p.owner == nil:
		return p.Await("the MachinePool")
	case p.plane == nil || !p.plane.Status.Initialized:
		return p.Await("the control plane")
	case asokind.IsNewer(p.owner.Spec.Template.Spec.Version, p.plane.Status.Version):
		return p.Await("the control plane to be upgraded")
	}
	resource, properties := p.resource(), newPoolProperties(p.plane, p.owner, p.pool)
	existing, _, err := asoclient.Find(ctx, p.Pass, resource)
	if err != nil {
		return err
	}
	// Any count would undo what the AKS autoscaler has done since it was read.
	if properties.AutoScaling && existing.GetResource().Status.ID != "" {
		properties.Count = nil
	}
	document, err := passed.Merged(properties, passed.AgentPool, p.pool.Spec.Source)
	if err != nil {
		return err
	}
	resource.Model = poolModel{document}
	_, err = asoclient.Apply(ctx, p.Pass, resource)
	return err
}

func deletePool(ctx context.Context, pass *loop.Pass, pool *infrav1.AzureManagedMachinePool) error {
	p, err := loadPool(ctx, pass, pool)
	if err != nil {
		return err
	}
	// AKS refuses to delete the last System pool, and takes all pools with the cluster.
	if p.plane == nil || p.ownsCluster && pass.Cluster.DeletionTimestamp != nil {
		return asoclient.Abandon(ctx, pass, asokind.AgentPool)
	}
	if !pass.Undoing(poolsReady) {
		if err := p.adopt(ctx); err != nil {
			return err
		}
	}
	return pass.Undo(ctx, loop.Step{Condition: poolsReady, Delete: func(ctx context.Context) error {
		return asoclient.Delete(ctx, pass, asokind.AgentPool)
	}})
}

// adopt takes charge of a pool that the cluster was created with. Without an
// object that manages it, deleting the pool would leave its machines running.
func (p *agentPool) adopt(ctx context.Context) error {
	if managed, err := asoclient.Manages(ctx, p.Pass, p.pool, p.resource()); managed || !p.ownsCluster || err != nil {
		return err
	}
	pools, err := embeddedPools(ctx, p.Pass, p.plane)
	if !slices.ContainsFunc(pools, func(pool json.RawMessage) bool { return gjson.GetBytes(pool, "name").Str == p.pool.Spec.Name }) {
		return err
	}
	return p.apply(ctx)
}
