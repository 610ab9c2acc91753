// Package scheduler decides the order of everything that happens in a run.
//
// Requests, replies, watch events, enqueues and reconcile starts wait at gates.
// The scheduler is a discrete-event loop: it waits until every goroutine of the
// bubble is blocked, gives each new gate a seeded due time, and opens the
// earliest. It also keeps the trace, and wakes callers who wait for an event.
package scheduler

import (
	"container/heap"
	"context"
	"sync"
	"testing/synctest"
	"time"

	"github.com/azsim/azsim/harness/trace"
)

// Options configure a [Scheduler].
type Options struct {
	Seed uint64
	// Wall runs on the wall clock, outside any bubble: gates add no seeded delay
	// and nothing is reseeded.
	Wall bool
	// Agenda, if set, has changes of its own that fall due with time.
	Agenda Agenda
	// Deliver is given each event, in order, while the world stands still.
	Deliver func(trace.Event)
	// BeforeStep is called before each step. An error stops the run.
	BeforeStep func() error
}

// An Agenda is a part of the world, such as the fake Azure, that has no timers of its own.
// The scheduler calls it when a change is due.
type Agenda interface {
	// Sync applies and records the changes that are due, and says when the next is.
	Sync() (next time.Time, ok bool)
}

// A Scheduler orders one run.
type Scheduler struct {
	options Options
	began   time.Time
	ctx     context.Context
	stop    context.CancelCauseFunc
	wake    chan struct{}

	// Only Run touches these.
	shut     gateQueue
	admitted int

	mu          sync.Mutex
	arrived     []*Gate // since the last step, in racy order
	occurrences map[uint64]uint64
	events      []trace.Event
	steps       int

	delivering sync.Mutex // contended on the wall clock only
	delivered  int
	waiters    []*waiter
}

// New returns a scheduler whose run begins now.
func New(options Options) *Scheduler {
	s := &Scheduler{
		options: options, began: time.Now(),
		wake: make(chan struct{}, 1), occurrences: map[uint64]uint64{},
	}
	s.ctx, s.stop = context.WithCancelCause(context.Background())
	return s
}

// Context ends when the run stops. Its cause is the reason given to Stop.
func (s *Scheduler) Context() context.Context { return s.ctx }

// Stop ends the run. Only the first reason is kept.
func (s *Scheduler) Stop(reason error) { s.stop(reason) }

// Elapsed returns the time since the run began.
func (s *Scheduler) Elapsed() time.Duration { return time.Since(s.began) }

// Wake makes the scheduler look at the world again without letting time pass.
func (s *Scheduler) Wake() {
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

// Run starts main on a new goroutine and schedules until Stop is called.
func (s *Scheduler) Run(main func()) {
	s.Reseed("start")
	go main()
	timer := time.NewTimer(0)
	defer timer.Stop()
	for {
		if !s.options.Wall {
			synctest.Wait()
		}
		if s.ctx.Err() != nil {
			return
		}
		if err := s.options.BeforeStep(); err != nil {
			s.Stop(err)
			return
		}
		if idleUntil, acted := s.act(time.Now()); !acted {
			timer.Reset(time.Until(idleUntil))
			select { // virtual time passes here
			case <-timer.C:
			case <-s.wake:
			case <-s.ctx.Done():
			}
		}
	}
}

// longestIdle bounds a sleep of the scheduler, so that BeforeStep sees time pass.
const longestIdle = time.Minute

// act does the one thing that comes next, or says when there will be one.
func (s *Scheduler) act(now time.Time) (idleUntil time.Time, acted bool) {
	idleUntil = now.Add(longestIdle)
	if s.options.Agenda != nil {
		if next, ok := s.options.Agenda.Sync(); ok {
			idleUntil = earlier(idleUntil, next)
		}
	}
	s.admit(now)
	if !s.options.Wall {
		if s.deliver() || s.releaseWaiter(now) {
			return now, true
		}
		for _, w := range s.currentWaiters() {
			idleUntil = earlier(idleUntil, w.deadline)
		}
	}
	g := s.shut.first()
	if g == nil {
		return idleUntil, false
	}
	if g.due.After(now) {
		return earlier(idleUntil, g.due), false
	}
	heap.Pop(&s.shut)
	g.Open()
	return now, true
}

func earlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}
