package gateway

// This file is as much of a kubelet as a drain needs, and the collector of the
// Pods whose Node is gone. No container runs: only a Pod's status says so.

import (
	"fmt"
	"slices"
	"time"

	"github.com/tidwall/gjson"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/azsim/azsim/harness/internal/scheduler"
)

var (
	podResource  = corev1.SchemeGroupVersion.WithResource("pods")
	nodeResource = corev1.SchemeGroupVersion.WithResource("nodes")
)

// lostPodDelay is how long a Pod outlives its Node. The real collector looks
// every 20 seconds, and gives a missing Node 40 to come back.
var lostPodDelay = scheduler.Delay{Fixed: 40 * time.Second, Usual: 20 * time.Second}

func (c *Cluster) noticeForPods(made change) {
	switch o := made.latest(); {
	case o.resource == podResource && made.after != nil && o.nodeName() != "":
		c.queuePod(o)
	case o.resource == nodeResource:
		for _, pod := range c.table(podResource).objects {
			if pod.nodeName() == o.name {
				c.queuePod(pod)
			}
		}
	}
}

func (c *Cluster) queuePod(pod *object) {
	if c.table(nodeResource).get("", pod.nodeName()) == nil {
		c.controllers.lostPods.addAfter(pod, lostPodDelay)
	} else {
		c.controllers.pods.add(pod)
	}
}

func (o *object) nodeName() string { return gjson.GetBytes(o.document, "spec.nodeName").Str }

// ready reports whether a Pod or a Node has the condition Ready.
func (o *object) ready() bool {
	return gjson.GetBytes(o.document, `status.conditions.#(type=="Ready").status`).Str == string(corev1.ConditionTrue)
}

// planPod starts a Pod, keeps its readiness in step with its Node's, and ends it.
func (c *Cluster) planPod(o *object) (p plan) {
	node := c.get(target{resource: nodeResource, name: o.nodeName()})
	if node == nil {
		return plan{}
	}
	pod := typed(o, &corev1.Pod{})
	if node.ready() && o.deleting() {
		if p.again = time.Until(o.stamps.deleted); p.again <= 0 || pod.Status.Phase != corev1.PodRunning {
			return endPod(o, pod)
		}
	}
	before := pod.Status.DeepCopy()
	if node.ready() && pod.Status.Phase == corev1.PodPending {
		c.controllers.podsStarted++
		startPod(pod, c.controllers.podsStarted)
	}
	// A Pod that a test has called Running, and no more, is left as the test wants it.
	if pod.Status.Phase == corev1.PodRunning && conditionIndex(pod, corev1.ContainersReady) >= 0 {
		setCondition(pod, corev1.PodReady, node.ready() && passesReadinessGates(pod), "")
	}
	if !equality.Semantic.DeepEqual(before, &pod.Status) {
		p.calls = []call{update(o, "status", pod)}
	}
	return p
}

// planLostPod removes a Pod whose Node does not exist.
func (c *Cluster) planLostPod(o *object) plan {
	if c.get(target{resource: nodeResource, name: o.nodeName()}) != nil {
		return plan{}
	}
	pod := typed(o, &corev1.Pod{})
	setCondition(pod, corev1.DisruptionTarget, true, "DeletionByPodGC")
	return endPod(o, pod)
}

// startPod gives the nth Pod of a cluster the status of one that runs.
func startPod(pod *corev1.Pod, n int) {
	now, status := metav1.Now(), &pod.Status
	status.Phase, status.StartTime = corev1.PodRunning, &now
	status.PodIP = fmt.Sprintf("10.244.%d.%d", n/256%256, n%256)
	status.PodIPs = []corev1.PodIP{{IP: status.PodIP}}
	status.ContainerStatuses = nil
	for _, container := range pod.Spec.Containers {
		status.ContainerStatuses = append(status.ContainerStatuses, corev1.ContainerStatus{
			Name: container.Name, Image: container.Image, Ready: true, Started: new(true),
			State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: now}},
		})
	}
	for _, condition := range []corev1.PodConditionType{corev1.PodScheduled, corev1.PodInitialized, corev1.ContainersReady} {
		setCondition(pod, condition, true, "")
	}
}

// endPod kills a Pod's containers and deletes it with no more grace.
func endPod(o *object, pod *corev1.Pod) (p plan) {
	if status := &pod.Status; status.Phase != corev1.PodSucceeded && status.Phase != corev1.PodFailed {
		status.Phase = corev1.PodFailed
		for i := range status.ContainerStatuses {
			container := &status.ContainerStatuses[i]
			container.Ready, container.Started = false, new(false)
			container.State = corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{
				ExitCode: 137, Reason: "Error", FinishedAt: metav1.Now(),
			}}
		}
		setCondition(pod, corev1.ContainersReady, false, "PodFailed")
		setCondition(pod, corev1.PodReady, false, "PodFailed")
		p.calls = append(p.calls, update(o, "status", pod))
	}
	if !o.deleting() || o.stamps.grace > 0 { // else only finalizers hold it
		p.calls = append(p.calls, remove(o, metav1.DeleteOptions{GracePeriodSeconds: new(int64(0))}))
	}
	return p
}

// passesReadinessGates reports whether a Pod's containers are ready, and all the
// conditions that its spec names are true.
func passesReadinessGates(pod *corev1.Pod) bool {
	gates := append([]corev1.PodReadinessGate{{ConditionType: corev1.ContainersReady}}, pod.Spec.ReadinessGates...)
	return !slices.ContainsFunc(gates, func(gate corev1.PodReadinessGate) bool {
		i := conditionIndex(pod, gate.ConditionType)
		return i < 0 || pod.Status.Conditions[i].Status != corev1.ConditionTrue
	})
}

func conditionIndex(pod *corev1.Pod, kind corev1.PodConditionType) int {
	return slices.IndexFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == kind })
}

// setCondition leaves alone a condition that already has the status.
func setCondition(pod *corev1.Pod, kind corev1.PodConditionType, holds bool, reason string) {
	condition := corev1.PodCondition{Type: kind, Status: corev1.ConditionFalse, Reason: reason, LastTransitionTime: metav1.Now()}
	if holds {
		condition.Status = corev1.ConditionTrue
	}
	if i := conditionIndex(pod, kind); i < 0 {
		pod.Status.Conditions = append(pod.Status.Conditions, condition)
	} else if pod.Status.Conditions[i].Status != condition.Status {
		pod.Status.Conditions[i] = condition
	}
}
