package describe

import (
	"net/http"
	"strings"

	"github.com/azsim/azsim/fakearm"
	"github.com/azsim/azsim/harness/trace"
)

// Notable reports whether an event changed something or went wrong.
func Notable(e trace.Event) bool {
	switch e.Kind {
	case trace.KindKube, trace.KindARM:
		return e.IsWrite() || Refused(e)
	case trace.KindReconciled:
		return e.Outcome == trace.OutcomeError || e.Outcome == trace.OutcomePanic
	case trace.KindAzure:
		return e.Azure == nil || e.Azure.Kind != fakearm.FaultFired // it has an event of its own
	case trace.KindProcess, trace.KindFault, trace.KindNote:
		return true
	default:
		return false
	}
}

// Refused reports whether a request failed. A read that finds nothing has not.
func Refused(e trace.Event) bool {
	return e.Outcome >= "400" && (e.Outcome != "404" || e.IsWrite())
}

// Throttled reports whether Azure answered a request with 429.
func Throttled(e trace.Event) bool {
	return e.Kind == trace.KindARM && e.ARM != nil && e.ARM.Status == http.StatusTooManyRequests
}

// IsSlow reports whether operations on a type of resource take minutes.
func IsSlow(resourceType string) bool {
	return resourceType == "resourceGroups" || strings.HasPrefix(resourceType, "virtualMachine") || strings.HasPrefix(resourceType, "managedClusters")
}

// Name is the name of the object that an event is about, without its kind.
// A child in Azure has its parent's name first: "workers/3".
func Name(e trace.Event) string {
	switch {
	case e.Kube != nil && e.Kube.Name == "" && len(e.Kube.Changes) == 1:
		return e.Kube.Changes[0].Name
	case e.Kube != nil:
		return e.Kube.Name
	case e.ARM != nil:
		return e.Target().Name
	case e.Azure != nil:
		return e.Azure.Name
	case e.Reconcile != nil:
		return e.Reconcile.Name
	default:
		return ""
	}
}
