package invariant

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"strconv"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/azsim/azsim/fakearm"
	"github.com/azsim/azsim/harness/trace"
)

// A promise is a story, and the start of the violation that it should end in.
type promise struct {
	name, want string
	tell       func(*estate)
}

func checkPromises(t *testing.T, promises []promise) {
	t.Helper()
	for _, p := range promises {
		t.Run(p.name, func(t *testing.T) { checkEstate(t, p.want, p.tell) })
	}
}

func (s *estate) fault() { s.emit(trace.Event{Kind: trace.KindFault, Verb: "error"}) }

func (s *estate) look() { s.arm(http.MethodGet, scaleSet, "", 200, "{}") }

// request sends a write to Kubernetes that makes some changes, or none.
func (s *estate) request(verb, kind, subresource string, status int, changes ...trace.Change) {
	kube := &trace.Kube{GVK: schema.GroupVersionKind{Kind: kind}, Subresource: subresource, Status: status, Changes: changes}
	for _, event := range []trace.Kind{trace.KindKube, trace.KindReply} {
		s.emit(trace.Event{Kind: event, Verb: verb, Object: kind, Outcome: strconv.Itoa(status), Kube: kube})
	}
}

func change(name, before, after string) trace.Change {
	c := trace.Change{Namespace: "default", Name: name}
	if before != "" {
		c.Before = []byte(before)
	}
	if after != "" {
		c.After = []byte(after)
	}
	return c
}

func TestConditionsAgree(t *testing.T) {
	const left = "conditions-agree: provider left azuremachinepool/p with "
	leaves := func(from, to string) func(*estate) {
		return func(s *estate) {
			s.succeeds(func() {
				s.look()
				s.edit(poolKind, "p", from, to)
			})
			s.wait(5 * time.Minute)
		}
	}
	stamps := func(s *estate) {
		const status = `{"status":{"conditions":[{"type":"Ready","status":"True","lastTransitionTime":%q}]}}`
		s.succeeds(func() {
			s.request("patch", poolKind, "status", 200, change("q", fmt.Sprintf(status, "then"), fmt.Sprintf(status, "now")))
		})
	}
	checkPromises(t, []promise{
		{"an unmet condition", left + "Ready=True beside Sized=False", leaves(`"True"}`, `"True"},{"type":"Sized","status":"False"}`)},
		{"ready in one place only", left + "Ready=True, though status.ready", leaves(`"ready":true`, `"ready":false`)},
		{"ready with a machine that is not", left + "Ready=True, though 2 of its 3", leaves(`"b"]`, `"b","c"]`)},
		{"no summary", left + "no Ready condition", leaves(`"Ready"`, `"Other"`)},
		{"a new time for an old status", left + "a new lastTransitionTime", stamps},
		{"the same after a fault", "", func(s *estate) {
			s.fault()
			stamps(s)
		}},
	})
}

func TestOperationsAreFollowed(t *testing.T) {
	const operation = "/subscriptions/s/providers/Microsoft.Compute/locations/l/operations/o1"
	future := `"status":{"longRunningOperationStates":[{"type":"PUT","data":"` + base64.URLEncoding.EncodeToString([]byte(operation)) + `"}],`
	starts := func(s *estate, then func()) {
		s.succeeds(func() {
			call := &trace.ARM{Status: 200, ReplyHeader: http.Header{"Azure-Asyncoperation": {operation + "?v=1"}, "Retry-After": {"10"}}}
			s.emit(trace.Event{Kind: trace.KindAzure, Azure: &fakearm.Event{Kind: fakearm.OperationStarted, OperationID: "o1", Method: "PUT"}})
			s.emit(trace.Event{Kind: trace.KindReply, Verb: http.MethodPut, Object: scaleSet, Outcome: "200", ARM: call})
			then()
		})
	}
	polls := func(after time.Duration, status int, stores bool) func(*estate) {
		return func(s *estate) {
			starts(s, func() {
				s.wait(after)
				if s.arm(http.MethodGet, operation, "", status, "{}"); stores {
					s.edit(poolKind, "p", `"status":{`, future)
				}
			})
		}
	}
	checkPromises(t, []promise{
		{"a future that is stored", "", polls(10*time.Second, 200, true)},
		{"one that is not", "operations-are-followed: provider left azuremachinepool/p without", polls(10*time.Second, 200, false)},
		{"one that a throttled poll loses", "operations-are-followed: provider left", polls(10*time.Second, 429, false)},
		{"one that Azure has forgotten", "", polls(10*time.Second, 404, false)},
		{"an early poll", "operations-are-followed: provider polled", polls(time.Second, 200, true)},
	})
}

func TestWritesAreGuarded(t *testing.T) {
	writes := func(state, etag string) func(*estate) {
		return func(s *estate) {
			s.succeeds(func() {
				s.arm(http.MethodGet, scaleSet, "", 200, fmt.Sprintf(`{"id":%q,"etag":"1","properties":{"provisioningState":%q}}`, scaleSet, state))
				call := &trace.ARM{Status: 200, Header: http.Header{"If-Match": {etag}}}
				s.emit(trace.Event{Kind: trace.KindARM, Verb: http.MethodPut, Object: scaleSet, Outcome: "200", ARM: call})
			})
		}
	}
	const sent = "writes-are-guarded: provider sent PUT virtualMachineScaleSets/p"
	checkPromises(t, []promise{
		{"with the ETag", "", writes("Succeeded", "1")},
		{"without", sent + " without the ETag", writes("Succeeded", "")},
		{"afresh", "", writes("Failed", "")},
		{"into an operation", sent + ", which it had just read as Updating", writes("Updating", "1")},
	})
}

func TestWaste(t *testing.T) {
	fails := func(during, after func(*estate)) func(*estate) {
		return func(s *estate) {
			s.ends(trace.OutcomeError, "oops", func() { during(s) })
			after(s)
			s.succeeds(func() {})
		}
	}
	nothing, conflict := func(*estate) {}, func(s *estate) { s.request("patch", poolKind, "", 409) }
	patches := func(times int) func(*estate) {
		return func(s *estate) {
			for range times {
				s.succeeds(func() { s.request("patch", poolKind, "", 200) })
			}
		}
	}
	checkPromises(t, []promise{
		{"an error out of nothing", "errors-have-causes: provider failed to reconcile azuremachinepool/p", fails((*estate).look, nothing)},
		{"one after a conflict", "", fails(conflict, nothing)},
		{"one that the user mends", "", fails(nothing, func(s *estate) { s.scale(2, "") })},
		{"a few idle writes", "", patches(3)},
		{"more", "no-idle-writes: provider sent the same patch", patches(4)},
	})
}

func TestDependants(t *testing.T) {
	const owned = `"ownerReferences":[{"kind":"AzureMachinePool","name":"p"}]`
	makes := func(metadata string) func(*estate) {
		return func(s *estate) {
			s.succeeds(func() { s.request("create", "Secret", "", 201, change("s", "", `{"metadata":{`+metadata+`}}`)) })
		}
	}
	const cluster, free, held = `{"spec":{"identityRef":{"name":"i"}}}`, `{}`, `{"metadata":{"finalizers":["f"]}}`
	lives := func(holds, releases bool) func(*estate) {
		return func(s *estate) {
			s.put(identityKind, "i", free)
			s.put(azureClusterKind, "d", cluster)
			s.reconcile = &trace.Reconcile{Controller: "azurecluster", Namespace: "default", Name: "d", Began: s.now}
			if s.emit(trace.Event{Kind: trace.KindReconcile}); holds {
				s.put(identityKind, "i", held)
			}
			child := `{"metadata":{` + inCluster + `,"ownerReferences":[{"kind":"AzureCluster","name":"d"}]}}`
			if s.request("create", "Secret", "", 201, change("s", "", child)); releases {
				s.put(identityKind, "i", free)
			}
			s.request("patch", azureClusterKind, "", 200, change("d", cluster, ""))
		}
	}
	checkPromises(t, []promise{
		{"a child", "", makes(owned + "," + inCluster)},
		{"one without an owner", "children-are-owned", makes(inCluster)},
		{"one without a cluster", "children-are-owned", makes(owned)},
		{"an identity that is held and released", "", lives(true, true)},
		{"one that is never held", "identity-is-held: provider made", lives(false, false)},
		{"one that is never released", "identity-is-held: provider let go", lives(true, false)},
	})
}

func TestPublishedIsTrue(t *testing.T) {
	const should = "published-is-true: azuremachinepool/p should have "
	configures := func(config string) func(*estate) {
		return func(s *estate) {
			s.put("Secret", "p-azure-json", `{"metadata":{"ownerReferences":[{"kind":"AzureMachinePool","name":"p"}]},
				"data":{"azure.json":"`+base64.StdEncoding.EncodeToString([]byte(config))+`"}}`)
		}
	}
	reconcileCluster := func(s *estate) {
		s.reconcile = &trace.Reconcile{Controller: "azurecluster", Namespace: "default", Name: "c", Began: s.now}
		s.emit(trace.Event{Kind: trace.KindReconcile})
		s.arm(http.MethodGet, "/subscriptions/s/providers/Microsoft.Compute/skus", "", 200,
			`{"value":[{"resourceType":"virtualMachines","locations":["l"],"restrictions":[],"locationInfo":[{"zones":["1"]}]}]}`)
		s.emit(trace.Event{Kind: trace.KindReconciled, Outcome: trace.OutcomeRequeue, Detail: "10m0s"})
	}
	inZones := func(status string) func(*estate) {
		return func(s *estate) {
			s.edit(azureClusterKind, "c", `"ready":true},"spec":{`,
				status+`"ready":true,"conditions":[{"type":"Ready","status":"True"}]},"spec":{"location":"l",`)
			reconcileCluster(s)
		}
	}
	checkPromises(t, []promise{
		{"a right configuration", "", configures(`{"subscriptionId":"s","useManagedIdentityExtension":false}`)},
		{"a wrong one", should + "false as useManagedIdentityExtension", configures(`{"subscriptionId":"s","useManagedIdentityExtension":true}`)},
		{"none", should + "secret/p-azure-json", func(s *estate) { s.request("delete", "Secret", "", 200, change("p-azure-json", "{}", "")) }},
		{"the location's zones", "", inZones(`"failureDomains":{"1":{"controlPlane":true}},`)},
		{"no zones", "published-is-true: azurecluster/c should have true as status.failureDomains.1", inZones("")},
	})
}

func TestGivesUpRightly(t *testing.T) {
	givesUp := func(size, reason string) func(*estate) {
		return func(s *estate) {
			s.edit(azureClusterKind, "c", `"spec":{`, `"spec":{"location":"l",`)
			s.put(machineKind, "m", `{"spec":{"version":"v1.34.1"}}`)
			s.put(azureMachineKind, "m", `{"metadata":{`+inCluster+`,"ownerReferences":[{"kind":"Machine","name":"m"}]},
				"spec":{"vmSize":"`+size+`","osDisk":{"osType":"Linux"}},"status":{}}`)
			s.reconcile = &trace.Reconcile{Controller: "azuremachine", Namespace: "default", Name: "m", Began: s.now}
			s.emit(trace.Event{Kind: trace.KindReconcile})
			s.arm(http.MethodGet, "/subscriptions/s/providers/Microsoft.Compute/skus", "", 200, `{"value":[{"resourceType":"virtualMachines",
				"name":"large","locations":["l"],"restrictions":[],"capabilities":[{"name":"vCPUs","value":"2"},{"name":"MemoryGB","value":"8"}]}]}`)
			s.edit(azureMachineKind, "m", `"status":{`, `"status":{"failureReason":"`+reason+`"`)
		}
	}
	checkPromises(t, []promise{
		{"a size that is not known to do", "", givesUp("tiny", "CreateError")},
		{"one that would", "gives-up-rightly: provider gave up on azuremachine/m", givesUp("large", "CreateError")},
		{"the wrong reason", "gives-up-rightly: provider gave azuremachine/m the failureReason UpdateError", givesUp("tiny", "UpdateError")},
	})
}
