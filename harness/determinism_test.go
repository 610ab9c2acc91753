package harness_test

import (
	"errors"
	"flag"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/azsim/azsim/harness"
	"github.com/azsim/azsim/harness/trace"
)

var startUps = flag.Int("start-ups", 50, "how many manager start-ups must give one digest")

func requireSame(t *testing.T, want, got *harness.Result) {
	t.Helper()
	if divergence := trace.Diverge(want.Trace, got.Trace); divergence != nil || want.Digest != got.Digest {
		t.Fatalf("digests %s and %s: %v", want.Digest, got.Digest, divergence)
	}
}

func TestASeedReplays(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for seed := range uint64(3) {
		first := pass(t, harness.Embedded, harness.Options{Seed: seed}, widgetLife)
		for i := range 4 {
			runtime.GOMAXPROCS(1 + i%2)
			requireSame(t, first, pass(t, harness.Embedded, harness.Options{Seed: seed}, widgetLife))
		}
		requireSame(t, first, pass(t, harness.Envtest, harness.Options{Seed: seed}, widgetLife))
	}
}

func TestSeedsGiveDifferentWriteOrders(t *testing.T) {
	orders := map[string]bool{}
	for seed := range uint64(20) {
		orders[pass(t, harness.Embedded, harness.Options{Seed: seed}, widgetLife).WriteOrder] = true
	}
	if len(orders) < 15 {
		t.Errorf("%d write orders in 20 seeds; want at least 15", len(orders))
	}
}

func TestStartUpsReplay(t *testing.T) {
	startUp := func(w *harness.World) error {
		return errors.Join(w.Client().Create(w.Context(), widget("a")), startWidgets(w), w.Until(time.Minute, widgetsReady(w, 1)))
	}
	first := pass(t, harness.Embedded, harness.Options{}, startUp)
	for range *startUps {
		requireSame(t, first, pass(t, harness.Embedded, harness.Options{}, startUp))
	}
}

func TestLookingChangesNothing(t *testing.T) {
	plain := pass(t, harness.Embedded, harness.Options{}, widgetLife)
	watched := pass(t, harness.Embedded, harness.Options{Logs: true}, func(w *harness.World) error {
		w.Subscribe(func(trace.Event) {
			_ = widgetsReady(w, 0)()
			w.Azure().Resources()
		})
		w.Note("watching")
		w.Outside(func() {})
		return widgetLife(w)
	})
	requireSame(t, plain, watched)
	logged := func(e trace.Event) bool {
		return e.Kind == trace.KindLog && e.Actor == "operator" && strings.Contains(e.Detail, "looking at a widget")
	}
	if count(watched.Trace, logged) == 0 || count(plain.Trace, logged) != 0 {
		t.Errorf("%d log lines with Logs and %d without", count(watched.Trace, logged), count(plain.Trace, logged))
	}
}

func TestHowTimeIsDividedChangesNothing(t *testing.T) {
	after := func(wait func(*harness.World) error) *harness.Result {
		return pass(t, harness.Embedded, harness.Options{}, func(w *harness.World) error {
			if err := errors.Join(startWidgets(w), w.Client().Create(w.Context(), widget("a"))); err != nil {
				return err
			}
			return wait(w)
		})
	}
	whole := after(func(w *harness.World) error { return w.Advance(time.Minute - w.Elapsed()) })
	requireSame(t, whole, after(func(w *harness.World) error {
		time.Sleep(time.Minute - w.Elapsed())
		return nil
	}))
	requireSame(t, whole, after(func(w *harness.World) error {
		for range 20 {
			if _, err := w.Step(); err != nil {
				return err
			}
		}
		return w.Advance(time.Minute - w.Elapsed())
	}))
}
