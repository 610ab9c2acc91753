// Package kubeadm stands in for Cluster API's kubeadm bootstrap and control
// plane providers, whose real controllers need certificates, etcd and machines.
//
// The stand-ins keep the parts of the contract that an infrastructure provider
// can see: when bootstrap data appears and changes, how long its token lasts,
// and the order in which control plane Machines come and go. They run no
// kubeadm and report no conditions. Other providers' kinds are rewritten as these.
package kubeadm

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/secret"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/azsim/azsim/harness"
)

const (
	// StandsInForAnnotation names the kind of another provider that an object takes the place of.
	StandsInForAnnotation = "stand-in.cluster.x-k8s.io/kind"
	// HostedAtAnnotation marks a control plane that has no machines. It is
	// empty until the stand-in writes the endpoint at which the cluster is to be served.
	HostedAtAnnotation = "stand-in.cluster.x-k8s.io/hosted-at"
)

var workers = controller.Options{MaxConcurrentReconciles: 10}

// Start runs both stand-ins against a management cluster until the process ends.
func Start(process *harness.Process, management *harness.Cluster) error {
	// These are read seldom, so reading them live is cheaper than watching them.
	live := []client.Object{&corev1.Secret{}, &clusterv1.MachinePool{}}
	options := ctrl.Options{Client: client.Options{Cache: &client.CacheOptions{DisableFor: live}}}
	return process.StartManager(management, options, func(mgr ctrl.Manager) error {
		shared := clients{Client: mgr.GetClient(), live: mgr.GetAPIReader(), userAgent: process.UserAgent()}
		return errors.Join((&bootstrap{shared}).setUp(mgr), (&controlPlane{shared}).setUp(mgr))
	})
}

// clients reaches a management cluster and its workload clusters.
type clients struct {
	client.Client
	live      client.Reader
	userAgent string
}

// workload connects to a workload cluster through its kubeconfig Secret.
func (c clients) workload(ctx context.Context, cluster *clusterv1.Cluster) (corev1client.CoreV1Interface, error) {
	kubeconfig, err := secret.Get(ctx, c, client.ObjectKeyFromObject(cluster), secret.Kubeconfig)
	if err != nil {
		return nil, fmt.Errorf("reading the kubeconfig of %s: %w", cluster.Name, err)
	}
	config, err := clientcmd.RESTConfigFromKubeConfig(kubeconfig.Data[secret.KubeconfigDataName])
	if err != nil {
		return nil, fmt.Errorf("parsing the kubeconfig of %s: %w", cluster.Name, err)
	}
	config.UserAgent, config.ContentType, config.QPS = c.userAgent, "application/json", -1
	return corev1client.NewForConfig(config)
}

// clusterSecret returns a Secret in the form that Cluster API's contracts ask for.
func clusterSecret(name string, cluster *clusterv1.Cluster, owner *metav1.OwnerReference, value []byte) *corev1.Secret {
	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{
			Namespace:       cluster.Namespace,
			Name:            name,
			Labels:          map[string]string{clusterv1.ClusterNameLabel: cluster.Name},
			OwnerReferences: []metav1.OwnerReference{*owner},
		},
		Type: clusterv1.ClusterSecretType,
		Data: map[string][]byte{"value": value},
	}
}

func provisioned(cluster *clusterv1.Cluster) bool {
	return ptr.Deref(cluster.Status.Initialization.InfrastructureProvisioned, false) && cluster.Spec.ControlPlaneEndpoint.IsValid()
}

func initialized(cluster *clusterv1.Cluster) bool {
	return ptr.Deref(cluster.Status.Initialization.ControlPlaneInitialized, false)
}

// whenChanged passes the updates that change what key returns, and all other events.
func whenChanged[T client.Object, K comparable](key func(T) K) predicate.Predicate {
	return predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
		return key(e.ObjectOld.(T)) != key(e.ObjectNew.(T))
	}}
}

// clusterAdvanced passes the changes of a Cluster that either stand-in waits for.
var clusterAdvanced = whenChanged(func(cluster *clusterv1.Cluster) [3]bool {
	return [...]bool{provisioned(cluster), initialized(cluster), ptr.Deref(cluster.Spec.Paused, false)}
})
