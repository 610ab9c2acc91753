package embedded

import (
	"context"
	"reflect"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/storage/names"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
)

// strategy holds the rules that all built-in kinds share, steered by their
// traits. The rules of single kinds are in rules.go.
type strategy struct {
	runtime.ObjectTyper
	names.NameGenerator
	kind
	// subresource is "", "status" or a namespace's "finalize".
	subresource string
}

func (s strategy) NamespaceScoped() bool          { return !s.is(clusterScoped) }
func (s strategy) AllowCreateOnUpdate() bool      { return s.is(createOnUpdate) && s.subresource == "" }
func (s strategy) AllowUnconditionalUpdate() bool { return !s.is(needsVersion) }

func (strategy) Canonicalize(runtime.Object)                                      {}
func (strategy) WarningsOnCreate(context.Context, runtime.Object) []string        { return nil }
func (strategy) WarningsOnUpdate(_ context.Context, _, _ runtime.Object) []string { return nil }

// part returns a top-level field of an object, such as its Spec.
func part(object runtime.Object, name string) reflect.Value {
	return reflect.ValueOf(object).Elem().FieldByName(name)
}

func (s strategy) PrepareForCreate(_ context.Context, object runtime.Object) {
	// A kubelet registers its Node with the status filled in.
	if _, isNode := object.(*corev1.Node); s.is(hasStatus) && !isNode {
		part(object, "Status").SetZero()
	}
	if s.is(hasGeneration) {
		object.(apiObject).SetGeneration(1)
	}
	initialize(object)
}

func (s strategy) PrepareForUpdate(_ context.Context, object, old runtime.Object) {
	if s.subresource == "status" {
		part(object, "Spec").Set(part(old, "Spec"))
		return
	}
	if s.is(hasStatus) {
		part(object, "Status").Set(part(old, "Status"))
	}
	if namespace, ok := object.(*corev1.Namespace); ok && s.subresource == "" {
		namespace.Spec.Finalizers = old.(*corev1.Namespace).Spec.Finalizers
	}
	if s.is(hasGeneration) && !equality.Semantic.DeepEqual(desiredState(object), desiredState(old)) {
		object.(apiObject).SetGeneration(old.(apiObject).GetGeneration() + 1)
	}
}

// desiredState returns the parts of an object whose changes its generation counts.
func desiredState(object runtime.Object) []any {
	switch o := object.(type) {
	case *appsv1.Deployment: // its ReplicaSets copy the annotations
		return []any{o.Spec, o.Annotations}
	case *discoveryv1.EndpointSlice:
		return []any{o.Endpoints, o.Ports, o.Labels}
	}
	if spec := part(object, "Spec"); spec.IsValid() {
		return []any{spec.Interface()}
	}
	return nil
}

// GetResetFields keeps a writer from owning the fields that its endpoint ignores.
func (s strategy) GetResetFields() map[fieldpath.APIVersion]*fieldpath.Set {
	if !s.is(hasStatus) {
		return nil
	}
	ignored := "status"
	if s.subresource == "status" {
		ignored = "spec"
	}
	return map[fieldpath.APIVersion]*fieldpath.Set{
		fieldpath.APIVersion(s.version.String()): fieldpath.NewSet(fieldpath.MakePathOrDie(ignored)),
	}
}
