package embedded

import (
	"cmp"
	"context"

	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/registry/generic/registry"
	"k8s.io/apiserver/pkg/registry/rest"
)

// evictionStore serves pods/eviction as a plain delete. Disruption budgets are
// not consulted, because no controller keeps their status.
type evictionStore struct{ pods *registry.Store }

func (evictionStore) New() runtime.Object { return &policyv1.Eviction{} }
func (evictionStore) Destroy()            {}

func (evictionStore) GroupVersionKind(schema.GroupVersion) schema.GroupVersionKind {
	return policyv1.SchemeGroupVersion.WithKind("Eviction")
}

func (s evictionStore) Create(ctx context.Context, name string, eviction runtime.Object, validate rest.ValidateObjectFunc, options *metav1.CreateOptions) (runtime.Object, error) {
	if err := validate(ctx, eviction); err != nil {
		return nil, err
	}
	deletion := cmp.Or(eviction.(*policyv1.Eviction).DeleteOptions, &metav1.DeleteOptions{})
	deletion.DryRun = append(deletion.DryRun, options.DryRun...)
	if _, _, err := s.pods.Delete(ctx, name, rest.ValidateAllObjectFunc, deletion); err != nil {
		return nil, err
	}
	return &metav1.Status{Status: metav1.StatusSuccess}, nil
}
