package report

import (
	"strings"
	"time"

	"github.com/azsim/azsim/fakearm"
	"github.com/azsim/azsim/harness/internal/describe"
	"github.com/azsim/azsim/harness/trace"
)

// Usage is what a run cost.
type Usage struct {
	// ARM counts requests to Resource Manager by kind: "PUT virtualNetworks",
	// "LIST disks", "POST virtualMachineScaleSets delete" or "POLL".
	ARM map[string]int
	// ARMRequests is the sum of ARM. Logins are not counted.
	ARMRequests int
	// Throttled counts the requests that Azure answered with 429.
	Throttled int
	// KubeRequests counts requests to every cluster, reads included.
	KubeRequests int
	// Reconciles is the sum of ReconcilesBy.
	Reconciles int
	// ReconcilesBy counts reconciles by process.
	ReconcilesBy map[string]int
	// Converged is the time of the last change to Kubernetes or Azure.
	Converged time.Duration
}

// Measure adds up a trace.
func Measure(events []trace.Event) Usage {
	usage := Usage{ARM: map[string]int{}, ReconcilesBy: map[string]int{}}
	for _, e := range events {
		if e.IsWrite() || e.Kind == trace.KindAzure {
			usage.Converged = e.At
		}
		switch e.Kind {
		case trace.KindKube:
			usage.KubeRequests++
		case trace.KindReconcile:
			usage.Reconciles++
			usage.ReconcilesBy[e.Actor]++
		case trace.KindARM:
			target := e.Target()
			if target.Type == "login" {
				continue
			}
			usage.ARMRequests++
			usage.ARM[requestKind(e.Verb, target)]++
			if describe.Throttled(e) {
				usage.Throttled++
			}
		}
	}
	return usage
}

func requestKind(method string, target fakearm.Target) string {
	switch {
	case target.Poll:
		return "POLL"
	case target.Action == "list":
		return "LIST " + target.Type
	default:
		return strings.TrimSpace(method + " " + target.Type + " " + target.Action)
	}
}
