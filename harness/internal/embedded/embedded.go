// Package embedded is a Kubernetes API server that lives inside the process.
//
// It is the real request path (the handlers, registry and etcd3 store of
// k8s.io/apiserver, and the custom resource machinery of
// k8s.io/apiextensions-apiserver) over an in-memory tree, with everything that
// runs in the background left out: no listener, etcd, informer, controller or
// watch cache. A kind's handlers are built when it is first used, and all the
// clusters of the process share them. The commonest writes of custom resources
// take a shortcut past those handlers, with the same result.
//
// Custom resources are pruned, defaulted and validated as in kube-apiserver.
// The rules of built-in kinds live in k8s.io/kubernetes, which cannot be
// imported, so their usual defaults and a little of their validation are
// imitated. There are no watches, OpenAPI documents or
// authorization, and the two Event groups are separate stores.
package embedded

import (
	"fmt"
	"net/http"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/registry/rest"

	"github.com/azsim/azsim/harness/internal/apiserver"
)

// maxRequestBytes is kube-apiserver's limit.
const maxRequestBytes = 3 << 20

type backend struct {
	// initial and custom are what every cluster starts with.
	initial *database
	custom  *customResources
}

// New returns a backend whose clusters start with the built-in kinds and crds.
func New(crds []*apiextensionsv1.CustomResourceDefinition) (apiserver.Backend, error) {
	if err := apiserver.CheckCRDs(crds); err != nil {
		return nil, err
	}
	b := &backend{initial: newDatabase()}
	definitions := map[string]*definition{}
	for _, given := range crds {
		crd := apiserver.InitialCRD(given)
		crd.ResourceVersion = ""
		if err := b.initial.seed(crd); err != nil {
			return nil, fmt.Errorf("CRD %s: %w", crd.Name, err)
		}
		definitions[crd.Name] = define(crd)
	}
	for _, name := range systemNamespaces {
		// At the first revision, a write with an outdated version would not conflict.
		b.initial.revision++
		namespace := systemNamespace(name)
		rest.FillObjectMetaSystemFields(namespace)
		if err := b.initial.seed(namespace); err != nil {
			return nil, fmt.Errorf("namespace %s: %w", name, err)
		}
	}
	b.custom = newCustomResources(definitions)
	return b, nil
}

// Open takes constant time: the tree is copied on write.
func (b *backend) Open() (apiserver.Cluster, error) {
	c := &cluster{data: b.initial.fork()}
	c.custom.Store(b.custom)
	return c, nil
}

func (b *backend) Close() error { return nil }

// route returns the handler of a request, or nil if nothing serves it.
func (c *cluster) route(info *request.RequestInfo) (http.Handler, error) {
	if !info.IsResourceRequest {
		return c.custom.Load().discovery().route(info.Path)
	}
	version := schema.GroupVersion{Group: info.APIGroup, Version: info.APIVersion}
	if builtin := builtinVersions()[version]; builtin != nil {
		return builtin.route(info)
	}
	return c.custom.Load().route(info)
}

// notServed names what a request asked for, where kube-apiserver says only
// "404 page not found".
func notServed(info *request.RequestInfo) apiserver.Response {
	what := "the path " + info.Path
	if info.IsResourceRequest {
		version := schema.GroupVersion{Group: info.APIGroup, Version: info.APIVersion}
		what = fmt.Sprintf("the resource %s of %s", resourcePath(info), version)
	}
	return apiserver.Failure(http.StatusNotFound, metav1.StatusReasonNotFound, "the embedded API server does not serve "+what)
}

// resourcePath returns a name such as "pods" or "pods/status".
func resourcePath(info *request.RequestInfo) string {
	if info.Subresource == "" {
		return info.Resource
	}
	return info.Resource + "/" + info.Subresource
}
