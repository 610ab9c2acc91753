// Package aks reconciles the kinds of a cluster whose control plane Azure runs:
// AzureManagedCluster, AzureManagedControlPlane and AzureManagedMachinePool.
//
// Every write to Azure goes through an ASO object. The reconcilers themselves
// only fetch the kubeconfig and list the scale sets that AKS has made.
package aks

import (
	"context"
	"errors"

	ctrl "sigs.k8s.io/controller-runtime"

	infrav1 "github.com/azsim/azsim/controllers/api/v1beta1"
	"github.com/azsim/azsim/controllers/internal/azure"
	"github.com/azsim/azsim/controllers/internal/identity"
	"github.com/azsim/azsim/controllers/internal/loop"
)

// Setup adds the three controllers to a manager.
func Setup(mgr ctrl.Manager, env *loop.Env) error {
	return errors.Join(setUpCluster(mgr, env), setUpControlPlane(mgr, env), setUpPool(mgr, env))
}

func setUpCluster(mgr ctrl.Manager, env *loop.Env) error {
	kind := loop.Kind[*infrav1.AzureManagedCluster]{
		New:       func() *infrav1.AzureManagedCluster { return &infrav1.AzureManagedCluster{} },
		Reconcile: reconcileCluster,
	}
	endpoint := func(plane *infrav1.AzureManagedControlPlane) [2]string {
		return [...]string{loop.ClusterName(plane), plane.Spec.ControlPlaneEndpoint.Host}
	}
	return loop.Setup(mgr, env, kind, loop.On(&infrav1.AzureManagedControlPlane{}, endpoint, nil))
}

// reconcileCluster mirrors the control plane, which owns all the infrastructure.
func reconcileCluster(ctx context.Context, pass *loop.Pass, cluster *infrav1.AzureManagedCluster) error {
	plane, err := controlPlaneOf(ctx, pass)
	if err != nil {
		return err
	}
	if plane == nil {
		return pass.Await("the AzureManagedControlPlane")
	}
	cluster.Spec.ControlPlaneEndpoint, cluster.Status.Ready = plane.Spec.ControlPlaneEndpoint, true
	return nil
}

// controlPlaneOf returns the control plane of the pass's Cluster with its defaults, or nil.
func controlPlaneOf(ctx context.Context, pass *loop.Pass) (*infrav1.AzureManagedControlPlane, error) {
	plane := &infrav1.AzureManagedControlPlane{}
	if found, err := pass.Get(ctx, pass.Cluster.Spec.ControlPlaneRef.Name, plane); !found {
		return nil, err
	}
	plane.Default()
	return plane, nil
}

func clientOf(ctx context.Context, pass *loop.Pass, plane *infrav1.AzureManagedControlPlane) (*azure.Client, error) {
	principal, err := identity.Resolve(ctx, pass, plane.Spec.IdentityRef)
	if err != nil {
		return nil, err
	}
	return pass.Azure.For(principal)
}
