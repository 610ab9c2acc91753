package debounce

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

func TestWindow(t *testing.T) {
	const inner = time.Hour // what the inner reconciler asks for
	synctest.Test(t, func(t *testing.T) {
		var failure error
		r := Wrap(reconcile.Func(func(context.Context, reconcile.Request) (reconcile.Result, error) {
			time.Sleep(3 * time.Second)
			return reconcile.Result{RequeueAfter: inner}, failure
		}), 10*time.Second)

		for _, step := range []struct {
			why    string
			after  time.Duration
			object string
			fail   error
			want   time.Duration
		}{
			{why: "the first request passes", object: "a", want: inner},
			{why: "the window starts at completion", after: 4 * time.Second, object: "a", want: 6 * time.Second},
			{why: "another object has its own", object: "b", want: inner},
			{why: "the boundary is inside, and the wait is at least a second", after: 3 * time.Second, object: "a", want: time.Second},
			{why: "refusals did not extend the window", after: time.Nanosecond, object: "a", fail: errors.New("refused"), want: inner},
			{why: "an error opens none", object: "a", want: inner},
		} {
			time.Sleep(step.after)
			failure = step.fail
			result, err := r.Reconcile(t.Context(), reconcile.Request{NamespacedName: client.ObjectKey{Name: step.object}})
			if got := result.RequeueAfter.Truncate(time.Second); got != step.want || !errors.Is(err, step.fail) {
				t.Errorf("%s: got %v, %v; want %v, %v", step.why, got, err, step.want, step.fail)
			}
		}
	})
}
