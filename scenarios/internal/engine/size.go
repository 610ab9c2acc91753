package engine

import (
	"github.com/tidwall/gjson"

	"github.com/azsim/azsim/harness"
	"github.com/azsim/azsim/harness/trace"
	"github.com/azsim/azsim/internal/input"
)

// The most that a script may ask for at one time. Far past these, a run would
// take hours to reach its limit on steps.
const (
	maxMachines = 2000
	maxClusters = 100
)

// sizeLimit ends the run, as bad input, at the write with which a script asks for
// too much. It watches writes because any of several commands can make that one.
func (r *Run) sizeLimit() harness.Invariant {
	machines, clusters := tally{}, tally{}
	return harness.Invariant{Name: "within-limits", Step: func(e trace.Event) error {
		if e.Kind != trace.KindKube || !e.IsWrite() {
			return nil
		}
		counted, limit, what := machines, maxMachines, "machines"
		switch e.Kube.GVK.Kind {
		case "MachinePool", "MachineDeployment", "MachineSet", "KubeadmControlPlane":
		case clusterKind.Kind:
			counted, limit, what = clusters, maxClusters, "clusters"
		default:
			return nil
		}
		for _, change := range e.Kube.Changes {
			// The key has no cluster, so that the two copies during a move count once.
			key := e.Kube.GVK.Kind + " " + change.Namespace + "/" + change.Name
			before := counted[key]
			if counted[key] = sizeOf(e.Kube.GVK.Kind, change.After); e.Actor != userName || counted[key] <= before {
				continue
			}
			if total := counted.sum(); total > limit {
				return input.Errorf(r.line.File, r.line.Number, "%s %s makes %d %s in all, and a run may have %d",
					e.Kube.GVK.Kind, change.Name, total, what, limit)
			}
		}
		return nil
	}}
}

// sizeOf is how many clusters an object is, or how many machines it asks for.
func sizeOf(kind string, object []byte) int {
	switch {
	case object == nil:
		return 0
	case kind == clusterKind.Kind:
		return 1
	case kind == "MachineSet" && gjson.GetBytes(object, `metadata.ownerReferences.#(kind=="MachineDeployment")`).Exists():
		return 0
	default:
		return int(gjson.GetBytes(object, "spec.replicas").Int())
	}
}

type tally map[string]int

func (t tally) sum() (sum int) {
	for _, n := range t {
		sum += n
	}
	return sum
}
