package view

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	infrav1 "github.com/azsim/azsim/controllers/api/v1beta1"
	"github.com/azsim/azsim/fakearm"
	"github.com/azsim/azsim/scenarios/internal/inventory"
)

// Leftovers lists the Azure resources that the controllers made and that still exist.
func (v *View) Leftovers() []string {
	return v.resources(func(fakearm.Resource) bool { return true })
}

// Leaks lists the leftovers that no object accounts for.
func (v *View) Leaks() []string {
	clusters, strays := v.look()
	// An ASO object of no cluster accounts for its resource, and for what that holds.
	unclaimed := func(resource fakearm.Resource) bool {
		return !slices.ContainsFunc(strays, func(o *Object) bool {
			return o.Status.ID != "" && strings.HasPrefix(strings.ToLower(resource.ID+"/"), strings.ToLower(o.Status.ID+"/"))
		})
	}
	if len(clusters) == 0 {
		return v.resources(unclaimed)
	}
	exists := map[string]bool{}
	var machines, sets []string
	for _, c := range clusters {
		exists[infrav1.OwnedTagPrefix+c.Metadata.Name] = true
		for _, o := range c.members {
			switch o.Kind {
			case "AzureMachine":
				machines = append(machines, o.Metadata.Name, shortID(o.Spec.ProviderID))
			case "AzureMachinePoolMachine":
				machines = append(machines, shortID(o.Spec.ProviderID))
			case "AzureMachinePool":
				sets = append(sets, o.Metadata.Name, shortID(o.Spec.ProviderID))
			}
		}
	}
	return v.resources(func(resource fakearm.Resource) bool {
		cluster := ownedTag(resource)
		switch {
		case cluster == "":
			return false
		case !exists[cluster]:
			return true
		case resource.Type == inventory.ScaleSet:
			return !slices.Contains(sets, resource.Name)
		case resource.Type == inventory.VirtualMachine || resource.Type == "networkInterfaces" || resource.Type == "disks":
			// The parts of a machine are named after it.
			return !slices.ContainsFunc(slices.Concat(machines, sets), func(name string) bool { return namedAfter(resource.Name, name) })
		default:
			return false
		}
	})
}

func (v *View) resources(keep func(fakearm.Resource) bool) []string {
	var names []string
	for _, resource := range v.azure.Resources() {
		// Upstream never deletes a role assignment, and it costs nothing.
		if v.azure.MadeHere(resource) && resource.Type != "roleAssignments" && keep(resource) {
			names = append(names, resource.Type+"/"+resource.Name)
		}
	}
	return names
}

func ownedTag(resource fakearm.Resource) string {
	for _, tag := range slices.Sorted(maps.Keys(resource.Tags)) {
		if strings.HasPrefix(tag, infrav1.OwnedTagPrefix) && resource.Tags[tag] == infrav1.OwnedTagValue {
			return tag
		}
	}
	return ""
}

func namedAfter(part, whole string) bool {
	rest, ok := strings.CutPrefix(part, whole)
	return ok && whole != "" && (rest == "" || rest[0] == '-' || rest[0] == '_')
}

// Mismatches lists where the instances of a pool, its pool machines, its Machines
// and its provider IDs do not match one to one, and the Nodes that match nothing.
func (v *View) Mismatches() []string {
	var mismatches []string
	clusters, _ := v.look()
	for _, c := range clusters {
		if c.Spec.Paused || c.Deleting() || v.blocked(c)[c.Object] {
			continue
		}
		held := v.held(c)
		var claimed []string
		for _, pool := range c.ofKind("MachinePool") {
			claimed = append(claimed, pool.Spec.ProviderIDList...)
			if !held[pool] {
				mismatches = append(mismatches, c.mismatchesIn(pool)...)
			} else if infrastructure := c.infrastructure(pool); infrastructure != nil {
				claimed = append(claimed, c.instances(pool, infrastructure)...)
			}
		}
		for _, machine := range c.ofKind("Machine") {
			claimed = append(claimed, c.providerID(machine))
			if held[machine] && c.providerID(machine) == "" { // held before it learnt of its machine
				claimed = slices.AppendSeq(claimed, maps.Keys(c.nodes))
			}
		}
		for _, id := range slices.Sorted(maps.Keys(c.nodes)) {
			if id != "" && !slices.Contains(claimed, id) {
				mismatches = append(mismatches, fmt.Sprintf("%s belongs to no Machine or pool", c.nodes[id]))
			}
		}
	}
	return mismatches
}

func (c *cluster) mismatchesIn(pool *Object) []string {
	infrastructure := c.infrastructure(pool)
	if infrastructure == nil || pool.Deleting() {
		return nil
	}
	instances := c.instances(pool, infrastructure)
	var mismatches []string
	compare := func(what string, ids []string) {
		if slices.Sort(ids); !slices.Equal(ids, instances) {
			mismatches = append(mismatches, fmt.Sprintf("%s has instances %v but %s %v", pool, shortIDs(instances), what, shortIDs(ids)))
		}
	}
	if c.hasMachines(pool) {
		owned := func(kind string, owner *Object) (ids []string) {
			for _, o := range c.ofKind(kind) {
				if o.Owner(owner.Kind) == owner.Metadata.Name {
					ids = append(ids, c.providerID(o))
				}
			}
			return ids
		}
		compare("pool machines", owned(infrastructure.Status.InfrastructureMachineKind, infrastructure))
		compare("Machines", owned("Machine", pool))
	}
	compare("provider IDs", slices.Clone(pool.Spec.ProviderIDList))
	return mismatches
}

// instances returns the sorted provider IDs of the machines in a pool's scale set.
func (c *cluster) instances(pool, infrastructure *Object) []string {
	// An AKS pool does not name its scale set, but the instances that it lists do.
	sets := []string{infrastructure.Spec.ProviderID}
	for _, id := range slices.Concat(pool.Spec.ProviderIDList, infrastructure.Spec.ProviderIDList) {
		sets = append(sets, c.machines[id].ScaleSetID)
	}
	sets = slices.Compact(sets)
	var ids []string
	for id, machine := range c.machines {
		if machine.ScaleSetID != "" && slices.ContainsFunc(sets, func(set string) bool { return sameID(set, machine.ScaleSetID) }) {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return ids
}

func shortIDs(providerIDs []string) []string {
	names := make([]string, len(providerIDs))
	for i, id := range providerIDs {
		names[i] = shortID(id)
	}
	return names
}
