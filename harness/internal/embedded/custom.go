package embedded

import (
	"net/http"
	"sync"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	crdserver "k8s.io/apiextensions-apiserver/pkg/apiserver"
	crdinformers "k8s.io/apiextensions-apiserver/pkg/client/informers/externalversions"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/authorization/authorizerfactory"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/util/webhook"
	"k8s.io/kube-openapi/pkg/validation/spec"
)

// customResources serves the CRDs with the real custom resource handler, which
// compiles a CRD's schema and rules at its first request.
type customResources struct {
	handler http.Handler
	// served holds resourcePaths.
	served sets.Set[schema.GroupVersionResource]
	// stored holds the storage versions, for the shortcut.
	stored map[schema.GroupVersionResource]func() (*customKind, error)
}

func newCustomResources(crds []*apiextensionsv1.CustomResourceDefinition) (*customResources, error) {
	c := &customResources{served: sets.New[schema.GroupVersionResource](), stored: map[schema.GroupVersionResource]func() (*customKind, error){}}
	// The informer is never started: its cache is filled by hand.
	informer := crdinformers.NewSharedInformerFactory(nil, 0).Apiextensions().V1().CustomResourceDefinitions()
	for _, crd := range crds {
		if err := informer.Informer().GetIndexer().Add(crd); err != nil {
			return nil, err
		}
		for _, version := range crd.Spec.Versions {
			if version.Storage && !version.Deprecated && !crd.Spec.PreserveUnknownFields {
				resource := schema.GroupVersionResource{Group: crd.Spec.Group, Version: version.Name, Resource: crd.Spec.Names.Plural}
				c.stored[resource] = sync.OnceValues(func() (*customKind, error) { return compileKind(crd, version) })
			}
			for _, resource := range customAPIResources(crd, version) {
				c.served.Insert(schema.GroupVersionResource{Group: crd.Spec.Group, Version: version.Name, Resource: resource.Name})
			}
		}
	}
	var err error
	c.handler, err = crdserver.NewCustomResourceDefinitionHandler(nil, nil, informer, http.NotFoundHandler(),
		storageOptions{unstructured.UnstructuredJSONScheme}, admissionChain{}, nil, webhook.NewDefaultServiceResolver(),
		func(resolver webhook.AuthenticationInfoResolver) webhook.AuthenticationInfoResolver { return resolver },
		1, authorizerfactory.NewAlwaysAllowAuthorizer(), time.Minute, time.Minute,
		map[string]*spec.Schema{}, // with nil, server-side apply silently ignores the CRD's list keys
		maxRequestBytes)
	return c, err
}

func (c *customResources) route(info *request.RequestInfo) (http.Handler, error) {
	if !c.served.Has(schema.GroupVersionResource{Group: info.APIGroup, Version: info.APIVersion, Resource: resourcePath(info)}) {
		return nil, nil
	}
	return c.handler, nil
}

// established does the work of the naming and establishing controllers.
func established(given *apiextensionsv1.CustomResourceDefinition) *apiextensionsv1.CustomResourceDefinition {
	crd := given.DeepCopy()
	crd.ResourceVersion, crd.Generation = "", 1
	apiextensionsv1.SetObjectDefaults_CustomResourceDefinition(crd)
	// The handler delays creates until a CRD has been established for a while.
	longAgo := metav1.Unix(1, 0)
	crd.Status.AcceptedNames = crd.Spec.Names
	crd.Status.Conditions = []apiextensionsv1.CustomResourceDefinitionCondition{
		{Type: apiextensionsv1.NamesAccepted, Status: "True", LastTransitionTime: longAgo, Reason: "NoConflicts", Message: "no conflicts found"},
		{Type: apiextensionsv1.Established, Status: "True", LastTransitionTime: longAgo, Reason: "InitialNamesAccepted", Message: "the initial names have been accepted"},
	}
	return crd
}
