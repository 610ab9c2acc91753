package harness_test

import (
	"context"
	"fmt"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/resources/armresources/v3"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/azsim/azsim/harness"
	"github.com/azsim/azsim/harness/trace"
)

// The tests share one small operator: each ConfigMap, a "widget", gets a
// resource group and an owned Secret, and is then marked ready.

const widgetFinalizer = "azsim.test/group"

type widgetReconciler struct {
	client client.Client
	groups *armresources.ResourceGroupsClient
}

func (r widgetReconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	var widget corev1.ConfigMap
	if err := r.client.Get(ctx, request.NamespacedName, &widget); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	ctrl.LoggerFrom(ctx).Info("looking at a widget")
	if !widget.DeletionTimestamp.IsZero() {
		return ctrl.Result{}, r.remove(ctx, &widget)
	}
	if controllerutil.AddFinalizer(&widget, widgetFinalizer) {
		return ctrl.Result{}, r.client.Update(ctx, &widget)
	}
	if widget.Data["ready"] != "" {
		return ctrl.Result{RequeueAfter: 10 * time.Minute}, nil
	}
	if _, err := r.groups.CreateOrUpdate(ctx, widget.Name, armresources.ResourceGroup{Location: new("eastus")}, nil); err != nil {
		return ctrl.Result{}, err
	}
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: widget.Namespace, Name: widget.Name}}
	if err := controllerutil.SetControllerReference(&widget, secret, r.client.Scheme()); err != nil {
		return ctrl.Result{}, err
	}
	if err := r.client.Create(ctx, secret); client.IgnoreAlreadyExists(err) != nil {
		return ctrl.Result{}, err
	}
	widget.Data = map[string]string{"ready": "true"}
	return ctrl.Result{}, r.client.Update(ctx, &widget)
}

func (r widgetReconciler) remove(ctx context.Context, widget *corev1.ConfigMap) error {
	exists, err := r.groups.CheckExistence(ctx, widget.Name, nil)
	if err != nil {
		return err
	}
	if exists.Success {
		poller, err := r.groups.BeginDelete(ctx, widget.Name, nil)
		if err != nil {
			return err
		}
		if _, err := poller.PollUntilDone(ctx, &runtime.PollUntilDoneOptions{Frequency: 5 * time.Second}); err != nil {
			return err
		}
	}
	controllerutil.RemoveFinalizer(widget, widgetFinalizer)
	return client.IgnoreNotFound(r.client.Update(ctx, widget))
}

// startOperator starts the process "operator" with a reconciler of ConfigMaps.
func startOperator(w *harness.World, build func(*harness.Process, client.Client) (reconcile.Reconciler, error)) error {
	return w.Start("operator", func(p *harness.Process) error {
		return p.StartManager(w.Kube(), ctrl.Options{}, func(mgr ctrl.Manager) error {
			reconciler, err := build(p, mgr.GetClient())
			if err != nil {
				return err
			}
			return ctrl.NewControllerManagedBy(mgr).For(&corev1.ConfigMap{}).Owns(&corev1.Secret{}).
				WithOptions(controller.Options{MaxConcurrentReconciles: 2}).Complete(reconciler)
		})
	})
}

func startWidgets(w *harness.World) error {
	return startOperator(w, func(p *harness.Process, c client.Client) (reconcile.Reconciler, error) {
		groups, err := armresources.NewResourceGroupsClient("00000000-0000-0000-0000-000000000001", p.AzureCredential(), p.AzureOptions())
		return widgetReconciler{c, groups}, err
	})
}

func widget(name string) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: name}}
}

func widgetsReady(w *harness.World, want int) func() error {
	return func() error {
		var widgets corev1.ConfigMapList
		if err := w.Kube().Reader().List(w.Context(), &widgets); err != nil {
			return err
		}
		ready := 0
		for _, each := range widgets.Items {
			if each.Data["ready"] != "" {
				ready++
			}
		}
		if ready != want || len(widgets.Items) != want {
			return fmt.Errorf("%d of %d widgets are ready; want %d", ready, len(widgets.Items), want)
		}
		return nil
	}
}

// widgetLife creates three widgets, restarts the operator, and deletes them.
func widgetLife(w *harness.World) error {
	names := []string{"a", "b", "c"}
	steps := []func() error{func() error { return startWidgets(w) }}
	for _, name := range names {
		steps = append(steps, func() error { return w.Client().Create(w.Context(), widget(name)) })
	}
	steps = append(steps,
		func() error { return w.Until(time.Hour, widgetsReady(w, len(names))) },
		func() error { return w.Restart("operator") },
		func() error {
			return w.Client().DeleteAllOf(w.Context(), widget(""), client.InNamespace(metav1.NamespaceDefault))
		},
		func() error { return w.Until(time.Hour, widgetsReady(w, 0)) },
		func() error { return w.Rest(time.Minute, time.Hour) },
	)
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

var (
	harnessesMu sync.Mutex
	harnesses   = map[harness.Kube]*harness.Harness{}
	bothServers = []harness.Kube{harness.Embedded, harness.Envtest}
)

func TestMain(m *testing.M) {
	status := m.Run()
	for _, h := range harnesses {
		if err := h.Close(); err != nil {
			fmt.Fprintln(os.Stderr, err)
			status = 1
		}
	}
	os.Exit(status)
}

// shared returns the harness on a server, which is started once.
func shared(t testing.TB, kube harness.Kube) *harness.Harness {
	t.Helper()
	harnessesMu.Lock()
	defer harnessesMu.Unlock()
	if harnesses[kube] == nil {
		h, err := harness.New(harness.Config{Kube: kube})
		if err != nil {
			t.Fatal(err)
		}
		harnesses[kube] = h
	}
	return harnesses[kube]
}

// pass runs main and requires that the run passes.
func pass(t testing.TB, kube harness.Kube, options harness.Options, main func(*harness.World) error) *harness.Result {
	t.Helper()
	result := shared(t, kube).Run(t.Context(), options, main)
	if result.Err != nil || result.Violation != nil {
		for _, e := range result.Trace[max(0, len(result.Trace)-20):] {
			t.Log(e, e.Detail)
		}
		t.Fatalf("seed %d: violation %v, error %v", options.Seed, result.Violation, result.Err)
	}
	return result
}

func count(events []trace.Event, match func(trace.Event) bool) (n int) {
	for _, e := range events {
		if match(e) {
			n++
		}
	}
	return n
}

func verb(kind trace.Kind, verb string) func(trace.Event) bool {
	return func(e trace.Event) bool { return e.Kind == kind && e.Verb == verb }
}
