// Package requeue gives reconcilers two errors that are not ordinary failures:
// work that is not done yet, and work that no retry can finish.
package requeue

import (
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// Pending says that work is not done yet. It ends a reconcile without an error.
type Pending struct {
	After  time.Duration // when to look again
	Reason string        // goes into a condition, so it must not vary from one look to the next
	// Held is set when a request was refused or held back under Retry-After,
	// so that nothing new is known about the resource.
	Held bool
}

func (p *Pending) Error() string { return p.Reason }

// After returns a [Pending] error.
func After(delay time.Duration, format string, args ...any) error {
	return &Pending{After: delay, Reason: fmt.Sprintf(format, args...)}
}

// AsPending returns the [Pending] that err wraps, if any.
func AsPending(err error) (*Pending, bool) { return errors.AsType[*Pending](err) }

type terminal struct{ error }

// Never returns an error that only a change to the spec can cure.
func Never(format string, args ...any) error { return terminal{fmt.Errorf(format, args...)} }

// IsTerminal reports whether err comes from [Never].
func IsTerminal(err error) bool {
	_, ok := errors.AsType[terminal](err)
	return ok
}

// Worst returns the first failure or, without one, the Pending that is due first.
func Worst(errs ...error) error {
	var worst error
	var soonest *Pending
	for _, err := range errs {
		pending, ok := AsPending(err)
		if err != nil && !ok {
			return err
		}
		if ok && (soonest == nil || pending.After < soonest.After) {
			worst, soonest = err, pending
		}
	}
	return worst
}

// Each attempts every item, in order, and returns the [Worst] outcome.
func Each[T any](items []T, attempt func(T) error) error {
	var worst error
	for _, item := range items {
		worst = Worst(worst, attempt(item))
	}
	return worst
}

// Result turns the outcome of a reconcile into what its work queue should do.
// Work that is done is looked at again after resync.
func Result(ctx context.Context, err error, resync time.Duration) (reconcile.Result, error) {
	if pending, ok := AsPending(err); ok {
		log.FromContext(ctx).Info("Not done yet", "reason", pending.Reason, "after", pending.After.String())
		return reconcile.Result{RequeueAfter: pending.After}, nil
	}
	switch {
	case err == nil:
		return reconcile.Result{RequeueAfter: resync}, nil
	case IsTerminal(err):
		return reconcile.Result{}, reconcile.TerminalError(err)
	default:
		return reconcile.Result{}, err
	}
}

// ControllerOptions returns the options of a controller that calls Azure. The
// stock backoff starts at 5ms, and would spend a scale set's twelve writes in
// its first ten seconds.
func ControllerOptions() controller.Options {
	return controller.Options{
		MaxConcurrentReconciles: 10,
		RateLimiter:             workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](time.Second, 2*time.Minute),
	}
}
