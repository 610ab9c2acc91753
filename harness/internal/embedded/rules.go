package embedded

// This file imitates those rules of single built-in kinds that controllers
// rely on. It can drift from Kubernetes, so give each rule a step in the
// test of package differential.

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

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
	"k8s.io/utils/ptr"

	"github.com/azsim/azsim/harness/internal/apiserver"
)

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
		o.Status.Phase, o.Status.QOSClass = corev1.PodPending, qosClass(&o.Spec)
	case *batchv1.Job:
		selectJobPods(o)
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

// secretKeys holds the keys that each type of Secret must have.
var secretKeys = map[corev1.SecretType][]string{
	corev1.SecretTypeDockercfg:        {corev1.DockerConfigKey},
	corev1.SecretTypeDockerConfigJson: {corev1.DockerConfigJsonKey},
	corev1.SecretTypeSSHAuth:          {corev1.SSHAuthPrivateKey},
	corev1.SecretTypeTLS:              {corev1.TLSCertKey, corev1.TLSPrivateKeyKey},
}

// checkData checks the keys of a ConfigMap or a Secret.
func checkData(object runtime.Object) (errs field.ErrorList) {
	var keys []string
	switch o := object.(type) {
	case *corev1.ConfigMap:
		keys = slices.Sorted(maps.Keys(o.Data))
	case *corev1.Secret:
		keys = slices.Sorted(maps.Keys(o.Data))
		for _, key := range secretKeys[o.Type] {
			if !slices.Contains(keys, key) {
				errs = append(errs, field.Required(field.NewPath("data").Key(key), ""))
			}
		}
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
	case *appsv1.DaemonSet, *appsv1.Deployment, *appsv1.ReplicaSet:
		return validation.ValidateImmutableField(selectorOf(o), selectorOf(old), field.NewPath("spec", "selector"))
	case *appsv1.StatefulSet:
		return checkFixed(o, old, "Selector", "ServiceName", "PodManagementPolicy", "VolumeClaimTemplates")
	case *batchv1.Job:
		if was := old.(*batchv1.Job); *was.Spec.Suspend { // where and how its Pods will run may still change
			return checkFixed(o, old, "Selector", "CompletionMode")
		}
		return checkFixed(o, old, "Selector", "CompletionMode", "Template")
	case *corev1.Pod:
		return checkPodUpdate(o, old.(*corev1.Pod))
	case *corev1.ConfigMap:
		was := old.(*corev1.ConfigMap)
		return append(checkSealed(was.Immutable, o.Data, was.Data), checkData(o)...)
	case *corev1.Node:
		if id := old.(*corev1.Node).Spec.ProviderID; id != "" && id != o.Spec.ProviderID {
			const why = `node updates may not change providerID except from "" to valid`
			return field.ErrorList{field.Forbidden(field.NewPath("spec", "providerID"), why)}
		}
	case *corev1.Secret:
		was := old.(*corev1.Secret)
		return slices.Concat(validation.ValidateImmutableField(o.Type, was.Type, field.NewPath("type")),
			checkSealed(was.Immutable, o.Data, was.Data), checkData(o))
	case *rbacv1.RoleBinding, *rbacv1.ClusterRoleBinding:
		role, was := part(o, "RoleRef").Interface().(rbacv1.RoleRef), part(old, "RoleRef").Interface().(rbacv1.RoleRef)
		if role.Kind != was.Kind || role.Name != was.Name {
			return field.ErrorList{field.Invalid(field.NewPath("roleRef"), role, "cannot change roleRef")}
		}
	}
	return nil
}

// checkFixed refuses a change to the named Go fields of a spec.
func checkFixed(object, old runtime.Object, names ...string) (errs field.ErrorList) {
	for _, name := range names {
		is, was := part(object, "Spec").FieldByName(name).Interface(), part(old, "Spec").FieldByName(name).Interface()
		errs = append(errs, validation.ValidateImmutableField(is, was, field.NewPath("spec", strings.ToLower(name[:1])+name[1:]))...)
	}
	return errs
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
	period := ptr.Deref(options.GracePeriodSeconds, *pod.Spec.TerminationGracePeriodSeconds)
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
func (k kind) selectable(object runtime.Object) (labels.Set, fields.Set, error) {
	document, err := json.Marshal(object)
	set := fields.Set{}
	for _, label := range apiserver.FieldLabels(k.groupKind()) {
		set[label] = apiserver.FieldValue(k.groupKind(), label, document)
	}
	return object.(apiObject).GetLabels(), set, err
}

func (k kind) checkFieldLabel(label, value string) (string, string, error) {
	if !slices.Contains(apiserver.FieldLabels(k.groupKind()), label) {
		return "", "", fmt.Errorf("field label not supported: %s", label)
	}
	return label, value, nil
}
