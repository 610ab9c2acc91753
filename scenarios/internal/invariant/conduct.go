package invariant

import (
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/azsim/azsim/fakearm"
	"github.com/azsim/azsim/harness"
	"github.com/azsim/azsim/harness/trace"
	"github.com/azsim/azsim/internal/retryafter"
	"github.com/azsim/azsim/scenarios/internal/inventory"
	"github.com/azsim/azsim/scenarios/internal/view"
)

// A controller that retries everything and resyncs now and then comes right in the
// end, whatever it gets wrong on the way. The invariants here judge the way.

// errorsAreReported: a reconcile in which a server failed, or an operation did, ends
// with an error. It is then tried again soon, and nothing was decided on the failure.
// If that was Azure's, the object's Ready condition says so.
func errorsAreReported(r *records) harness.Invariant {
	failed := map[*trace.Reconcile]map[string]string{} // by request
	return deferred(r.invariant("errors-are-reported", func(e trace.Event) error {
		if e.Kind != trace.KindReply && e.Kind != trace.KindReconciled || r.subject(e) == nil {
			return nil
		}
		own := failed[e.Reconcile]
		if e.Kind == trace.KindReconciled {
			delete(failed, e.Reconcile)
			if len(own) == 0 {
				return nil
			}
			return r.judgeEnd(e, slices.Min(slices.Collect(maps.Values(own))))
		}
		request := e.Verb + " " + e.Object
		delete(own, request) // a client may retry by itself
		if failure := failureIn(e, r.passes[e.Reconcile]); failure != "" {
			if own == nil {
				failed[e.Reconcile] = map[string]string{}
			}
			failed[e.Reconcile][request] = failure
		}
		return nil
	}))
}

const toKubernetes = "the API server"

func (r *records) judgeEnd(e trace.Event, failure string) error {
	p, when := r.passes[e.Reconcile], e.At.Round(time.Second)
	if e.Outcome != trace.OutcomeError {
		return fmt.Errorf("%s ended a reconcile of %s without an error, though %s (at %v)", e.Actor, r.subjectKey(e), failure, when)
	}
	ready := gjson.GetBytes(r.subject(e).stored, `status.conditions.#(type=="Ready").status`).Str == "True"
	if ready && !strings.HasPrefix(failure, toKubernetes) && p.isSaved() && r.subject(e).created < p.Began {
		return fmt.Errorf("%s left the Ready condition of %s True, though %s (at %v)", e.Actor, r.subjectKey(e), failure, when)
	}
	return nil
}

// failureIn describes a reply that only trying again can make up for, or returns "".
func failureIn(reply trace.Event, p *pass) string {
	broke := strings.HasPrefix(reply.Outcome, "5") || reply.Outcome == trace.OutcomeError
	if reply.ARM == nil {
		if broke && reply.Cluster == p.cluster && reply.Kube.Resource != "events" {
			return fmt.Sprintf("%s answered its %s of %s with %s", toKubernetes, reply.Verb, reply.Object, reply.Outcome)
		}
		return ""
	}
	// A forced deletion that Azure does not allow is followed by a plain one.
	if _, status := failedOperation(reply); status != "" && errorCode(reply) != "OperationNotAllowed" {
		return "it learnt that an operation ended " + status
	}
	// The SDK may take a poll's 5xx to mean that the operation is still running.
	if broke && !reply.Target().Poll && reply.Target().Type != "login" && retryafter.Of(reply.ARM.ReplyHeader, time.Now()) == 0 {
		return fmt.Sprintf("its %s of %s got %s", reply.Verb, reply.Target(), reply.Outcome)
	}
	return ""
}

func errorCode(e trace.Event) string { return gjson.GetBytes(e.ARM.ReplyBody, "error.code").Str }

// deferred holds back a violation for a few minutes. The damage that it does may
// show meanwhile, and makes the better report.
func deferred(invariant harness.Invariant) harness.Invariant {
	const patience = 3 * time.Minute
	var held error
	var due time.Duration
	return harness.Invariant{
		Name: invariant.Name,
		Step: func(e trace.Event) (err error) {
			if found := invariant.Step(e); found != nil && held == nil {
				held, due = found, e.At+patience
			}
			if e.At >= due {
				err, held = held, nil
			}
			return err
		},
		AtRest: func() error { return held },
	}
}

// tooEarly matches the errors of a write that needs something to be there, or to be gone.
var tooEarly = regexp.MustCompile(`^(InvalidResourceReference|ReferencedResourceNotProvisioned|(Parent)?Resource(Group)?NotFound|NotFound|` +
	`CannotDelete\w+|NicInUse|InboundNatRuleInUse|LoadBalancerInUse\w*|\w+CannotBeDeleted)$`)

// stepsInOrder: while nothing goes wrong and nobody edits anything, no write is sent
// before what it depends on is done. That shows when Azure refuses it, and later does not.
func stepsInOrder(r *records) harness.Invariant {
	refused := map[string]string{} // by request
	var editedUntil time.Duration
	return r.invariant("steps-in-order", func(e trace.Event) error {
		if e.Kind == trace.KindKube && r.isUsersWrite(e) {
			clear(refused)
			if e.Verb != "delete" && e.Kube.Changes[0].Before != nil && isAzureKind(e.Kube) {
				editedUntil = e.At + upset
			}
		}
		if e.Kind != trace.KindARM || !e.IsWrite() || r.subject(e) == nil || !r.fake {
			return nil
		}
		request := e.Verb + " " + e.Target().String()
		switch {
		case e.At < max(r.upsetUntil, editedUntil):
			clear(refused)
		case inventory.Accepted(e.ARM) && refused[request] != "":
			return fmt.Errorf("%s sent %s too early, though nothing had gone wrong: Azure answered %s, and accepted it later",
				e.Actor, request, refused[request])
		case tooEarly.MatchString(errorCode(e)) && (e.Verb != http.MethodDelete || e.ARM.Status != http.StatusNotFound):
			refused[request] = errorCode(e)
		}
		return nil
	})
}

// noStall: while nothing goes wrong, work does not lie idle until a resync comes
// upon it. A watch or a timer should have woken its controller.
func noStall(r *records) harness.Invariant {
	const lull = 2 * time.Minute
	var (
		lastChange time.Duration
		looked     bool
		running    = map[string]bool{}
		idle       []view.Item // what was pending in the last lull
		// suspicion is confirmed if, a lull later, some of that work has moved on.
		suspicion error
		suspected time.Duration
	)
	return r.invariant("no-stall", func(e trace.Event) error {
		if e.At < r.upsetUntil || r.isUsersWrite(e) {
			suspicion = nil
		}
		if suspicion != nil && e.At-suspected > lull {
			pending, verdict := r.world.Pending(), suspicion
			suspicion = nil
			if slices.ContainsFunc(idle, func(item view.Item) bool { return !slices.Contains(pending, item) }) {
				return verdict
			}
		}
		if !looked && e.At-lastChange > lull && e.At > r.upsetUntil && len(running) == 0 && r.fake {
			looked, idle = true, slices.DeleteFunc(slices.Clone(r.world.Pending()), func(item view.Item) bool { return item.Blocked })
		}
		switch {
		case e.Kind == trace.KindAzure && e.Azure.Kind == fakearm.OperationStarted:
			running[e.Azure.OperationID] = true
		case e.Kind == trace.KindAzure && e.Azure.Kind == fakearm.OperationEnded:
			delete(running, e.Azure.OperationID)
		case e.Kind == trace.KindAzure, e.Kind == trace.KindFault, e.Kind == trace.KindProcess:
		case !e.IsWrite() || renewsToken(e) || onlyMirrors(e):
			return nil
		case looked && len(idle) > 0 && r.isInResync(e):
			suspected, suspicion = e.At, fmt.Errorf("%s did nothing for %v, until the resync of %s, though this was pending: %s",
				e.Actor, (e.At-lastChange).Round(time.Second), r.subjectKey(e), idle[0])
		}
		lastChange, looked = e.At, false
		return nil
	})
}

// onlyMirrors reports whether a write just refreshes the copy of a resource in an ASO object.
func onlyMirrors(e trace.Event) bool {
	if e.Kind != trace.KindKube || e.Kube.Subresource != "status" || !strings.HasSuffix(e.Kube.GVK.Group, ".azure.com") {
		return false
	}
	const progress = "status.[conditions,operation]"
	return gjson.GetBytes(e.Kube.Changes[0].Before, progress).Raw == gjson.GetBytes(e.Kube.Changes[0].After, progress).Raw
}

// isInResync reports whether an event happened in a reconcile that only the sync period brought on.
func (r *records) isInResync(e trace.Event) bool {
	o := r.subject(e)
	return o != nil && r.isResync(o.last) && e.Reconcile.Began-o.last.At > r.resync[e.Actor]-time.Second
}

// isResync reports whether a reconcile asked for nothing but the periodic look.
func (r *records) isResync(last ending) bool {
	return last.Outcome == trace.OutcomeRequeue && last.Detail == r.resync[last.Actor].String()
}

// restsWhenDone: at rest, each Azure object waits for its resync, no sooner and no
// later, and its conditions say that all is well. Azure's refusal excuses it.
func restsWhenDone(r *records) harness.Invariant {
	return r.whenSettled("rests-when-done", nil, func() (found []string) {
		for k, o := range r.objects {
			own := key{k.cluster, r.kinds[k.kind], k.namespace, k.name}
			operated := !strings.HasPrefix(own.kind, "Azure")
			if o.stored == nil || o.last.Kind == "" || o.last.refused || !operated && !slices.Contains(r.inCharge(own.kind), own) {
				continue
			}
			switch {
			case o.last.Outcome == trace.OutcomeError:
				found = append(found, fmt.Sprintf("%s keeps failing, though nothing is pending: %s", k, o.last.Detail))
			case o.last.Outcome == trace.OutcomeOK:
				found = append(found, fmt.Sprintf("%s will never be compared with Azure again", k))
			case operated || !r.isFollowed(own):
				if !r.isResync(o.last) {
					found = append(found, fmt.Sprintf("%s keeps being reconciled, though nothing is pending: next in %s", k, o.last.Detail))
				} else if complaint := r.complaint(own); !operated && complaint != "" {
					found = append(found, fmt.Sprintf("%s still has the condition %s, though nothing is pending", k, complaint))
				}
			case r.isResync(o.last):
				found = append(found, fmt.Sprintf("%s is sized from outside, but its scale set is not being followed", k))
			}
		}
		slices.Sort(found)
		return found
	})
}

// isFollowed reports whether an object is a pool whose scale set someone else resizes.
func (r *records) isFollowed(k key) bool {
	pool, exists := r.owner(k, machinePoolKind)
	return k.kind == poolKind && exists && r.current(pool).ExternallyScaled()
}

// complaint returns a condition that is not True, or "". That a pool's template
// cannot be applied is for a person to mend.
func (r *records) complaint(k key) string {
	if o := r.current(k); o != nil {
		for _, c := range o.Status.Conditions {
			if c.Status != "True" && c.Reason != "FixedAtCreation" {
				return fmt.Sprintf("%s=%s (%s)", c.Type, c.Status, strings.TrimSuffix(c.Reason+": "+c.Message, ": "))
			}
		}
	}
	return ""
}
