package gateway

import (
	"errors"
	"net/http"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/azsim/azsim/harness/internal/apiserver"
)

var crdResource = apiserver.CRDs.WithVersion("v1")

// crdFinalizer keeps a deleted CRD until its objects are gone.
const crdFinalizer = apiextensionsv1.CustomResourceCleanupFinalizer

// initialCRD returns a CRD that every cluster starts with, as its server has it.
func initialCRD(given *apiextensionsv1.CustomResourceDefinition) *object {
	crd := apiserver.InitialCRD(given)
	return newObject(crdResource, encode(crd), stamps{
		uid: string(crd.UID), actualUID: string(crd.UID),
		version: crd.ResourceVersion, actualVersion: crd.ResourceVersion, created: timestamp(crd.CreationTimestamp.Time),
	})
}

// crdOf returns the CRD that defines a resource, or nil.
func (m *mirror) crdOf(resource schema.GroupVersionResource) *object {
	return m.table(crdResource).get("", resource.GroupResource().String())
}

// describeCustom is [Server.describe] for a custom resource. Asking the server
// would have it compile the CRD, and could have it call a conversion webhook.
func describeCustom(d *apiserver.Definition, q *request, selector fields.Selector) (schema.GroupVersionKind, reply) {
	version, namespaced := d.Version(q.resource.Version), d.CRD.Spec.Scope == apiextensionsv1.NamespaceScoped
	if !d.Serves(q.resource.Version) || q.namespace != "" && !namespaced {
		notServed := apierrors.NewGenericServerResponse(http.StatusNotFound, "", schema.GroupResource{}, "", "", 0, false)
		return schema.GroupVersionKind{}, refusal(notServed)
	}
	for _, requirement := range selector.Requirements() {
		name := requirement.Field
		if name != "metadata.name" && (name != "metadata.namespace" || !namespaced) &&
			!slices.Contains(version.SelectableFields, apiextensionsv1.SelectableField{JSONPath: "." + name}) {
			return schema.GroupVersionKind{}, refusal(apierrors.NewBadRequest("field label not supported: " + name))
		}
	}
	return q.resource.GroupVersion().WithKind(d.CRD.Spec.Names.Kind), success(nil)
}

// checkTerminating refuses a write that would create an object of a deleted CRD.
func (c *Cluster) checkTerminating(q *request) *apierrors.StatusError {
	c.mu.Lock()
	defer c.mu.Unlock()
	crd := c.crdOf(q.resource)
	creates := q.verb == verbCreate || q.verb == verbApply && c.table(q.resource).get(q.namespace, q.name) == nil
	if crd == nil || !crd.deleting() || !creates {
		return nil
	}
	return apierrors.NewForbidden(q.resource.GroupResource(), q.name,
		errors.New("create not allowed while custom resource definition is terminating"))
}

// endOutdatedWatches ends the watches of the CRDs that have changed or gone since
// the cluster served before, as a server does when it replaces their storage.
func (c *Cluster) endOutdatedWatches(before apiserver.Definitions) {
	outdated := sets.New[string]()
	for resource, d := range before {
		if c.store.Definitions()[resource] != d {
			outdated.Insert(resource.Resource)
		}
	}
	c.BreakWatches(func(_, resource string) bool { return outdated.Has(resource) })
}

func (c *Cluster) noticeForCRDs(made change) {
	crd := c.crdOf(made.latest().resource)
	if made.latest().resource == crdResource {
		crd = made.after
	}
	if crd != nil && crd.finalizing(crdFinalizer) {
		c.controllers.crds.add(crd)
	}
}

// planCRD deletes the objects of a deleted CRD, and then lets it go.
func (c *Cluster) planCRD(crd *object) plan {
	objects := c.find(schema.ParseGroupResource(crd.name).WithVersion(""), selector{})
	if len(objects) == 0 && crd.finalizing(crdFinalizer) {
		return perform(removeFinalizer(crd, crdFinalizer))
	}
	return removeFirst(objects)
}
