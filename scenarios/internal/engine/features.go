package engine

import (
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/azsim/azsim/harness"
	"github.com/azsim/azsim/scenarios/internal/capi"
	"github.com/azsim/azsim/scenarios/internal/manifest"
)

// A feature is a group of controllers that few runs need, and whose informers the others should not pay for.
type feature int

const (
	topology feature = iota
	healthChecks
	asoManaged
	maintenance
)

// featureProcesses names the process that each feature belongs to.
var featureProcesses = map[feature]string{topology: "capi", healthChecks: "capi", asoManaged: "provider", maintenance: "aso"}

func featuresOf(o manifest.Object) []feature {
	_, hasTopology, _ := unstructured.NestedFieldNoCopy(o.Object, "spec", "topology")
	switch kind := o.GetKind(); {
	case kind == "ClusterClass" || kind == "Cluster" && hasTopology:
		return []feature{topology, healthChecks}
	case kind == "MachineHealthCheck":
		return []feature{healthChecks}
	case strings.HasPrefix(kind, "AzureASOManaged"):
		return []feature{asoManaged, maintenance}
	case kind == "MaintenanceConfiguration":
		return []feature{maintenance}
	default:
		return nil
	}
}

// switchOn turns on the features that objects need. As with a feature gate, that restarts their processes.
func (r *Run) switchOn(objects []manifest.Object) error {
	if r.features == nil {
		r.features = map[feature]bool{}
	}
	outdated := map[string]bool{}
	for _, o := range objects {
		for _, f := range featuresOf(o) {
			if !r.features[f] {
				r.features[f], outdated[featureProcesses[f]] = true, true
			}
		}
	}
	if len(outdated) == 0 {
		return nil
	}
	for _, name := range r.World.Processes() {
		// A program in the place of a bundled process has its own flags.
		bundled := strings.TrimSuffix(name, secondSuffix)
		if outdated[bundled] && !slices.Contains(r.programs, bundled) && r.World.Running(name) {
			if err := r.World.Restart(name); err != nil {
				return err
			}
		}
	}
	return r.World.Advance(time.Second) // for the caches that webhooks read
}

func (r *Run) startCAPI(p *harness.Process, cluster *harness.Cluster) error {
	return capi.Start(p, cluster, capi.Features{Topology: r.features[topology], HealthChecks: r.features[healthChecks]})
}
