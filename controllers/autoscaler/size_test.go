package autoscaler_test

import (
	"math"
	"net/http"
	"testing"
	"time"

	"github.com/azsim/azsim/controllers/autoscaler"
	"github.com/azsim/azsim/fakearm"
)

func TestSizeIsCachedForTheListsLifetime(t *testing.T) {
	setup{}.run(t, func(w *world) {
		w.wantSizes(4, 4)
		w.resizeOutside(5)
		time.Sleep(59 * time.Second)
		w.wantSizes(4, 5)
		time.Sleep(time.Second)
		w.wantSizes(5, 5)
		w.wantReads(scaleSets, "list", 2)
		w.wantReads(scaleSets, "", 0)
	})
}

func TestSpotSizeIsReadDirectlyOnItsOwnPeriod(t *testing.T) {
	setup{model: map[string]any{profile + "priority": "Spot"}, config: autoscaler.Config{SpotSizeLifetime: 10}}.run(t, func(w *world) {
		w.wantSizes(4, 4)
		w.resizeOutside(3)
		time.Sleep(9 * time.Second)
		w.wantSizes(4, 3)
		time.Sleep(time.Second)
		w.wantSizes(3, 3)
		w.wantReads(scaleSets, "list", 1)
		w.wantReads(scaleSets, "", 2)
	})
}

func TestDecreaseOnlyRefreshes(t *testing.T) {
	setup{}.run(t, func(w *world) {
		w.wantSizes(4, 4)
		w.resizeOutside(3)
		w.must(w.set.DecreaseTargetSize(w.Context()))
		w.wantSizes(3, 3)
		w.wantWrites()
	})
}

func TestIncreaseSendsOnlyWhatAzureRequires(t *testing.T) {
	edge := map[string]any{"extendedLocation": map[string]string{"name": "losangeles", "type": "EdgeZone"}, "tags.team": "a"}
	setup{model: edge}.run(t, func(w *world) {
		start := time.Now()
		w.must(w.set.IncreaseSize(w.Context(), 2))
		if waited := time.Since(start); waited != 0 {
			w.Errorf("IncreaseSize waited %v", waited)
		}
		w.wantWrites(`PUT {"extendedLocation":{"name":"losangeles","type":"EdgeZone"},"location":"eastus","name":"workers",` +
			`"sku":{"capacity":6,"name":"Standard_D2s_v3","tier":"Standard"}}`)
		w.wantSizes(6, 6)
		w.wantStates("Running Running Running Running Creating Creating")
		time.Sleep(4 * time.Minute) // less than the instances' lifetime
		w.wantStates("Running Running Running Running Running Running")
	})
}

func TestIncreaseRefuses(t *testing.T) {
	setup{}.run(t, func(w *world) {
		w.wantError(w.set.IncreaseSize(w.Context(), 0), "must be positive")
		w.wantError(w.set.IncreaseSize(w.Context(), 7), "above the maximum of 10")
		w.wantError(w.set.IncreaseSize(w.Context(), math.MaxInt), "above the maximum of 10")
		w.outside(http.MethodDelete, setID, "")
		time.Sleep(5 * time.Minute)
		w.wantError(w.set.IncreaseSize(w.Context(), 1), "has no scale set workers")
		w.wantWrites()
	})
}

func TestRefusedIncreaseRevertsAndLostOneRereads(t *testing.T) {
	setup{}.run(t, func(w *world) {
		w.inject(fakearm.Rule{Method: "PUT", Nth: 1, Effect: fakearm.Refuse, Status: 409, Code: "OperationNotAllowed"})
		w.wantError(w.set.IncreaseSize(w.Context(), 1), "OperationNotAllowed")
		w.wantSizes(4, 4)
		w.wantReads(scaleSets, "list", 1)

		w.inject(fakearm.Rule{Method: "PUT", Nth: 1, Effect: fakearm.LoseReply})
		w.wantError(w.set.IncreaseSize(w.Context(), 1), "increasing workers")
		w.wantSizes(5, 5)
	})
}

func TestRequestsTimeOut(t *testing.T) {
	setup{}.run(t, func(w *world) {
		w.inject(fakearm.Rule{Method: "PUT", Effect: fakearm.Latency, Delay: time.Hour})
		start := time.Now()
		w.wantError(w.set.IncreaseSize(w.Context(), 1), "deadline exceeded")
		if waited := time.Since(start); waited != 3*time.Minute {
			w.Errorf("gave up after %v; want 3m", waited)
		}
	})
}

func TestNothingIsSentBeforeRetryAfter(t *testing.T) {
	setup{}.run(t, func(w *world) {
		w.inject(fakearm.Rule{Method: "PUT", Nth: 1, Effect: fakearm.Refuse, Status: 429, RetryAfter: 20 * time.Second})
		w.wantError(w.set.IncreaseSize(w.Context(), 1), "429")
		time.Sleep(19 * time.Second)
		w.wantError(w.set.IncreaseSize(w.Context(), 1), "increasing workers")
		w.wantSizes(4, 4)
		time.Sleep(time.Second)
		w.must(w.set.IncreaseSize(w.Context(), 1))
		w.wantSizes(5, 5)
	})
}

func TestEtag(t *testing.T) {
	guarded := setup{config: autoscaler.Config{Etag: true}}
	guarded.run(t, func(w *world) {
		w.wantSizes(4, 4)
		w.resizeOutside(8)
		w.must(w.set.IncreaseSize(w.Context(), 1))
		w.wantSizes(8, 8) // Without the etag, 5 would have been sent and taken.
	})
	guarded.run(t, func(w *world) {
		w.wantSizes(4, 4)
		w.resizeOutside(5)
		w.must(w.set.IncreaseSize(w.Context(), 3))
		w.wantSizes(7, 7)
		if len(w.writes) != 2 {
			w.Errorf("writes = %q; want one refused and one taken", w.writes)
		}
	})
}

func TestDiscoveryFollowsTags(t *testing.T) {
	setup{model: map[string]any{"tags": map[string]string{"cluster": "demo", "min": "1", "max": "5"}}}.run(t, func(w *world) {
		options := w.options()
		options.Groups, options.Discover = nil, map[string]string{"cluster": "demo"}
		client, err := w.connect(autoscaler.Config{}, options)
		w.must(err)
		for _, maximum := range []int{5, 7} {
			sets, err := client.ScaleSets(w.Context())
			w.must(err)
			if want := (autoscaler.Group{Name: "workers", Min: 1, Max: maximum}); len(sets) != 1 || sets[0].Group() != want {
				w.Fatalf("discovered %d sets; want only %v", len(sets), want)
			}
			w.outside(http.MethodPatch, setID, `{"tags": {"cluster": "demo", "min": "1", "max": "7"}}`)
			time.Sleep(time.Minute)
		}
		w.outside(http.MethodPatch, setID, `{"tags": {"cluster": "other", "min": "1", "max": "7"}}`)
		_, err = client.ScaleSet(w.Context(), "workers")
		w.wantError(err, "neither declared nor discovered")
	})
}

func TestListThatContradictsAWrittenSizeIsChecked(t *testing.T) {
	setup{}.run(t, func(w *world) {
		w.wantSizes(4, 4)
		time.Sleep(50 * time.Second)
		w.must(w.set.IncreaseSize(w.Context(), 1))
		w.resizeOutside(8)
		time.Sleep(10 * time.Second)
		_, err := w.client.ScaleSets(w.Context())
		w.must(err)
		w.must(w.set.IncreaseSize(w.Context(), 1))
		w.wantSizes(9, 9)
	})
}
