package gateway_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	typedcore "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/azsim/azsim/harness/internal/gateway"
)

func (r *rig) pods() typedcore.PodInterface { return r.client.CoreV1().Pods(metav1.NamespaceDefault) }

// addPod makes the Pod "app" on the Node "node", and that Node, which is not Ready.
func (r *rig) addPod(ctx context.Context, finalizers ...string) {
	r.ok(r.client.CoreV1().Nodes().Create(ctx, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "node"}}, metav1.CreateOptions{}))
	r.ok(r.pods().Create(ctx, &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: "app", Finalizers: finalizers},
		Spec:       corev1.PodSpec{NodeName: "node", Containers: []corev1.Container{{Name: "c", Image: "i"}}},
	}, metav1.CreateOptions{}))
}

func (r *rig) setNodeReady(ctx context.Context, status corev1.ConditionStatus) {
	patch := fmt.Appendf(nil, `{"status":{"conditions":[{"type":"Ready","status":%q}]}}`, status)
	r.ok(r.client.CoreV1().Nodes().Patch(ctx, "node", types.MergePatchType, patch, metav1.PatchOptions{}, "status"))
}

// expectPod lets time pass, and then checks the Pod's phase and readiness.
func (r *rig) expectPod(ctx context.Context, after time.Duration, want string) {
	r.t.Helper()
	r.wait(after)
	got := "gone"
	if pod, err := r.pods().Get(ctx, "app", metav1.GetOptions{}); !apierrors.IsNotFound(err) {
		r.must(err)
		got = string(pod.Status.Phase)
		for _, condition := range pod.Status.Conditions {
			if condition.Type == corev1.PodReady && condition.Status == corev1.ConditionTrue {
				got += " and Ready"
			}
		}
	}
	expect(r, "the Pod", got, want)
}

func TestAPodFollowsItsNode(t *testing.T) {
	run(t, func(ctx context.Context, r *rig) {
		r.addPod(ctx)
		r.expectPod(ctx, time.Hour, "Pending")
		r.setNodeReady(ctx, corev1.ConditionTrue)
		r.expectPod(ctx, time.Second, "Running and Ready")
		r.setNodeReady(ctx, corev1.ConditionUnknown)
		r.expectPod(ctx, time.Second, "Running")
		r.setNodeReady(ctx, corev1.ConditionTrue)
		r.expectPod(ctx, time.Second, "Running and Ready")
		r.must(r.client.CoreV1().Nodes().Delete(ctx, "node", metav1.DeleteOptions{}))
		r.expectPod(ctx, 39*time.Second, "Running and Ready")
		r.expectPod(ctx, 22*time.Second, "gone")
	})
}

func TestADeletedPodEndsAfterItsGracePeriod(t *testing.T) {
	start := func(ctx context.Context, r *rig, finalizers ...string) {
		r.addPod(ctx, finalizers...)
		r.setNodeReady(ctx, corev1.ConditionTrue)
		r.expectPod(ctx, time.Second, "Running and Ready")
		r.must(r.pods().Delete(ctx, "app", metav1.DeleteOptions{}))
	}
	for name, test := range map[string]func(context.Context, *rig){
		"as usual": func(ctx context.Context, r *rig) {
			start(ctx, r)
			r.expectPod(ctx, 29900*time.Millisecond, "Running and Ready")
			r.expectPod(ctx, 200*time.Millisecond, "gone")
		},
		"shortened": func(ctx context.Context, r *rig) {
			start(ctx, r)
			r.wait(5 * time.Second)
			r.must(r.pods().Delete(ctx, "app", *metav1.NewDeleteOptions(10)))
			r.expectPod(ctx, 4*time.Second, "Running and Ready")
			r.expectPod(ctx, 2*time.Second, "gone")
		},
		"not while its Node is down": func(ctx context.Context, r *rig) {
			start(ctx, r)
			r.setNodeReady(ctx, corev1.ConditionUnknown)
			r.expectPod(ctx, time.Hour, "Running")
			r.setNodeReady(ctx, corev1.ConditionTrue)
			r.expectPod(ctx, time.Second, "gone")
		},
		"held by a finalizer": func(ctx context.Context, r *rig) {
			start(ctx, r, "example.com/held")
			r.expectPod(ctx, time.Minute, "Failed")
			steps := r.scheduler.Steps()
			r.wait(time.Hour)
			expect(r, "steps in the next hour", r.scheduler.Steps()-steps, 0)
		},
		"in spite of a refusal": func(ctx context.Context, r *rig) {
			start(ctx, r)
			r.verdict = gateway.Verdict{Refuse: 500}
			r.wait(45 * time.Second)
			r.verdict = gateway.Verdict{}
			r.expectPod(ctx, 0, "Running and Ready")
			r.expectPod(ctx, 20*time.Second, "gone")
		},
	} {
		t.Run(name, func(t *testing.T) { run(t, test) })
	}
}
