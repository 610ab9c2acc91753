package scheduler

import (
	"context"
	"slices"
	"time"

	"github.com/azsim/azsim/harness/trace"
)

type waiter struct {
	accept   func(trace.Event) bool
	since    int // index of the first event that it may see
	deadline time.Time
	accepted *trace.Event
	done     chan struct{}
}

// Wait lets the world run until accept takes an event, which it returns, or
// until limit has passed. The world then stands still until the caller blocks
// again. Accept may be nil, and must not block. The error is the reason that the
// run stopped, if it did.
//
// Waiting is not a step: how a stretch of time is divided into waits has no
// effect on what happens in it.
func (s *Scheduler) Wait(limit time.Duration, accept func(trace.Event) bool) (*trace.Event, error) {
	w := &waiter{accept: accept, deadline: time.Now().Add(limit), done: make(chan struct{})}
	s.mu.Lock()
	w.since = len(s.events)
	s.waiters = append(s.waiters, w)
	s.mu.Unlock()

	if s.options.Wall {
		return s.waitOnWall(w)
	}
	s.Wake()
	select {
	case <-w.done:
		return w.accepted, nil
	case <-s.ctx.Done():
		return nil, context.Cause(s.ctx)
	}
}

// wallInterval is how often a waiter on the wall clock collects new events.
const wallInterval = 5 * time.Millisecond

// waitOnWall delivers events on the waiting goroutine. The world never stands
// still on the wall clock, but this way subscribers and the caller take turns.
func (s *Scheduler) waitOnWall(w *waiter) (*trace.Event, error) {
	defer s.remove(w)
	tick := time.NewTicker(wallInterval)
	defer tick.Stop()
	for ; ; <-tick.C {
		s.deliver()
		if s.ctx.Err() != nil {
			return nil, context.Cause(s.ctx)
		}
		s.delivering.Lock()
		over, accepted := w.over(time.Now()), w.accepted
		s.delivering.Unlock()
		if over {
			return accepted, nil
		}
	}
}

func (w *waiter) see(index int, e trace.Event) {
	if index >= w.since && w.accepted == nil && w.accept != nil && w.accept(e) {
		w.accepted = new(e)
	}
}

func (w *waiter) over(now time.Time) bool { return w.accepted != nil || !now.Before(w.deadline) }

// releaseWaiter wakes the first waiter whose wait is over. Waking two at once
// would let them race.
func (s *Scheduler) releaseWaiter(now time.Time) bool {
	for _, w := range s.currentWaiters() {
		if w.over(now) {
			s.remove(w)
			close(w.done)
			return true
		}
	}
	return false
}

func (s *Scheduler) currentWaiters() []*waiter {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.waiters
}

func (s *Scheduler) remove(w *waiter) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.waiters = slices.DeleteFunc(slices.Clone(s.waiters), func(other *waiter) bool { return other == w })
}
