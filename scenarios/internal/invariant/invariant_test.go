package invariant

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/azsim/azsim/fakearm"
	"github.com/azsim/azsim/harness/trace"
	"github.com/azsim/azsim/scenarios/internal/view"
)

func TestNoFinishedFuture(t *testing.T) {
	const operation = "/subscriptions/s/providers/Microsoft.Compute/locations/eastus/operations/1234"
	poll := func(status string, then func(*story)) func(*story) {
		return func(s *story) {
			token := base64.URLEncoding.EncodeToString([]byte(`{"asyncURL":"` + operation + `"}`))
			s.put(poolKind, "p", `{"status":{"longRunningOperationStates":[{"data":"`+token+`"}]}}`)
			s.pass(func() {
				s.arm("GET", operation, "", 200, `{"status":"`+status+`"}`)
				then(s)
			})
		}
	}
	nothing := func(*story) {}
	check(t, []example{
		{"failed and kept", "no-finished-future", poll("Failed", nothing)},
		{"cancelled and kept", "no-finished-future", poll("Canceled", nothing)},
		{"running", "", poll("InProgress", nothing)},
		{"failed and cleared", "", poll("Failed", func(s *story) { s.put(poolKind, "p", `{}`) })},
		{"the patch is refused", "", poll("Failed", func(s *story) {
			s.emit(trace.Event{Kind: trace.KindKube, Verb: "patch", Outcome: "500", Kube: &trace.Kube{}})
			s.emit(trace.Event{Kind: trace.KindReply, Verb: "patch", Outcome: "500", Kube: &trace.Kube{}})
		})},
	})
}

func TestDebounced(t *testing.T) {
	twice := func(outcome string, gap time.Duration) func(*story) {
		return func(s *story) {
			read := func() { s.arm("GET", scaleSet, "", 200, "{}") }
			s.passNow(outcome, read)
			s.passNow(trace.OutcomeRequeue, func() {}) // turned away, which does not extend the window
			s.wait(gap)
			s.passNow(trace.OutcomeOK, read)
		}
	}
	check(t, []example{
		{"too soon", "debounced", twice(trace.OutcomeRequeue, 5*time.Second)},
		{"on time", "", twice(trace.OutcomeOK, 10*time.Second)},
		{"after an error", "", twice(trace.OutcomeError, 0)},
	})
}

func TestOwnResourcesOnly(t *testing.T) {
	const owned = `{"tags":{"sigs.k8s.io_cluster-api-provider-azure_cluster_demo":"owned"}}`
	madeBy := func(caller string, then func(*story)) func(*story) {
		return func(s *story) {
			s.azure(fakearm.ResourceCreated, group, caller)
			then(s)
		}
	}
	remove := func(s *story) { s.arm("DELETE", group, "", 202, "") }
	check(t, []example{
		{"its own", "", madeBy("provider", remove)},
		{"deleted", "own-resources-only", madeBy("outsider", remove)},
		{"claimed", "own-resources-only", madeBy("outsider", func(s *story) { s.arm("PUT", group, owned, 200, owned) })},
		{"claimed through its tags", "own-resources-only", madeBy("outsider", func(s *story) {
			s.arm("PATCH", group+"/providers/Microsoft.Resources/tags/default", `{"properties":`+owned+`}`, 200, "")
		})},
		{"handed over", "", madeBy("outsider", func(s *story) {
			s.arm("GET", group, "", 200, owned)
			remove(s)
		})},
		{"made again after the user's was deleted", "", madeBy("outsider", func(s *story) {
			s.azure(fakearm.ResourceDeleted, group, "outsider")
			s.arm("PUT", group, owned, 201, owned)
		})},
		{"claimed in real Azure", "own-resources-only", func(s *story) { s.arm("PUT", group, owned, 200, owned) }},
		{"created in real Azure", "", func(s *story) {
			s.arm("PUT", group, owned, 0, "")
			s.arm("PUT", group, owned, 200, owned)
			remove(s)
		}},
	})
}

func TestMoves(t *testing.T) {
	leave := func(s *story) {
		s.put("ResourceGroup", "p", `{}`)
		s.put("ResourceGroup", "p", `{"metadata":{"annotations":{"clusterctl.cluster.x-k8s.io/delete-for-move":""}}}`)
	}
	remove := func(s *story) { s.pass(func() { s.arm("DELETE", group, "", 202, "") }) }
	writeFrom := func(s *story, clusters ...string) {
		for _, s.cluster = range clusters {
			s.start("provider-" + s.cluster)
			s.put("Secret", "watched", `{}`)
			if s.cluster != "workload" {
				s.put("Cluster", "resident", `{}`)
			}
			s.arm("PUT", group, "{}", 201, "{}")
		}
	}
	check(t, []example{
		{"deleted in the fake", "move-deletes-nothing", func(s *story) {
			leave(s)
			remove(s)
			s.azure(fakearm.ResourceDeleted, scaleSet, "provider")
			s.invariants = nil // it must not wait for rest
		}},
		{"deleted in real Azure", "move-deletes-nothing", func(s *story) { leave(s); remove(s) }},
		{"deleted by the target", "", func(s *story) { leave(s); s.cluster = "second"; remove(s) }},
		{"a namesake, made later", "", func(s *story) {
			leave(s)
			s.pass(func() { s.write("create", machineKind, "p", `{}`) })
			remove(s)
		}},
		{"handed on", "", func(s *story) { writeFrom(s, "first", "first", "second", "second") }},
		{"two writers", "one-writer", func(s *story) { writeFrom(s, "first", "second", "first") }},
		{"a writer in a workload cluster", "", func(s *story) { writeFrom(s, "first", "workload", "first") }},
		{"moved back", "", func(s *story) {
			writeFrom(s, "first", "second")
			s.cluster = "first"
			s.put("Cluster", "demo", `{}`)
			writeFrom(s, "first")
		}},
	})
}

func TestSurgeBound(t *testing.T) {
	check(t, []example{
		{"scaling out", "", func(s *story) { s.pool(5, true); s.resize(3, 5, "small") }},
		{"scaling out from nothing", "", func(s *story) { s.pool(5, true); s.resize(0, 5, "small") }},
		{"a surge with no new model", "surge-bound", func(s *story) { s.pool(3, true); s.resize(3, 4, "small") }},
		{"a surge, rounded up", "", func(s *story) { s.pool(3, true); s.resize(3, 5, "large") }},
		{"too great a surge", "surge-bound", func(s *story) { s.pool(3, true); s.resize(3, 6, "large") }},
		{"the capacity as read", "", func(s *story) { s.pool(1, true); s.resize(3, 3, "small") }},
		{"replicas lowered unseen", "", func(s *story) { s.pool(5, true); s.lagging = true; s.scale(3, ""); s.resize(3, 5, "small") }},
		{"replicas lowered and seen", "surge-bound", func(s *story) { s.pool(5, true); s.scale(3, ""); s.resize(3, 5, "small") }},
	})
}

func TestVictims(t *testing.T) {
	const external = `"cluster.x-k8s.io/replicas-managed-by":"autoscaler"`
	const bound, scaler, fine = "availability-bound", "external-scaler-picks-victims", "Succeeded"
	check(t, []example{
		{"scaling in", "", func(s *story) { s.pool(2, true); s.remove(0, fine) }},
		{"one too many", bound, func(s *story) { s.pool(2, true); s.remove(0, fine); s.remove(1, fine) }},
		{"forgetting its own deletion", bound, func(s *story) { s.pool(2, true); s.lagging = true; s.remove(0, fine); s.remove(1, fine) }},
		{"not told of the user's deletion", "", func(s *story) {
			s.pool(2, true)
			s.lagging = true
			s.put(machineKind, "p-0", `{"metadata":{`+deleting+`}}`)
			s.remove(1, fine)
		}},
		{"within maxUnavailable", "", func(s *story) { s.pool(3, false); s.remove(0, fine) }},
		{"beyond maxUnavailable", bound, func(s *story) { s.pool(3, false); s.remove(0, fine); s.remove(1, fine) }},
		{"a failed instance", "", func(s *story) { s.pool(3, true); s.remove(0, "Failed") }},
		{"an evicted instance", "", func(s *story) {
			s.pool(3, true)
			s.pass(func() {
				s.arm("GET", scaleSet+"/virtualMachines/0", "", 200, `{"id":"`+scaleSet+`/virtualMachines/0",
					"properties":{"instanceView":{"statuses":[{"code":"PowerState/deallocating"}]}}}`)
				s.write("delete", machineKind, "p-0", `{"metadata":{`+deleting+`}}`)
			})
		}},
		{"a marked Machine", "", func(s *story) {
			s.pool(3, true)
			s.put(machineKind, "p-0", `{"metadata":{"annotations":{"cluster.x-k8s.io/delete-machine":""}}}`)
			s.remove(0, fine)
		}},
		{"in an external pool", scaler, func(s *story) { s.pool(2, true); s.scale(2, external); s.remove(0, fine) }},
		{"following the scaler", "", func(s *story) { s.pool(2, true); s.scale(2, external); s.remove(0, "Deleting") }},
		{"not told of the scaler", "", func(s *story) { s.pool(2, true); s.lagging = true; s.scale(2, external); s.remove(0, fine) }},
	})
}

func TestPoolDeletion(t *testing.T) {
	deletePool := func(s *story) { s.put(poolKind, "p", `{"metadata":{`+deleting+`}}`) }
	deleteSet := func(s *story) { s.pass(func() { s.arm("DELETE", scaleSet, "", 202, "") }) }
	addChild := func(s *story) {
		s.pass(func() {
			s.write("create", poolMachineKind, "p-9", `{"metadata":{"ownerReferences":[{"kind":"AzureMachinePool","name":"p"}]}}`)
		})
	}
	check(t, []example{
		{"a set goes with its pool", "", func(s *story) { s.pool(3, true); deletePool(s); deleteSet(s) }},
		{"a set goes alone", "machine-kept", func(s *story) { s.pool(3, true); deleteSet(s) }},
		{"a late child", "no-late-children", func(s *story) { s.pool(3, true); deletePool(s); addChild(s) }},
		{"not told of the deletion", "", func(s *story) { s.pool(3, true); s.lagging = true; deletePool(s); addChild(s) }},
	})
}

func TestPoolWrites(t *testing.T) {
	rewrite := func(before, after string) func(*story) {
		return func(s *story) {
			s.put(poolKind, "p", before)
			s.pass(func() { s.put(poolKind, "p", after) })
		}
	}
	status := func(ready bool, state string) string {
		return fmt.Sprintf(`{"status":{"ready":%t,"provisioningState":%q}}`, ready, state)
	}
	check(t, []example{
		{"unready while updating", "ready-while-scaling", rewrite(status(true, "Succeeded"), status(false, "Updating"))},
		{"unready when failed", "", rewrite(status(true, "Succeeded"), status(false, "Failed"))},
	})
}

func TestVictimsInOrder(t *testing.T) {
	remove := func(instances ...int) func(*story) {
		return func(s *story) {
			s.pass(func() {
				for i := range 3 {
					id := fmt.Sprint(scaleSet, "/virtualMachines/", i)
					s.arm("GET", id, "", 200, `{"id":"`+id+`","properties":{"provisioningState":"Succeeded"}}`)
				}
				for _, i := range instances {
					s.write("delete", machineKind, fmt.Sprint("p-", i), `{"metadata":{`+deleting+`}}`)
				}
			})
		}
	}
	mark := func(s *story) {
		s.put(machineKind, "p-2", `{"metadata":{"annotations":{"cluster.x-k8s.io/delete-machine":""}}}`)
	}
	check(t, []example{
		{"the oldest", "", func(s *story) { s.pool(1, true); remove(0)(s) }},
		{"a newer one", "victims-in-order", func(s *story) { s.pool(1, true); remove(1)(s) }},
		{"both, in any order", "", func(s *story) { s.pool(1, true); remove(1, 0)(s) }},
		{"not the marked one", "victims-in-order", func(s *story) { s.pool(1, true); mark(s); remove(0)(s) }},
		{"not told of the mark", "", func(s *story) { s.pool(1, true); s.lagging = true; mark(s); remove(0)(s) }},
	})
}

func TestPausedWritesNothing(t *testing.T) {
	write := func(cluster, annotations string, lagging bool) func(*story) {
		return func(s *story) {
			s.put(poolKind, "p", `{"spec":{"clusterName":"c"},"metadata":{"annotations":{`+annotations+`}}}`)
			s.put(clusterKind, "c", `{}`)
			s.lagging = lagging
			s.put(clusterKind, "c", cluster)
			s.pass(func() { s.arm("PUT", scaleSet, "{}", 200, "{}") })
		}
	}
	const paused = `{"spec":{"paused":true}}`
	check(t, []example{
		{"running", "", write(`{}`, "", false)},
		{"a paused Cluster", "paused-writes-nothing", write(paused, "", false)},
		{"a paused object", "paused-writes-nothing", write(`{}`, `"cluster.x-k8s.io/paused":""`, false)},
		{"not told", "", write(paused, "", true)},
	})
}

func TestMachines(t *testing.T) {
	const instance = scaleSet + "/virtualMachines/0"
	const running, leaving = `{"spec":{"providerID":"azure://` + instance + `"}}`, `{"metadata":{` + deleting + `}}`
	with := func(machine string, then func(*story)) func(*story) {
		return func(s *story) { s.put(machineKind, "m", running); s.put(machineKind, "m", machine); then(s) }
	}
	remove := func(s *story) { s.pass(func() { s.arm("DELETE", instance, "", 202, "") }) }
	remake := func(s *story) { s.azure(fakearm.ResourceCreated, instance, "provider") }
	check(t, []example{
		{"deleted after its Machine", "", with(leaving, remove)},
		{"deleted under its Machine", "machine-kept", with(running, remove)},
		{"deleted with its group", "machine-kept", with(running, func(s *story) { s.pass(func() { s.arm("DELETE", group, "", 202, "") }) })},
		{"made again after its Machine", "", with(leaving, remake)},
		{"made again under its Machine", "one-machine-one-vm", with(running, remake)},
		{"given a reused ID by a scaler", "", with(running, func(s *story) {
			s.start("autoscaler")
			s.azure(fakearm.ResourceCreated, instance, "autoscaler")
		})},
		{"given another", "one-machine-one-vm", with(running, func(s *story) {
			s.pass(func() { s.put(machineKind, "m", `{"spec":{"providerID":"azure:///other"}}`) })
		})},
		{"shared", "one-owner", with(running, func(s *story) { s.put(machineKind, "n", running) })},
		{"mismatched", "one-to-one", func(s *story) { s.mismatches = []string{"p"} }},
	})
}

func TestMatchesSpec(t *testing.T) {
	machine := func(tags map[string]string, specs ...string) func(*story) {
		return func(s *story) {
			s.resources = []fakearm.Resource{{ID: "/vm", Size: "small", Tags: tags}}
			s.put(clusterKind, "c", `{}`)
			for _, spec := range specs {
				s.put(azureMachineKind, "m", `{"spec":{"clusterName":"c","providerID":"azure:///vm",`+spec+`}}`)
			}
		}
	}
	const small, tagged = `"vmSize":"small"`, `"additionalTags":{"team":"blue"}`
	blue := map[string]string{"team": "blue"}
	check(t, []example{
		{"as asked", "", machine(blue, small+","+tagged)},
		{"another size", "matches-spec", machine(nil, `"vmSize":"large"`)},
		{"a missing tag", "matches-spec", machine(nil, tagged)},
		{"a tag that has left", "matches-spec", machine(blue, tagged, small)},
		{"someone else's tag", "", machine(blue, small)},
		{"still at work", "", func(s *story) { machine(nil, tagged)(s); s.pending = []view.Item{{}} }},
	})
}

func TestAProcessWithoutReconcilesIsSaidToBeUnjudged(t *testing.T) {
	var notes []string
	observe := noteUnjudged(func(format string, args ...any) { notes = append(notes, fmt.Sprintf(format, args...)) })
	for _, actor := range []string{"linked", "program", "autoscaler"} {
		observe(trace.Event{Kind: trace.KindProcess, Verb: trace.VerbStart, Actor: actor})
		observe(trace.Event{Kind: trace.KindReconcile, Actor: "linked"})
		for range 2 {
			observe(trace.Event{Kind: trace.KindARM, Verb: "PUT", Object: group, Actor: actor})
		}
	}
	if len(notes) != 1 || !strings.HasPrefix(notes[0], "not judged: program ") {
		t.Errorf("notes = %q; want one, about the program", notes)
	}
}
