package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/azsim/azsim/controllers/api/asoapi"
	"github.com/azsim/azsim/fakearm"
	"github.com/azsim/azsim/scenarios/internal/invariant/general"
)

// An Item is one way in which the world is not yet as declared.
type Item struct {
	Object, Reason string
	// Blocked means that no controller will change this: it follows from something
	// that a person holds, or from a machine that is not to be replaced.
	Blocked bool
}

func (i Item) String() string { return i.Object + ": " + i.Reason }

// Pending lists what has yet to happen. Paused clusters have nothing pending.
func (v *View) Pending() []Item {
	var items []Item
	clusters, strays := v.look()
	for _, c := range clusters {
		if !c.Spec.Paused {
			items = append(items, v.pendingIn(c)...)
		}
	}
	for _, o := range strays {
		if o.Deleting() {
			items = append(items, Item{Object: o.String(), Reason: deletion(o), Blocked: v.isHeld(o)})
		} else if isGroup(o.Kind) {
			items = append(items, Item{Object: o.String(), Reason: "belongs to no Cluster", Blocked: true})
		} else if isOperated(o) && !o.isSettled() {
			absent := o.condition("Ready").Reason == asoapi.ReasonNotFound // and its policy forbids making it
			items = append(items, Item{Object: o.String(), Reason: "not ready" + o.complaint(), Blocked: absent})
		}
	}
	for _, operation := range v.azure.Operations() {
		target := fakearm.Target{Type: operation.Type, Name: operation.Name, Action: operation.Action}
		items = append(items, Item{Object: target.String(), Reason: operation.Method + " is running in Azure"})
	}
	return items
}

func (v *View) pendingIn(c *cluster) []Item {
	var items []Item
	blocked := v.blocked(c)
	for _, o := range c.members {
		reason := ""
		switch {
		case o.Annotated(clusterv1.PausedAnnotation):
		case o.Deleting():
			reason = deletion(o)
		case !c.Deleting():
			reason = v.awaited(c, o)
		}
		if reason != "" {
			items = append(items, Item{o.String(), reason, blocked[c.Object] || blocked[o]})
		}
	}
	return items
}

func deletion(o *Object) string {
	return "being deleted, held by " + strings.Join(o.Metadata.Finalizers, ", ") + o.complaint()
}

func isGroup(kind string) bool {
	return kind == "KubeadmControlPlane" || kind == "MachinePool" || kind == "MachineDeployment"
}

// awaited says what an object is waiting for, or returns "".
func (v *View) awaited(c *cluster, o *Object) string {
	switch {
	case len(o.Status.LongRunningOperationStates) > 0:
		future := o.Status.LongRunningOperationStates[0]
		return fmt.Sprintf("holds a future for the %s of %s %s%s", future.Type, future.ServiceName, future.Name, o.complaint())
	case slices.Contains(c.operated, o):
		if !o.isSettled() {
			return "not ready" + o.complaint()
		}
	case o.Kind == "Cluster":
		return c.awaitedByCluster()
	case o.Kind == "Machine":
		return v.awaitedByMachine(c, o)
	case isGroup(o.Kind):
		return c.awaitedByGroup(o)
	case o.Kind == "AzureMachinePoolMachine":
		return c.awaitedByPoolMachine(o)
	case o.Kind == "KubeadmConfig":
		return v.awaitedByConfig(c, o)
	}
	return ""
}

// about explains the state of a referenced object, ready to end a sentence.
func (c *cluster) about(reference Reference) string {
	return c.find(reference).complaint() + c.missing(reference)
}

// missing says that a referenced object does not exist, ready to end a sentence, or returns "".
func (c *cluster) missing(reference Reference) string {
	if reference.Name == "" || c.find(reference) != nil {
		return ""
	}
	return fmt.Sprintf(" (there is no %s %s)", reference.Kind, reference.Name)
}

func (c *cluster) awaitedByCluster() string {
	class, topology := c.Spec.Topology.ClassRef.Name, c.condition(clusterv1.ClusterTopologyReconciledCondition)
	switch done := c.Status.Initialization; {
	case class != "" && (topology.Status != "True" || topology.ObservedGeneration != c.Metadata.Generation):
		reason, _, _ := strings.Cut(cmp.Or(topology.Message, topology.Reason), "\n")
		return strings.TrimSuffix("its topology is not as ClusterClass "+class+" says: "+reason, ": ")
	case !done.InfrastructureProvisioned && c.Spec.InfrastructureRef.Name != "":
		return "infrastructure is not provisioned" + c.about(c.Spec.InfrastructureRef) + c.find(c.Spec.ControlPlaneRef).complaint()
	case !done.ControlPlaneInitialized && c.Spec.ControlPlaneRef.Name != "":
		return "control plane is not initialized" + c.about(c.Spec.ControlPlaneRef)
	default:
		return ""
	}
}

func (v *View) awaitedByMachine(c *cluster, machine *Object) string {
	id := c.providerID(machine)
	instance, exists := c.machines[id]
	switch {
	case id == "":
		return "has no virtual machine yet" + c.about(machine.Spec.InfrastructureRef)
	case !exists:
		return "its virtual machine is gone" + c.about(machine.Spec.InfrastructureRef)
	case c.nodes[id] == nil && v.refusal(id) != "":
		return "cannot join: " + v.refusal(id)
	case !c.hasReadyNode(id):
		return strings.TrimSpace("has no Ready Node; its virtual machine is " + instance.ProvisioningState + " " + instance.PowerState)
	case machine.Status.NodeRef.Name == "" || !machine.isReady():
		return "does not yet report its Ready Node" + machine.complaint()
	default:
		return ""
	}
}

// awaitedByConfig names the missing Secrets that hold up bootstrap data.
func (v *View) awaitedByConfig(c *cluster, config *Object) string {
	if config.Status.DataSecretName != "" || config.Owner("Machine")+config.Owner("MachinePool") == "" {
		return ""
	}
	// A ClusterClass gives an AKS pool a config that the pool never reads.
	if pool := c.find(Reference{"MachinePool", config.Owner("MachinePool")}); pool != nil && c.awaitedByGroup(pool) == "" {
		return ""
	}
	var missing []string
	for _, file := range config.Spec.Files {
		name := file.ContentFrom.Secret.Name
		if name != "" && !slices.Contains(missing, "secret/"+name) && !v.hasSecret(c, name) {
			missing = append(missing, "secret/"+name)
		}
	}
	if missing == nil {
		return ""
	}
	return "has no bootstrap data yet; its files need " + strings.Join(missing, ", ")
}

func (v *View) hasSecret(c *cluster, name string) bool {
	return slices.ContainsFunc(v.objects(c.store, schema.GroupKind{Kind: "Secret"}), func(secret *Object) bool {
		return secret.Metadata.Name == name && secret.Metadata.Namespace == c.Metadata.Namespace
	})
}

// providerIDs returns those of the machines of a control plane, pool or deployment.
func (c *cluster) providerIDs(group *Object) []string {
	if group.Kind == "MachinePool" {
		return group.Spec.ProviderIDList
	}
	var ids []string
	for _, machine := range c.ofKind("Machine") {
		if c.group(machine) == group {
			ids = append(ids, c.providerID(machine))
		}
	}
	return ids
}

func (c *cluster) awaitedByGroup(group *Object) string {
	ids, want, status := c.providerIDs(group), group.Spec.Replicas, group.Status
	ready := 0
	for _, id := range ids {
		if c.hasReadyNode(id) {
			ready++
		}
	}
	switch pool := group.Kind == "MachinePool"; {
	case ready != want || len(ids) != want:
		return fmt.Sprintf("wants %d Ready Nodes, and has %d on %d machines%s", want, ready, len(ids),
			c.about(group.Spec.Template.Spec.InfrastructureRef)+c.missing(group.Spec.Template.Spec.Bootstrap.ConfigRef)+
				c.missing(group.Spec.MachineTemplate.Spec.InfrastructureRef))
	case group.observedGeneration() != group.Metadata.Generation:
		return "its latest spec has not been reconciled"
	case status.ReadyReplicas != want:
		return fmt.Sprintf("reports %d of %d replicas ready", status.ReadyReplicas, want)
	case pool && !status.Initialization.InfrastructureProvisioned:
		return "infrastructure is not provisioned" + c.about(group.Spec.Template.Spec.InfrastructureRef)
	case !pool && status.UpToDateReplicas != want:
		return fmt.Sprintf("%d of %d replicas are up to date", status.UpToDateReplicas, want)
	default:
		return ""
	}
}

func (c *cluster) awaitedByPoolMachine(o *Object) string {
	machine := c.find(Reference{"Machine", o.Owner("Machine")})
	if machine == nil {
		return "has no Machine"
	}
	if pool := c.group(machine); pool != nil && !pool.ExternallyScaled() && !o.Status.LatestModelApplied {
		return "does not report the latest model"
	}
	return ""
}

// Ready returns nil once nothing is paused or pending, and otherwise what is.
func (v *View) Ready() error {
	var lines []string
	for _, c := range v.clusters() {
		if c.Spec.Paused {
			lines = append(lines, c.String()+" is paused")
		}
	}
	for _, item := range v.Pending() {
		lines = append(lines, item.String())
	}
	return general.Summary(lines)
}

// Scaling reports whether a control plane, pool or deployment has more or fewer
// ready replicas than it wants. If so, something is pending. It reads only those
// few objects, where [View.Pending] reads every one.
func (v *View) Scaling() bool {
	for _, store := range v.management {
		active := map[[2]string]bool{}
		for _, c := range v.objects(store, clusterKind) {
			active[[2]string{c.Metadata.Namespace, c.Metadata.Name}] = !c.Spec.Paused && !c.Deleting()
		}
		for _, kind := range kinds() {
			if !isGroup(kind.Kind) {
				continue
			}
			for _, o := range v.objects(store, kind) {
				if o.Status.ReadyReplicas != o.Spec.Replicas && !o.Annotated(clusterv1.PausedAnnotation) &&
					active[[2]string{o.Metadata.Namespace, o.ClusterName()}] {
					return true
				}
			}
		}
	}
	return false
}

// Gone returns nil once no Cluster is left, nor anything in Azure that a
// controller made, and otherwise what is.
func (v *View) Gone() error {
	var lines []string
	for _, c := range v.clusters() {
		lines = append(lines, c.String()+" still exists")
	}
	for _, name := range v.Leftovers() {
		lines = append(lines, name+" is still in Azure")
	}
	return general.Summary(lines)
}
