// Package capi runs upstream Cluster API's cluster, machine, machine pool,
// machine set and machine deployment reconcilers in a simulation, wired as
// upstream's own manager wires them and with its default feature gates.
package capi

import (
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	clusterv1beta1 "sigs.k8s.io/cluster-api/api/core/v1beta1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	runtimev1 "sigs.k8s.io/cluster-api/api/runtime/v1beta2"
	"sigs.k8s.io/cluster-api/core/reconcilers/cluster"
	"sigs.k8s.io/cluster-api/core/reconcilers/machine"
	"sigs.k8s.io/cluster-api/core/reconcilers/machinedeployment"
	"sigs.k8s.io/cluster-api/core/reconcilers/machinepool"
	"sigs.k8s.io/cluster-api/core/reconcilers/machineset"
	"sigs.k8s.io/cluster-api/core/setup"
	"sigs.k8s.io/cluster-api/util/index"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"

	"github.com/azsim/azsim/harness"
)

// The defaults of upstream's flags.
const (
	syncPeriod                  = 10 * time.Minute
	remoteConnectionGracePeriod = 50 * time.Second
	remoteConditionsGracePeriod = 5 * time.Minute
)

var workers = controller.Options{MaxConcurrentReconciles: 10}

type reconciler interface {
	SetupWithManager(context.Context, ctrl.Manager, controller.Options) error
}

// Start runs the reconcilers against a management cluster until the process ends.
func Start(process *harness.Process, management *harness.Cluster, features Features) error {
	if err := OpenGates(); err != nil {
		return err
	}
	// setup.ManagerCacheOptions is not used: it registers metrics under a name
	// that it never releases, and panics on a restart.
	ofAnyCluster, err := labels.Parse(clusterv1.ClusterNameLabel)
	if err != nil {
		return err
	}
	options := ctrl.Options{
		Client: setup.ManagerClientOptions(),
		Cache: cache.Options{
			SyncPeriod: new(syncPeriod),
			ByObject:   map[client.Object]cache.ByObject{&corev1.Secret{}: {Label: ofAnyCluster}},
		},
	}
	if features.Topology {
		// Upstream's webhooks come with converters, which need the old version's types.
		options.Scheme = runtime.NewScheme()
		types := runtime.NewSchemeBuilder(AddToScheme, clusterv1beta1.AddToScheme, runtimev1.AddToScheme)
		if err := types.AddToScheme(options.Scheme); err != nil {
			return err
		}
	} else {
		options.Cache.DefaultTransform = dropUnreadManagedFields
	}
	return process.StartManager(management, options, func(mgr ctrl.Manager) error {
		return setUp(process.Context(), mgr, process, features)
	})
}

func setUp(ctx context.Context, mgr ctrl.Manager, process *harness.Process, features Features) error {
	remote, err := NewClusterCache(ctx, mgr, process)
	if err != nil {
		return err
	}
	cached, live := mgr.GetClient(), mgr.GetAPIReader()
	errs := []error{index.AddDefaultIndexes(ctx, mgr)}
	optional, err := features.setUp(mgr, remote)
	if err != nil {
		return err
	}
	for _, r := range append([]reconciler{
		&cluster.Reconciler{
			Client: cached, APIReader: live, ClusterCache: remote, RemoteConnectionGracePeriod: remoteConnectionGracePeriod,
		},
		&machine.Reconciler{
			Client: cached, APIReader: live, ClusterCache: remote, RemoteConditionsGracePeriod: remoteConditionsGracePeriod,
		},
		&machineset.Reconciler{
			Client: cached, APIReader: live, ClusterCache: remote, PreflightChecks: sets.New(clusterv1.MachineSetPreflightCheckAll),
		},
		&machinedeployment.Reconciler{Client: cached, APIReader: live},
		&machinepool.Reconciler{Client: cached, APIReader: live, ClusterCache: withParallelDeletes(ctx, remote)},
	}, optional...) {
		errs = append(errs, r.SetupWithManager(ctx, mgr, workers))
	}
	return errors.Join(errs...)
}
