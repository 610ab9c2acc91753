package invariant

import (
	"fmt"
	"strings"
	"time"

	"github.com/azsim/azsim/harness"
	"github.com/azsim/azsim/harness/trace"
	"github.com/azsim/azsim/scenarios/internal/view"
)

// isUsersWrite reports whether an event is a change that no process made, nor the garbage collector.
func (r *records) isUsersWrite(e trace.Event) bool {
	return e.IsWrite() && r.processes[e.Actor] == nil && e.Actor != "gc"
}

// errorsHaveCauses: a reconcile does not fail while all its requests succeed, and Azure
// refuses nobody. A bad spec is a cause too, so only an error that passes by itself counts.
func errorsHaveCauses(r *records) harness.Invariant {
	var refusedUntil time.Duration
	refused := map[*trace.Reconcile]bool{} // by Kubernetes
	unexplained := map[key]trace.Event{}
	return deferred(r.invariant("errors-have-causes", func(e trace.Event) error {
		switch {
		case e.Kind == trace.KindReply && e.ARM != nil && isRefusal(e):
			refusedUntil = e.At + upset
		case e.Kind == trace.KindReply && e.ARM == nil && !strings.HasPrefix(e.Outcome, "2") && r.subject(e) != nil:
			refused[e.Reconcile] = true
		}
		if e.At < max(r.upsetUntil, refusedUntil) || r.isUsersWrite(e) {
			clear(unexplained)
			return nil
		}
		if e.Kind != trace.KindReconciled || r.subject(e) == nil || !r.fake {
			return nil
		}
		defer delete(refused, e.Reconcile)
		k, stored := r.subjectKey(e), r.subject(e).stored
		switch failure, failed := unexplained[k]; {
		case e.Outcome == trace.OutcomeError:
			// A cache may not have an object yet.
			if !failed && !refused[e.Reconcile] && !strings.Contains(e.Detail, "not found") {
				unexplained[k] = e
			}
		case failed && r.isResync(r.subject(e).last) && stored != nil && !view.Parse(stored).Deleting():
			return fmt.Errorf("%s failed to reconcile %s, though nothing had gone wrong, and later succeeded: %s (at %v)",
				e.Actor, k, failure.Detail, failure.At.Round(time.Second))
		}
		return nil
	}))
}

// noIdleWrites: while nothing goes wrong, the same write to Kubernetes is not sent again and again to no effect.
func noIdleWrites(r *records) harness.Invariant {
	const times = 4
	idle := map[[2]string]map[string]int{} // since its last change, by cluster and object, then by verb and body
	return deferred(r.invariant("no-idle-writes", func(e trace.Event) error {
		if e.Kind != trace.KindKube || !e.IsWriteRequest() {
			return nil
		}
		object, request := [2]string{e.Cluster, e.Object}, e.Verb+string(e.Kube.Body)
		if e.IsWrite() || e.At < r.upsetUntil {
			delete(idle, object)
			return nil
		}
		if r.subject(e) == nil || !strings.HasPrefix(e.Outcome, "2") {
			return nil
		}
		if idle[object] == nil {
			idle[object] = map[string]int{}
		}
		if idle[object][request]++; idle[object][request] == times {
			return fmt.Errorf("%s sent the same %s of %s %d times, and none changed anything (at %v)",
				e.Actor, e.Verb, e.Object, times, e.At.Round(time.Second))
		}
		return nil
	}))
}
