package invariant

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/azsim/azsim/harness"
	"github.com/azsim/azsim/harness/trace"
	"github.com/azsim/azsim/scenarios/internal/view"
)

// conditionsAgree: while nothing goes wrong, the conditions that a reconcile leaves
// agree with each other, with the rest of the status, and with their own past.
func conditionsAgree(r *records) harness.Invariant {
	return deferred(r.invariant("conditions-agree", func(e trace.Event) error {
		if e.Kind != trace.KindKube && e.Kind != trace.KindReconciled || e.At < r.upsetUntil {
			return nil
		}
		o, p, flaw := r.subject(e), r.passes[e.Reconcile], ""
		switch {
		case o == nil || o.stored == nil:
		case e.Kind == trace.KindKube && e.Kube.Subresource == "status" && e.IsWrite():
			flaw = flawInTransitions(e.Kube.Changes[0])
		// A reconcile that asked Azure nothing may have been debounced or paused.
		case e.Kind == trace.KindReconciled && len(p.replies) > 0 && p.isSaved():
			flaw = flawInReady(o.stored, r.kinds[r.subjectKey(e).kind], r.own(p).all((*view.Object).Deleting))
		}
		if flaw == "" {
			return nil
		}
		return fmt.Errorf("%s left %s with %s (at %v)", e.Actor, r.subjectKey(e), flaw, e.At.Round(time.Second))
	}))
}

// isSaved reports whether every write that a pass sent to Kubernetes is known to have succeeded.
func (p *pass) isSaved() bool { return !p.hindered && p.unanswered == 0 }

func conditionOf(object []byte, name string) gjson.Result {
	return gjson.GetBytes(object, fmt.Sprintf("status.conditions.#(type==%q)", name))
}

// flawInTransitions holds a write of a status to the conventions of conditions.
func flawInTransitions(change trace.Change) string {
	seen := map[string]bool{}
	for _, now := range gjson.GetBytes(change.After, "status.conditions").ForEach {
		name, status, since := now.Get("type").Str, now.Get("status").Str, now.Get("lastTransitionTime").Str
		before := conditionOf(change.Before, name)
		switch {
		case seen[name]:
			return "two conditions " + name
		case since == "":
			return "no lastTransitionTime in its condition " + name
		case status == before.Get("status").Str && since != before.Get("lastTransitionTime").Str:
			return fmt.Sprintf("a new lastTransitionTime in its condition %s, which has stayed %s", name, status)
		case status == "False" && now.Get("reason").Str == "":
			return "no reason in its condition " + name
		}
		seen[name] = true
	}
	return ""
}

// flawInReady says what in an object belies its Ready condition, or returns "".
func flawInReady(stored []byte, kind string, deleting bool) string {
	o, ready := view.Parse(stored), conditionOf(stored, "Ready").Get("status").Str
	status, operated := o.Status, !strings.HasPrefix(kind, "Azure")
	unmet := gjson.GetBytes(stored, `status.conditions.#(status=="False").type`).Str
	// What has left a spec is deleted while the rest is ready, and a pool stays ready while it is written.
	running := cmp.Or(status.Operation.Method, gjson.GetBytes(stored, `status.longRunningOperationStates.#(type!="DELETE").type`).Str)
	switch {
	case o.Deleting() && (!deleting || !hasOwnFinalizer(o)), kind == templateKind:
		return ""
	case ready == "":
		return "no Ready condition"
	case ready != "True":
		return ""
	case deleting:
		return "Ready=True, though it is being deleted"
	case unmet != "":
		return "Ready=True beside " + unmet + "=False"
	case running != "" && kind != poolKind:
		return "Ready=True, though its " + running + " is running"
	// An agent pool's one condition is about its resource, and status.ready about its instances.
	case !operated && kind != agentPoolKind && !status.Ready:
		return "Ready=True, though status.ready is false"
	case kind == poolKind && status.Replicas != len(o.Spec.ProviderIDList):
		return fmt.Sprintf("Ready=True, though %d of its %d machines are ready", status.Replicas, len(o.Spec.ProviderIDList))
	default:
		return ""
	}
}

// hasOwnFinalizer reports whether the provider has yet to let go of an object.
func hasOwnFinalizer(o *view.Object) bool {
	return strings.Contains(strings.Join(o.Metadata.Finalizers, " ")+" ", ".cluster.x-k8s.io ")
}
