package invariant

import (
	"fmt"
	"slices"
	"time"

	"github.com/tidwall/gjson"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/azsim/azsim/fakearm"
	"github.com/azsim/azsim/harness"
	"github.com/azsim/azsim/harness/trace"
	"github.com/azsim/azsim/scenarios/internal/inventory"
	"github.com/azsim/azsim/scenarios/internal/view"
)

// givesUpRightly: a machine gets a failureReason only if its virtual machine is lost, or
// cannot be made. Such a failure excuses it from converging, so its word is not enough.
func givesUpRightly(r *records) harness.Invariant {
	sizes, made := sizeLists{}, map[string]bool{}
	return deferred(r.invariant("gives-up-rightly", func(e trace.Event) error {
		sizes.observe(e)
		if e.Kind == trace.KindAzure && e.Azure.Kind == fakearm.ResourceCreated && e.Azure.Type == inventory.VirtualMachine {
			made[e.Azure.Name] = true
		}
		if e.Kind != trace.KindKube || e.Kube.GVK.Kind != azureMachineKind || !e.IsWrite() || !r.isProviders(e) || !r.fake {
			return nil
		}
		change := e.Kube.Changes[0]
		if !gjson.GetBytes(change.After, "status.failureReason").Exists() || gjson.GetBytes(change.Before, "status.failureReason").Exists() {
			return nil
		}
		k, o := key{e.Cluster, azureMachineKind, change.Namespace, change.Name}, view.Parse(change.After)
		reason, when := o.Status.FailureReason, e.At.Round(time.Second)
		switch {
		case (o.Spec.ProviderID == "") != (reason == "CreateError"):
			return fmt.Errorf("%s gave %s the failureReason %s, though its provider ID is %q (at %v)", e.Actor, k, reason, o.Spec.ProviderID, when)
		case o.Spec.ProviderID == "" && !made[k.name] && r.isFeasible(k, sizes):
			return fmt.Errorf("%s gave up on %s, though it can be made: %s (at %v)", e.Actor, k, o.Status.FailureMessage, when)
		default:
			return nil
		}
	}))
}

// isFeasible reports whether a Linux machine plainly has all that it needs: a version, a size that is large enough, and one subnet.
func (r *records) isFeasible(k key, sizes sizeLists) bool {
	machine, owned := r.owner(k, machineKind)
	if !owned || !r.isActive(k) || r.field(k, "spec.osDisk.osType").Str != "Linux" {
		return false
	}
	cluster, exists := (&survey{records: r, object: k}).ofCluster(azureClusterKind)
	if !exists {
		return false
	}
	_, controlPlane := r.current(k).Metadata.Labels[clusterv1.MachineControlPlaneLabel]
	subnets := slices.DeleteFunc(r.field(cluster, "spec.networkSpec.subnets.#.role").Array(), func(role gjson.Result) bool {
		return role.Str != "cluster" && role.Str != choose(controlPlane, "control-plane", "node")
	})
	size := sizes.named(r.field(cluster, "spec.location"), r.field(k, "spec.vmSize").Str)
	return len(subnets) == 1 && r.field(machine, "spec.version").Str != "" &&
		capability(size, "vCPUs").Float() >= 2 && capability(size, "MemoryGB").Float() >= 2
}
