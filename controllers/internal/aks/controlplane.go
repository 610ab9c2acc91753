package aks

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	ctrl "sigs.k8s.io/controller-runtime"

	infrav1 "github.com/azsim/azsim/controllers/api/v1beta1"
	"github.com/azsim/azsim/controllers/internal/asoclient"
	"github.com/azsim/azsim/controllers/internal/asokind"
	"github.com/azsim/azsim/controllers/internal/azure"
	"github.com/azsim/azsim/controllers/internal/identity"
	"github.com/azsim/azsim/controllers/internal/loop"
	"github.com/azsim/azsim/controllers/internal/passed"
	"github.com/azsim/azsim/controllers/internal/requeue"
)

const (
	commonRole    = "common"
	systemMode    = "System"
	apiServerPort = 443
)

func setUpControlPlane(mgr ctrl.Manager, env *loop.Env) error {
	kind := loop.Kind[*infrav1.AzureManagedControlPlane]{
		New:       func() *infrav1.AzureManagedControlPlane { return &infrav1.AzureManagedControlPlane{} },
		Finalizer: infrav1.ManagedControlPlaneFinalizer,
		BlockMove: true,
		Reconcile: reconcileControlPlane,
		Delete:    deleteControlPlane,
		Pause:     asoclient.Pause(asokind.ResourceGroup, asokind.VirtualNetwork, asokind.Subnet, asokind.ManagedCluster),
	}
	claimed := func(pool *infrav1.AzureManagedMachinePool) [2]string {
		return [...]string{loop.ClusterName(pool), pool.Spec.Mode}
	}
	return loop.Setup(mgr, env, kind, loop.On(&infrav1.AzureManagedMachinePool{}, claimed, nil))
}

// controlPlane is one pass over an AzureManagedControlPlane.
type controlPlane struct {
	*loop.Pass
	plane       *infrav1.AzureManagedControlPlane
	ownsNetwork bool // known once the network's step is done
}

func (c *controlPlane) steps() []loop.Step {
	remove := func(kind *asokind.Kind) func(context.Context) error {
		return func(ctx context.Context) error { return asoclient.Delete(ctx, c.Pass, kind) }
	}
	return []loop.Step{
		{Condition: "ResourceGroupReady", Reconcile: c.applyGroups, Delete: remove(asokind.ResourceGroup)},
		{Condition: "VNetReady", Reconcile: c.applyNetwork, Delete: remove(asokind.VirtualNetwork)},
		{Condition: "SubnetsReady", Reconcile: c.applySubnet, Delete: remove(asokind.Subnet)},
		{Condition: "ManagedClusterRunning", Reconcile: c.applyCluster, Delete: remove(asokind.ManagedCluster)},
	}
}

func reconcileControlPlane(ctx context.Context, pass *loop.Pass, plane *infrav1.AzureManagedControlPlane) error {
	principal, err := identity.Resolve(ctx, pass, plane.Spec.IdentityRef)
	if err != nil {
		return err
	}
	if err := identity.Hold(ctx, pass, plane.Spec.IdentityRef, infrav1.ManagedControlPlaneFinalizer); err != nil {
		return err
	}
	if err := asoclient.WriteCredential(ctx, pass, principal); err != nil {
		return err
	}
	return pass.Run(ctx, (&controlPlane{Pass: pass, plane: plane}).steps()...)
}

func deleteControlPlane(ctx context.Context, pass *loop.Pass, plane *infrav1.AzureManagedControlPlane) error {
	plane.Status.Ready = false
	if err := pass.Undo(ctx, (&controlPlane{Pass: pass, plane: plane}).steps()...); err != nil {
		return err
	}
	return identity.Release(ctx, pass, plane.Spec.IdentityRef, infrav1.ManagedControlPlaneFinalizer)
}

func (c *controlPlane) applyCluster(ctx context.Context) error {
	pools, err := embeddedPools(ctx, c.Pass, c.plane)
	if err == nil && len(pools) == 0 {
		pools, err = c.firstPools(ctx)
	}
	if err != nil {
		return err
	}
	resource := clusterResource(c.plane)
	if resource.Model, err = newClusterModel(c.Cluster, c.plane, pools); err != nil {
		return err
	}
	object, err := asoclient.Apply(ctx, c.Pass, resource)
	if err != nil {
		return err
	}
	actual, err := asoclient.Properties[clusterProperties](object)
	if err != nil {
		return err
	}
	if err := c.writeKubeconfig(ctx); err != nil {
		return err
	}
	c.plane.Spec.ControlPlaneEndpoint = infrav1.APIEndpoint{Host: cmp.Or(actual.PrivateFQDN, actual.FQDN), Port: apiServerPort}
	status := &c.plane.Status
	status.Ready, status.Initialized, status.Version = true, true, "v"+cmp.Or(actual.CurrentVersion, actual.KubernetesVersion)
	return nil
}

// embeddedPools returns the pools in the spec of the cluster's ASO object, if
// it has one. They matter only when the cluster is created, and never change:
// from then on each pool has an object of its own.
func embeddedPools(ctx context.Context, pass *loop.Pass, plane *infrav1.AzureManagedControlPlane) ([]json.RawMessage, error) {
	object, found, err := asoclient.Find(ctx, pass, clusterResource(plane))
	if !found || object.GetResource().Spec.Properties == nil {
		return nil, err
	}
	properties, err := azure.Decode[clusterProperties](object.GetResource().Spec.Properties.Raw)
	if err != nil {
		return nil, err
	}
	return properties.Pools, nil
}

// firstPools returns the pools to create the cluster with. AKS wants a System pool among them.
func (c *controlPlane) firstPools(ctx context.Context) ([]json.RawMessage, error) {
	var list infrav1.AzureManagedMachinePoolList
	if err := c.Client.List(ctx, &list, c.InCluster()...); err != nil {
		return nil, err
	}
	slices.SortFunc(list.Items, func(a, b infrav1.AzureManagedMachinePool) int { return strings.Compare(a.Name, b.Name) })
	var pools []json.RawMessage
	hasSystem := false
	for _, pool := range list.Items {
		owner, err := ownerOf(ctx, c.Pass, &pool)
		if err != nil {
			return nil, err
		}
		if owner != nil && pool.DeletionTimestamp == nil {
			pool.Default()
			properties := newPoolProperties(c.plane, owner, &pool)
			properties.Name = pool.Spec.Name
			document, err := passed.Merged(properties, passed.AgentPool, pool.Spec.Source)
			if err != nil {
				return nil, err
			}
			pools, hasSystem = append(pools, document), hasSystem || properties.Mode == systemMode
		}
	}
	if !hasSystem {
		return nil, requeue.After(c.Intervals.PoolRequeue, "waiting for an AzureManagedMachinePool whose mode is %s", systemMode)
	}
	return pools, nil
}

// ownerOf returns the MachinePool of a pool, or nil.
func ownerOf(ctx context.Context, pass *loop.Pass, pool *infrav1.AzureManagedMachinePool) (*clusterv1.MachinePool, error) {
	owner := &clusterv1.MachinePool{}
	if found, err := pass.Get(ctx, loop.OwnerName(pool, "MachinePool"), owner); !found {
		return nil, err
	}
	return owner, nil
}
