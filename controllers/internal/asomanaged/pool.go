package asomanaged

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/azsim/azsim/controllers/api/v1beta1"
	"github.com/azsim/azsim/controllers/internal/aks"
	"github.com/azsim/azsim/controllers/internal/asoclient"
	"github.com/azsim/azsim/controllers/internal/asokind"
	"github.com/azsim/azsim/controllers/internal/asomanagedapi"
	"github.com/azsim/azsim/controllers/internal/loop"
	"github.com/azsim/azsim/controllers/internal/requeue"
)

// poolLabel names the agent pool of a Node.
const poolLabel = "kubernetes.azure.com/agentpool"

func setUpPool(mgr ctrl.Manager, env *loop.Env) error {
	kind := loop.Kind[*asomanagedapi.AzureASOManagedMachinePool]{
		New:       func() *asomanagedapi.AzureASOManagedMachinePool { return &asomanagedapi.AzureASOManagedMachinePool{} },
		Finalizer: infrav1.MachinePoolFinalizer,
		BlockMove: true,
		Reconcile: reconcilePool,
		Delete:    deletePool,
		Pause:     asoclient.Pause(asokind.All...),
	}
	running := func(plane *asomanagedapi.AzureASOManagedControlPlane) string { return plane.Status.Version }
	return loop.Setup(mgr, env, kind,
		aks.OnMachinePool("AzureASOManagedMachinePool"), loop.On(&asomanagedapi.AzureASOManagedControlPlane{}, running, nil))
}

// pool is what an AzureASOManagedMachinePool asks for.
type pool struct {
	owner      clusterv1.MachinePool
	resources  []*resource
	main       *resource // the agent pool, with the MachinePool's size and version
	autoscaled bool
}

func loadPool(ctx context.Context, pass *loop.Pass, object *asomanagedapi.AzureASOManagedMachinePool) (_ *pool, err error) {
	p := &pool{resources: parse(object.Spec.Resources)}
	if p.main, err = first(p.resources, asokind.AgentPool); err != nil {
		return nil, err
	}
	if found, err := pass.Get(ctx, loop.OwnerName(object, "MachinePool"), &p.owner); !found {
		return nil, requeue.Worst(err, pass.Await("the MachinePool"))
	}
	existing := asokind.AgentPool.New()
	if _, err := pass.Get(ctx, p.main.name(), existing); err != nil {
		return nil, err
	}
	setVersion(p.main, p.owner.Spec.Template.Spec.Version, existing)
	count := int64(ptr.Deref(p.owner.Spec.Replicas, 1))
	switch p.autoscaled = p.main.get("spec.enableAutoScaling").Bool(); {
	case !p.autoscaled:
		p.main.set("spec.count", count)
	case existing.GetResource().Status.ID == "":
		p.main.set("spec.count", min(max(count, p.main.get("spec.minCount").Int()), p.main.get("spec.maxCount").Int()))
	default: // any count would undo what the AKS autoscaler has done
		p.main.remove("spec.count")
	}
	return p, nil
}

func reconcilePool(ctx context.Context, pass *loop.Pass, object *asomanagedapi.AzureASOManagedMachinePool) error {
	p, err := loadPool(ctx, pass, object)
	if err != nil {
		return err
	}
	var plane asomanagedapi.AzureASOManagedControlPlane
	switch _, err := pass.Get(ctx, pass.Cluster.Spec.ControlPlaneRef.Name, &plane); {
	case err != nil:
		return err
	case !plane.Status.Initialized:
		return pass.Await("the control plane")
	case asokind.IsNewer(p.owner.Spec.Template.Spec.Version, plane.Status.Version):
		return pass.Report(resourcesReady, pass.Await("the control plane to be upgraded"))
	}
	agentPool, err := submit(ctx, pass, p.resources, p.main)
	if err != nil {
		return err
	}
	count := int32(observed(agentPool, "count").Int())
	if err := aks.FollowAutoscaler(ctx, pass, &p.owner, p.autoscaled, count); err != nil {
		return err
	}
	ids, err := providerIDs(ctx, pass, asokind.AzureName(agentPool))
	if err != nil {
		return err
	}
	object.Spec.ProviderIDList, object.Status.Ready, object.Status.Replicas = ids, true, int32(len(ids))
	if object.Status.Replicas != count {
		return requeue.After(pass.Intervals.PoolRequeue, "waiting for the pool's Nodes")
	}
	return nil
}

func providerIDs(ctx context.Context, pass *loop.Pass, agentPool string) ([]string, error) {
	workload, err := pass.Workloads(ctx, client.ObjectKeyFromObject(pass.Cluster))
	if err != nil {
		return nil, requeue.After(pass.Intervals.PoolRequeue, "waiting for the workload cluster")
	}
	var nodes corev1.NodeList
	if err := workload.List(ctx, &nodes, client.MatchingLabels{poolLabel: agentPool}, client.UnsafeDisableDeepCopy); err != nil {
		return nil, err
	}
	var ids []string
	for _, node := range nodes.Items {
		ids = append(ids, node.Spec.ProviderID)
	}
	slices.Sort(ids)
	return ids, nil
}

func deletePool(ctx context.Context, pass *loop.Pass, _ *asomanagedapi.AzureASOManagedMachinePool) error {
	// AKS refuses to delete the last System pool, and takes all pools with the cluster.
	if pass.Cluster.DeletionTimestamp != nil {
		if err := asoclient.Abandon(ctx, pass, asokind.AgentPool); err != nil {
			return err
		}
	}
	return deleteAll(ctx, pass)
}
