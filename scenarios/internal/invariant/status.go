package invariant

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/azsim/azsim/harness"
)

const (
	azureClusterKind = "AzureCluster"
	controlPlaneKind = "AzureManagedControlPlane"
	agentPoolKind    = "AzureManagedMachinePool"
)

// A truth is what a field of an object should say. A list should have each of the values. Empty ones do not count.
type truth struct {
	path   string
	values []string
}

func is[T string | bool | int](path string, value T) truth {
	return truth{path, []string{fmt.Sprint(value)}}
}

// statusIsTrue: at rest, what an object says of itself is what Azure and its Node
// show. Unless complete is set, a provider may leave a field out.
func statusIsTrue(r *records, complete bool) harness.Invariant {
	return r.whenSettled("status-is-true", nil, func() (found []string) {
		for _, k := range r.inCharge(azureClusterKind, azureMachineKind, poolKind, poolMachineKind, controlPlaneKind, agentPoolKind) {
			for _, t := range r.truths(k) {
				field := r.field(k, t.path)
				for _, value := range t.values {
					says := func(item gjson.Result) bool { return strings.EqualFold(item.String(), value) }
					if value != "" && (complete || field.Exists()) && !slices.ContainsFunc(field.Array(), says) {
						found = append(found, fmt.Sprintf("%s should have %s in %s, but has %s", k, value, t.path, orNothing(field)))
					}
				}
			}
		}
		return found
	})
}

func orNothing(value gjson.Result) string {
	if !value.Exists() {
		return "nothing"
	}
	return value.String()
}

// truths returns none for an object that has no resource. Other invariants say whether it should.
func (r *records) truths(k key) []truth {
	resource, exists := r.named(k)
	pool, inPool := r.owner(k, machinePoolKind)
	machine, hasMachine := r.owner(k, machineKind)
	// Nothing tells a controller that a machine which still runs has changed its state. That waits for a resync.
	state := choose(r.upsetUntil == 0, resource.ProvisioningState, "")
	switch {
	case k.kind == azureClusterKind:
		return []truth{is("status.ready", true)}
	case k.kind == controlPlaneKind:
		return r.controlPlaneTruths(k)
	case k.kind == agentPoolKind && inPool:
		return []truth{is("status.ready", true), is("status.replicas", r.current(pool).Spec.Replicas)}
	case k.kind == poolKind && exists && inPool:
		truths := []truth{is("status.replicas", r.current(pool).Spec.Replicas), is("status.provisioningState", resource.ProvisioningState)}
		if resource.ProvisioningState == "Succeeded" {
			truths = append(truths, is("status.ready", true))
		}
		return truths
	case k.kind == azureMachineKind && exists && r.current(k).Status.FailureReason == "":
		return []truth{
			is("status.ready", true), is("status.vmState", state),
			{"status.addresses.#.address", r.addresses(resource.ID)},
		}
	case k.kind == poolMachineKind && exists && hasMachine:
		return []truth{
			is("status.ready", true), is("status.provisioningState", state),
			is("status.nodeRef.name", r.current(machine).Status.NodeRef.Name),
			is("status.version", r.field(machine, "status.nodeInfo.kubeletVersion").Str),
		}
	default:
		return nil
	}
}

func (r *records) controlPlaneTruths(k key) []truth {
	cluster := r.document(r.managedClusterID(k)).Get("properties")
	if !cluster.Exists() {
		return nil
	}
	return []truth{
		is("status.ready", true), is("status.version", "v"+cluster.Get("currentKubernetesVersion").Str),
		is("spec.controlPlaneEndpoint.host", cluster.Get("[privateFQDN,fqdn].0").Str),
	}
}

// addresses returns a virtual machine's own, private and public.
func (r *records) addresses(machineID string) (all []string) {
	for _, nic := range r.interfaces(r.document(machineID)) {
		for _, config := range nic.Get("properties.ipConfigurations.#.properties").Array() {
			all = append(all, config.Get("privateIPAddress").Str)
			if id := config.Get("publicIPAddress.id").Str; id != "" {
				all = append(all, r.document(id).Get("properties.ipAddress").Str)
			}
		}
	}
	return all
}

// interfaces returns those of a virtual machine, or of a scale set's model.
func (r *records) interfaces(document gjson.Result) []gjson.Result {
	all := document.Get("properties.virtualMachineProfile.networkProfile.networkInterfaceConfigurations").Array()
	for _, id := range document.Get("properties.networkProfile.networkInterfaces.#.id").Array() {
		all = append(all, r.document(id.Str))
	}
	return all
}
