package invariant

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/azsim/azsim/fakearm"
	"github.com/azsim/azsim/harness/trace"
	"github.com/azsim/azsim/scenarios/internal/view"
)

const (
	ownedTags = `"tags":{"sigs.k8s.io_cluster-api-provider-azure_cluster_c":"owned"}`
	inCluster = `"labels":{"cluster.x-k8s.io/cluster-name":"c"}`
	guarded   = `"finalizers":["f"],` + inCluster
	networks  = group + "/providers/Microsoft.Network"
)

// An estate is a story with an Azure whose documents can be read. It begins with
// the cluster "c" and its pool "p", at rest and as they should be.
type estate struct {
	*story
	documents map[string]string
}

// make has the provider create or replace a resource. Members are those of its document.
func (s *estate) make(id, members string) {
	s.destroy(id)
	target, _ := fakearm.ParseID(id)
	s.documents[id] = fmt.Sprintf(`{"id":%q,%s}`, id, members)
	s.resources = append(s.resources, fakearm.Resource{
		ID: id, Group: target.Group, Type: target.Type, Name: target.Name, ProvisioningState: "Succeeded", Creator: "provider",
	})
	s.azure(fakearm.ResourceCreated, id, "provider")
}

func (s *estate) destroy(id string) {
	for i, resource := range s.resources {
		if resource.ID == id {
			s.resources = append(s.resources[:i:i], s.resources[i+1:]...)
			delete(s.documents, id)
			s.azure(fakearm.ResourceDeleted, id, "provider")
		}
	}
}

// alter changes a resource's document, as a faulty write would have.
func (s *estate) alter(id, from, to string) {
	s.documents[id] = strings.Replace(s.documents[id], from, to, 1)
}

func (s *estate) edit(kind, name, from, to string) {
	s.put(kind, name, strings.Replace(string(s.stored[key{s.cluster, kind, "default", name}]), from, to, 1))
}

// ends runs body as a reconcile of the pool, which ends as given.
func (s *estate) ends(outcome, detail string, body func()) {
	s.reconcile = &trace.Reconcile{Controller: "azuremachinepool", Namespace: "default", Name: "p", Began: s.now + time.Millisecond}
	s.emit(trace.Event{Kind: trace.KindReconcile})
	body()
	s.emit(trace.Event{Kind: trace.KindReconciled, Outcome: outcome, Detail: detail})
	s.reconcile = nil
}

func (s *estate) succeeds(body func()) { s.ends(trace.OutcomeRequeue, "10m0s", body) }

func (s *estate) releasePool() {
	before := s.stored[key{s.cluster, poolKind, "default", "p"}]
	s.emit(trace.Event{Kind: trace.KindKube, Verb: "patch", Outcome: "200", Kube: &trace.Kube{
		GVK: schema.GroupVersionKind{Kind: poolKind}, Changes: []trace.Change{{Namespace: "default", Name: "p", Before: before}},
	}})
}

func (s *estate) begin() {
	s.start("provider")
	s.put(clusterKind, "c", `{"kind":"Cluster","metadata":{"name":"c"},"spec":{"infrastructureRef":{"name":"c"}}}`)
	s.put(azureClusterKind, "c", `{"metadata":{`+guarded+`},"status":{"ready":true},"spec":{"subscriptionID":"s","resourceGroup":"g",
		"networkSpec":{"vnet":{"name":"v","resourceGroup":"g"},"subnets":[{"name":"nodes","role":"node","cidrBlocks":["10.1.0.0/16"],
		"securityGroup":{"name":"nsg","securityRules":[{"name":"web","destinationPorts":"80"}]}}]}}}`)
	s.put(machinePoolKind, "p", `{"metadata":{`+inCluster+`},"spec":{"replicas":2}}`)
	s.put(poolKind, "p", `{"metadata":{`+guarded+`,"ownerReferences":[{"kind":"MachinePool","name":"p"}]},
		"spec":{"providerID":"azure://`+scaleSet+`","providerIDList":["a","b"],"template":{"osDisk":{"diskSizeGB":30}}},
		"status":{"ready":true,"replicas":2,"provisioningState":"Succeeded","conditions":[{"type":"Ready","status":"True"}]}}`)
	s.put("Secret", "p-azure-json", `{}`)
	s.make(group, ownedTags)
	s.make(networks+"/virtualNetworks/v", ownedTags)
	s.make(networks+"/virtualNetworks/v/subnets/nodes", `"properties":{"addressPrefix":"10.1.0.0/16","networkSecurityGroup":{"id":"x/nsg"}}`)
	s.make(networks+"/networkSecurityGroups/nsg",
		ownedTags+`,"properties":{"securityRules":[{"name":"web","properties":{"destinationPortRange":"80"}}]}`)
	s.make(scaleSet, ownedTags+`,"properties":{"virtualMachineProfile":{"storageProfile":{"osDisk":{"diskSizeGB":30}},
		"networkProfile":{"networkInterfaceConfigurations":[{"properties":{"ipConfigurations":[{"properties":{"subnet":{"id":"x/nodes"}}}]}}]}}}`)
	s.succeeds(func() { s.arm(http.MethodPut, scaleSet, "{}", 200, "{}") })
	s.wait(time.Second)
}

func TestRecords(t *testing.T) {
	const role = "/subscriptions/s/providers/Microsoft.Authorization/roleAssignments/r"
	fault := func(s *estate) { s.emit(trace.Event{Kind: trace.KindFault, Verb: "error"}) }
	withRole := func(s *estate) {
		s.succeeds(func() { s.arm(http.MethodPut, role, "{}", 201, "{}") })
		s.make(role, `"properties":{}`)
		s.destroy(scaleSet)
		s.succeeds(s.releasePool)
	}
	rewrite := func(s *estate, read, sent string) {
		tags := func(more string) string {
			return strings.Replace(s.documents[scaleSet], `"tags":{`, `"tags":{`+more, 1)
		}
		s.succeeds(func() {
			s.arm(http.MethodGet, scaleSet, "", 200, tags(read))
			s.arm(http.MethodPut, scaleSet, tags(sent), 200, tags(sent))
		})
	}
	early := func(s *estate) {
		s.ends(trace.OutcomeError, "", func() { s.arm(http.MethodPut, scaleSet, "{}", 400, `{"error":{"code":"InvalidResourceReference"}}`) })
		s.succeeds(func() { s.arm(http.MethodPut, scaleSet, "{}", 200, "{}") })
	}
	stall := func(s *estate, after []view.Item) {
		s.pending = []view.Item{{Object: "machinepool/p", Reason: "wants 3"}}
		s.wait(10 * time.Minute)
		s.succeeds(func() { s.arm(http.MethodPut, scaleSet, "{}", 200, "{}") })
		s.pending = after
		s.wait(3 * time.Minute)
	}

	for _, test := range []struct {
		name, want string // the start of the violation
		tell       func(*estate)
	}{
		{"all is well", "", func(*estate) {}},

		{"a write before the finalizer", "finalizer-first: provider sent PUT", func(s *estate) {
			s.cluster = "other"
			s.put(poolKind, "p", `{}`)
			s.succeeds(func() { s.arm(http.MethodPut, scaleSet, "{}", 200, "{}") })
		}},
		{"letting go too soon", "finalizer-last: provider let go of azuremachinepool/p", func(s *estate) { s.succeeds(s.releasePool) }},
		{"letting go after a stale 404", "parts-go-too", func(s *estate) {
			s.succeeds(func() {
				s.arm(http.MethodDelete, scaleSet, "", 404, "")
				s.releasePool()
			})
		}},
		{"letting go of what goes with its cluster", "", func(s *estate) {
			s.edit(clusterKind, "c", `"name":"c"`, `"name":"c",`+deleting)
			s.succeeds(s.releasePool)
			s.destroy(scaleSet)
		}},
		{"a part that is left", "parts-go-too: roleAssignments/r is left", withRole},
		{"a part that goes", "", func(s *estate) {
			withRole(s)
			s.destroy(role)
		}},

		{"a wrong count", "status-is-true: azuremachinepool/p should have 2 in status.replicas, but has 1", func(s *estate) {
			s.edit(poolKind, "p", `"replicas":2`, `"replicas":1`)
		}},
		{"a wrong count while something is pending", "", func(s *estate) {
			s.edit(poolKind, "p", `"replicas":2`, `"replicas":1`)
			s.pending = []view.Item{{Object: "machine/m", Blocked: true}}
		}},

		{"a wrong disk", "built-to-spec: virtualMachineScaleSets/p should have 30 as its storageProfile.osDisk.diskSizeGB", func(s *estate) {
			s.alter(scaleSet, "30", "64")
		}},
		{"a disk that someone else changed", "", func(s *estate) {
			s.alter(scaleSet, "30", "64")
			s.emit(trace.Event{Kind: trace.KindAzure, Actor: "outside", Azure: &fakearm.Event{ResourceID: scaleSet, Method: http.MethodPut}})
		}},
		{"a wrong subnet", "built-to-spec: virtualMachineScaleSets/p should have nodes as its subnet", func(s *estate) {
			s.alter(scaleSet, "x/nodes", "x/other")
		}},
		{"a change of what is fixed at creation", "", func(s *estate) { s.edit(poolKind, "p", `"template":{`, `"template":{"spotVMOptions":{},`) }},
		{"a rule that was not changed", "built-to-spec: networkSecurityGroups/nsg should have 443", func(s *estate) {
			s.edit(azureClusterKind, "c", `"80"`, `"443"`)
		}},
		{"a rule that was not removed", "built-to-spec: azurecluster/c no longer asks for web", func(s *estate) {
			s.make(networks+"/networkSecurityGroups/nsg/securityRules/web", `"properties":{}`)
			s.edit(azureClusterKind, "c", `{"name":"web","destinationPorts":"80"}`, "")
		}},
		{"a missing part", "built-to-spec: azurecluster/c asks for networkSecurityGroups/nsg", func(s *estate) {
			s.destroy(networks + "/networkSecurityGroups/nsg")
		}},
		{"a tag that was not handed down", "built-to-spec: resourceGroups/g should have blue as its tag team", func(s *estate) {
			s.edit(azureClusterKind, "c", `"spec":{`, `"spec":{"additionalTags":{"team":"blue"},`)
		}},

		{"dropping another's tag", "others-changes-kept: provider removed someone else's tag policy", func(s *estate) {
			rewrite(s, `"policy":"x",`, "")
		}},
		{"dropping its own tag", "", func(s *estate) {
			rewrite(s, "", `"mine":"x",`)
			rewrite(s, `"mine":"x",`, "")
		}},

		{"a swallowed error", "errors-are-reported: provider ended a reconcile of azuremachinepool/p without", func(s *estate) {
			s.succeeds(func() { s.arm(http.MethodGet, scaleSet, "", 500, "") })
		}},
		{"an error that no condition shows", "errors-are-reported: provider left the Ready condition", func(s *estate) {
			s.ends(trace.OutcomeError, "", func() { s.arm(http.MethodGet, scaleSet, "", 500, "") })
		}},
		{"an error that a retry made up for", "", func(s *estate) {
			s.succeeds(func() {
				s.arm(http.MethodGet, scaleSet, "", 500, "")
				s.arm(http.MethodGet, scaleSet, "", 200, "{}")
			})
		}},

		{"a step out of order", "steps-in-order: provider sent PUT virtualMachineScaleSets/p too early", early},
		{"a step out of order after a fault", "", func(s *estate) {
			fault(s)
			early(s)
		}},

		{"work that waits for a resync", "no-stall: provider did nothing for 10m1s", func(s *estate) { stall(s, nil) }},
		{"work that the resync does not move", "", func(s *estate) { stall(s, []view.Item{{Object: "machinepool/p", Reason: "wants 3"}}) }},
		{"a wait after a fault", "", func(s *estate) {
			fault(s)
			stall(s, nil)
		}},

		{"polling for ever", "rests-when-done: azuremachinepool/p keeps being reconciled", func(s *estate) {
			s.ends(trace.OutcomeRequeue, "30s", func() {})
		}},
		{"following an external pool", "", func(s *estate) {
			s.scale(2, `"cluster.x-k8s.io/replicas-managed-by":"x"`)
			s.ends(trace.OutcomeRequeue, "30s", func() {})
		}},
		{"no resync", "rests-when-done: azuremachinepool/p will never", func(s *estate) { s.ends(trace.OutcomeOK, "", func() {}) }},
		{"a stale condition", "rests-when-done: azuremachinepool/p still has the condition Ready=False", func(s *estate) {
			s.edit(poolKind, "p", `"True"`, `"False"`)
		}},
		{"failing for ever", "rests-when-done: azuremachinepool/p keeps failing", func(s *estate) { s.ends(trace.OutcomeError, "", func() {}) }},
		{"being refused for ever", "", func(s *estate) {
			s.ends(trace.OutcomeError, "", func() { s.arm(http.MethodPut, scaleSet, "{}", 409, "") })
		}},
	} {
		t.Run(test.name, func(t *testing.T) { checkEstate(t, test.want, test.tell) })
	}
}

// checkEstate requires that a story's first violation begins with want, or that there is none if that is empty.
func checkEstate(t *testing.T, want string, tell func(*estate)) {
	t.Helper()
	s := &estate{&story{cluster: "management", stored: map[key][]byte{}}, map[string]string{}}
	s.invariants = forReconcilers(newMemory(), s, cloud{
		func() []fakearm.Resource { return s.resources },
		func(id string) gjson.Result { return gjson.Parse(s.documents[id]) },
	}, Options{Bundled: true})
	s.begin()
	tell(s)
	for _, invariant := range s.invariants {
		if invariant.AtRest != nil {
			s.judge(invariant, invariant.AtRest())
		}
	}
	if !strings.HasPrefix(s.broken, want) || want == "" && s.broken != "" {
		t.Errorf("violation = %q; want %q", s.broken, want)
	}
}
