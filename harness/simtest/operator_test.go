package simtest_test

// These tests cover what real operators use beyond a plain reconciler.

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	applyapps "k8s.io/client-go/applyconfigurations/apps/v1"
	applycore "k8s.io/client-go/applyconfigurations/core/v1"
	applymeta "k8s.io/client-go/applyconfigurations/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/azsim/azsim/harness"
	"github.com/azsim/azsim/harness/simtest"
	"github.com/azsim/azsim/harness/trace"
)

func TestOperatorFeatures(t *testing.T) {
	embedded := simtest.New(t, harness.Config{Kube: harness.Embedded})
	envtest := simtest.New(t, harness.Config{Kube: harness.Envtest})
	for name, test := range map[string]func(*simtest.World){
		"webhooks":           webhooksMutateReadAndReject,
		"webhooks when down": webhooksFailClosed,
		"leader election":    standbyTakesOver,
		"recorders":          recordersWriteEvents,
		"apply and watches":  appliesAndWatchesMetadata,
		"built-in kinds":     storesBuiltInKinds,
	} {
		t.Run(name, func(t *testing.T) {
			if d := trace.Diverge(embedded.Run(t, test).Trace, envtest.Run(t, test).Trace); d != nil {
				t.Errorf("embedded and envtest differ: %v", d)
			}
			embedded.CheckDeterminism(t, test)
		})
	}
}

func named(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: name}
}

func configMap(name string) *corev1.ConfigMap { return &corev1.ConfigMap{ObjectMeta: named(name)} }

func start(w *simtest.World, name string, options ctrl.Options, setup func(ctrl.Manager) error) {
	w.Must(w.Start(name, func(p *harness.Process) error { return p.StartManager(w.Kube(), options, setup) }))
}

// get returns a function for Eventually to poll.
func get[Object client.Object](w *simtest.World, object Object) func() (Object, error) {
	return func() (Object, error) {
		return object, w.Kube().Reader().Get(w.Context(), client.ObjectKeyFromObject(object), object)
	}
}

// policyHook copies a Secret's colour to ConfigMaps, and guards them while it is red.
type policyHook struct{ cached, live client.Reader }

func colour(ctx context.Context, reader client.Reader) (string, error) {
	var policy corev1.Secret
	err := reader.Get(ctx, types.NamespacedName{Namespace: metav1.NamespaceDefault, Name: "policy"}, &policy)
	return string(policy.Data["colour"]), err
}

func (h policyHook) Default(ctx context.Context, object *corev1.ConfigMap) error {
	value, err := colour(ctx, h.cached)
	object.Labels = map[string]string{"colour": value, "size": object.Data["size"], "uid": string(object.UID)}
	return err
}

func (policyHook) ValidateCreate(context.Context, *corev1.ConfigMap) (admission.Warnings, error) {
	return nil, nil
}

func (policyHook) ValidateUpdate(_ context.Context, _, _ *corev1.ConfigMap) (admission.Warnings, error) {
	return nil, nil
}

func (h policyHook) ValidateDelete(ctx context.Context, _ *corev1.ConfigMap) (admission.Warnings, error) {
	value, err := colour(ctx, h.live)
	if value == "red" {
		err = errors.New("the policy is red")
	}
	return nil, err
}

func startPolicy(w *simtest.World, name string) {
	start(w, name, ctrl.Options{}, func(mgr ctrl.Manager) error {
		hook := policyHook{cached: mgr.GetClient(), live: mgr.GetAPIReader()}
		return ctrl.NewWebhookManagedBy(mgr, &corev1.ConfigMap{}).WithDefaulter(hook).WithValidator(hook).Complete()
	})
}

func setPolicy(w *simtest.World, colour string) {
	policy := applycore.Secret("policy", metav1.NamespaceDefault).WithData(map[string][]byte{"colour": []byte(colour)})
	w.Must(w.Client().Apply(w.Context(), policy, client.FieldOwner("test")))
}

func webhooksMutateReadAndReject(w *simtest.World) {
	g, ctx, c := NewWithT(w), w.Context(), w.Client()
	setPolicy(w, "red")
	startPolicy(w, "operator")

	object := configMap("a")
	w.Must(c.Create(ctx, object))
	w.Must(c.Patch(ctx, object, client.RawPatch(types.MergePatchType, []byte(`{"data":{"size":"large"}}`))))
	g.Expect(object.Labels).To(Equal(map[string]string{"colour": "red", "size": "large", "uid": string(object.UID)}))

	g.Expect(c.Delete(ctx, object)).To(And(Satisfy(apierrors.IsForbidden), MatchError(ContainSubstring("the policy is red"))))
	setPolicy(w, "green")
	w.Must(c.Delete(ctx, object))
}

func webhooksFailClosed(w *simtest.World) {
	g, ctx, c := NewWithT(w), w.Context(), w.Client()
	setPolicy(w, "red")
	startPolicy(w, "first")
	startPolicy(w, "second")
	w.Must(w.Crash("first"))
	g.Expect(c.Create(ctx, configMap("served-by-the-replica"))).To(Succeed())
	w.Must(w.Crash("second"))
	g.Expect(c.Create(ctx, configMap("b"))).To(And(Satisfy(apierrors.IsInternalError), MatchError(ContainSubstring("the process is down"))))
	w.Must(w.Restart("first"))
	g.Expect(c.Create(ctx, configMap("b"))).To(Succeed())
}

func watchConfigMaps(mgr ctrl.Manager, f func(context.Context, *corev1.ConfigMap) error) error {
	return ctrl.NewControllerManagedBy(mgr).For(&corev1.ConfigMap{}).Owns(&appsv1.Deployment{}, builder.OnlyMetadata).Complete(
		reconcile.AsReconciler(mgr.GetClient(), configMapReconciler(f)))
}

type configMapReconciler func(context.Context, *corev1.ConfigMap) error

func (f configMapReconciler) Reconcile(ctx context.Context, object *corev1.ConfigMap) (ctrl.Result, error) {
	return ctrl.Result{}, f(ctx, object)
}

func standbyTakesOver(w *simtest.World) {
	g, names := NewWithT(w), []string{"first", "second"}
	for _, name := range names {
		start(w, name, ctrl.Options{LeaderElection: true, LeaderElectionID: "operator"}, func(mgr ctrl.Manager) error {
			return watchConfigMaps(mgr, func(ctx context.Context, object *corev1.ConfigMap) error {
				object.Data = map[string]string{"leader": name}
				return mgr.GetClient().Update(ctx, object)
			})
		})
	}
	object := configMap("a")
	w.Must(w.Client().Create(w.Context(), object))
	g.Eventually(get(w, object), time.Minute, time.Second).Should(HaveField("Data", HaveKey("leader")))
	leader := object.Data["leader"]
	standby := names[1-slices.Index(names, leader)]
	g.Consistently(get(w, object), time.Minute, time.Second).Should(HaveField("Data", HaveKeyWithValue("leader", leader)))

	w.Must(w.Crash(leader))
	g.Consistently(get(w, object), 10*time.Second,
		time.Second).Should(HaveField("Data", HaveKeyWithValue("leader", leader)), "the lease lasts 15s")
	g.Eventually(get(w, object), 15*time.Second, time.Second).Should(HaveField("Data", HaveKeyWithValue("leader", standby)))

	// A leader that cannot renew its lease exits.
	_, err := w.Inject(harness.Fault{Kind: harness.FaultKubeError, Target: "leases", Caller: standby})
	w.Must(err)
	w.Must(w.Restart(leader))
	exit, err := w.Await(time.Minute, func(e trace.Event) bool { return e.Verb == trace.VerbExit })
	w.Must(err)
	g.Expect(exit).To(And(HaveField("Actor", standby), HaveField("Detail", "leader election lost")))
	g.Eventually(get(w, object), time.Minute, time.Second).Should(HaveField("Data", HaveKeyWithValue("leader", leader)))
}

func recordersWriteEvents(w *simtest.World) {
	start(w, "operator", ctrl.Options{}, func(mgr ctrl.Manager) error {
		current, older := mgr.GetEventRecorder("example.com/operator"), mgr.GetEventRecorderFor("operator") //nolint:staticcheck // many operators use it
		return watchConfigMaps(mgr, func(_ context.Context, object *corev1.ConfigMap) error {
			for _, reason := range []string{"First", "Second", "Second"} {
				current.Eventf(object, nil, corev1.EventTypeNormal, reason, "Look", "seen")
				older.Event(object, corev1.EventTypeNormal, "Old"+reason, "seen")
			}
			return nil
		})
	})
	w.Must(w.Client().Create(w.Context(), configMap("a")))
	w.Must(w.Advance(time.Minute))

	var current eventsv1.EventList
	var older corev1.EventList
	w.Must(errors.Join(w.Client().List(w.Context(), &current), w.Client().List(w.Context(), &older)))
	g := NewWithT(w)
	g.Expect(current.Items).To(ContainElements(HaveField("Reason", "First"), HaveField("Reason", "Second")))
	g.Expect(older.Items).To(ContainElements(HaveField("Reason", "OldFirst"),
		And(HaveField("Reason", "OldSecond"), HaveField("Count", int32(2)))))
}

func appliesAndWatchesMetadata(w *simtest.World) {
	start(w, "operator", ctrl.Options{}, func(mgr ctrl.Manager) error {
		return watchConfigMaps(mgr, func(ctx context.Context, owner *corev1.ConfigMap) error {
			labels := map[string]string{"app": owner.Name}
			return mgr.GetClient().Apply(ctx, applyapps.Deployment(owner.Name, owner.Namespace).
				WithOwnerReferences(applymeta.OwnerReference().WithAPIVersion("v1").WithKind("ConfigMap").WithName(owner.Name).WithUID(owner.UID).WithController(true)).
				WithSpec(applyapps.DeploymentSpec().WithReplicas(2).WithSelector(applymeta.LabelSelector().WithMatchLabels(labels)).
					WithTemplate(applycore.PodTemplateSpec().WithLabels(labels).
						WithSpec(applycore.PodSpec().WithContainers(applycore.Container().WithName("app").WithImage("app"))))),
				client.FieldOwner("operator"), client.ForceOwnership)
		})
	})
	g, ctx, c := NewWithT(w), w.Context(), w.Client()
	owner, deployment := configMap("a"), &appsv1.Deployment{ObjectMeta: named("a")}
	hasTwoReplicas := HaveField("Spec.Replicas", HaveValue(BeEquivalentTo(2)))
	w.Must(c.Create(ctx, owner))
	g.Eventually(get(w, deployment), time.Minute).Should(hasTwoReplicas)

	rival := applyapps.Deployment("a",
		metav1.NamespaceDefault).WithLabels(map[string]string{"by": "rival"}).WithSpec(applyapps.DeploymentSpec().WithReplicas(5))
	g.Expect(c.Apply(ctx, rival, client.FieldOwner("rival"))).To(Satisfy(apierrors.IsConflict))
	w.Must(c.Apply(ctx, rival, client.FieldOwner("rival"), client.ForceOwnership))
	g.Eventually(get(w, deployment), time.Minute).Should(And(hasTwoReplicas, HaveField("Labels", HaveKey("by"))))

	w.Must(c.Delete(ctx, owner))
	w.Must(w.Settle(time.Minute, time.Hour))
	_, err := get(w, deployment)()
	g.Expect(err).To(Satisfy(apierrors.IsNotFound))
}

func storesBuiltInKinds(w *simtest.World) {
	pod := corev1.PodSpec{RestartPolicy: corev1.RestartPolicyNever, Containers: []corev1.Container{{Name: "app", Image: "app"}}}
	for _, object := range []client.Object{
		&batchv1.Job{ObjectMeta: named("a"), Spec: batchv1.JobSpec{Template: corev1.PodTemplateSpec{Spec: pod}}},
		&corev1.Service{ObjectMeta: named("a"), Spec: corev1.ServiceSpec{Ports: []corev1.ServicePort{{Port: 80}}}},
		&corev1.ServiceAccount{ObjectMeta: named("a")},
		&rbacv1.Role{ObjectMeta: named("a")},
		&rbacv1.RoleBinding{ObjectMeta: named("a"), RoleRef: rbacv1.RoleRef{Kind: "Role", Name: "a"}},
	} {
		w.Must(w.Client().Create(w.Context(), object))
		object.SetAnnotations(map[string]string{"seen": "true"})
		w.Must(w.Client().Update(w.Context(), object))
		w.Must(w.Client().Delete(w.Context(), object))
		w.Must(w.Until(time.Minute, func() error {
			if _, err := get(w, object)(); !apierrors.IsNotFound(err) {
				return fmt.Errorf("%T is still there", object)
			}
			return nil
		}))
	}
}
