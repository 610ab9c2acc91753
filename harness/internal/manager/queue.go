package manager

import (
	"context"
	"strconv"
	"sync/atomic"
	"time"

	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/azsim/azsim/harness/internal/scheduler"
	"github.com/azsim/azsim/harness/trace"
)

type (
	limiter  = workqueue.TypedRateLimiter[reconcile.Request]
	queue    = workqueue.TypedRateLimitingInterface[reconcile.Request]
	newQueue = func(name string, limiter limiter) queue
)

var (
	enqueueDelay   = scheduler.Delay{Usual: 10 * time.Microsecond}
	reconcileDelay = scheduler.Delay{Usual: time.Millisecond}
)

func (h Host) gateQueue(name string, inner newQueue) newQueue {
	return func(_ string, limiter limiter) queue {
		// The queue gets no name. A named one keeps metrics, on a ticker that would make idle time
		// costly.
		q := &gatedQueue{queue: inner("", limiter), host: h, controller: name}
		q.ranked, _ = q.queue.(priorityqueue.PriorityQueue[reconcile.Request])
		return q
	}
}

// A gatedQueue leaves priorities, backoff, delays and de-duplication to the real
// queue. It only takes away the races on the way in and on the way out.
type gatedQueue struct {
	queue
	ranked     priorityqueue.PriorityQueue[reconcile.Request] // nil if the queue has no priorities
	host       Host
	controller string
	closed     atomic.Bool
}

func (q *gatedQueue) Add(item reconcile.Request) { q.AddWithOpts(priorityqueue.AddOpts{}, item) }

func (q *gatedQueue) AddAfter(item reconcile.Request, after time.Duration) {
	q.AddWithOpts(priorityqueue.AddOpts{After: after}, item)
}

func (q *gatedQueue) AddRateLimited(item reconcile.Request) {
	q.AddWithOpts(priorityqueue.AddOpts{RateLimited: true}, item)
}

func (q *gatedQueue) AddWithOpts(options priorityqueue.AddOpts, items ...reconcile.Request) {
	when := "now"
	if options.RateLimited {
		when = "backoff"
	} else if options.After > 0 {
		when = "after " + options.After.String()
	}
	s := q.host.Scheduler
	for _, item := range items {
		event := q.host.event(trace.KindEnqueue, q.controller, item)
		event.Outcome = when
		s.Post(&scheduler.Gate{
			ID: identity(event), Tie: when + " " + strconv.Itoa(ptr.Deref(options.Priority, 0)),
			Merge: !options.RateLimited, Life: q.host.Life, Delay: enqueueDelay,
			Open: func() {
				if !q.closed.Load() {
					s.Record(event)
					q.add(options, item)
				}
			},
		})
	}
}

func (q *gatedQueue) add(options priorityqueue.AddOpts, item reconcile.Request) {
	switch {
	case q.ranked != nil:
		q.ranked.AddWithOpts(options, item)
	case options.RateLimited:
		q.queue.AddRateLimited(item)
	default:
		q.queue.AddAfter(item, options.After)
	}
}

func (q *gatedQueue) Get() (item reconcile.Request, shutdown bool) {
	item, _, shutdown = q.GetWithPriority()
	return item, shutdown
}

func (q *gatedQueue) GetWithPriority() (item reconcile.Request, priority int, shutdown bool) {
	switch {
	case q.closed.Load():
		return item, 0, true
	case q.ranked != nil:
		item, priority, shutdown = q.ranked.GetWithPriority()
	default:
		item, shutdown = q.queue.Get()
	}
	if shutdown {
		return item, 0, true
	}
	id := identity(q.host.event(trace.KindReconcile, q.controller, item))
	err := q.host.Scheduler.Park(context.Background(), scheduler.Gate{ID: id, Life: q.host.Life, Delay: reconcileDelay})
	if err != nil || q.closed.Load() {
		return item, 0, true
	}
	q.host.Scheduler.Reseed(id)
	return item, priority, false
}

func (q *gatedQueue) Done(item reconcile.Request) {
	if !q.closed.Load() {
		q.queue.Done(item)
	}
}

// ShutDown lets the real queue come to rest first. If it were handing an item to
// a worker that has just left, it would hold its mutex for ever.
func (q *gatedQueue) ShutDown() {
	if !q.closed.Swap(true) {
		time.Sleep(time.Nanosecond)
		q.queue.ShutDown()
	}
}

func (h Host) event(kind trace.Kind, controller string, item reconcile.Request) trace.Event {
	key := item.Name
	if item.Namespace != "" {
		key = item.Namespace + "/" + item.Name
	}
	return trace.Event{Kind: kind, Actor: h.Name, Cluster: h.Cluster, Verb: controller, Object: key}
}

func identity(e trace.Event) string {
	return string(e.Kind) + " " + e.Actor + " " + e.Cluster + " " + e.Verb + " " + e.Object
}
