package embedded

import (
	"context"
	"reflect"
	"sync"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/validation"
	crdserver "k8s.io/apiextensions-apiserver/pkg/apiserver"
	generated "k8s.io/apiextensions-apiserver/pkg/generated/openapi"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/endpoints/openapi"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/apiserver/pkg/storage"
	storageerrors "k8s.io/apiserver/pkg/storage/errors"
	"k8s.io/apiserver/pkg/util/dryrun"
	"k8s.io/kube-openapi/pkg/builder3"
	"k8s.io/kube-openapi/pkg/common"

	"github.com/azsim/azsim/harness/internal/apiserver"
)

// newDefinitionStores returns the endpoints of CRDs and of their status.
func newDefinitionStores(main mainStore) (whole, status rest.Storage) {
	rules := crdStrategy{main.CreateStrategy.(strategy)}
	main.CreateStrategy, main.UpdateStrategy = rules, rules
	part := *main.Store
	rules.subresource = "status"
	part.UpdateStrategy, part.ResetFieldsStrategy = rules, rules
	return crdStore{main}, partStore{&part, &part}
}

// crdStrategy validates a CRD with the real code, and establishes it at once.
type crdStrategy struct{ strategy }

func (s crdStrategy) PrepareForCreate(ctx context.Context, object runtime.Object) {
	crd := object.(*apiextensionsv1.CustomResourceDefinition)
	s.strategy.PrepareForCreate(ctx, crd)
	apiextensionsv1.SetObjectDefaults_CustomResourceDefinition(crd)
	apiserver.Establish(crd)
}

func (s crdStrategy) PrepareForUpdate(ctx context.Context, object, old runtime.Object) {
	crd := object.(*apiextensionsv1.CustomResourceDefinition)
	apiextensionsv1.SetObjectDefaults_CustomResourceDefinition(crd)
	s.strategy.PrepareForUpdate(ctx, crd, old)
	if s.subresource == "" {
		apiserver.Establish(crd)
	}
}

func (crdStrategy) Validate(ctx context.Context, object runtime.Object) field.ErrorList {
	crd := object.(*apiextensionsv1.CustomResourceDefinition)
	return append(validation.ValidateCustomResourceDefinition(ctx, internalCRD(crd)), checkNames(ctx, crd)...)
}

func (crdStrategy) ValidateUpdate(ctx context.Context, object, oldObject runtime.Object) field.ErrorList {
	crd, old := object.(*apiextensionsv1.CustomResourceDefinition), oldObject.(*apiextensionsv1.CustomResourceDefinition)
	if reflect.DeepEqual(crd.Spec, old.Spec) { // validating the schemas again would be most of the work
		var versions []apiextensions.CustomResourceDefinitionVersion
		for _, v := range crd.Spec.Versions {
			versions = append(versions, apiextensions.CustomResourceDefinitionVersion{Name: v.Name, Storage: v.Storage})
		}
		path := field.NewPath("status", "storedVersions")
		return validation.ValidateCustomResourceDefinitionStoredVersions(crd.Status.StoredVersions, versions, path)
	}
	return append(validation.ValidateCustomResourceDefinitionUpdate(ctx, internalCRD(crd), internalCRD(old)), checkNames(ctx, crd)...)
}

// internalCRD returns a CRD in the form that validation takes, less its caBundle:
// there is no TLS, and no cert-manager to replace a placeholder.
func internalCRD(crd *apiextensionsv1.CustomResourceDefinition) *apiextensions.CustomResourceDefinition {
	internal := &apiextensions.CustomResourceDefinition{}
	// This fails only on malformed JSON in a default or an enum, which decoding has ruled out.
	utilruntime.Must(crdserver.Scheme.Convert(crd.DeepCopy(), internal, nil))
	if conversion := internal.Spec.Conversion; conversion != nil && conversion.WebhookClientConfig != nil {
		conversion.WebhookClientConfig.CABundle = nil
	}
	return internal
}

// checkNames refuses a CRD that kube-apiserver would store but never establish.
func checkNames(ctx context.Context, crd *apiextensionsv1.CustomResourceDefinition) field.ErrorList {
	if name := nameInUse(callFrom(ctx).definitions, crd); name != "" {
		return field.ErrorList{field.Invalid(field.NewPath("spec", "names"), name, "is already in use in "+crd.Spec.Group)}
	}
	return nil
}

// nameInUse returns a name of crd that another CRD has, or "".
func nameInUse(others apiserver.Definitions, crd *apiextensionsv1.CustomResourceDefinition) (name string) {
	for _, other := range others {
		name = max(name, other.SharedName(crd))
	}
	return name
}

// crdStore only marks a deleted CRD as terminating. Whoever deletes its objects
// then removes the finalizer.
type crdStore struct{ mainStore }

func (s crdStore) Delete(ctx context.Context, name string, validate rest.ValidateObjectFunc, options *metav1.DeleteOptions,
) (runtime.Object, bool, error) {
	object, err := s.Get(ctx, name, &metav1.GetOptions{})
	if err != nil {
		return nil, false, err
	}
	if object.(apiObject).GetDeletionTimestamp() != nil {
		return s.Store.Delete(ctx, name, validate, options)
	}
	mark := storage.SimpleUpdate(func(object runtime.Object) (runtime.Object, error) {
		crd := object.(*apiextensionsv1.CustomResourceDefinition)
		if err := validate(ctx, crd); err != nil {
			return nil, err
		}
		crd.DeletionTimestamp = new(metav1.Now())
		if !apihelpers.CRDHasFinalizer(crd, apiextensionsv1.CustomResourceCleanupFinalizer) {
			crd.Finalizers = append(crd.Finalizers, apiextensionsv1.CustomResourceCleanupFinalizer)
		}
		crd.Status.Conditions = append(crd.Status.Conditions, apiextensionsv1.CustomResourceDefinitionCondition{
			Type: apiextensionsv1.Terminating, Status: apiextensionsv1.ConditionTrue, LastTransitionTime: apiserver.LongAgo,
			Reason: "InstanceDeletionInProgress", Message: "CustomResource deletion is in progress",
		})
		return crd, nil
	})
	key, err := s.KeyFunc(ctx, name)
	if err != nil {
		return nil, false, err
	}
	out, preconditions := s.New(), (*storage.Preconditions)(options.Preconditions)
	err = s.Storage.GuaranteedUpdate(ctx, key, out, false, preconditions, mark, dryrun.IsDryRun(options.DryRun), nil)
	return out, false, storageerrors.InterpretUpdateError(err, s.DefaultQualifiedResource, name)
}

// typesOf returns the schemas by which the fields of a built-in group are managed.
// client-go has those of every group but the CRDs'.
func typesOf(version schema.GroupVersion) managedfields.TypeConverter {
	if version != apiextensionsv1.SchemeGroupVersion {
		return builtinTypes{}
	}
	return crdTypes()
}

var crdTypes = sync.OnceValue(func() managedfields.TypeConverter {
	config := &common.OpenAPIV3Config{
		GetDefinitions: generated.GetOpenAPIDefinitions, GetDefinitionName: openapi.NewDefinitionNamer(scheme()).GetDefinitionName,
	}
	models, err := builder3.BuildOpenAPIDefinitionsForResources(config, apiextensionsv1.CustomResourceDefinition{}.OpenAPIModelName())
	utilruntime.Must(err) // the input is generated code
	types, err := managedfields.NewTypeConverter(models, false)
	utilruntime.Must(err)
	return types
})
