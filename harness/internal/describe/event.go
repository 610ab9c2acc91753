package describe

import (
	"net/http"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/azsim/azsim/fakearm"
	"github.com/azsim/azsim/harness/trace"
)

// Notable reports whether an event changed something or went wrong.
func Notable(e trace.Event) bool {
	switch e.Kind {
	case trace.KindKube, trace.KindARM:
		return e.IsWrite() || Refused(e) || FailedPoll(e)
	case trace.KindReconciled:
		return Failed(e)
	case trace.KindAzure:
		return e.Azure == nil || e.Azure.Kind != fakearm.FaultFired // it has an event of its own
	case trace.KindProcess, trace.KindFault, trace.KindNote, trace.KindRefused:
		return true
	default:
		return false
	}
}

// Failed reports whether an event is something going wrong, as opposed to a fault
// or a crash that was injected to make it so.
func Failed(e trace.Event) bool {
	switch e.Kind {
	case trace.KindKube, trace.KindARM:
		return Refused(e) || FailedPoll(e)
	case trace.KindReconciled:
		return e.Outcome == trace.OutcomeError || e.Outcome == trace.OutcomePanic
	case trace.KindWebhook:
		return e.Outcome == "denied" || e.Outcome == "error"
	case trace.KindAzure:
		return e.Azure != nil && (unsuccessful(e.Azure.Status) ||
			e.Azure.ProvisioningState == "Failed" || e.Azure.Kind == fakearm.NotModelled)
	case trace.KindProcess:
		return e.Verb == trace.VerbExit || e.Verb == trace.VerbUnready
	case trace.KindRefused:
		return true
	case trace.KindLog:
		return e.Verb == "error" || errorLine.MatchString(e.Detail)
	default:
		return false
	}
}

// Ends reports whether e is the end of a process's life, by a crash or an exit.
func Ends(e trace.Event) bool {
	return e.Kind == trace.KindProcess && (e.Verb == trace.VerbCrash || e.Verb == trace.VerbExit)
}

// errorLine matches an error as klog, zap, slog, logrus, package flag and the Go runtime write it.
var errorLine = regexp.MustCompile(`^[EF]\d{4} |^(?:panic|fatal error|[Ee]rror): |^(?:\S+\s+){0,2}(?:ERROR|FATAL|PANIC)\b|` +
	`^(?:flag provided but not defined|unknown flag|invalid (?:value|argument) ")|` +
	`(?i:\b(?:level|severity)"?[=:] ?"?(?:error|fatal|panic)\b)`)

// FailedPoll reports whether e is a poll whose answer is that an operation failed.
func FailedPoll(e trace.Event) bool {
	if e.Kind != trace.KindARM || e.ARM == nil || !e.Target().Poll {
		return false
	}
	// A poll of Location has no status, and gives the operation's own error.
	return unsuccessful(gjson.GetBytes(e.ARM.ReplyBody, "status").Str) ||
		e.ARM.Status >= http.StatusBadRequest && !Throttled(e)
}

func unsuccessful(status string) bool { return status == "Failed" || status == "Canceled" }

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
	return resourceType == "resourceGroups" ||
		strings.HasPrefix(resourceType, "virtualMachine") || strings.HasPrefix(resourceType, "managedClusters")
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
