package asomanaged

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/cluster-api/util/secret"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/azsim/azsim/controllers/api/asoapi"
	infrav1 "github.com/azsim/azsim/controllers/api/v1beta1"
	"github.com/azsim/azsim/controllers/internal/asoclient"
	"github.com/azsim/azsim/controllers/internal/asokind"
	"github.com/azsim/azsim/controllers/internal/asomanagedapi"
	"github.com/azsim/azsim/controllers/internal/loop"
	"github.com/azsim/azsim/controllers/internal/requeue"
)

func setUpControlPlane(mgr ctrl.Manager, env *loop.Env) error {
	kind := loop.Kind[*asomanagedapi.AzureASOManagedControlPlane]{
		New:       func() *asomanagedapi.AzureASOManagedControlPlane { return &asomanagedapi.AzureASOManagedControlPlane{} },
		Finalizer: infrav1.ManagedControlPlaneFinalizer,
		BlockMove: true,
		Reconcile: reconcileControlPlane,
		Delete: func(ctx context.Context, pass *loop.Pass, _ *asomanagedapi.AzureASOManagedControlPlane) error {
			return deleteAll(ctx, pass)
		},
		Pause: asoclient.Pause(asokind.All...),
	}
	return loop.Setup(mgr, env, kind)
}

func reconcileControlPlane(ctx context.Context, pass *loop.Pass, plane *asomanagedapi.AzureASOManagedControlPlane) error {
	resources := parse(plane.Spec.Resources)
	cluster, err := first(resources, asokind.ManagedCluster)
	if err != nil {
		return err
	}
	if err := completeCluster(ctx, pass, cluster, plane.Spec.Version); err != nil {
		return err
	}
	exported := exportKubeconfig(cluster, pass.Cluster.Name)
	object, err := submit(ctx, pass, resources, cluster)
	if err != nil {
		return err
	}
	var source corev1.Secret
	if found, err := pass.Get(ctx, exported.Get("name").Str, &source); !found {
		return requeue.Worst(err, requeue.After(pass.Intervals.ASORequeue, "waiting for the kubeconfig"))
	}
	kubeconfig := map[string][]byte{secret.KubeconfigDataName: source.Data[exported.Get("key").Str]}
	if err := pass.WriteSecret(ctx, secret.Name(pass.Cluster.Name, secret.Kubeconfig), kubeconfig); err != nil {
		return err
	}
	status := &plane.Status
	host := cmp.Or(observed(object, "privateFQDN").Str, observed(object, "fqdn").Str)
	status.ControlPlaneEndpoint = infrav1.APIEndpoint{Host: host, Port: 443}
	status.Ready, status.Initialized, status.Version = true, true, "v"+observed(object, "currentKubernetesVersion").Str
	return nil
}

// completeCluster gives a ManagedCluster its version, the Cluster's address ranges, and the pools that AKS needs to create it.
func completeCluster(ctx context.Context, pass *loop.Pass, cluster *resource, version string) error {
	existing := asokind.ManagedCluster.New()
	if _, err := pass.Get(ctx, cluster.name(), existing); err != nil {
		return err
	}
	setVersion(cluster, version, existing)
	if ranges := pass.Cluster.Spec.ClusterNetwork.Services.CIDRBlocks; len(ranges) > 0 {
		cluster.set("spec.networkProfile.serviceCidr", ranges[0])
	}
	if ranges := pass.Cluster.Spec.ClusterNetwork.Pods.CIDRBlocks; len(ranges) > 0 {
		cluster.set("spec.networkProfile.podCidr", ranges[0])
	}
	const profiles = "spec.agentPoolProfiles"
	if cluster.get(profiles).Exists() {
		return nil
	}
	// The first pools matter only at creation. They stay, since a change of the spec would cost a write.
	if pools := gjson.Get(existing.GetResource().Spec.Flattened, "agentPoolProfiles"); pools.Exists() {
		cluster.set(profiles, json.RawMessage(pools.Raw))
		return nil
	}
	pools, err := firstPools(ctx, pass)
	cluster.set(profiles, pools)
	return err
}

// setVersion asks for a version, unless AKS has already gone past it by itself.
func setVersion(r *resource, version string, existing asoapi.Object) {
	version = strings.TrimPrefix(version, "v")
	if actual := observed(existing, r.kind.Version).Str; asokind.IsNewer(actual, version) {
		version = actual
	}
	if version != "" {
		r.set("spec."+r.kind.Version, version)
	}
}

// firstPools returns the cluster's pools as a ManagedCluster lists them.
func firstPools(ctx context.Context, pass *loop.Pass) ([]json.RawMessage, error) {
	var list asomanagedapi.AzureASOManagedMachinePoolList
	if err := pass.Client.List(ctx, &list, pass.InCluster()...); err != nil {
		return nil, err
	}
	slices.SortFunc(list.Items, func(a, b asomanagedapi.AzureASOManagedMachinePool) int { return strings.Compare(a.Name, b.Name) })
	var pools []json.RawMessage
	hasSystem := false
	for _, object := range list.Items {
		p, err := loadPool(ctx, pass, &object)
		if _, waiting := requeue.AsPending(err); waiting || object.DeletionTimestamp != nil {
			continue
		} else if err != nil {
			return nil, err
		}
		p.main.set("spec.name", cmp.Or(p.main.get("spec.azureName").Str, p.main.name()))
		for _, field := range []string{"spec.azureName", "spec.owner", "spec.operatorSpec"} {
			p.main.remove(field)
		}
		pools = append(pools, json.RawMessage(p.main.get("spec").Raw))
		hasSystem = hasSystem || p.main.get("spec.mode").Str == "System"
	}
	if !hasSystem {
		return nil, requeue.After(pass.Intervals.Requeue, "waiting for an AzureASOManagedMachinePool whose mode is System")
	}
	return pools, nil
}

// exportKubeconfig has the operator write a kubeconfig to a Secret, unless the user has, and returns its name and key.
func exportKubeconfig(cluster *resource, name string) gjson.Result {
	const admin, user = "spec.operatorSpec.secrets.adminCredentials", "spec.operatorSpec.secrets.userCredentials"
	path := admin
	if cluster.get("spec.disableLocalAccounts").Bool() || cluster.get(user).Exists() && !cluster.get(admin).Exists() {
		path = user
	}
	if !cluster.get(path).Exists() {
		cluster.set(path, map[string]string{"name": name + "-aso-kubeconfig", "key": secret.KubeconfigDataName})
	}
	return cluster.get(path)
}
