package scheduler

import (
	"slices"

	"github.com/azsim/azsim/harness/trace"
)

// Record stamps an event with its time and step and adds it to the trace. A
// step must be recorded by the one goroutine that is running: a gate's Open, the goroutine
// that it released, or a woken waiter. Nothing is recorded once the run stops.
func (s *Scheduler) Record(e trace.Event) {
	if s.ctx.Err() != nil {
		return
	}
	s.mu.Lock()
	if e.IsStep() {
		s.steps++
	}
	e.At, e.Step = s.Elapsed(), s.steps
	s.events = append(s.events, e)
	s.mu.Unlock()
	s.Wake()
}

// Events returns the trace so far.
func (s *Scheduler) Events() []trace.Event {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clip(s.events)
}

// Steps returns the number of steps so far.
func (s *Scheduler) Steps() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.steps
}

// deliver hands out the events recorded since it last ran, and reports whether
// there were any.
func (s *Scheduler) deliver() bool {
	s.delivering.Lock()
	defer s.delivering.Unlock()
	fresh := s.Events()[s.delivered:]
	if len(fresh) == 0 {
		return false
	}
	waiters := s.currentWaiters()
	for _, e := range fresh {
		s.options.Deliver(e)
		for _, w := range waiters {
			w.see(s.delivered, e)
		}
		s.delivered++
	}
	return true
}

// Flush delivers what is still undelivered when the run has stopped.
func (s *Scheduler) Flush() { s.deliver() }
