package view

import (
	"net/http"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/azsim/azsim/fakearm"
	"github.com/azsim/azsim/harness/trace"
	"github.com/azsim/azsim/scenarios/internal/kubelet"
)

// userActs is what the script has done that the objects themselves do not show.
type userActs struct {
	finalizers   []string // that it added, and that no controller will remove
	deletedNodes []string // by provider ID, until they are registered again
}

// Observe must be told of every event of the run.
func (v *View) Observe(e trace.Event) {
	switch {
	case e.Kind == trace.KindAzure && e.Azure.Kind == fakearm.OperationEnded && e.Azure.Status != "Succeeded":
		v.denied = append(v.denied, e.Azure.Name)
	case e.Kind == trace.KindARM && e.IsWrite() && e.ARM.Status/100 == 4 && e.ARM.Status != http.StatusTooManyRequests:
		v.denied = append(v.denied, e.Target().Name)
	case e.Kind == trace.KindAzure && e.Azure.Type == "managedClusters":
		v.observePower(e.Azure)
	}
	if e.Kind != trace.KindKube || e.Actor != "user" && e.Kube.GVK.Kind != "Node" {
		return
	}
	for _, change := range e.Kube.Changes {
		switch isNode := e.Kube.GVK.Kind == "Node"; {
		case isNode && change.Before == nil:
			id := Parse(change.After).Spec.ProviderID
			v.user.deletedNodes = slices.DeleteFunc(v.user.deletedNodes, func(deleted string) bool { return deleted == id })
		case e.Actor != "user":
		case isNode && e.Verb == "delete":
			v.user.deletedNodes = append(v.user.deletedNodes, Parse(change.Before).Spec.ProviderID)
		case change.After != nil && e.Verb != "delete":
			before := Parse(change.Before)
			for _, name := range Parse(change.After).Metadata.Finalizers {
				if before == nil || !slices.Contains(before.Metadata.Finalizers, name) {
					v.user.finalizers = append(v.user.finalizers, name)
				}
			}
		}
	}
}

func (v *View) observePower(e *fakearm.Event) {
	switch started := e.Kind == fakearm.OperationStarted; {
	case started && e.Action == "stop":
		v.stopped = append(v.stopped, e.ResourceID)
	case started && e.Action == "start", e.Kind == fakearm.ResourceDeleted:
		v.stopped = slices.DeleteFunc(v.stopped, func(id string) bool { return sameID(id, e.ResourceID) })
	}
}

// isStopped reports whether an object stands for an AKS cluster that has no machines, and takes no change, until it is started.
func (v *View) isStopped(o *Object) bool {
	return slices.ContainsFunc(v.stopped, func(id string) bool { return sameID(id, o.Status.ID) })
}

// blocked returns the objects that wait for a person. If the Cluster is among
// them, all its objects do.
func (v *View) blocked(c *cluster) map[*Object]bool {
	blocked := v.held(c)
	if c.Deleting() {
		return blocked
	}
	blocked[c.Object] = blocked[c.Object] || slices.ContainsFunc(c.operated, v.isStopped)
	for _, machine := range c.ofKind("Machine") {
		if !machine.Deleting() && (v.idle(c, c.group(machine), c.providerID(machine)) || v.lost(c, machine)) {
			c.include(blocked, machine)
			blocked[c.Object] = blocked[c.Object] || isControlPlane(machine)
		}
	}
	for _, group := range c.members {
		if !isGroup(group.Kind) || group.Deleting() {
			continue
		}
		ids := c.providerIDs(group)
		ready, idle := 0, 0
		for _, id := range ids {
			if c.hasReadyNode(id) {
				ready++
			} else if v.idle(c, group, id) {
				idle++
			}
		}
		for _, machine := range c.machinesOf(group) {
			if v.lost(c, machine) && !machine.Deleting() {
				idle++
			}
		}
		switch {
		case idle > 0 && c.rollingOut(group):
			// A rollout goes on only as machines become available.
			c.include(blocked, group)
		case idle > 0 && len(ids) == group.Spec.Replicas && ready+idle == len(ids):
			blocked[group] = true
		case group.Spec.Rollout.Strategy.Type == string(clusterv1.OnDeleteMachineDeploymentStrategyType):
			// Its old machines stay until someone deletes them.
			blocked[group] = blocked[group] || c.rollingOut(group) && ready == group.Spec.Replicas
		}
	}
	return blocked
}

// held returns the objects that someone has deliberately put on hold, and those
// that cannot move without them.
func (v *View) held(c *cluster) map[*Object]bool {
	held := map[*Object]bool{}
	for _, o := range c.members {
		if !v.isHeld(o) && !v.isKeptByBudget(c, o) {
			continue
		}
		switch part := c.partOf(o); {
		case part == nil, c.Deleting(), part.Kind == "KubeadmControlPlane", isControlPlane(part):
			held[c.Object] = true
		case part.Kind == "Machine" && c.group(part) != nil:
			// Its group can neither replace it nor count on it.
			c.include(held, c.group(part))
		default:
			c.include(held, part)
		}
	}
	return held
}

func (v *View) isHeld(o *Object) bool {
	if o.Annotated(clusterv1.PausedAnnotation) || o.Spec.Paused {
		return true
	}
	if !o.Deleting() {
		return false
	}
	for name := range o.Metadata.Annotations {
		hook := strings.HasPrefix(name, clusterv1.PreDrainDeleteHookAnnotationPrefix) ||
			strings.HasPrefix(name, clusterv1.PreTerminateDeleteHookAnnotationPrefix)
		// The control plane's own hook is for its controller to remove.
		if hook && !strings.HasSuffix(name, "/kcp-cleanup") {
			return true
		}
	}
	return slices.ContainsFunc(o.Metadata.Finalizers, func(name string) bool { return slices.Contains(v.user.finalizers, name) })
}

// isKeptByBudget reports whether an object is a Machine that is being drained, in a
// cluster where a disruption budget allows no eviction.
func (v *View) isKeptByBudget(c *cluster, o *Object) bool {
	if o.Kind != "Machine" || o.condition(clusterv1.MachineDeletingCondition).Reason != clusterv1.MachineDeletingDrainingNodeReason {
		return false
	}
	workload := v.nodesAt(c.Spec.ControlPlaneEndpoint.String())
	return workload != nil && slices.ContainsFunc(v.objects(workload, schema.GroupKind{Group: "policy", Kind: "PodDisruptionBudget"}),
		func(budget *Object) bool { return budget.Status.DisruptionsAllowed == 0 })
}

// Unsteady names the objects whose resources may end differently from run to run: those
// that are held, a group whose rollout waits for a person, and a pool that others scale.
func (v *View) Unsteady() (names []string) {
	clusters, _ := v.look()
	for _, c := range clusters {
		blocked, held := v.blocked(c), v.held(c)
		for _, o := range c.members {
			stalled := isGroup(o.Kind) && blocked[o] && c.rollingOut(o)
			if blocked[c.Object] || held[o] || stalled || o.ExternallyScaled() {
				names = append(names, o.String())
			}
		}
	}
	return names
}

// partOf returns the nearest Machine, control plane, pool or deployment that is
// or owns an object. It returns nil for what belongs to the cluster as a whole.
func (c *cluster) partOf(o *Object) *Object {
	const deepest = 4 // owner references may form a cycle
	level := []*Object{o}
	for range deepest {
		var owners []*Object
		for _, o := range level {
			if o.Kind == "Machine" || isGroup(o.Kind) {
				return o
			}
			for _, reference := range o.Metadata.OwnerReferences {
				if owner := c.find(reference); owner != nil {
					owners = append(owners, owner)
				}
			}
		}
		level = owners
	}
	return nil
}

// include adds a Machine or a group to a set, with everything that is part of it.
func (c *cluster) include(set map[*Object]bool, whole *Object) {
	for _, o := range c.members {
		if part := c.partOf(o); part == whole || part != nil && part.Kind == "Machine" && c.group(part) == whole {
			set[o] = true
		}
	}
}

func (c *cluster) machinesOf(group *Object) []*Object {
	return slices.DeleteFunc(c.ofKind("Machine"), func(machine *Object) bool { return c.group(machine) != group })
}

func isControlPlane(machine *Object) bool {
	_, ok := machine.Metadata.Labels[clusterv1.MachineControlPlaneLabel]
	return ok
}

// rollingOut reports whether a group has machines that it is meant to replace.
func (c *cluster) rollingOut(group *Object) bool {
	machines := c.machinesOf(group)
	if group.Kind != "MachinePool" {
		return group.Status.UpToDateReplicas < len(machines)
	}
	return !group.ExternallyScaled() && slices.ContainsFunc(machines, func(machine *Object) bool {
		poolMachine := c.infrastructure(machine)
		return poolMachine != nil && !poolMachine.Status.LatestModelApplied
	})
}

// idle reports whether a machine of a group, which may be nil, exists without a
// Ready Node for a reason that no controller is meant to repair: it was turned
// off, its Node was deleted by hand, or it failed or booted too late to join, and
// is left to an external scaler or a health check.
func (v *View) idle(c *cluster, group *Object, providerID string) bool {
	left := (v.LeavesFailed || group != nil && group.ExternallyScaled()) && !c.hasReadyNode(providerID)
	switch machine := c.machines[providerID]; machine.ProvisioningState {
	case "Succeeded":
		return machine.PowerState == "stopped" || machine.PowerState == "deallocated" ||
			slices.Contains(v.user.deletedNodes, providerID) || left && v.refusal(providerID) == kubelet.SlowToBoot
	case "Failed":
		return left
	default:
		return false
	}
}

// blamesSpec matches a failure that says what is wrong with a machine as it was asked for.
var blamesSpec = regexp.MustCompile(`(?i)size|sku|image|version|subnet|zone|spec\b|kind|invalid|support|already|exists`)

// lost reports whether a Machine has no virtual machine, and its provider has given up for
// a reason: it once had one, Azure would not make it, or the spec cannot be met.
func (v *View) lost(c *cluster, machine *Object) bool {
	id, infrastructure := c.providerID(machine), c.infrastructure(machine)
	if _, exists := c.machines[id]; exists || infrastructure == nil || infrastructure.Status.FailureReason == "" {
		return false
	}
	return id != "" || blamesSpec.MatchString(infrastructure.Status.FailureMessage) ||
		slices.ContainsFunc(v.denied, func(name string) bool { return namedAfter(name, infrastructure.Metadata.Name) })
}
