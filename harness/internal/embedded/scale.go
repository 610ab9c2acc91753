package embedded

import (
	"context"
	"reflect"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/apiserver/pkg/registry/generic/registry"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
)

// scaleStore serves the scale subresource of a built-in workload.
type scaleStore struct {
	workloads *registry.Store
	kind      kind
}

func (scaleStore) New() runtime.Object { return &autoscalingv1.Scale{} }
func (scaleStore) Destroy()            {}

func (scaleStore) GroupVersionKind(schema.GroupVersion) schema.GroupVersionKind {
	return autoscalingv1.SchemeGroupVersion.WithKind("Scale")
}

func (s scaleStore) Get(ctx context.Context, name string, options *metav1.GetOptions) (runtime.Object, error) {
	workload, err := s.workloads.Get(ctx, name, options)
	if err != nil {
		return nil, err
	}
	return scaleOf(workload), nil
}

func (s scaleStore) Update(ctx context.Context, name string, update rest.UpdatedObjectInfo, _ rest.ValidateObjectFunc,
	validate rest.ValidateObjectUpdateFunc, _ bool, options *metav1.UpdateOptions,
) (runtime.Object, bool, error) {
	resize := func(ctx context.Context, _, old runtime.Object) (runtime.Object, error) {
		if old.(apiObject).GetResourceVersion() == "" {
			return nil, apierrors.NewNotFound(s.kind.resource(), name)
		}
		return s.resize(ctx, old.DeepCopyObject().(apiObject), update)
	}
	validateScale := func(ctx context.Context, workload, old runtime.Object) error {
		return validate(ctx, scaleOf(workload), scaleOf(old))
	}
	workload, _, err := s.workloads.Update(ctx, name, rest.DefaultUpdatedObjectInfo(nil, resize), nil, validateScale, false, options)
	if err != nil {
		return nil, false, err
	}
	return scaleOf(workload), false, nil
}

// resize applies an update of a workload's Scale to the workload, and hands the
// ownership of spec.replicas to the writer.
func (s scaleStore) resize(ctx context.Context, workload apiObject, update rest.UpdatedObjectInfo) (runtime.Object, error) {
	owners := managedfields.NewScaleHandler(workload.GetManagedFields(), s.kind.version,
		managedfields.ResourcePathMappings{s.kind.version.String(): fieldpath.MakePathOrDie("spec", "replicas")})
	old := scaleOf(workload)
	var err error
	if old.ManagedFields, err = owners.ToSubresource(); err != nil {
		return nil, err
	}
	updated, err := update.UpdatedObject(ctx, old)
	if err != nil {
		return nil, err
	}
	scale := updated.(*autoscalingv1.Scale)
	replicasOf(workload).Set(reflect.ValueOf(&scale.Spec.Replicas))
	workload.SetResourceVersion(scale.ResourceVersion)
	entries, err := owners.ToParent(scale.ManagedFields)
	workload.SetManagedFields(entries)
	return workload, err
}

func replicasOf(workload runtime.Object) reflect.Value {
	return part(workload, "Spec").FieldByName("Replicas")
}

func scaleOf(object runtime.Object) *autoscalingv1.Scale {
	workload := object.(apiObject)
	return &autoscalingv1.Scale{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: workload.GetNamespace(), Name: workload.GetName(), UID: workload.GetUID(),
			ResourceVersion: workload.GetResourceVersion(), CreationTimestamp: workload.GetCreationTimestamp(),
		},
		Spec: autoscalingv1.ScaleSpec{Replicas: ptr.Deref(replicasOf(workload).Interface().(*int32), 1)},
		Status: autoscalingv1.ScaleStatus{
			Replicas: int32(part(workload, "Status").FieldByName("Replicas").Int()),
			Selector: metav1.FormatLabelSelector(selectorOf(workload)),
		},
	}
}
