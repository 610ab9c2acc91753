package embedded

// This file imitates those rules of single built-in kinds that controllers
// rely on. It can drift from Kubernetes, so give each rule a step in the
// conformance test of package apiserver.

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	utilvalidation "k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/apiserver/pkg/storage"
	"k8s.io/utils/ptr"
)

// setDefaults sets the few defaults without which an object would mean something else.
func setDefaults(object any) {
	switch o := object.(type) {
	case *corev1.Namespace:
		if o.Name != "" {
			metav1.SetMetaDataLabel(&o.ObjectMeta, corev1.LabelMetadataName, o.Name)
		}
	case *corev1.Secret:
		if o.Type == "" {
			o.Type = corev1.SecretTypeOpaque
		}
		if o.Data == nil && len(o.StringData) > 0 {
			o.Data = map[string][]byte{}
		}
		for key, value := range o.StringData {
			o.Data[key] = []byte(value)
		}
		o.StringData = nil
	}
}

// initialize gives a new object the state in which its kind begins.
func initialize(object runtime.Object) {
	switch o := object.(type) {
	case *corev1.Namespace:
		setDefaults(o) // generateName has given it a name by now
		if !slices.Contains(o.Spec.Finalizers, corev1.FinalizerKubernetes) {
			o.Spec.Finalizers = append(o.Spec.Finalizers, corev1.FinalizerKubernetes)
		}
		o.Status.Phase = corev1.NamespaceActive
	case *corev1.Node: // the TaintNodesByCondition admission plugin
		if !slices.ContainsFunc(o.Spec.Taints, func(taint corev1.Taint) bool { return taint.Key == corev1.TaintNodeNotReady }) {
			o.Spec.Taints = append(o.Spec.Taints, corev1.Taint{Key: corev1.TaintNodeNotReady, Effect: corev1.TaintEffectNoSchedule})
		}
	case *corev1.PersistentVolume:
		o.Status.Phase = corev1.VolumePending
	case *corev1.PersistentVolumeClaim:
		o.Status.Phase = corev1.ClaimPending
	case *corev1.Pod:
		o.Status.Phase = corev1.PodPending
	}
}

func (s strategy) Validate(_ context.Context, object runtime.Object) field.ErrorList {
	validName := validation.NameIsDNSSubdomain
	switch object.(type) {
	case *corev1.Event:
		return nil
	case *corev1.Namespace:
		validName = validation.ValidateNamespaceName
	case *corev1.Service:
		validName = validation.NameIsDNSLabel
	case *rbacv1.Role, *rbacv1.RoleBinding, *rbacv1.ClusterRole, *rbacv1.ClusterRoleBinding:
		validName = func(name string, _ bool) []string { return content.IsPathSegmentName(name) }
	}
	errs := validation.ValidateObjectMetaAccessor(object.(apiObject), s.NamespaceScoped(), validName, field.NewPath("metadata"))
	return append(errs, checkData(object)...)
}

// checkData checks the keys of a ConfigMap or a Secret.
func checkData(object runtime.Object) (errs field.ErrorList) {
	var keys []string
	switch o := object.(type) {
	case *corev1.ConfigMap:
		keys = slices.Sorted(maps.Keys(o.Data))
	case *corev1.Secret:
		keys = slices.Sorted(maps.Keys(o.Data))
	}
	for _, key := range keys {
		for _, problem := range utilvalidation.IsConfigMapKey(key) {
			errs = append(errs, field.Invalid(field.NewPath("data").Key(key), key, problem))
		}
	}
	return errs
}

func (strategy) ValidateUpdate(_ context.Context, object, old runtime.Object) field.ErrorList {
	switch o := object.(type) {
	case *appsv1.DaemonSet, *appsv1.Deployment, *appsv1.ReplicaSet, *appsv1.StatefulSet:
		return validation.ValidateImmutableField(selectorOf(o), selectorOf(old), field.NewPath("spec", "selector"))
	case *corev1.ConfigMap:
		was := old.(*corev1.ConfigMap)
		return append(checkSealed(was.Immutable, o.Data, was.Data), checkData(o)...)
	case *corev1.Node:
		if id := old.(*corev1.Node).Spec.ProviderID; id != "" && id != o.Spec.ProviderID {
			return field.ErrorList{field.Forbidden(field.NewPath("spec", "providerID"), `node updates may not change providerID except from "" to valid`)}
		}
	case *corev1.Secret:
		was := old.(*corev1.Secret)
		return slices.Concat(validation.ValidateImmutableField(o.Type, was.Type, field.NewPath("type")), checkSealed(was.Immutable, o.Data, was.Data), checkData(o))
	case *rbacv1.RoleBinding, *rbacv1.ClusterRoleBinding:
		role, was := part(o, "RoleRef").Interface().(rbacv1.RoleRef), part(old, "RoleRef").Interface().(rbacv1.RoleRef)
		if role.Kind != was.Kind || role.Name != was.Name {
			return field.ErrorList{field.Invalid(field.NewPath("roleRef"), role, "cannot change roleRef")}
		}
	}
	return nil
}

// selectorOf returns the selector of a workload's Pods.
func selectorOf(workload runtime.Object) *metav1.LabelSelector {
	return part(workload, "Spec").FieldByName("Selector").Interface().(*metav1.LabelSelector)
}

func checkSealed[V any](immutable *bool, data, old map[string]V) field.ErrorList {
	if ptr.Deref(immutable, false) && !equality.Semantic.DeepEqual(data, old) {
		return field.ErrorList{field.Forbidden(field.NewPath("data"), "field is immutable when `immutable` is set")}
	}
	return nil
}

// CheckGracefulDelete keeps a scheduled, unfinished Pod until its kubelet
// deletes it with a grace period of zero.
func (strategy) CheckGracefulDelete(_ context.Context, object runtime.Object, options *metav1.DeleteOptions) bool {
	pod, ok := object.(*corev1.Pod)
	if !ok || options == nil {
		return false
	}
	period := ptr.Deref(options.GracePeriodSeconds, ptr.Deref(pod.Spec.TerminationGracePeriodSeconds, corev1.DefaultTerminationGracePeriodSeconds))
	if pod.Spec.NodeName == "" || pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed {
		period = 0
	}
	options.GracePeriodSeconds = &period
	return true
}

// DefaultGarbageCollectionPolicy says what a delete with no propagation policy does.
func (s strategy) DefaultGarbageCollectionPolicy(context.Context) rest.GarbageCollectionPolicy {
	if _, isJob := s.object.(*batchv1.Job); isJob {
		return rest.OrphanDependents
	}
	return rest.DeleteDependents
}

// selectable returns what label and field selectors can match.
func selectable(object runtime.Object) (labels.Set, fields.Set, error) {
	labelSet, set, err := storage.DefaultNamespaceScopedAttr(object)
	if err != nil {
		return nil, nil, err
	}
	switch o := object.(type) {
	case *corev1.Event:
		about := o.InvolvedObject
		set["involvedObject.kind"], set["involvedObject.uid"] = about.Kind, string(about.UID)
		set["involvedObject.namespace"], set["involvedObject.name"] = about.Namespace, about.Name
		set["reason"], set["type"] = o.Reason, o.Type
	case *corev1.Namespace:
		set["status.phase"] = string(o.Status.Phase)
	case *corev1.Node:
		set["spec.unschedulable"] = strconv.FormatBool(o.Spec.Unschedulable)
	case *corev1.Pod:
		set["spec.nodeName"], set["status.phase"] = o.Spec.NodeName, string(o.Status.Phase)
	case *corev1.Secret:
		set["type"] = string(o.Type)
	}
	return labelSet, set, nil
}

func (k kind) checkFieldLabel(label, value string) (string, string, error) {
	if _, set, _ := selectable(k.object); !set.Has(label) {
		return "", "", fmt.Errorf("field label not supported: %s", label)
	}
	return label, value, nil
}
