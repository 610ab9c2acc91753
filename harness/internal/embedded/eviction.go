package embedded

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/registry/generic/registry"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/apiserver/pkg/storage"
	"k8s.io/utils/ptr"
)

// evictionStore serves pods/eviction: a deletion that a disruption budget may
// refuse. It goes by the budget's status, which the gateway keeps. It leaves out
// the times in what it writes, because it has only the wall clock.
type evictionStore struct{ pods *registry.Store }

func (evictionStore) New() runtime.Object { return &policyv1.Eviction{} }
func (evictionStore) Destroy()            {}

func (evictionStore) GroupVersionKind(schema.GroupVersion) schema.GroupVersionKind {
	return policyv1.SchemeGroupVersion.WithKind("Eviction")
}

func (s evictionStore) Create(ctx context.Context, name string, object runtime.Object, validate rest.ValidateObjectFunc,
	options *metav1.CreateOptions,
) (runtime.Object, error) {
	eviction := object.(*policyv1.Eviction)
	if eviction.Name != name {
		return nil, apierrors.NewBadRequest("name in URL does not match name in Eviction object")
	}
	if err := validate(ctx, eviction); err != nil {
		return nil, err
	}
	deletion := cmp.Or(eviction.DeleteOptions, &metav1.DeleteOptions{})
	deletion.DryRun = append(deletion.DryRun, options.DryRun...)
	stored, err := s.pods.Get(ctx, name, &metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	pod, dryRun := stored.(*corev1.Pod), len(deletion.DryRun) > 0
	if err := spendBudget(ctx, pod, dryRun); err != nil {
		return nil, err
	}
	if err := (*storage.Preconditions)(deletion.Preconditions).Check(name, pod); err != nil {
		return nil, apierrors.NewConflict(s.pods.DefaultQualifiedResource, name, err)
	}
	if !dryRun {
		deletion.Preconditions = nil // they have held, and the next write changes the version
		markEvicted(pod)
		if err := updateStatus(ctx, s.pods, pod); err != nil {
			return nil, err
		}
	}
	if _, _, err := s.pods.Delete(ctx, name, rest.ValidateAllObjectFunc, deletion); err != nil {
		return nil, err
	}
	return &metav1.Status{Status: metav1.StatusSuccess}, nil
}

func markEvicted(pod *corev1.Pod) {
	marked := func(c corev1.PodCondition) bool { return c.Type == corev1.DisruptionTarget }
	if !slices.ContainsFunc(pod.Status.Conditions, marked) {
		pod.Status.Conditions = append(pod.Status.Conditions, corev1.PodCondition{
			Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue,
			Reason: "EvictionByEvictionAPI", Message: "Eviction API: evicting",
		})
	}
}

func updateStatus(ctx context.Context, store *registry.Store, object apiObject) error {
	_, _, err := newPartStore(store, "status").Update(ctx, object.GetName(), rest.DefaultUpdatedObjectInfo(object),
		rest.ValidateAllObjectFunc, rest.ValidateAllObjectUpdateFunc, false, &metav1.UpdateOptions{})
	return err
}

// spendBudget takes one disruption from the budget that covers a Pod, if it must.
func spendBudget(ctx context.Context, pod *corev1.Pod, dryRun bool) error {
	if phase := pod.Status.Phase; pod.DeletionTimestamp != nil || phase != corev1.PodRunning && phase != corev1.PodUnknown {
		return nil
	}
	group := builtinVersions()[policyv1.SchemeGroupVersion]
	if err := group.install(); err != nil {
		return err
	}
	store := group.storage["poddisruptionbudgets"].(mainStore).Store
	budget, err := budgetOf(ctx, store, pod)
	if err != nil || budget == nil || isExpendable(pod, budget) {
		return err
	}
	status := &budget.Status
	switch {
	case status.ObservedGeneration < budget.Generation:
		return overBudget(10, "The disruption budget %s is still being processed by the server.", budget.Name)
	case status.DisruptionsAllowed <= 0:
		return overBudget(0, "The disruption budget %s needs %d healthy pods and has %d currently",
			budget.Name, status.DesiredHealthy, status.CurrentHealthy)
	case dryRun:
		return nil
	}
	status.DisruptionsAllowed--
	if status.DisruptedPods == nil {
		status.DisruptedPods = map[string]metav1.Time{}
	}
	status.DisruptedPods[pod.Name] = metav1.Time{}
	return updateStatus(ctx, store, budget)
}

// budgetOf returns the budget that covers a Pod, or nil.
func budgetOf(ctx context.Context, store *registry.Store, pod *corev1.Pod) (*policyv1.PodDisruptionBudget, error) {
	all, err := store.List(ctx, nil)
	if err != nil {
		return nil, err
	}
	covering := slices.DeleteFunc(all.(*policyv1.PodDisruptionBudgetList).Items, func(budget policyv1.PodDisruptionBudget) bool {
		selector, err := metav1.LabelSelectorAsSelector(budget.Spec.Selector)
		return err != nil || !selector.Matches(labels.Set(pod.Labels))
	})
	switch len(covering) {
	case 0:
		return nil, nil
	case 1:
		return &covering[0], nil
	}
	return nil, &apierrors.StatusError{ErrStatus: metav1.Status{
		Status: metav1.StatusFailure, Code: http.StatusInternalServerError,
		Message: "This pod has more than one PodDisruptionBudget, which the eviction subresource does not support.",
	}}
}

// isExpendable reports whether a Pod is not Ready, and its budget lets such a one go.
func isExpendable(pod *corev1.Pod, budget *policyv1.PodDisruptionBudget) bool {
	ready := slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
	met := budget.Status.DesiredHealthy > 0 && budget.Status.CurrentHealthy >= budget.Status.DesiredHealthy
	return !ready && (met || ptr.Deref(budget.Spec.UnhealthyPodEvictionPolicy, "") == policyv1.AlwaysAllow)
}

func overBudget(retrySeconds int, format string, args ...any) error {
	err := apierrors.NewTooManyRequests("Cannot evict pod as it would violate the pod's disruption budget.", retrySeconds)
	err.ErrStatus.Details.Causes = []metav1.StatusCause{{Type: policyv1.DisruptionBudgetCause, Message: fmt.Sprintf(format, args...)}}
	return err
}
