package asomanaged

import (
	"cmp"
	"context"

	ctrl "sigs.k8s.io/controller-runtime"

	infrav1 "github.com/azsim/azsim/controllers/api/v1beta1"
	"github.com/azsim/azsim/controllers/internal/asoclient"
	"github.com/azsim/azsim/controllers/internal/asokind"
	"github.com/azsim/azsim/controllers/internal/asomanagedapi"
	"github.com/azsim/azsim/controllers/internal/loop"
)

func setUpCluster(mgr ctrl.Manager, env *loop.Env) error {
	kind := loop.Kind[*asomanagedapi.AzureASOManagedCluster]{
		New:       func() *asomanagedapi.AzureASOManagedCluster { return &asomanagedapi.AzureASOManagedCluster{} },
		Finalizer: infrav1.ClusterFinalizer,
		BlockMove: true,
		Reconcile: reconcileCluster,
		Delete: func(ctx context.Context, pass *loop.Pass, _ *asomanagedapi.AzureASOManagedCluster) error {
			return deleteAll(ctx, pass)
		},
		Pause: asoclient.Pause(asokind.All...),
	}
	endpoint := func(plane *asomanagedapi.AzureASOManagedControlPlane) string {
		return plane.Status.ControlPlaneEndpoint.Host
	}
	return loop.Setup(mgr, env, kind, loop.On(&asomanagedapi.AzureASOManagedControlPlane{}, endpoint, nil))
}

func reconcileCluster(ctx context.Context, pass *loop.Pass, cluster *asomanagedapi.AzureASOManagedCluster) error {
	if _, err := submit(ctx, pass, parse(cluster.Spec.Resources), nil); err != nil {
		return err
	}
	var plane asomanagedapi.AzureASOManagedControlPlane
	_, err := pass.Get(ctx, pass.Cluster.Spec.ControlPlaneRef.Name, &plane)
	cluster.Spec.ControlPlaneEndpoint = cmp.Or(plane.Status.ControlPlaneEndpoint, cluster.Spec.ControlPlaneEndpoint)
	cluster.Status.Ready = true
	return err
}
