package gateway

// This file does the work of kube-controller-manager's garbage collector.

import (
	"net/http"
	"reflect"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
)

func (c *Cluster) noticeForGarbage(made change) {
	queue, o := &c.controllers.garbage, made.after
	if o == nil || o.awaitsDependents() {
		for _, dependent := range c.dependentsOf(made.latest().uid()) {
			queue.add(dependent)
		}
	}
	var formerOwners []metav1.OwnerReference
	if made.before != nil {
		formerOwners = made.before.owners
	}
	if o != nil && (o.awaitsDependents() || o.orphansDependents() || !reflect.DeepEqual(o.owners, formerOwners)) {
		queue.add(o)
	}
	for _, ref := range formerOwners {
		if owner := c.byUID[ref.UID]; owner != nil && (owner.awaitsDependents() || owner.orphansDependents()) {
			queue.add(owner)
		}
	}
}

func (o *object) awaitsDependents() bool  { return o.finalizing(metav1.FinalizerDeleteDependents) }
func (o *object) orphansDependents() bool { return o.finalizing(metav1.FinalizerOrphanDependents) }

// planGarbage finds an object's dependents by UID alone, but its owners by kind
// and name, as the real collector does.
func (c *Cluster) planGarbage(o *object) plan {
	c.mu.Lock()
	dependents := c.dependentsOf(o.uid())
	c.mu.Unlock()
	isToThis := func(ref metav1.OwnerReference) bool { return ref.UID == o.uid() }
	blocks := func(dependent *object) bool {
		return slices.ContainsFunc(dependent.owners, func(ref metav1.OwnerReference) bool {
			return isToThis(ref) && ptr.Deref(ref.BlockOwnerDeletion, false)
		})
	}
	switch {
	case o.orphansDependents() && len(dependents) > 0:
		return perform(setOwners(dependents[0], slices.DeleteFunc(slices.Clone(dependents[0].owners), isToThis)))
	case o.orphansDependents():
		return perform(removeFinalizer(o, metav1.FinalizerOrphanDependents))
	case o.awaitsDependents() && !slices.ContainsFunc(dependents, blocks):
		return perform(removeFinalizer(o, metav1.FinalizerDeleteDependents))
	case o.deleting():
		return plan{}
	default:
		return c.planDependent(o, dependents)
	}
}

// planDependent deletes an object whose owners are all gone or waiting for it.
// If others remain, it only drops the references.
func (c *Cluster) planDependent(o *object, dependents []*object) plan {
	var staying []metav1.OwnerReference
	awaited := false
	for _, ref := range o.owners {
		switch owner, valid := c.findOwner(o, ref); {
		case !valid: // a CRD may yet bring the kind
			return plan{again: retryDelay}
		case owner == nil:
		case owner.awaitsDependents():
			awaited = true
		default:
			staying = append(staying, ref)
		}
	}
	switch {
	case len(staying) == len(o.owners):
		return plan{}
	case len(staying) > 0:
		return perform(setOwners(o, staying))
	case awaited && slices.ContainsFunc(dependents, (*object).awaitsDependents): // this may be a cycle
		return perform(unblockOwners(o), cascade(o, metav1.DeletePropagationForeground))
	case awaited && len(dependents) > 0:
		return perform(cascade(o, metav1.DeletePropagationForeground))
	case slices.Contains(o.finalizers, metav1.FinalizerOrphanDependents):
		return perform(cascade(o, metav1.DeletePropagationOrphan))
	case slices.Contains(o.finalizers, metav1.FinalizerDeleteDependents):
		return perform(cascade(o, metav1.DeletePropagationForeground))
	default:
		return perform(cascade(o, metav1.DeletePropagationBackground))
	}
}

// findOwner returns the object that one of o's references names, or nil. A
// reference is invalid if its kind is not served in its version, or if it leads
// from a cluster-scoped object into a namespace.
func (c *Cluster) findOwner(o *object, ref metav1.OwnerReference) (owner *object, valid bool) {
	resource, namespaced := c.resourceOf(schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind))
	if resource.Resource == "" || namespaced && o.namespace == "" {
		return nil, false
	}
	t := target{resource: resource, name: ref.Name}
	if namespaced {
		t.namespace = o.namespace
	}
	if owner := c.get(t); owner != nil && owner.uid() == ref.UID {
		return owner, true
	}
	return nil, true
}

// resourceOf returns the resource that serves a kind in its version, or the zero
// resource. Like client-go's mapper, it also knows each kind in lower case.
func (c *Cluster) resourceOf(gvk schema.GroupVersionKind) (_ schema.GroupVersionResource, namespaced bool) {
	is := func(kind string) bool { return gvk.Kind == kind || gvk.Kind == strings.ToLower(kind) }
	if definitions := c.store.Definitions(); definitions.HasGroup(gvk.Group) {
		for resource, d := range definitions {
			if resource.Group == gvk.Group && is(d.CRD.Spec.Names.Kind) && d.Serves(gvk.Version) {
				return resource.WithVersion(gvk.Version), d.CRD.Spec.Scope == apiextensionsv1.NamespaceScoped
			}
		}
		return schema.GroupVersionResource{}, false
	}
	path := target{resource: gvk.GroupVersion().WithResource("")}.urlPath()
	discovery := c.server.discover(c.store, &request{path: path, accept: runtime.ContentTypeJSON})
	for _, resource := range gjson.GetBytes(discovery.body, "resources").Array() {
		if name := resource.Get("name").Str; is(resource.Get("kind").Str) && !strings.Contains(name, "/") {
			return gvk.GroupVersion().WithResource(name), resource.Get("namespaced").Bool()
		}
	}
	return schema.GroupVersionResource{}, false
}

func unblockOwners(o *object) call {
	owners := slices.Clone(o.owners)
	for i, ref := range owners {
		if ptr.Deref(ref.BlockOwnerDeletion, false) {
			owners[i].BlockOwnerDeletion = new(false)
		}
	}
	return setOwners(o, owners)
}

func setOwners(o *object, owners []metav1.OwnerReference) call {
	return patchMetadata(o, "ownerReferences", encode(owners))
}

func removeFinalizer(o *object, finalizer string) call {
	kept := slices.DeleteFunc(slices.Clone(o.finalizers), func(f string) bool { return f == finalizer })
	return patchMetadata(o, "finalizers", encode(kept))
}

// patchMetadata replaces a list, unless the object has changed meanwhile.
func patchMetadata(o *object, field string, list []byte) call {
	patch := `{"metadata":{"resourceVersion":"` + o.stamps.version + `","` + field + `":` + string(list) + `}}`
	return call{http.MethodPatch, string(types.MergePatchType), o.target, []byte(patch)}
}
