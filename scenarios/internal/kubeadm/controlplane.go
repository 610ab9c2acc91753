package kubeadm

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/utils/ptr"
	controlplanev1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util"
	"sigs.k8s.io/cluster-api/util/annotations"
	"sigs.k8s.io/cluster-api/util/conditions"
	"sigs.k8s.io/cluster-api/util/secret"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/handler"
)

var controlPlaneKind = controlplanev1.GroupVersion.WithKind("KubeadmControlPlane")

// controlPlane gives each KubeadmControlPlane its kubeconfig and its Machines.
// It adds or removes one Machine at a time, and replaces those of another
// version or machine template by adding first.
type controlPlane struct{ clients }

func (c *controlPlane) setUp(mgr ctrl.Manager) error {
	ofCluster := func(_ context.Context, cluster client.Object) []ctrl.Request {
		reference := cluster.(*clusterv1.Cluster).Spec.ControlPlaneRef
		if reference.Kind != controlPlaneKind.Kind {
			return nil
		}
		return []ctrl.Request{{NamespacedName: client.ObjectKey{Namespace: cluster.GetNamespace(), Name: reference.Name}}}
	}
	machineAdvanced := whenChanged(func(machine *clusterv1.Machine) [4]bool {
		return [...]bool{hasInfrastructure(*machine), ready(*machine), deleting(*machine), condemned(*machine)}
	})
	return ctrl.NewControllerManagedBy(mgr).
		For(&controlplanev1.KubeadmControlPlane{}).
		Owns(&clusterv1.Machine{}, builder.WithPredicates(machineAdvanced)).
		Watches(&clusterv1.Cluster{}, handler.EnqueueRequestsFromMapFunc(ofCluster), builder.WithPredicates(clusterAdvanced)).
		WithOptions(workers).
		Complete(c)
}

// Reconcile implements reconcile.Reconciler.
func (c *controlPlane) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	plane := &controlplanev1.KubeadmControlPlane{}
	if err := c.Get(ctx, request.NamespacedName, plane); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	cluster, err := util.GetOwnerCluster(ctx, c, plane.ObjectMeta)
	if cluster == nil || annotations.IsPaused(cluster, plane) {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	if !plane.DeletionTimestamp.IsZero() {
		return ctrl.Result{}, c.finalize(ctx, plane)
	}
	_, hosted := plane.Annotations[HostedAtAnnotation]
	if hosted && !cluster.Spec.ControlPlaneEndpoint.IsValid() {
		host := cluster.Name + "." + cluster.Namespace + ".hosted.invalid"
		patch := fmt.Appendf(nil, `{"spec":{"controlPlaneEndpoint":{"host":%q,"port":6443}}}`, host)
		if err := c.Patch(ctx, cluster, client.RawPatch(types.MergePatchType, patch)); err != nil {
			return ctrl.Result{}, err
		}
	}
	if !provisioned(cluster) {
		return ctrl.Result{}, nil
	}
	if err := c.prepare(ctx, plane, cluster); err != nil {
		return ctrl.Result{}, err
	}
	machines, err := listMachines(ctx, c, plane)
	if err != nil {
		return ctrl.Result{}, err
	}
	awaitingServer := !isInitialized(plane) && (hosted || slices.ContainsFunc(machines, hasInfrastructure))
	answered := awaitingServer && c.answers(ctx, cluster, hosted)
	if err := c.report(ctx, plane, machines, answered); err != nil {
		return ctrl.Result{}, err
	}
	if awaitingServer && !answered {
		return ctrl.Result{RequeueAfter: pollInterval}, nil
	}
	return ctrl.Result{}, c.scale(ctx, plane, cluster, machines)
}

// prepare writes the kubeconfig and then the finalizer, which so records both.
func (c *controlPlane) prepare(ctx context.Context, plane *controlplanev1.KubeadmControlPlane, cluster *clusterv1.Cluster) error {
	before := plane.DeepCopy()
	if !controllerutil.AddFinalizer(plane, controlplanev1.KubeadmControlPlaneFinalizer) {
		return nil
	}
	if _, hosted := plane.Annotations[HostedAtAnnotation]; hosted {
		plane.Annotations[HostedAtAnnotation] = cluster.Spec.ControlPlaneEndpoint.String()
	}
	// No webhook defaults a control plane that a ClusterClass makes.
	plane.Spec.Replicas = new(ptr.Deref(plane.Spec.Replicas, 1))
	// Without TLS settings, client-go uses the default transport, which the harness owns.
	kubeconfig, err := clientcmd.Write(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{cluster.Name: {Server: "https://" + cluster.Spec.ControlPlaneEndpoint.String()}},
		Contexts:       map[string]*clientcmdapi.Context{cluster.Name: {Cluster: cluster.Name}},
		CurrentContext: cluster.Name,
	})
	if err != nil {
		return err
	}
	name := secret.Name(cluster.Name, secret.Kubeconfig)
	err = c.Create(ctx, clusterSecret(name, cluster, metav1.NewControllerRef(plane, controlPlaneKind), kubeconfig))
	if err != nil && !apierrors.IsAlreadyExists(err) {
		return err
	}
	return c.Patch(ctx, plane, client.MergeFrom(before))
}

// answers reports whether the workload cluster is up and, unless it is hosted, has a Node.
func (c *controlPlane) answers(ctx context.Context, cluster *clusterv1.Cluster, hosted bool) bool {
	var nodes *corev1.NodeList
	workload, err := c.workload(ctx, cluster)
	if err == nil {
		nodes, err = workload.Nodes().List(ctx, metav1.ListOptions{})
	}
	return err == nil && (hosted || len(nodes.Items) > 0)
}

func (c *controlPlane) report(
	ctx context.Context, plane *controlplanev1.KubeadmControlPlane, machines []clusterv1.Machine, answered bool,
) error {
	before := plane.DeepCopy()
	status := &plane.Status
	if answered {
		status.Initialization.ControlPlaneInitialized = new(true)
	}
	status.ObservedGeneration = plane.Generation
	status.Replicas = new(int32(len(machines)))
	status.ReadyReplicas = new(count(machines, ready))
	status.AvailableReplicas = status.ReadyReplicas
	status.UpToDateReplicas = new(*status.Replicas - count(machines, outdated(plane)))
	// The oldest Machine has the lowest version. MachineSets wait for it.
	if first := slices.IndexFunc(machines, ready); first >= 0 {
		status.Version = machines[first].Spec.Version //nolint:staticcheck // MachineSets still read it
	} else if _, hosted := plane.Annotations[HostedAtAnnotation]; hosted && isInitialized(plane) {
		status.Version = plane.Spec.Version //nolint:staticcheck // likewise
	}
	if equality.Semantic.DeepEqual(before.Status, plane.Status) {
		return nil
	}
	// The lock keeps a patch against a stale copy from leaving fields unwritten.
	return c.Status().Patch(ctx, plane, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
}

func (c *controlPlane) scale(
	ctx context.Context, plane *controlplanev1.KubeadmControlPlane, cluster *clusterv1.Cluster, cached []clusterv1.Machine,
) error {
	if add, remove := nextMove(plane, cached); !add && remove == nil {
		return nil
	}
	// The cache may not show the last move yet.
	machines, err := listMachines(ctx, c.live, plane)
	if err != nil {
		return err
	}
	switch add, remove := nextMove(plane, machines); {
	case remove != nil:
		return client.IgnoreNotFound(c.Delete(ctx, remove))
	case add:
		return c.addMachine(ctx, plane, cluster, machines)
	default:
		return nil
	}
}

// nextMove decides whether to add a Machine, remove one or wait.
func nextMove(plane *controlplanev1.KubeadmControlPlane, machines []clusterv1.Machine) (add bool, remove *clusterv1.Machine) {
	if slices.ContainsFunc(machines, deleting) {
		return false, nil
	}
	// As upstream, a Machine that has failed its health check goes only while etcd would keep a quorum.
	if at := slices.IndexFunc(machines, condemned); at >= 0 {
		if others := slices.Delete(slices.Clone(machines), at, at+1); int(count(others, ready)) > len(others)/2 {
			return false, &machines[at]
		}
	}
	if int(count(machines, ready)) < len(machines) {
		return false, nil
	}
	want, old := int(ptr.Deref(plane.Spec.Replicas, 1)), slices.IndexFunc(machines, outdated(plane))
	if len(machines) > want {
		return false, &machines[max(old, 0)]
	}
	return len(machines) < want || old >= 0, nil
}

func (c *controlPlane) finalize(ctx context.Context, plane *controlplanev1.KubeadmControlPlane) error {
	machines, err := listMachines(ctx, c.live, plane)
	if err != nil {
		return err
	}
	for _, machine := range machines {
		if deleting(machine) {
			continue
		}
		if err := c.Delete(ctx, &machine); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("deleting Machine %s: %w", machine.Name, err)
		}
	}
	before := plane.DeepCopy()
	if len(machines) > 0 || !controllerutil.RemoveFinalizer(plane, controlplanev1.KubeadmControlPlaneFinalizer) {
		return nil
	}
	return client.IgnoreNotFound(c.Patch(ctx, plane, client.MergeFrom(before)))
}

func isInitialized(plane *controlplanev1.KubeadmControlPlane) bool {
	return ptr.Deref(plane.Status.Initialization.ControlPlaneInitialized, false)
}

func hasInfrastructure(machine clusterv1.Machine) bool {
	return ptr.Deref(machine.Status.Initialization.InfrastructureProvisioned, false)
}

func ready(machine clusterv1.Machine) bool {
	return conditions.IsTrue(&machine, clusterv1.MachineNodeReadyCondition)
}

// condemned reports whether a MachineHealthCheck has asked for a Machine to be replaced.
func condemned(machine clusterv1.Machine) bool {
	return conditions.IsFalse(&machine, clusterv1.MachineOwnerRemediatedCondition)
}

func deleting(machine clusterv1.Machine) bool { return !machine.DeletionTimestamp.IsZero() }

func count(machines []clusterv1.Machine, matches func(clusterv1.Machine) bool) (n int32) {
	for _, machine := range machines {
		if matches(machine) {
			n++
		}
	}
	return n
}
