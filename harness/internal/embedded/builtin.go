package embedded

import (
	"fmt"
	"net/http"
	"sync"

	"github.com/emicklei/go-restful/v3"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/authorization/authorizerfactory"
	"k8s.io/apiserver/pkg/endpoints"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/registry/generic"
	"k8s.io/apiserver/pkg/registry/generic/registry"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/apiserver/pkg/storage/names"
)

// builtinVersion serves the built-in kinds of one API group with the real REST
// installer, which runs at the group's first request.
type builtinVersion struct {
	version schema.GroupVersion
	kinds   []kind

	once    sync.Once
	err     error
	storage map[string]rest.Storage // by resourcePath
	handler http.Handler
}

// route returns nil for a resource or subresource that the group lacks.
func (v *builtinVersion) route(info *request.RequestInfo) (http.Handler, error) {
	if err := v.install(); err != nil || v.storage[resourcePath(info)] == nil {
		return nil, err
	}
	return v.handler, nil
}

func (v *builtinVersion) install() error {
	v.once.Do(func() {
		if err := v.installRoutes(); err != nil {
			v.err = fmt.Errorf("installing the kinds of %s: %w", v.version, err)
		}
	})
	return v.err
}

func (v *builtinVersion) installRoutes() error {
	v.storage = map[string]rest.Storage{}
	for _, k := range v.kinds {
		store, err := k.newStore()
		if err != nil {
			return err
		}
		for suffix, storage := range k.endpoints(store) {
			v.storage[k.resource().Resource+suffix] = storage
		}
	}
	s := scheme()
	group := endpoints.APIGroupVersion{
		Root: apiRoot(v.version), GroupVersion: v.version, Storage: v.storage, OptionsExternalVersion: &core,
		Serializer: codecs(), ParameterCodec: runtime.NewParameterCodec(s), Namer: meta.NewAccessor(),
		Typer: s, Creater: s, Defaulter: s, Convertor: s, ConvertabilityChecker: s,
		UnsafeConvertor:            runtime.UnsafeObjectConvertor(s),
		TypeConverter:              typesOf(v.version),
		EquivalentResourceRegistry: runtime.NewEquivalentResourceRegistry(),
		Authorizer:                 authorizerfactory.NewAlwaysAllowAuthorizer(),
		Admit:                      admissionChain{},
		MaxRequestBodyBytes:        maxRequestBytes,
	}
	routes := restful.NewContainer()
	routes.Router(restful.CurlyRouter{})
	v.handler = http.HandlerFunc(routes.Dispatch)
	_, _, err := group.InstallREST(routes)
	return err
}

func apiRoot(version schema.GroupVersion) string {
	if version.Group == "" {
		return "/api"
	}
	return "/apis"
}

func (k kind) newStore() (*registry.Store, error) {
	rules := strategy{ObjectTyper: scheme(), NameGenerator: names.SimpleNameGenerator, kind: k}
	store := &registry.Store{
		NewFunc: k.object.DeepCopyObject, NewListFunc: k.list.DeepCopyObject,
		DefaultQualifiedResource: k.resource(), SingularQualifiedResource: k.singular(),
		CreateStrategy: rules, UpdateStrategy: rules, DeleteStrategy: rules, ResetFieldsStrategy: rules,
		TableConvertor:           rest.NewDefaultTableConvertor(k.resource()),
		ReturnDeletedObject:      k.is(returnsDeleted),
		ShouldDeleteDuringUpdate: isFinalized,
	}
	options := &generic.StoreOptions{RESTOptions: storageOptions{codec: k.storageCodec()}, AttrFunc: k.selectable}
	return store, store.CompleteWithOptions(options)
}

// endpoints returns the kind's storage by what follows its name in a path.
func (k kind) endpoints(store *registry.Store) map[string]rest.Storage {
	main := mainStore{store, k}
	served := map[string]rest.Storage{"": main}
	if k.is(hasStatus) {
		served["/status"] = newPartStore(store, "status")
	}
	if k.is(hasScale) {
		served["/scale"] = scaleStore{store, k}
	}
	switch k.object.(type) {
	case *apiextensionsv1.CustomResourceDefinition:
		served[""], served["/status"] = newDefinitionStores(main)
	case *registrationv1.MutatingWebhookConfiguration, *registrationv1.ValidatingWebhookConfiguration:
		rules := configurationStrategy{store.CreateStrategy.(strategy)}
		store.CreateStrategy, store.UpdateStrategy = rules, rules
	case *corev1.Namespace:
		served[""], served["/finalize"] = namespaceStore{main}, newPartStore(store, "finalize")
	case *corev1.Pod:
		served["/eviction"] = evictionStore{store}
	case *corev1.Service:
		allocateForServices(store)
	}
	return served
}

// mainStore adds to a store what discovery says about it.
type mainStore struct {
	*registry.Store
	kind kind
}

func (s mainStore) ShortNames() []string {
	if s.kind.shortName == "" {
		return nil
	}
	return []string{s.kind.shortName}
}

func (s mainStore) Categories() []string {
	if !s.kind.is(inAll) {
		return nil
	}
	return []string{"all"}
}

// partStore narrows a store to get, update and patch of one part of an object.
type partStore struct {
	rest.Patcher
	rest.ResetFieldsStrategy
}

func newPartStore(main *registry.Store, subresource string) partStore {
	store, rules := *main, main.UpdateStrategy.(strategy)
	rules.subresource = subresource
	store.UpdateStrategy, store.ResetFieldsStrategy = rules, rules
	return partStore{&store, &store}
}

func (partStore) Destroy() {}
