package harness_test

import (
	"context"
	"errors"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/uuid"
	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/azsim/azsim/harness"
	"github.com/azsim/azsim/harness/trace"
)

// reconciling returns a run in which f is the operator's reconciler of one widget.
func reconciling(f func(context.Context, client.Client) (ctrl.Result, error)) func(*harness.World) error {
	return func(w *harness.World) error {
		err := startOperator(w, func(_ *harness.Process, c client.Client) (reconcile.Reconciler, error) {
			return reconcile.Func(func(ctx context.Context, _ ctrl.Request) (ctrl.Result, error) { return f(ctx, c) }), nil
		})
		return errors.Join(err, w.Client().Create(w.Context(), widget("a")), w.Rest(time.Minute, 10*time.Minute))
	}
}

func lockTwice(mu *sync.Mutex) {
	mu.Lock()
	defer mu.Unlock()
}

func restless(ctx context.Context, c client.Client) (ctrl.Result, error) {
	another := &corev1.Secret{}
	another.Namespace, another.GenerateName = "default", "again-"
	return ctrl.Result{RequeueAfter: 30 * time.Second}, c.Create(ctx, another)
}

func TestAWorldThatNeverSettlesCanBeTolerated(t *testing.T) {
	for text, passes := range map[string]bool{"operator create ": true, "operator delete ": false} {
		result := shared(t, harness.Embedded).Run(t.Context(), harness.Options{}, func(w *harness.World) error {
			return errors.Join(w.Tolerate("settles", text), reconciling(restless)(w))
		})
		if result.Err != nil || (result.Violation == nil) != passes {
			t.Errorf("tolerating %q: violation %v, error %v", text, result.Violation, result.Err)
		}
	}
}

func TestFailuresAreNamed(t *testing.T) {
	var held sync.Mutex
	held.Lock()
	defer held.Unlock() // lets the abandoned run go

	for _, test := range []struct {
		name               string
		options            harness.Options
		main               func(*harness.World) error
		invariant, message string
	}{{
		name: "an error", invariant: "expectation", message: "too few",
		main: func(*harness.World) error { return errors.New("too few") },
	}, {
		name: "a timeout", invariant: "expectation", message: "timed out after 1m0s: 0 of 0 widgets are ready",
		main: func(w *harness.World) error { return w.Until(time.Minute, widgetsReady(w, 1)) },
	}, {
		name: "t.Fatal", invariant: "expectation", message: "the test stopped the run",
		main: func(*harness.World) error { runtime.Goexit(); return nil },
	}, {
		name: "a panic in the test", invariant: "no-panic", message: "oops",
		main: func(*harness.World) error { panic("oops") },
	}, {
		name: "a panic in a reconciler", invariant: "no-panic", message: "controller configmap of operator panicked on default/a: oops",
		main: reconciling(func(context.Context, client.Client) (ctrl.Result, error) { panic("oops") }),
	}, {
		name: "a spinning reconciler", invariant: "no-spin", message: "controller configmap of operator reconciled default/a",
		main: reconciling(func(context.Context, client.Client) (ctrl.Result, error) {
			return ctrl.Result{RequeueAfter: time.Millisecond}, nil
		}),
	}, {
		name: "a restless reconciler", invariant: "settles", message: "controller configmap of operator",
		main: reconciling(restless),
	}, {
		name: "a deadlock", invariant: "no-hang", message: "harness_test.lockTwice", options: harness.Options{Stall: 2 * time.Second},
		main: reconciling(func(context.Context, client.Client) (ctrl.Result, error) {
			lockTwice(&held)
			return ctrl.Result{}, nil
		}),
	}, {
		name: "too many steps", invariant: "within-limits",
		message: "limit of 100 steps; the busiest", options: harness.Options{MaxSteps: 100},
		main: widgetLife,
	}, {
		name: "too much time", invariant: "within-limits", message: "limit of 168h0m0s",
		main: func(w *harness.World) error { return w.Advance(1000 * time.Hour) },
	}, {
		name: "a safety invariant", invariant: "no-groups", message: "PUT",
		main: func(w *harness.World) error {
			w.Check(harness.Invariant{Name: "no-groups", Step: func(e trace.Event) error {
				if e.Kind == trace.KindARM {
					return errors.New(e.Verb)
				}
				return nil
			}})
			return widgetLife(w)
		},
	}, {
		name: "a liveness invariant", invariant: "one-widget", message: "0 of 0 widgets",
		main: func(w *harness.World) error {
			w.Check(harness.Invariant{Name: "one-widget", AtRest: widgetsReady(w, 1)})
			return w.Rest(time.Minute, time.Hour)
		},
	}} {
		t.Run(test.name, func(t *testing.T) {
			result := shared(t, harness.Embedded).Run(t.Context(), test.options, test.main)
			if v := result.Violation; result.Err != nil || v == nil ||
				v.Invariant != test.invariant || !strings.Contains(v.Message, test.message) {
				t.Errorf("violation %v, error %v; want %s: ...%s...", v, result.Err, test.invariant, test.message)
			}
		})
	}
}

func TestAHungRunThatWakesLeavesTheNextAlone(t *testing.T) {
	var held sync.Mutex
	held.Lock()
	ended := make(chan struct{})
	hung := shared(t, harness.Embedded).Run(t.Context(), harness.Options{Stall: time.Second}, func(w *harness.World) error {
		defer close(ended)
		lockTwice(&held)
		<-w.Context().Done()
		time.Sleep(time.Second) // virtual time, which passes once the scheduler has stopped
		return nil
	})
	if hung.Violation == nil || hung.Violation.Invariant != "no-hang" {
		t.Fatalf("violation %v; want no-hang", hung.Violation)
	}

	drawAfter := func(f func()) (id string) {
		pass(t, harness.Embedded, harness.Options{}, func(w *harness.World) error {
			w.Outside(f)
			id = uuid.NewString()
			return nil
		})
		return id
	}
	if usual, got := drawAfter(func() {}), drawAfter(func() { held.Unlock(); <-ended }); got != usual {
		t.Errorf("drew %s; want %s", got, usual)
	}
}

func TestARunEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	options := harness.Options{MaxVirtual: 1_000_000 * time.Hour}
	result := shared(t, harness.Embedded).Run(ctx, options, func(w *harness.World) error {
		w.Outside(cancel)
		return w.Advance(options.MaxVirtual)
	})
	if !errors.Is(result.Err, context.Canceled) || result.Violation != nil {
		t.Errorf("violation %v, error %v; want only the context's error", result.Violation, result.Err)
	}
}

func TestACrashAtAnyStepOfAStartUpIsSurvived(t *testing.T) {
	for steps := range 30 {
		result := pass(t, harness.Embedded, harness.Options{}, func(w *harness.World) error {
			err := errors.Join(w.Client().Create(w.Context(), widget("a")), startWidgets(w))
			for range steps {
				_, stepErr := w.Step()
				err = errors.Join(err, stepErr)
			}
			return errors.Join(err, w.Restart("operator"), w.Until(time.Minute, widgetsReady(w, 1)))
		})
		if got := count(result.Trace, verb(trace.KindProcess, trace.VerbCrash)); got != 1 {
			t.Fatalf("after %d steps: %d crashes; want 1", steps, got)
		}
	}
}

func TestACrashedProcessIsCutOff(t *testing.T) {
	pass(t, harness.Embedded, harness.Options{}, func(w *harness.World) error {
		if err := startWidgets(w); err != nil {
			return err
		}
		survivor := w.Actor("operator").Client(w.Kube())
		if err := w.Crash("operator"); err != nil {
			return err
		}
		if survivor.Create(w.Context(), widget("a")) == nil || w.Running("operator") {
			return errors.New("the process outlived its crash")
		}
		if w.Crash("operator") == nil || w.Restart("nobody") == nil || startWidgets(w) == nil {
			return errors.New("a second crash, an unknown name or a second start was accepted")
		}
		return nil
	})
}
