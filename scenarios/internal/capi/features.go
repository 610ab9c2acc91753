package capi

import (
	"errors"
	"sync"

	"sigs.k8s.io/cluster-api/controllers/clustercache"
	"sigs.k8s.io/cluster-api/core/reconcilers/clusterclass"
	"sigs.k8s.io/cluster-api/core/reconcilers/machinehealthcheck"
	topologycluster "sigs.k8s.io/cluster-api/core/reconcilers/topology/cluster"
	topologydeployment "sigs.k8s.io/cluster-api/core/reconcilers/topology/machinedeployment"
	topologyset "sigs.k8s.io/cluster-api/core/reconcilers/topology/machineset"
	corehooks "sigs.k8s.io/cluster-api/core/webhooks/admission"
	"sigs.k8s.io/cluster-api/feature"
	ctrl "sigs.k8s.io/controller-runtime"
)

// Features chooses the parts of Cluster API that run only when they are needed.
type Features struct {
	// Topology adds the reconcilers of ClusterClass, and the webhooks of the kinds that they create.
	Topology bool
	// HealthChecks adds the reconciler of MachineHealthChecks.
	HealthChecks bool
}

// OpenGates sets upstream's feature gates, which belong to the whole program.
// Neither changes anything for a manifest that does not use it.
var OpenGates = sync.OnceValue(func() error {
	return feature.MutableGates.SetFromMap(map[string]bool{
		string(feature.ClusterTopology): true,
		// Flatcar manifests need this. The stand-in's bootstrap data is the same in either format.
		string(feature.KubeadmBootstrapFormatIgnition): true,
	})
})

// setUp registers the features' webhooks, and returns their reconcilers.
func (f Features) setUp(mgr ctrl.Manager, remote clustercache.ClusterCache) ([]reconciler, error) {
	cached, live := mgr.GetClient(), mgr.GetAPIReader()
	var reconcilers []reconciler
	if f.HealthChecks {
		reconcilers = append(reconcilers, &machinehealthcheck.Reconciler{Client: cached, ClusterCache: remote})
	}
	if !f.Topology {
		return reconcilers, nil
	}
	err := errors.Join(
		(&corehooks.ClusterClass{Client: cached}).SetupWebhookWithManager(mgr),
		(&corehooks.Cluster{Client: cached, ClusterCacheReader: remote}).SetupWebhookWithManager(mgr),
		(&corehooks.MachineDeployment{}).SetupWebhookWithManager(mgr),
		(&corehooks.MachinePool{}).SetupWebhookWithManager(mgr),
		(&corehooks.MachineHealthCheck{}).SetupWebhookWithManager(mgr),
	)
	return append(reconcilers,
		&clusterclass.Reconciler{Client: cached},
		&topologycluster.Reconciler{Client: cached, APIReader: live, ClusterCache: remote},
		&topologydeployment.Reconciler{Client: cached, APIReader: live},
		&topologyset.Reconciler{Client: cached, APIReader: live},
	), err
}
