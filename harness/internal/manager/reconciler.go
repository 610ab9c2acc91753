package manager

import (
	"context"
	"fmt"
	"runtime/debug"

	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/azsim/azsim/harness/internal/gateway"
	"github.com/azsim/azsim/harness/internal/scheduler"
	"github.com/azsim/azsim/harness/trace"
)

// A tracedReconciler records the start and the end of each reconcile, and marks
// the requests made in between.
type tracedReconciler struct {
	inner      reconcile.Reconciler
	host       Host
	controller string
}

func (r *tracedReconciler) Reconcile(ctx context.Context, request reconcile.Request) (result reconcile.Result, err error) {
	s := r.host.Scheduler
	event := r.host.event(trace.KindReconcile, r.controller, request)
	event.Reconcile = &trace.Reconcile{Controller: r.controller, Namespace: request.Namespace, Name: request.Name, Began: s.Elapsed()}
	s.Record(event)

	defer func() {
		event.Kind = trace.KindReconciled
		event.Outcome, event.Detail = outcome(result, err)
		if panicked := recover(); panicked != nil {
			err = fmt.Errorf("panic: %v", panicked)
			event.Outcome, event.Detail = trace.OutcomePanic, fmt.Sprintf("%v\n%s", panicked, debug.Stack())
		}
		// A timer may have woken several reconciles at once, so their ends take turns too.
		s.Post(&scheduler.Gate{ID: identity(event), Life: r.host.Life, Open: func() { s.Record(event) }})
	}()
	return r.inner.Reconcile(gateway.WithReconcile(ctx, event.Reconcile), request)
}

func outcome(result reconcile.Result, err error) (outcome, detail string) {
	switch {
	case err != nil:
		return trace.OutcomeError, err.Error()
	case result.RequeueAfter > 0:
		return trace.OutcomeRequeue, result.RequeueAfter.String()
	case result.Requeue: //nolint:staticcheck // controllers still set it
		return trace.OutcomeRequeue, ""
	default:
		return trace.OutcomeOK, ""
	}
}
