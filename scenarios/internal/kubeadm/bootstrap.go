package kubeadm

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	bootstrapv1 "sigs.k8s.io/cluster-api/api/bootstrap/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util"
	"sigs.k8s.io/cluster-api/util/annotations"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
)

// pollInterval is the wait for something that no watch reports.
const pollInterval = 5 * time.Second

// bootstrap writes the data Secret of each KubeadmConfig and keeps its token
// usable. As upstream, it refreshes a token until its owner has Nodes, and from
// then on replaces a pool's token before it expires.
type bootstrap struct{ clients }

// configOwner is the Machine or MachinePool that a KubeadmConfig serves.
type configOwner struct {
	cluster, version             string
	pool, controlPlane, hasNodes bool
}

func (b *bootstrap) setUp(mgr ctrl.Manager) error {
	ofCluster, err := util.ClusterToTypedObjectsMapper(b.Client, &bootstrapv1.KubeadmConfigList{}, mgr.GetScheme())
	if err != nil {
		return err
	}
	adoptedOrPaused := whenChanged(func(config *bootstrapv1.KubeadmConfig) string {
		return fmt.Sprint(ownerReference(config).UID, annotations.HasPaused(config))
	})
	return ctrl.NewControllerManagedBy(mgr).
		For(&bootstrapv1.KubeadmConfig{}, builder.WithPredicates(adoptedOrPaused)).
		Watches(&clusterv1.Cluster{}, handler.EnqueueRequestsFromMapFunc(ofCluster), builder.WithPredicates(clusterAdvanced)).
		WithOptions(workers).
		Complete(b)
}

// Reconcile implements reconcile.Reconciler.
func (b *bootstrap) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	config, cluster := &bootstrapv1.KubeadmConfig{}, &clusterv1.Cluster{}
	if err := b.Get(ctx, request.NamespacedName, config); err != nil || ownerReference(config).Name == "" {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	owner, err := b.owner(ctx, config)
	if err == nil {
		err = b.Get(ctx, client.ObjectKey{Namespace: config.Namespace, Name: owner.cluster}, cluster)
	}
	if err == nil {
		mayStart := provisioned(cluster) && (owner.controlPlane || initialized(cluster))
		if !mayStart || annotations.IsPaused(cluster, config) || !cluster.DeletionTimestamp.IsZero() {
			return ctrl.Result{}, nil
		}
		err = b.maintain(ctx, config, owner, cluster)
	}
	switch {
	case apierrors.IsNotFound(err): // the owner is not cached yet, or a file's Secret is to come
		return ctrl.Result{RequeueAfter: pollInterval}, nil
	case err != nil || owner.hasNodes && !owner.pool:
		return ctrl.Result{}, err
	default:
		return ctrl.Result{RequeueAfter: tokenInterval}, nil
	}
}

func ownerReference(config *bootstrapv1.KubeadmConfig) metav1.OwnerReference {
	for _, reference := range config.OwnerReferences {
		if reference.Kind == "Machine" || reference.Kind == "MachinePool" {
			return reference
		}
	}
	return metav1.OwnerReference{}
}

func (b *bootstrap) owner(ctx context.Context, config *bootstrapv1.KubeadmConfig) (configOwner, error) {
	reference := ownerReference(config)
	key := client.ObjectKey{Namespace: config.Namespace, Name: reference.Name}
	if reference.Kind == "MachinePool" {
		pool := &clusterv1.MachinePool{}
		err := b.Get(ctx, key, pool)
		complete := pool.Spec.Replicas != nil && len(pool.Status.NodeRefs) == int(*pool.Spec.Replicas)
		return configOwner{cluster: pool.Spec.ClusterName, version: pool.Spec.Template.Spec.Version, pool: true, hasNodes: complete}, err
	}
	machine := &clusterv1.Machine{}
	err := b.Get(ctx, key, machine)
	return configOwner{
		cluster: machine.Spec.ClusterName, version: machine.Spec.Version,
		controlPlane: util.IsControlPlaneMachine(machine), hasNodes: machine.Status.NodeRef.IsDefined(),
	}, err
}

// maintain takes the data Secret as the record of what was issued, because a
// move keeps it and drops the status.
func (b *bootstrap) maintain(ctx context.Context, config *bootstrapv1.KubeadmConfig, owner configOwner, cluster *clusterv1.Cluster) error {
	var data Data
	stored := &corev1.Secret{}
	err := b.Get(ctx, client.ObjectKeyFromObject(config), stored)
	if apierrors.IsNotFound(err) {
		data, err = b.write(ctx, config, owner, cluster)
	} else if err == nil {
		data, _ = ParseData(stored.Data["value"])
		if data.Token != "" && (owner.pool || !owner.hasNodes) {
			data, err = b.renew(ctx, data, config, owner, cluster)
		}
	}
	if err != nil {
		return err
	}
	// Providers learn of a pool's new data from this change of its config.
	if owner.pool && config.Spec.JoinConfiguration.Discovery.BootstrapToken.Token != data.Token {
		patch := fmt.Appendf(nil, `{"spec":{"joinConfiguration":{"discovery":{"bootstrapToken":{"token":%q}}}}}`, data.Token)
		if err := b.Patch(ctx, config, client.RawPatch(types.MergePatchType, patch)); err != nil {
			return err
		}
	}
	if config.Status.DataSecretName != "" {
		return nil
	}
	patch := fmt.Appendf(nil, `{"status":{"dataSecretName":%q,"initialization":{"dataSecretCreated":true}}}`, config.Name)
	return b.Status().Patch(ctx, config, client.RawPatch(types.MergePatchType, patch))
}

func (b *bootstrap) renew(
	ctx context.Context, data Data, config *bootstrapv1.KubeadmConfig, owner configOwner, cluster *clusterv1.Cluster,
) (Data, error) {
	tokens, err := b.tokens(ctx, cluster)
	if err != nil {
		return data, err
	}
	remaining, err := tokens.remaining(ctx, data.Token)
	switch {
	case err != nil:
		return data, err
	case owner.pool && (remaining == 0 || owner.hasNodes && remaining < rotateWithin):
		return b.write(ctx, config, owner, cluster)
	case !owner.hasNodes && remaining < refreshWithin:
		return data, tokens.issue(ctx, data.Token)
	default:
		return data, nil
	}
}

// write stores new bootstrap data, with a new token unless it founds the cluster.
func (b *bootstrap) write(
	ctx context.Context, config *bootstrapv1.KubeadmConfig, owner configOwner, cluster *clusterv1.Cluster,
) (Data, error) {
	data := Data{
		Cluster: cluster.Name, Endpoint: cluster.Spec.ControlPlaneEndpoint.String(),
		Version: owner.version, ControlPlane: owner.controlPlane,
	}
	if owner.pool {
		data.Pool = config.Namespace + "/" + ownerReference(config).Name
	}
	if err := b.checkFiles(ctx, config); err != nil {
		return data, err
	}
	if initialized(cluster) {
		tokens, err := b.tokens(ctx, cluster)
		if err != nil {
			return data, err
		}
		data.Token = newToken(config.Name)
		if err := tokens.issue(ctx, data.Token); err != nil {
			return data, err
		}
	}
	controller := metav1.NewControllerRef(config, bootstrapv1.GroupVersion.WithKind("KubeadmConfig"))
	secret := clusterSecret(config.Name, cluster, controller, data.Encode())
	secret.Data["format"] = []byte(bootstrapv1.CloudConfig)
	err := b.Create(ctx, secret)
	if apierrors.IsAlreadyExists(err) {
		err = b.Update(ctx, secret)
	}
	return data, err
}

// checkFiles fails until every Secret that a file takes its content from exists.
func (b *bootstrap) checkFiles(ctx context.Context, config *bootstrapv1.KubeadmConfig) error {
	for _, file := range config.Spec.Files {
		source := file.ContentFrom.Secret
		if source.Name == "" {
			continue
		}
		secret := &corev1.Secret{}
		if err := b.Get(ctx, client.ObjectKey{Namespace: config.Namespace, Name: source.Name}, secret); err != nil {
			return err
		}
		if _, ok := secret.Data[source.Key]; !ok {
			return fmt.Errorf("file %s: Secret %s has no key %q", file.Path, source.Name, source.Key)
		}
	}
	return nil
}

func (b *bootstrap) tokens(ctx context.Context, cluster *clusterv1.Cluster) (tokens, error) {
	workload, err := b.workload(ctx, cluster)
	if err != nil {
		return tokens{}, err
	}
	return tokens{workload.Secrets(metav1.NamespaceSystem)}, nil
}
