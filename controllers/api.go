package controllers

//go:generate go run sigs.k8s.io/controller-tools/cmd/controller-gen@v0.21.0 object crd:maxDescLen=0 paths=./api/... paths=./internal/asomanagedapi output:crd:dir=crds

import (
	"encoding/json"
	"errors"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	containerservice "github.com/azsim/azsim/controllers/api/asoapi/containerservice/v1api20250801"
	network2020 "github.com/azsim/azsim/controllers/api/asoapi/network/v1api20201101"
	network2022 "github.com/azsim/azsim/controllers/api/asoapi/network/v1api20220701"
	resources "github.com/azsim/azsim/controllers/api/asoapi/resources/v1api20200601"
	infrav1 "github.com/azsim/azsim/controllers/api/v1beta1"
	"github.com/azsim/azsim/controllers/internal/asomanagedapi"
)

// AddToScheme registers every kind that the provider and the ASO operator use.
func AddToScheme(scheme *runtime.Scheme) error {
	builder := runtime.NewSchemeBuilder(
		clientgoscheme.AddToScheme, clusterv1.AddToScheme, infrav1.AddToScheme, asomanagedapi.AddToScheme,
		resources.AddToScheme, network2020.AddToScheme, network2022.AddToScheme, containerservice.AddToScheme,
	)
	return builder.AddToScheme(scheme)
}

// Default fills in an object's spec as upstream's mutating webhooks do, and
// keeps the fields it does not know. Kinds without defaults are left alone.
// A field of the wrong type gives a *field.Error.
func Default(object *unstructured.Unstructured) error {
	rules, ok := admissionRules[object.GetKind()]
	if !ok || object.GroupVersionKind().GroupVersion() != infrav1.GroupVersion {
		return nil
	}
	return rules.setDefaults(object)
}

// Validate checks an object as upstream's validating webhooks do. old is the
// stored object, or nil when there is none.
func Validate(object, old *unstructured.Unstructured) field.ErrorList {
	rules, ok := admissionRules[object.GetKind()]
	if !ok || object.GroupVersionKind().GroupVersion() != infrav1.GroupVersion {
		return nil
	}
	return rules.validate(object, old)
}

var admissionRules = map[string]interface {
	setDefaults(object *unstructured.Unstructured) error
	validate(object, old *unstructured.Unstructured) field.ErrorList
}{
	"AzureCluster":             rulesOf[infrav1.AzureCluster, *infrav1.AzureCluster]{},
	"AzureMachine":             rulesOf[infrav1.AzureMachine, *infrav1.AzureMachine]{},
	"AzureMachineTemplate":     rulesOf[infrav1.AzureMachineTemplate, *infrav1.AzureMachineTemplate]{},
	"AzureMachinePool":         rulesOf[infrav1.AzureMachinePool, *infrav1.AzureMachinePool]{},
	"AzureManagedControlPlane": rulesOf[infrav1.AzureManagedControlPlane, *infrav1.AzureManagedControlPlane]{},
	"AzureManagedMachinePool":  rulesOf[infrav1.AzureManagedMachinePool, *infrav1.AzureManagedMachinePool]{},
}

// rulesOf applies the methods of the Go type T to unstructured objects.
type rulesOf[T any, P interface {
	*T
	Default()
	Validate(old *T) field.ErrorList
}] struct{}

func (rulesOf[T, P]) defaulted(object *unstructured.Unstructured) (P, *field.Error) {
	typed := P(new(T))
	data, err := object.MarshalJSON()
	if err == nil {
		err = json.Unmarshal(data, typed)
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return nil, field.TypeInvalid(field.NewPath(wrong.Field), field.OmitValueType{}, "cannot be a "+wrong.Value)
	}
	if err != nil {
		return nil, field.Invalid(field.NewPath("spec"), field.OmitValueType{}, err.Error())
	}
	typed.Default()
	return typed, nil
}

func (r rulesOf[T, P]) setDefaults(object *unstructured.Unstructured) error {
	typed, invalid := r.defaulted(object)
	if invalid != nil {
		return invalid
	}
	data, err := json.Marshal(typed)
	if err != nil {
		return err
	}
	var fields map[string]any
	if err := utiljson.Unmarshal(data, &fields); err != nil {
		return err
	}
	object.Object["spec"] = fields["spec"]
	return nil
}

func (r rulesOf[T, P]) validate(object, old *unstructured.Unstructured) field.ErrorList {
	typed, invalid := r.defaulted(object)
	var before P
	if invalid == nil && old != nil {
		before, invalid = r.defaulted(old)
	}
	if invalid != nil {
		return field.ErrorList{invalid}
	}
	return typed.Validate(before)
}
