package autoscaler_test

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/azsim/azsim/controllers/autoscaler"
	"github.com/azsim/azsim/controllers/defect"
	"github.com/azsim/azsim/fakearm"
)

func TestDeleteSendsOneBatchAndSkipsWhatIsGoing(t *testing.T) {
	setup{}.run(t, func(w *world) {
		w.must(w.deleteNodes("1", "3", "1"))
		w.must(w.deleteNodes("3"))
		w.wantWrites(`POST {"instanceIds":["1","3"]}`)
		w.wantSizes(2, 2)
		w.wantStates("Running Deleting Running Deleting")
		time.Sleep(50 * time.Second)
		w.wantStates("Running Running")
		w.wantReads(scaleSets, "list", 1)
	})
}

func TestDeleteKeepsTheMinimum(t *testing.T) {
	for _, strict := range []bool{false, true} {
		setup{config: autoscaler.Config{StrictCacheUpdates: strict}}.run(t, func(w *world) {
			w.wantError(w.deleteNodes("0", "1", "2"), "1 would remain, below the minimum of 2")
			w.wantError(w.deleteNodes("0", "9"), "does not belong")
			w.must(w.deleteNodes("0", "1"))
			w.wantError(w.deleteNodes("2"), "below the minimum")
			w.wantWrites(`POST {"instanceIds":["0","1"]}`)
		})
	}
}

func TestStrictCachesWaitForSuccess(t *testing.T) {
	setup{config: autoscaler.Config{StrictCacheUpdates: true, ListLifetime: 600}}.run(t, func(w *world) {
		w.must(w.deleteNodes("0"))
		w.wantSizes(4, 3)
		w.wantStates("Running Running Running Running")
		time.Sleep(2 * time.Minute)
		w.wantSizes(3, 3)
		w.wantStates("Running Running Running")
	})
}

func TestUnregisteredNodesAreNotSubtracted(t *testing.T) {
	setup{}.run(t, func(w *world) {
		w.must(w.set.DeleteNodes(w.Context(), autoscaler.Node{ProviderID: "azure://" + setID + "/virtualMachines/0", Unregistered: true}))
		w.wantSizes(3, 3)
		w.wantReads(scaleSets, "list", 2)
	})
}

func TestForceDelete(t *testing.T) {
	const forced, plain = `POST forced {"instanceIds":["0"]}`, `POST {"instanceIds":["0"]}`
	force := autoscaler.Config{ForceDelete: true}
	setup{config: force}.run(t, func(w *world) {
		w.must(w.deleteNodes("0"))
		w.wantWrites(forced)
	})
	setup{config: force}.run(t, func(w *world) {
		w.inject(fakearm.Rule{Action: "delete", Nth: 1, Effect: fakearm.Refuse, Status: 409, Code: "OperationNotAllowed"})
		w.must(w.deleteNodes("0"))
		w.wantWrites(forced, plain)
	})
	setup{config: force}.run(t, func(w *world) {
		w.inject(fakearm.Rule{Action: "delete", Nth: 1, Effect: fakearm.Refuse, Status: 429, Code: "OperationNotAllowed"})
		w.wantError(w.deleteNodes("0"), "429")
		w.wantWrites(forced)
	})
	for _, model := range []map[string]any{
		{"sku.name": "Standard_F72s_v2"}, {"properties.hostGroup.id": groupID + "/providers/Microsoft.Compute/hostGroups/h"},
	} {
		setup{config: force, model: model}.run(t, func(w *world) {
			w.must(w.deleteNodes("0"))
			w.wantWrites(plain)
		})
	}
}

func TestPreemptedDeletionIsRetriedOnce(t *testing.T) {
	const request = `POST {"instanceIds":["0"]}`
	for preemptions, size := range map[int]int{1: 3, 2: 4} {
		setup{}.run(t, func(w *world) {
			w.inject(fakearm.Rule{Action: "delete", Count: preemptions, Effect: fakearm.FailOperation, Code: "OperationPreempted"})
			w.must(w.deleteNodes("0"))
			time.Sleep(5 * time.Minute)
			synctest.Wait()
			w.wantWrites(request, request)
			w.wantSizes(size, size)
		})
	}
}

func TestFailedDeletionRestoresTheSize(t *testing.T) {
	for name, cached := range map[defect.Name]int{"": 4, defect.FailedDeleteShrinksSize: 2} {
		setup{defect: name, config: autoscaler.Config{ListLifetime: 600}}.run(t, func(w *world) {
			w.inject(fakearm.Rule{Action: "delete", Effect: fakearm.FailOperation})
			w.inject(fakearm.Rule{Type: "operations", Nth: 1, Effect: fakearm.Refuse, Status: 429})
			w.inject(fakearm.Rule{Type: "operations", Nth: 2, Effect: fakearm.Refuse, Status: 503})
			w.must(w.deleteNodes("0", "1"))
			time.Sleep(3 * time.Minute)
			w.wantSizes(cached, 4)
		})
	}
}

func TestDeletionsTakeTurns(t *testing.T) {
	for name, want := range map[defect.Name]time.Duration{"": 2 * time.Second, defect.ConcurrentDeletes: time.Second} {
		setup{defect: name}.run(t, func(w *world) {
			w.inject(fakearm.Rule{Action: "delete", Effect: fakearm.Latency, Delay: time.Second})
			start, first := time.Now(), make(chan error)
			go func() { first <- w.deleteNodes("0") }()
			synctest.Wait()
			w.must(errors.Join(w.deleteNodes("1"), <-first))
			if took := time.Since(start); took != want {
				w.Errorf("with defect %q, two requests of a second each took %v; want %v", name, took, want)
			}
			if name == "" {
				w.wantSizes(2, 2)
			}
		})
	}
}
