package invariant

import (
	"encoding/base64"
	"fmt"
	"testing"
	"time"

	"github.com/azsim/azsim/fakearm"
	"github.com/azsim/azsim/harness/trace"
	"github.com/azsim/azsim/scenarios/internal/view"
)

func TestRetryAfter(t *testing.T) {
	retry := func(between func(*story), header ...string) func(*story) {
		return func(s *story) {
			s.arm("GET", scaleSet, "", 429, "", header...)
			between(s)
			s.arm("GET", scaleSet, "", 200, "{}")
		}
	}
	after := func(d time.Duration) func(*story) { return func(s *story) { s.wait(d) } }
	dated := []string{"Date", "Wed, 01 Jan 2025 00:00:00 GMT", "Retry-After", "Wed, 01 Jan 2025 00:00:30 GMT"}
	check(t, []tale{
		{"early", "retry-after", retry(after(29*time.Second), "Retry-After", "30")},
		{"on time", "", retry(after(30*time.Second), "Retry-After", "30")},
		{"before a date", "retry-after", retry(after(20*time.Second), dated...)},
		{"at a date", "", retry(after(30*time.Second), dated...)},
		{"after a restart", "", retry(func(s *story) { s.start("provider") }, "Retry-After", "30")},
		{"another request", "", func(s *story) {
			s.arm("GET", scaleSet, "", 429, "", "Retry-After", "30")
			s.arm("GET", scaleSet+"2", "", 200, "{}")
		}},
	})
}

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
	check(t, []tale{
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
	check(t, []tale{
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
	check(t, []tale{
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
			s.pass(func() { s.arm("PUT", group, "{}", 201, "{}") })
		}
	}
	check(t, []tale{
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
		{"moved back", "", func(s *story) {
			writeFrom(s, "first", "second")
			s.cluster = "first"
			s.put("Cluster", "demo", `{}`)
			writeFrom(s, "first")
		}},
	})
}

func TestSurgeBound(t *testing.T) {
	check(t, []tale{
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
	check(t, []tale{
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
	check(t, []tale{
		{"a set goes with its pool", "", func(s *story) { s.pool(3, true); deletePool(s); deleteSet(s) }},
		{"a set goes alone", "scale-set-kept", func(s *story) { s.pool(3, true); deleteSet(s) }},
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
	ids := func(list string) string { return `{"spec":{"providerIDList":[` + list + `]}}` }
	status := func(ready bool, state string) string {
		return fmt.Sprintf(`{"status":{"ready":%t,"provisioningState":%q}}`, ready, state)
	}
	check(t, []tale{
		{"reordered", "stable-order", rewrite(ids(`"a","b"`), ids(`"b","a"`))},
		{"grown", "", rewrite(ids(`"a","b"`), ids(`"c","b","a"`))},
		{"unready while updating", "ready-while-scaling", rewrite(status(true, "Succeeded"), status(false, "Updating"))},
		{"unready when failed", "", rewrite(status(true, "Succeeded"), status(false, "Failed"))},
	})
}

func TestSettledIsQuiet(t *testing.T) {
	write := func(s *story) { s.pass(func() { s.arm("PUT", scaleSet, "{}", 200, "{}") }) }
	check(t, []tale{
		{"without a cause", "settled-is-quiet", func(s *story) { s.wait(time.Hour); write(s) }},
		{"at the resync after a cause", "", func(s *story) {
			s.wait(time.Hour)
			s.azure(fakearm.InstanceChanged, scaleSet+"/virtualMachines/0", "outsider")
			s.wait(10 * time.Minute)
			write(s)
		}},
		{"with something pending", "", func(s *story) {
			s.pending = []view.Item{{Blocked: true}}
			s.wait(time.Hour)
			write(s)
		}},
	})
}

func TestAtRest(t *testing.T) {
	check(t, []tale{
		{"pending", "converges", func(s *story) { s.pending = []view.Item{{Object: "cluster/demo"}} }},
		{"blocked", "", func(s *story) { s.pending = []view.Item{{Object: "machine/m", Blocked: true}} }},
		{"mismatched", "one-to-one", func(s *story) { s.mismatches = []string{"p"} }},
		{"leaked", "no-leaks", func(s *story) { s.leaks = []string{"disks/d"} }},
	})
}
