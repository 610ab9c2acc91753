package invariant

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/azsim/azsim/fakearm"
	"github.com/azsim/azsim/scenarios/internal/view"
)

// departuresFromSpec lists where the tags and sizes in Azure, and the versions of
// a pool's Nodes, are not what the objects ask for.
func (m *memory) departuresFromSpec(resources []fakearm.Resource) (found []string) {
	for _, k := range m.existing(azureMachineKind, poolKind) {
		o := m.current(k)
		i := slices.IndexFunc(resources, func(r fakearm.Resource) bool { return strings.EqualFold("azure://"+r.ID, o.Spec.ProviderID) })
		if i < 0 || !m.isActive(k) {
			continue
		}
		departures := m.tagDepartures(k, resources[i])
		if k.kind == azureMachineKind {
			departures = append(departures, sizeDepartures(m.field(k, "spec.vmSize").Str, resources[i:i+1])...)
		} else {
			departures = append(departures, m.poolDepartures(k, resources[i], resources)...)
		}
		for _, departure := range departures {
			found = append(found, fmt.Sprintf("%s %s", k, departure))
		}
	}
	return found
}

// isActive reports whether an object exists, and neither it nor its Cluster is paused or being deleted.
func (m *memory) isActive(k key) bool {
	o := m.current(k)
	if o == nil {
		return false
	}
	cluster := m.current(key{k.cluster, clusterKind, k.namespace, o.ClusterName()})
	return cluster != nil && !(versions{o, cluster}).some(func(o *view.Object) bool {
		return o.Deleting() || o.Spec.Paused || o.Annotated(clusterv1.PausedAnnotation)
	})
}

func (m *memory) field(k key, path string) gjson.Result {
	return gjson.GetBytes(m.stored[k].latest().stored, path)
}

// tagDepartures lists the tags that a resource lacks, and those that it still has
// though they have left the spec.
func (m *memory) tagDepartures(k key, resource fakearm.Resource) (found []string) {
	const path = "spec.additionalTags"
	has := func(name, value string) bool {
		for actualName, actual := range resource.Tags {
			if strings.EqualFold(actualName, name) && actual == value {
				return true
			}
		}
		return false
	}
	wanted := m.field(k, path)
	for name, value := range wanted.ForEach {
		if name.Str != "" && !has(name.Str, value.Str) {
			found = append(found, fmt.Sprintf("asks for the tag %s=%s, which Azure lacks", name.Str, value.Str))
		}
	}
	inherited := func(name string) bool {
		return slices.ContainsFunc(m.existing("AzureCluster"), func(cluster key) bool {
			return m.field(cluster, path+"."+gjson.Escape(name)).Exists()
		})
	}
	for _, v := range slices.Backward(m.stored[k]) {
		if v.stored == nil { // what came before was a namesake
			break
		}
		for name, value := range gjson.GetBytes(v.stored, path).ForEach {
			if has(name.Str, value.Str) && !wanted.Get(gjson.Escape(name.Str)).Exists() && !inherited(name.Str) {
				return append(found, fmt.Sprintf("no longer asks for the tag %s, which Azure still has", name.Str))
			}
		}
	}
	return found
}

func sizeDepartures(wanted string, machines []fakearm.Resource) (found []string) {
	for _, machine := range machines {
		if wanted != "" && machine.Size != "" && !strings.EqualFold(machine.Size, wanted) {
			found = append(found, fmt.Sprintf("asks for the size %s, but %s is a %s", wanted, machine.Name, machine.Size))
		}
	}
	return found
}

var releaseVersion = regexp.MustCompile(`^v\d+\.\d+\.\d+$`)

// poolDepartures passes over a pool whose old instances are for an external scaler to replace.
func (m *memory) poolDepartures(k key, set fakearm.Resource, resources []fakearm.Resource) []string {
	owner := key{k.cluster, machinePoolKind, k.namespace, m.current(k).Owner(machinePoolKind)}
	if !m.isActive(owner) || m.current(owner).ExternallyScaled() {
		return nil
	}
	instances := slices.DeleteFunc(slices.Clone(resources), func(r fakearm.Resource) bool {
		return !strings.EqualFold(r.ScaleSetID, set.ID)
	})
	found := sizeDepartures(m.field(k, "spec.template.vmSize").Str, instances)

	// With an image of the user's own, the version in the spec decides nothing.
	wanted := m.field(owner, "spec.template.spec.version").Str
	if m.field(k, "spec.template.image").Exists() || !releaseVersion.MatchString(wanted) {
		return found
	}
	for _, machine := range m.existing(machineKind) {
		inPool := machine.cluster == k.cluster && machine.namespace == k.namespace &&
			m.current(machine).Owner(machinePoolKind) == owner.name
		if running := cmp.Or(m.field(machine, "status.nodeInfo.kubeletVersion").Str, wanted); inPool && running != wanted {
			found = append(found, fmt.Sprintf("asks for the version %s, but %s runs %s", wanted, machine, running))
		}
	}
	return found
}
