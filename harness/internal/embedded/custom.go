package embedded

import (
	"crypto/sha256"
	"net/http"
	"net/http/httptest"
	"sync"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	crdserver "k8s.io/apiextensions-apiserver/pkg/apiserver"
	crdinformers "k8s.io/apiextensions-apiserver/pkg/client/informers/externalversions"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apiserver/pkg/authorization/authorizerfactory"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/util/webhook"
	"k8s.io/client-go/rest"
	"k8s.io/kube-openapi/pkg/validation/spec"
	"k8s.io/utils/lru"

	"github.com/azsim/azsim/harness/internal/apiserver"
)

// customResources are the CRDs of a cluster at one moment. Writing a CRD makes new ones.
type customResources struct {
	byName     map[string]*definition
	byResource apiserver.Definitions
	discovery  func() discovery
}

func newCustomResources(byName map[string]*definition) *customResources {
	c := &customResources{byName: byName, byResource: apiserver.Definitions{}}
	for _, d := range byName {
		c.byResource[d.Resource()] = d.Definition
	}
	c.discovery = sync.OnceValue(func() discovery { return newDiscovery(byName) })
	return c
}

// find returns the CRD and the version that a request names, or nil and nil.
func (c *customResources) find(info *request.RequestInfo) (*definition, *apiextensionsv1.CustomResourceDefinitionVersion) {
	if d := c.byName[info.Resource+"."+info.APIGroup]; d != nil {
		return d, d.Version(info.APIVersion)
	}
	return nil, nil
}

func (c *customResources) route(info *request.RequestInfo) (http.Handler, error) {
	if d, version := c.find(info); version != nil {
		for _, resource := range customAPIResources(d.CRD, *version) {
			if resource.Name == resourcePath(info) {
				return d.handler()
			}
		}
	}
	return nil, nil
}

// storedKind returns what the shortcut needs to serve a request, or nil if the
// request is not for the storage version of a CRD.
func (c *customResources) storedKind(info *request.RequestInfo) func() (*customKind, error) {
	d, version := c.find(info)
	if version == nil || !version.Storage || version.Deprecated || d.CRD.Spec.PreserveUnknownFields {
		return nil
	}
	return d.kind
}

// A definition serves one CRD with the real custom resource handler, which
// compiles the CRD's schema and rules at its first request.
type definition struct {
	*apiserver.Definition
	handler func() (http.Handler, error)
	// kind is the storage version, for the shortcut.
	kind func() (*customKind, error)
}

// cachedDefinitions is more than the CRDs of the largest operators.
const cachedDefinitions = 4096

// knownDefinitions holds each *definition of the process by a hash of its spec. They
// hold no objects, so all clusters share them.
var knownDefinitions = lru.New(cachedDefinitions)

// define returns the definition of a defaulted CRD, and may keep crd.
func define(crd *apiextensionsv1.CustomResourceDefinition) *definition {
	encoded, _ := crd.Spec.Marshal() // generated code that cannot fail
	key := sha256.Sum256(encoded)
	if known, found := knownDefinitions.Get(key); found {
		return known.(*definition)
	}
	d := &definition{Definition: apiserver.NewDefinition(crd)}
	d.handler = sync.OnceValues(d.newHandler)
	for _, version := range crd.Spec.Versions {
		if version.Storage {
			d.kind = sync.OnceValues(func() (*customKind, error) { return compileKind(crd, version) })
		}
	}
	knownDefinitions.Add(key, d)
	return d
}

func (d *definition) newHandler() (http.Handler, error) {
	crd := d.WorkingCopy(apiextensionsv1.WebhookClientConfig{URL: new("https://conversions.invalid")})
	apiserver.Establish(crd)
	// The informer is never started: its cache is filled by hand.
	informer := crdinformers.NewSharedInformerFactory(nil, 0).Apiextensions().V1().CustomResourceDefinitions()
	if err := informer.Informer().GetIndexer().Add(crd); err != nil {
		return nil, err
	}
	inProcess := func(webhook.AuthenticationInfoResolver) webhook.AuthenticationInfoResolver {
		return &webhook.AuthenticationInfoResolverDelegator{ClientConfigForFunc: func(string) (*rest.Config, error) {
			return &rest.Config{Transport: conversionTransport{}}, nil
		}}
	}
	return crdserver.NewCustomResourceDefinitionHandler(nil, nil, informer, http.NotFoundHandler(),
		storageOptions{codec: unstructured.UnstructuredJSONScheme, converts: d.Converts()}, admissionChain{}, nil,
		webhook.NewDefaultServiceResolver(), inProcess, 1, authorizerfactory.NewAlwaysAllowAuthorizer(), time.Minute, time.Minute,
		map[string]*spec.Schema{}, // with nil, server-side apply silently ignores the CRD's list keys
		maxRequestBytes)
}

// conversions is the conversion webhook of every handler.
var conversions = apiserver.NewConversions()

type conversionTransport struct{}

func (conversionTransport) RoundTrip(in *http.Request) (*http.Response, error) {
	out := httptest.NewRecorder()
	conversions.ServeHTTP(out, in)
	return out.Result(), nil
}
