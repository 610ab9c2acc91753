package harness

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/azsim/azsim/harness/internal/pod"
	"github.com/azsim/azsim/internal/release"
)

// A Container says which program one container of a manifest is.
type Container struct {
	// Name is the container's, or DEPLOYMENT/CONTAINER if several have that name.
	Name string
	// Path is a file that `sim build` or simtest.Build made.
	Path string
	// Process names its first replica. The others get ".2", ".3" and so on added.
	// Empty means the container's name.
	Process string
}

// An InstallError is an API server's refusal of one of the objects given to [World.Install].
type InstallError struct {
	// Object is the one that was refused.
	Object *unstructured.Unstructured
	// Cause is the server's error.
	Cause error
}

func (e *InstallError) Error() string {
	return fmt.Sprintf("installing %s %s: %v", e.Object.GetKind(), e.Object.GetName(), e.Cause)
}

// Unwrap returns the cause.
func (e *InstallError) Unwrap() error { return e.Cause }

// Install applies what a controller's makers ship: CRDs, RBAC, webhook
// configurations, Services and Deployments. It then runs each of the containers as a
// program, with the manifest's arguments, variables, volumes, probes, replicas and
// service account, and lets time pass until one replica of each is ready.
//
// A cert-manager Certificate becomes a Secret with a made-up certificate. An object
// of any other kind that is not served is skipped, with a note in the trace.
func (w *World) Install(c *Cluster, objects []*unstructured.Unstructured, containers ...Container) error {
	all, err := release.Containers(objects)
	if err != nil {
		return err
	}
	chosen := make([]release.Container, len(containers))
	for i, container := range containers {
		if chosen[i], err = release.Find(all, container.Name); err != nil {
			return err
		}
		if _, err := checkProgram(container.Path); err != nil {
			return err
		}
	}
	inOrder := slices.SortedStableFunc(slices.Values(objects), func(a, b *unstructured.Unstructured) int {
		return cmp.Compare(installOrder[a.GetKind()], installOrder[b.GetKind()])
	})
	for _, o := range inOrder {
		if err := w.installObject(c, o.DeepCopy()); err != nil {
			return &InstallError{Object: o, Cause: err}
		}
	}

	processes := make([][]string, len(containers))
	for i, container := range containers {
		processes[i] = chosen[i].Processes(cmp.Or(container.Process, chosen[i].Spec.Name))
		for ordinal, name := range processes[i] {
			r := &replica{cluster: c, pod: chosen[i].Pod.DeepCopy(), container: chosen[i].Spec, installed: true}
			r.pod.Name = cmp.Or(r.pod.Name, fmt.Sprint(chosen[i].Workload.GetName(), "-", ordinal))
			if err := w.startReplica(name, container.Path, r); err != nil {
				return err
			}
		}
	}
	for _, replicas := range processes {
		if err := w.awaitReady(replicas...); err != nil {
			return err
		}
	}
	return nil
}

// installOrder puts first what other objects need, and last what would refuse
// them while its program is not yet up.
var installOrder = map[string]int{
	"Namespace": -2, "CustomResourceDefinition": -1,
	"MutatingWebhookConfiguration": 1, "ValidatingWebhookConfiguration": 1,
}

func (w *World) installObject(c *Cluster, o *unstructured.Unstructured) error {
	ctx, user := w.Context(), w.Actor(userName).Client(c)
	namespace := cmp.Or(o.GetNamespace(), metav1.NamespaceDefault)
	if o.GroupVersionKind().GroupKind().String() == "Certificate.cert-manager.io" {
		name, _, _ := unstructured.NestedString(o.Object, "spec", "secretName")
		secret := &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}, Type: corev1.SecretTypeTLS, Data: pod.Serving(),
		}
		return cmp.Or(w.ensureNamespace(c, namespace), client.IgnoreAlreadyExists(user.Create(ctx, secret.DeepCopy())))
	}
	namespaced, err := user.IsObjectNamespaced(o)
	if o.SetNamespace(""); namespaced {
		o.SetNamespace(namespace)
		err = w.ensureNamespace(c, namespace)
	}
	if err == nil {
		err = user.Apply(ctx, client.ApplyConfigurationFromUnstructured(o), client.FieldOwner("install"), client.ForceOwnership)
	}
	if meta.IsNoMatchError(err) || apierrors.IsMethodNotSupported(err) {
		w.Note("skipping %s %s: the cluster does not serve that kind", o.GetKind(), o.GetName())
		return nil
	}
	return err
}

// ensureNamespace makes a namespace that a manifest takes for granted, as helm template's do.
func (w *World) ensureNamespace(c *Cluster, name string) error {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}
	if err := c.Reader().Get(w.Context(), client.ObjectKeyFromObject(namespace), namespace); !apierrors.IsNotFound(err) {
		return err
	}
	return w.Actor(userName).Client(c).Create(w.Context(), namespace)
}
