package invariant

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/azsim/azsim/fakearm"
	"github.com/azsim/azsim/harness"
	"github.com/azsim/azsim/harness/trace"
	"github.com/azsim/azsim/scenarios/internal/view"
)

const (
	group    = "/subscriptions/s/resourceGroups/g"
	scaleSet = group + "/providers/Microsoft.Compute/virtualMachineScaleSets/p"
)

// A story makes up a trace, and holds it to the second and third rings. Its
// events come from one actor, in one cluster, and at times in one reconcile.
type story struct {
	invariants []harness.Invariant
	broken     string // the first violation, after its invariant's name

	actor, cluster string
	reconcile      *trace.Reconcile
	now            time.Duration
	step           int
	stored         map[key][]byte
	lagging        bool // the provider's watches

	pending    []view.Item
	mismatches []string
	resources  []fakearm.Resource
}

func (s *story) Pending() []view.Item { return s.pending }
func (s *story) Mismatches() []string { return s.mismatches }
func (s *story) Leaks() []string      { return nil }

// An example is a story and the invariant that it breaks, if any.
type example struct {
	name, breaks string
	tell         func(*story)
}

func check(t *testing.T, examples []example) {
	t.Helper()
	for _, example := range examples {
		t.Run(example.name, func(t *testing.T) {
			s := &story{cluster: "management", stored: map[key][]byte{}}
			m := newMemory()
			s.invariants = slices.Concat(
				forProviders(m, s, func() []fakearm.Resource { return s.resources }),
				forBundled(m, Options{Debounce: func() time.Duration { return 10 * time.Second }}),
			)
			s.start("provider")
			example.tell(s)
			for _, invariant := range s.invariants {
				if invariant.AtRest != nil {
					s.judge(invariant, invariant.AtRest())
				}
			}
			if name, _, _ := strings.Cut(s.broken, ":"); name != example.breaks {
				t.Errorf("violation = %q; want one of %q", s.broken, example.breaks)
			}
		})
	}
}

func (s *story) judge(invariant harness.Invariant, err error) {
	if err != nil && s.broken == "" {
		s.broken = invariant.Name + ": " + err.Error()
	}
}

func (s *story) emit(e trace.Event) {
	s.step++
	s.now += time.Millisecond
	e.Step, e.At, e.Actor = s.step, s.now, cmp.Or(e.Actor, s.actor)
	if e.ARM == nil {
		e.Cluster = s.cluster
	}
	if e.Actor == s.actor {
		e.Reconcile = s.reconcile
	}
	for _, invariant := range s.invariants {
		if invariant.Step != nil {
			s.judge(invariant, invariant.Step(e))
		}
	}
}

func (s *story) wait(d time.Duration) {
	s.now += d
	s.emit(trace.Event{Kind: trace.KindEnqueue, Actor: "capi"})
}

func (s *story) start(actor string) {
	s.actor = actor
	s.emit(trace.Event{Kind: trace.KindProcess, Verb: trace.VerbStart})
}

// pass runs body as a reconcile of "p", well after the last one.
func (s *story) pass(body func()) {
	s.wait(time.Minute)
	s.passNow(trace.OutcomeOK, body)
}

func (s *story) passNow(outcome string, body func()) {
	s.reconcile = &trace.Reconcile{Controller: "azuremachinepool", Namespace: "default", Name: "p", Began: s.now + time.Millisecond}
	s.emit(trace.Event{Kind: trace.KindReconcile})
	body()
	s.emit(trace.Event{Kind: trace.KindReconciled, Outcome: outcome})
	s.reconcile = nil
}

// arm sends a request and gets its reply. Header holds names and values in turn.
func (s *story) arm(method, path, body string, status int, reply string) {
	call := &trace.ARM{
		Method: method, Sent: s.now, Body: []byte(body), Status: status, ReplyBody: []byte(reply), ReplyHeader: http.Header{},
	}
	for _, kind := range []trace.Kind{trace.KindARM, trace.KindReply} {
		s.emit(trace.Event{Kind: kind, Verb: method, Object: path, Outcome: strconv.Itoa(status), ARM: call})
	}
}

func (s *story) azure(kind fakearm.EventKind, id, caller string) {
	target, _ := fakearm.ParseID(id)
	s.emit(trace.Event{
		Kind: trace.KindAzure, Actor: caller, Azure: &fakearm.Event{
			Kind: kind, ResourceID: id, Type: target.Type, Name: target.Name, Caller: caller,
		},
	})
}

// write stores an object: in a reconcile as its process, and otherwise as the user.
func (s *story) write(verb, kind, name, document string) {
	k := key{s.cluster, kind, "default", name}
	kube := &trace.Kube{
		GVK: schema.GroupVersionKind{Kind: kind}, Namespace: k.namespace, Name: name, Status: http.StatusOK,
		Changes: []trace.Change{{Namespace: k.namespace, Name: name, Before: s.stored[k], After: []byte(document)}},
	}
	s.stored[k] = []byte(document)
	actor := s.actor
	if s.reconcile == nil {
		actor = "user"
	}
	s.emit(trace.Event{Kind: trace.KindKube, Actor: actor, Verb: verb, Outcome: "200", Kube: kube})
	s.emit(trace.Event{Kind: trace.KindReply, Actor: actor, Verb: verb, Outcome: "200", Kube: kube})
	if !s.lagging {
		s.emit(trace.Event{Kind: trace.KindWatch, Kube: kube})
	}
}

func (s *story) put(kind, name, document string) { s.write("patch", kind, name, document) }

const deleting = `"deletionTimestamp":"2025-01-01T00:00:00Z"`

// pool stores the pool "p", with three ready machines of the latest model or of an old one.
func (s *story) pool(replicas int, latest bool) {
	s.put(poolKind, "p", `{"metadata":{"ownerReferences":[{"kind":"MachinePool","name":"p"}]},
		"spec":{"strategy":{"rollingUpdate":{"deletePolicy":"Oldest","maxSurge":"50%","maxUnavailable":1}}}}`)
	s.scale(replicas, "")
	for i := range 3 {
		s.put(machineKind, fmt.Sprint("p-", i), `{}`)
		s.put(poolMachineKind, fmt.Sprint("p-", i), fmt.Sprintf(`{"metadata":{"ownerReferences":[{"kind":"AzureMachinePool","name":"p"}],
			"creationTimestamp":"2030-01-01T00:00:0%dZ"},
			"spec":{"providerID":"azure://%s/virtualMachines/%d"},
			"status":{"ready":true,"provisioningState":"Succeeded","latestModelApplied":%t}}`, i, scaleSet, i, latest))
	}
}

func (s *story) scale(replicas int, annotations string) {
	s.put(machinePoolKind, "p", fmt.Sprintf(`{"metadata":{"annotations":{%s}},"spec":{"replicas":%d}}`, annotations, replicas))
}

// remove is a reconcile that finds an instance in some state, and deletes its Machine.
func (s *story) remove(instance int, state string) {
	s.pass(func() {
		s.arm("GET", scaleSet+"/virtualMachines", "", 200,
			fmt.Sprintf(`{"value":[{"id":"%s/virtualMachines/%d","properties":{"provisioningState":%q}}]}`, scaleSet, instance, state))
		s.write("delete", machineKind, fmt.Sprint("p-", instance), `{"metadata":{`+deleting+`}}`)
	})
}

// resize is a reconcile that reads a set of small machines, and writes a size and capacity.
func (s *story) resize(from, to int, size string) {
	document := func(capacity int, size string) string {
		return fmt.Sprintf(`{"id":%q,"sku":{"name":%q,"capacity":%d}}`, scaleSet, size, capacity)
	}
	s.pass(func() {
		s.arm("GET", scaleSet, "", 200, document(from, "small"))
		s.arm("PUT", scaleSet, document(to, size), 200, document(to, size))
	})
}
