// Package debounce coalesces bursts of events into few reconciles.
package debounce

import (
	"context"
	"time"

	"k8s.io/utils/lru"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

const (
	objects  = 1024        // how many objects are remembered
	minDelay = time.Second // keeps a request at the window's edge from spinning
)

// Wrap returns a reconciler that puts off a request until window has passed
// since inner last succeeded for that object. Errors open no window. The
// windows are in memory, so a restart or a new leader starts with none.
func Wrap(inner reconcile.Reconciler, window time.Duration) reconcile.Reconciler {
	succeeded := lru.New(objects)
	return reconcile.Func(func(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
		if last, ok := succeeded.Get(request); ok {
			if remaining := window - time.Since(last.(time.Time)); remaining >= 0 {
				// The window includes its end, so the request comes back just after it.
				return reconcile.Result{RequeueAfter: max(remaining+time.Millisecond, minDelay)}, nil
			}
		}
		result, err := inner.Reconcile(ctx, request)
		if err == nil {
			succeeded.Add(request, time.Now())
		}
		return result, err
	})
}
