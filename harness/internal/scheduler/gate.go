package scheduler

import (
	"cmp"
	"container/heap"
	"context"
	"slices"
	"time"
)

// A Gate is one thing that is waiting to happen.
type Gate struct {
	// ID is the gate's identity: actor, verb and object. Its delay is drawn from
	// the seed, the ID and how often the ID has occurred, so it does not depend
	// on what happened at other gates.
	ID string
	// Tie orders gates with one ID that arrive together.
	Tie string
	// Merge drops this gate if an identical one arrived with it.
	Merge bool
	// Life is the context of the gate's owner. The gate is dropped once it ends.
	Life context.Context
	// Delay is how long the gate may stay shut. The zero Delay opens it at once.
	Delay Delay
	// Lane, if set, holds the gate back until its earlier gates have opened.
	Lane *Lane
	// Open runs on the scheduler's goroutine and must not block.
	Open func()

	caller context.Context // of a parked goroutine
	place  int             // in the lane
	serial int
	due    time.Time
}

// Delay is a distribution of waiting times.
type Delay struct {
	// Fixed is always added.
	Fixed time.Duration
	// Usual is the upper bound of the seeded part.
	Usual time.Duration
	// Rare, if set, takes the place of Usual one time in ten.
	Rare time.Duration
}

// pick turns a random number into a delay. Delays are grained in nanoseconds,
// which keeps the timers of different callers from ever falling together.
func (d Delay) pick(draw uint64) time.Duration {
	bound := d.Usual
	if d.Rare > 0 && draw%10 == 0 {
		bound = d.Rare
	}
	if bound == 0 {
		return d.Fixed
	}
	return d.Fixed + 1 + time.Duration(draw/10%uint64(bound))
}

// A Lane is a stream, such as a watch, whose gates open in the order posted.
type Lane struct {
	// Name must be unique among the lanes of a run.
	Name   string
	posted int
	last   time.Time
}

func (g *Gate) dropped() bool {
	return g.Life.Err() != nil || g.caller != nil && g.caller.Err() != nil
}

// compareArrivals gives gates that arrived together an order that does not
// depend on which goroutine ran first.
func compareArrivals(a, b *Gate) int {
	return cmp.Or(cmp.Compare(a.laneName(), b.laneName()), cmp.Compare(a.place, b.place),
		cmp.Compare(a.ID, b.ID), cmp.Compare(a.Tie, b.Tie))
}

func (g *Gate) laneName() string {
	if g.Lane == nil {
		return ""
	}
	return g.Lane.Name
}

// Post adds a gate and returns at once.
func (s *Scheduler) Post(g *Gate) {
	s.mu.Lock()
	if g.Lane != nil {
		g.Lane.posted++
		g.place = g.Lane.posted
	}
	s.arrived = append(s.arrived, g)
	s.mu.Unlock()
	s.Wake()
}

// Park blocks the caller at a gate until the scheduler opens it, ctx ends or
// the gate's owner dies. On the wall clock only a fixed delay holds it up.
func (s *Scheduler) Park(ctx context.Context, g Gate) error {
	if err := cmp.Or(ctx.Err(), g.Life.Err()); err != nil {
		return err
	}
	if s.options.Wall && g.Delay.Fixed == 0 {
		return nil
	}
	opened := make(chan struct{})
	g.caller, g.Open = ctx, func() { close(opened) }
	s.Post(&g)
	select {
	case <-opened:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-g.Life.Done():
		return g.Life.Err()
	}
}

// admit gives each gate that has arrived its due time.
func (s *Scheduler) admit(now time.Time) {
	s.mu.Lock()
	fresh := s.arrived
	s.arrived = nil
	s.mu.Unlock()

	fresh = slices.DeleteFunc(fresh, (*Gate).dropped)
	slices.SortStableFunc(fresh, compareArrivals)
	for i, g := range fresh {
		if g.Merge && i > 0 && compareArrivals(g, fresh[i-1]) == 0 {
			continue
		}
		g.due = now.Add(g.Delay.Fixed)
		if !s.options.Wall {
			g.due = now.Add(g.Delay.pick(s.Draw(g.ID)))
		}
		if lane := g.Lane; lane != nil {
			if !g.due.After(lane.last) {
				g.due = lane.last.Add(time.Nanosecond)
			}
			lane.last = g.due
		}
		s.admitted++
		g.serial = s.admitted
		heap.Push(&s.shut, g)
	}
}

// gateQueue is a heap of gates, the earliest first.
type gateQueue []*Gate

func (q gateQueue) Len() int      { return len(q) }
func (q gateQueue) Swap(i, j int) { q[i], q[j] = q[j], q[i] }
func (q gateQueue) Less(i, j int) bool {
	return cmp.Or(q[i].due.Compare(q[j].due), cmp.Compare(q[i].serial, q[j].serial)) < 0
}
func (q *gateQueue) Push(g any) { *q = append(*q, g.(*Gate)) }
func (q *gateQueue) Pop() any {
	last := len(*q) - 1
	g := (*q)[last]
	(*q)[last], *q = nil, (*q)[:last]
	return g
}

// first returns the earliest gate that is still wanted, or nil.
func (q *gateQueue) first() *Gate {
	for len(*q) > 0 {
		if g := (*q)[0]; !g.dropped() {
			return g
		}
		heap.Pop(q)
	}
	return nil
}
