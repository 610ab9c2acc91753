package gateway

// This file does the work of kube-controller-manager's namespace controller.

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func (c *Cluster) noticeForNamespaces(made change) {
	o := made.latest()
	if o.namespace == "" && o.resource != namespaceResource {
		return
	}
	if namespace := c.table(namespaceResource).get("", cmp.Or(o.namespace, o.name)); namespace != nil && namespace.deleting() {
		c.controllers.namespaces.add(namespace)
	}
}

// planNamespace empties a deleted namespace, and then lets it go. Nothing else is
// deleted until its Pods are gone.
func (c *Cluster) planNamespace(o *object) plan {
	namespace := typed(o, &corev1.Namespace{})
	finalizer := slices.Index(namespace.Spec.Finalizers, corev1.FinalizerKubernetes)
	if finalizer < 0 {
		return plan{}
	}
	contents := c.find(podResource, selector{namespace: o.name})
	if len(contents) == 0 {
		c.mu.Lock()
		contents = c.contentsOf(o.name)
		c.mu.Unlock()
	}
	if len(contents) == 0 {
		namespace.Spec.Finalizers = slices.Delete(namespace.Spec.Finalizers, finalizer, finalizer+1)
		return perform(update(o, "finalize", namespace))
	}
	return removeFirst(contents)
}

// removeFirst deletes the first of objects that is not being deleted yet.
func removeFirst(objects []*object) plan {
	if i := slices.IndexFunc(objects, func(o *object) bool { return !o.deleting() }); i >= 0 {
		return perform(cascade(objects[i], metav1.DeletePropagationBackground))
	}
	return plan{}
}
