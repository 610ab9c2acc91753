package harness_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/azsim/azsim/harness"
	"github.com/azsim/azsim/harness/trace"
)

// onBothServers requires that main passes on both, with one digest.
func onBothServers(t *testing.T, main func(*harness.World) error) {
	t.Helper()
	requireSame(t, pass(t, bothServers[0], harness.Options{}, main), pass(t, bothServers[1], harness.Options{}, main))
}

func widgetsLeft(w *harness.World, want int) error {
	if err := w.Settle(time.Minute, time.Hour); err != nil {
		return err
	}
	if got := len(w.Kube().Objects(schema.GroupKind{Kind: "ConfigMap"})); got != want {
		return fmt.Errorf("%d widgets are left; want %d", got, want)
	}
	return nil
}

func TestGarbageIsCollected(t *testing.T) {
	for policy, want := range map[metav1.DeletionPropagation]struct{ blocked, left int }{
		metav1.DeletePropagationBackground: {1, 0},
		metav1.DeletePropagationForeground: {2, 0},
		metav1.DeletePropagationOrphan:     {1, 1},
	} {
		t.Run(string(policy), func(t *testing.T) {
			onBothServers(t, func(w *harness.World) error {
				ctx, c := w.Context(), w.Client()
				owner, dependent := widget("owner"), widget("dependent")
				dependent.Finalizers = []string{widgetFinalizer}
				return errors.Join(
					c.Create(ctx, owner), controllerutil.SetControllerReference(owner, dependent, c.Scheme()), c.Create(ctx, dependent),
					c.Delete(ctx, owner, client.PropagationPolicy(policy)), widgetsLeft(w, want.blocked),
					c.Patch(ctx, dependent, client.RawPatch("application/merge-patch+json", []byte(`{"metadata":{"finalizers":null}}`))),
					widgetsLeft(w, want.left),
				)
			})
		})
	}
}

func TestADeletedNamespaceEmptiesAndGoes(t *testing.T) {
	onBothServers(t, func(w *harness.World) error {
		ctx, c := w.Context(), w.Client()
		namespace, inside := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "brief"}}, widget("a")
		inside.Namespace = namespace.Name
		if err := errors.Join(c.Create(ctx, namespace), c.Create(ctx, inside), c.Delete(ctx, namespace), widgetsLeft(w, 0)); err != nil {
			return err
		}
		if err := c.Get(ctx, client.ObjectKeyFromObject(namespace), namespace); !apierrors.IsNotFound(err) {
			return errors.Join(errors.New("the namespace is still there"), err)
		}
		return nil
	})
}

func TestAWorldSettlesThoughItsWatchesTimeOut(t *testing.T) {
	onBothServers(t, func(w *harness.World) error {
		if err := errors.Join(startWidgets(w), w.Settle(125*time.Minute, 126*time.Minute)); err != nil {
			return err
		}
		if got := count(w.Trace(), verb(trace.KindWatch, "TIMEOUT")); got < 4 || got > 8 {
			return fmt.Errorf("two informers timed out %d times; want two to four times each", got)
		}
		return errors.Join(w.Client().Create(w.Context(), widget("a")), w.Until(time.Minute, widgetsReady(w, 1)))
	})
}

func TestMetadataIsVirtualAndStillGuardsWrites(t *testing.T) {
	seen := map[string]bool{}
	onBothServers(t, func(w *harness.World) error {
		ctx, c, made := w.Context(), w.Client(), widget("")
		made.GenerateName = "made-"
		if err := errors.Join(w.Advance(time.Hour), c.Create(ctx, made)); err != nil {
			return err
		}
		seen[fmt.Sprint(made.Name, made.UID, made.ResourceVersion, made.ManagedFields)] = true
		if age := time.Since(made.CreationTimestamp.Time); age < 0 || age > time.Second {
			return fmt.Errorf("a new object is %v old", age)
		}
		stale := made.DeepCopy()
		made.Data, stale.Data = map[string]string{"by": "first"}, map[string]string{"by": "second"}
		if first, second := c.Update(ctx, made), c.Update(ctx, stale); first != nil || !apierrors.IsConflict(second) {
			return errors.Join(errors.New("want a success and then a conflict"), first, second)
		}
		return c.Delete(ctx, made, client.Preconditions{UID: &made.UID, ResourceVersion: &made.ResourceVersion})
	})
	if len(seen) != 1 {
		t.Errorf("the servers gave different metadata: %v", seen)
	}
}

func TestAWorkloadClusterIsReachedByKubeconfig(t *testing.T) {
	result := pass(t, harness.Embedded, harness.Options{}, func(w *harness.World) error {
		workload, err := w.AddWorkloadCluster("demo", "demo.example.test:6443")
		if err != nil {
			return err
		}
		config, err := clientcmd.RESTConfigFromKubeConfig(workload.Kubeconfig())
		if err != nil {
			return err
		}
		config.UserAgent = w.Actor("visitor").UserAgent()
		c, err := client.New(config, client.Options{})
		if err != nil {
			return err
		}
		if err := errors.Join(c.Create(w.Context(), widget("a")), widgetsLeft(w, 0)); err != nil {
			return err
		}
		workload.Close()
		if c.Create(w.Context(), widget("b")) == nil || w.Cluster("demo") != nil {
			return errors.New("a closed cluster still serves")
		}
		return nil
	})
	if got := count(result.Trace, func(e trace.Event) bool {
		return e.IsWrite() && e.Actor == "visitor" && e.Cluster == "demo"
	}); got != 1 {
		t.Errorf("%d writes by the visitor; want 1", got)
	}
}
