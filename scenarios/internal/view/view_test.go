package view

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/azsim/azsim/fakearm"
	"github.com/azsim/azsim/harness"
	"github.com/azsim/azsim/harness/trace"
	"github.com/azsim/azsim/scenarios/internal/inventory"
	"github.com/azsim/azsim/scenarios/internal/kubelet"
)

const (
	compute  = "/subscriptions/s/resourceGroups/G/providers/Microsoft.Compute/"
	instance = "azure:///subscriptions/s/resourceGroups/g/providers/Microsoft.Compute/virtualMachineScaleSets/p/virtualMachines/0"
	ready    = `"conditions":[{"type":"Ready","status":"True"}]`
)

// A world is one store for all clusters, keyed KIND/NAME, and an Azure.
type world struct {
	objects   map[string]string
	resources []fakearm.Resource
	refusal   string
}

func (w *world) Objects(kind schema.GroupKind) (stored [][]byte) {
	for _, key := range slices.Sorted(maps.Keys(w.objects)) {
		if strings.HasPrefix(key, kind.Kind+"/") {
			stored = append(stored, []byte(w.objects[key]))
		}
	}
	return stored
}

func (w *world) Resources() []fakearm.Resource    { return w.resources }
func (w *world) Operations() []fakearm.Operation  { return nil }
func (w *world) MadeHere(r fakearm.Resource) bool { return r.Creator == "provider" }
func (w *world) Workload(string) *harness.Cluster { return nil }
func (w *world) Refusal(string) string            { return w.refusal }
func (w *world) edit(key, from, to string) {
	w.objects[key] = strings.Replace(w.objects[key], from, to, 1)
}

func (w *world) add(kind, name, owners, rest string) {
	w.objects[kind+"/"+name] = fmt.Sprintf(`{"metadata":{"name":%q,"labels":{"cluster.x-k8s.io/cluster-name":"demo"},"ownerReferences":[%s]},%s}`, name, owners, rest)
}

func (w *world) create(path, creator string) {
	target, _ := fakearm.ParseID(compute + path)
	resource := fakearm.Resource{
		ID: target.ID, Group: target.Group, Type: target.Type, Name: target.Name, Creator: creator,
		ProvisioningState: "Succeeded", PowerState: "running",
		Tags: map[string]string{"sigs.k8s.io_cluster-api-provider-azure_cluster_demo": "owned"},
	}
	if target.Type == inventory.Instance {
		resource.ScaleSetID = compute + "virtualMachineScaleSets/p"
	}
	w.resources = append(w.resources, resource)
}

// settled returns a cluster whose pool of one is as declared.
func settled() (*world, *View) {
	w := &world{objects: map[string]string{}}
	id := `"providerID":"` + instance + `"`
	w.add("Cluster", "demo", "", `"spec":{"paused":false}`)
	w.add("MachinePool", "p", "", `"spec":{"replicas":1,"providerIDList":["`+instance+`"],"template":{"spec":{"infrastructureRef":{"kind":"AzureMachinePool","name":"p"}}}},
		"status":{"readyReplicas":1,"initialization":{"infrastructureProvisioned":true}}`)
	w.add("AzureMachinePool", "p", "", `"status":{"infrastructureMachineKind":"AzureMachinePoolMachine"}`)
	w.add("AzureMachinePoolMachine", "p-0", `{"kind":"AzureMachinePool","name":"p"},{"kind":"Machine","name":"p-0"}`,
		`"spec":{`+id+`},"status":{"latestModelApplied":true}`)
	w.add("Machine", "p-0", `{"kind":"MachinePool","name":"p"}`,
		`"spec":{`+id+`},"status":{"phase":"Running","nodeRef":{"name":"n"},`+ready+`}`)
	w.add("Node", "n", "", `"spec":{`+id+`},"status":{`+ready+`}`)
	w.create("virtualMachineScaleSets/p/virtualMachines/0", "provider")
	w.create("virtualMachineScaleSets/p", "provider")

	v := New(w, w)
	v.nodesAt = func(string) Store { return w }
	v.AddManagement(w)
	return w, v
}

func TestMachines(t *testing.T) {
	w, v := settled()
	want := Machine{Name: "p-0", Cluster: "demo", Owner: "p", Phase: "Running", ProviderID: instance, Node: "n", Ready: true}
	if got := v.Machines(); !slices.Equal(got, []Machine{want}) {
		t.Errorf("Machines() = %+v; want %+v", got, want)
	}

	delete(w.objects, "Machine/p-0")
	w.edit("AzureMachinePool/p", `"AzureMachinePoolMachine"`, `""`)
	want.Name, want.Phase = "p/0", ""
	if got := v.Machines(); !slices.Equal(got, []Machine{want}) {
		t.Errorf("in a pool without Machines, Machines() = %+v; want %+v", got, want)
	}
}

func TestScalingMeansThatSomethingIsPending(t *testing.T) {
	scale := func(w *world) { w.edit("MachinePool/p", `"replicas":1`, `"replicas":2`) }
	for name, test := range map[string]struct {
		change func(*world)
		want   bool
	}{
		"settled":        {func(*world) {}, false},
		"scaled":         {scale, true},
		"cluster paused": {func(w *world) { scale(w); w.edit("Cluster/demo", "false", "true") }, false},
		"pool paused": {func(w *world) {
			scale(w)
			w.edit("MachinePool/p", `"labels"`, `"annotations":{"cluster.x-k8s.io/paused":""},"labels"`)
		}, false},
	} {
		w, v := settled()
		test.change(w)
		if scaling, pending := v.Scaling(), v.Pending(); scaling != test.want || scaling != (len(pending) > 0) {
			t.Errorf("%s: Scaling() = %v with %v pending; want %v", name, scaling, pending, test.want)
		}
	}
}

func TestAPausedClusterIsNotReady(t *testing.T) {
	w, v := settled()
	if err := v.Ready(); err != nil {
		t.Fatal(err)
	}
	w.edit("Cluster/demo", "false", "true")
	if err := v.Ready(); err == nil || err.Error() != "cluster/demo is paused" {
		t.Errorf("Ready() = %v", err)
	}
}

func TestAStoppedAKSClusterWaitsUntilItIsStarted(t *testing.T) {
	const id = "/subscriptions/s/resourceGroups/g/providers/Microsoft.ContainerService/managedClusters/demo"
	w, v := settled()
	w.add("ManagedCluster", "demo", "", `"status":{"id":"`+id+`"}`)
	for _, action := range []string{"stop", "start"} {
		v.Observe(trace.Event{Kind: trace.KindAzure, Azure: &fakearm.Event{
			Kind: fakearm.OperationStarted, Type: "managedClusters", ResourceID: id, Action: action,
		}})
		if pending := v.Pending(); len(pending) == 0 || pending[0].Blocked != (action == "stop") {
			t.Errorf("after %s, Pending() = %#v", action, pending)
		}
	}
}

func TestFindings(t *testing.T) {
	pending := func(v *View) (lines []string) {
		for _, item := range v.Pending() {
			lines = append(lines, fmt.Sprint(item, " blocked=", item.Blocked))
		}
		return lines
	}
	unblocked := func(v *View) []string {
		return slices.DeleteFunc(pending(v), func(line string) bool { return strings.HasSuffix(line, "true") })
	}
	slow := func(w *world) { delete(w.objects, "Node/n"); w.refusal = kubelet.SlowToBoot }
	giveUp := func(message string) func(*world) {
		return func(w *world) {
			w.add("Machine", "m", "", `"spec":{"infrastructureRef":{"kind":"AzureMachine","name":"m"}}`)
			w.add("AzureMachine", "m", `{"kind":"Machine","name":"m"}`, `"status":{"failureReason":"CreateError","failureMessage":"`+message+`"}`)
		}
	}
	drain := func(w *world) {
		w.edit("Machine/p-0", `"labels"`, `"deletionTimestamp":"t","labels"`)
		w.edit("Machine/p-0", `"conditions":[`, `"conditions":[{"type":"Deleting","reason":"DrainingNode"},`)
	}
	all := func(v *View) []string { return slices.Concat(pending(v), v.Mismatches(), v.Leaks()) }
	for _, test := range []struct {
		name   string
		change func(*world)
		find   func(*View) []string
		want   string // part of the first finding, or "" for none
	}{
		{"settled", func(*world) {}, all, ""},
		{"scaled", func(w *world) {
			w.edit("MachinePool/p", `"replicas":1`, `"replicas":2`)
		}, pending, "machinepool/p: wants 2 Ready Nodes"},
		{"paused", func(w *world) { delete(w.objects, "Machine/p-0"); w.edit("Cluster/demo", "false", "true") }, all, ""},
		{"old model", func(w *world) {
			w.edit("AzureMachinePoolMachine/p-0", "true", "false")
		}, pending, "does not report the latest model"},
		{"refused", func(w *world) { delete(w.objects, "Node/n"); w.refusal = "no token" }, pending, "cannot join: no token blocked=false"},
		{"stopped", func(w *world) {
			w.edit("Node/n", "True", "Unknown")
			w.resources[0].PowerState = "stopped"
		}, pending, "stopped blocked=true"},
		{"stopped, in a pool that is not scaled up", func(w *world) {
			w.edit("Node/n", "True", "Unknown")
			w.resources[0].PowerState = "stopped"
			w.edit("MachinePool/p", `"replicas":1`, `"replicas":2`)
		}, unblocked, "machinepool/p: wants 2"},
		{"held by a hook", func(w *world) {
			w.edit("Machine/p-0", `"labels"`,
				`"deletionTimestamp":"t","annotations":{"pre-drain.delete.hook.machine.cluster.x-k8s.io/a":""},"labels"`)
			w.edit("MachinePool/p", `"replicas":1`, `"replicas":0`)
		}, unblocked, ""},
		{"held by a disruption budget", func(w *world) {
			drain(w)
			w.add("PodDisruptionBudget", "b", "", `"status":{"disruptionsAllowed":0}`)
		}, unblocked, ""},
		{"drained without end", drain, unblocked, "machine/p-0: being deleted"},
		{"one stopped instance leaves its pool comparable", func(w *world) {
			w.edit("Node/n", "True", "Unknown")
			w.resources[0].PowerState = "stopped"
		}, (*View).Unsteady, ""},
		{"a stopped instance holds up a rollout", func(w *world) {
			w.edit("Node/n", "True", "Unknown")
			w.resources[0].PowerState = "stopped"
			w.edit("Machine/p-0", `"providerID"`, `"infrastructureRef":{"kind":"AzureMachinePoolMachine","name":"p-0"},"providerID"`)
			w.edit("AzureMachinePoolMachine/p-0", "true", "false")
		}, (*View).Unsteady, "machinepool/p"},
		{"given up on for its size", giveUp("no such size"), unblocked, ""},
		{"given up on for no reason", giveUp("the PUT is running"), unblocked, "machine/m: has no virtual machine"},
		{"failed to start", func(w *world) {
			delete(w.objects, "Node/n")
			w.resources[0].ProvisioningState, w.resources[0].PowerState = "Failed", "deallocated"
		}, pending, "deallocated blocked=false"},
		{"failed to start, and left to a health check", func(w *world) {
			delete(w.objects, "Node/n")
			w.resources[0].ProvisioningState, w.resources[0].PowerState = "Failed", "deallocated"
		}, func(v *View) []string { v.LeavesFailed = true; return unblocked(v) }, ""},
		{"slow to boot", slow, unblocked, "took so long to boot"},
		{"slow to boot, and left to a health check", slow, func(v *View) []string { v.LeavesFailed = true; return unblocked(v) }, ""},
		{"refused, and left to a health check", func(w *world) {
			delete(w.objects, "Node/n")
			w.refusal = "no token"
		}, func(v *View) []string { v.LeavesFailed = true; return unblocked(v) }, "cannot join: no token"},
		{"no bootstrap data", func(w *world) {
			delete(w.objects, "Node/n")
			w.add("KubeadmConfig", "p", `{"kind":"MachinePool","name":"p"}`, `"spec":{"files":[{"contentFrom":{"secret":{"name":"s"}}}]}`)
		}, pending, "its files need secret/s"},
		{"refused before its Machine has an ID", func(w *world) {
			delete(w.objects, "Node/n")
			w.edit("Machine/p-0", `"providerID"`, `"infrastructureRef":{"kind":"AzureMachinePoolMachine","name":"p-0"},"other"`)
			w.refusal = "no token"
		}, func(v *View) []string { return append(v.Mismatches(), pending(v)...) }, "cannot join: no token"},
		{"deleting", func(w *world) {
			w.edit("Machine/p-0", `"labels"`, `"deletionTimestamp":"t","finalizers":["f"],"labels"`)
		}, pending, "machine/p-0: being deleted, held by f"},
		{"untracked instance", func(w *world) {
			w.create("virtualMachineScaleSets/p/virtualMachines/1", "provider")
		}, (*View).Mismatches, "[p/0 p/1] but pool machines [p/0]"},
		{"Machine left over", func(w *world) {
			w.resources = w.resources[1:]
			delete(w.objects, "AzureMachinePoolMachine/p-0")
		}, (*View).Mismatches, "[] but Machines [p/0]"},
		{"stray Node", func(w *world) { w.add("Node", "x", "", `"spec":{"providerID":"x"}`) }, (*View).Mismatches, "node/x belongs to no"},
		{"stray disk", func(w *world) { w.create("disks/gone_OSDisk", "provider") }, (*View).Leaks, "disks/gone_OSDisk"},
		{"the user's disk", func(w *world) { w.create("disks/mine", "outsider") }, all, ""},
		{"set without a pool", func(w *world) { delete(w.objects, "AzureMachinePool/p") }, (*View).Leaks, "virtualMachineScaleSets/p"},
		{"no cluster", func(w *world) { clear(w.objects) }, (*View).Leaks, "virtualMachines/p/0"},
	} {
		t.Run(test.name, func(t *testing.T) {
			w, v := settled()
			test.change(w)
			if got := test.find(v); (len(got) == 0) != (test.want == "") || len(got) > 0 && !strings.Contains(got[0], test.want) {
				t.Errorf("found %q; want %q first", got, test.want)
			}
		})
	}
}
