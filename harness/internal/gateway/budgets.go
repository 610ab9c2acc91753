package gateway

// This file does the work of kube-controller-manager's disruption controller: it
// keeps the status of PodDisruptionBudgets, by which the API server judges evictions.

import (
	"fmt"
	"slices"

	"github.com/tidwall/gjson"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
)

var budgetResource = policyv1.SchemeGroupVersion.WithResource("poddisruptionbudgets")

func (c *Cluster) noticeForBudgets(made change) {
	o := made.latest()
	mayBeWorkload := len(c.dependents[o.uid()]) > 0
	if o.namespace != "" && (o.resource == podResource || o.resource == budgetResource || mayBeWorkload) {
		for _, budget := range c.table(budgetResource).list(selector{namespace: o.namespace}) {
			c.controllers.budgets.add(budget)
		}
	}
}

func (c *Cluster) planBudget(o *object) plan {
	budget := typed(o, &policyv1.PodDisruptionBudget{})
	before, status := budget.Status.DeepCopy(), &budget.Status
	condition := metav1.Condition{
		Type: policyv1.DisruptionAllowedCondition, Status: metav1.ConditionFalse, Reason: policyv1.InsufficientPodsReason,
	}
	if err := c.countPods(budget); err != nil {
		status.DisruptionsAllowed, condition.Reason, condition.Message = 0, policyv1.SyncFailedReason, err.Error()
	} else if status.DisruptionsAllowed > 0 {
		condition.Status, condition.Reason = metav1.ConditionTrue, policyv1.SufficientPodsReason
	}
	condition.ObservedGeneration = status.ObservedGeneration
	meta.SetStatusCondition(&status.Conditions, condition)
	if equality.Semantic.DeepEqual(before, status) {
		return plan{}
	}
	return perform(update(o, "status", budget))
}

// countPods brings the figures of a budget's status up to date.
func (c *Cluster) countPods(budget *policyv1.PodDisruptionBudget) error {
	byLabel, err := metav1.LabelSelectorAsSelector(budget.Spec.Selector)
	if err != nil {
		return err
	}
	pods := c.find(podResource, selector{namespace: budget.Namespace, labels: byLabel})
	expected, desired, err := c.podsWanted(budget.Spec, pods)
	if err != nil {
		return err
	}
	healthy := len(slices.DeleteFunc(pods, func(pod *object) bool { return pod.deleting() || !pod.ready() }))
	// DisruptedPods is left empty: here a Pod is deleted in the same step as it is evicted.
	budget.Status = policyv1.PodDisruptionBudgetStatus{
		ObservedGeneration: budget.Generation, Conditions: budget.Status.Conditions,
		ExpectedPods: int32(expected), DesiredHealthy: int32(desired), CurrentHealthy: int32(healthy),
	}
	if expected > 0 {
		budget.Status.DisruptionsAllowed = int32(max(healthy-desired, 0))
	}
	return nil
}

// podsWanted returns how many Pods there should be, and how many of them must be healthy.
func (c *Cluster) podsWanted(spec policyv1.PodDisruptionBudgetSpec, pods []*object) (expected, desired int, err error) {
	switch {
	case spec.MinAvailable == nil && spec.MaxUnavailable == nil:
		return 0, 0, nil
	case spec.MinAvailable != nil && spec.MinAvailable.Type == intstr.Int:
		return len(pods), spec.MinAvailable.IntValue(), nil
	}
	if expected, err = c.replicasBehind(pods); err != nil {
		return 0, 0, err
	}
	if spec.MinAvailable != nil {
		desired, err = intstr.GetScaledValueFromIntOrPercent(spec.MinAvailable, expected, true)
		return expected, desired, err
	}
	unavailable, err := intstr.GetScaledValueFromIntOrPercent(spec.MaxUnavailable, expected, true)
	return expected, max(expected-unavailable, 0), err
}

// replicasBehind adds up the scales of the workloads that control pods. A Pod
// without a controller counts for nothing.
func (c *Cluster) replicasBehind(pods []*object) (total int, _ error) {
	counted := map[types.UID]bool{}
	for _, pod := range pods {
		workload, controlled := c.controllerOf(pod)
		if !controlled {
			continue
		}
		if workload == nil {
			return 0, fmt.Errorf("found no controllers for pod %q", pod.name)
		}
		if workload.kind == "ReplicaSet" {
			if above, _ := c.controllerOf(workload); above != nil && above.kind == "Deployment" {
				workload = above
			}
		}
		if counted[workload.uid()] {
			continue
		}
		counted[workload.uid()] = true
		scale := c.server.get(c.store, c.served(workload.target).urlPath()+"/scale")
		if !scale.succeeded() {
			return 0, fmt.Errorf("%s does not implement the scale subresource", workload.resource.GroupResource())
		}
		total += int(gjson.GetBytes(scale.body, "spec.replicas").Int())
	}
	return total, nil
}

// controllerOf reports whether o names a controller, and returns it if it exists.
func (c *Cluster) controllerOf(o *object) (owner *object, controlled bool) {
	for _, ref := range o.owners {
		if ptr.Deref(ref.Controller, false) {
			owner, _ = c.findOwner(o, ref)
			return owner, true
		}
	}
	return nil, false
}
