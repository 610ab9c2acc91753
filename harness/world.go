package harness

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/azsim/azsim/fakearm"
	"github.com/azsim/azsim/harness/internal/bubble"
	"github.com/azsim/azsim/harness/internal/gateway"
	"github.com/azsim/azsim/harness/internal/offline"
	"github.com/azsim/azsim/harness/internal/scheduler"
	"github.com/azsim/azsim/harness/trace"
	"github.com/azsim/azsim/internal/collector"
)

// A World is one run: its clock, clusters, Azure and processes.
//
// The world moves whenever the caller waits, whether in one of these methods, in
// a request or in time.Sleep, and stands still otherwise. Invariants and
// subscribers are called while it stands still. They may look, through
// [Cluster.Reader] and [World.Azure], but must not wait or make requests.
type World struct {
	harness  *Harness
	options  Options
	watchdog bubble.Watchdog
	// interruption comes from outside the bubble, where its channels are out of reach.
	interruption atomic.Pointer[error]
	away         time.Duration // wall time that does not count

	ctx       context.Context
	scheduler *scheduler.Scheduler
	gateway   *gateway.Gateway
	azure     *azure
	faults    *faults

	mu            sync.Mutex
	clusters      []*Cluster
	registrations []*registration
	agents        map[string]*Process // by user agent
	invariants    []Invariant
	tolerances    []*tolerance
	subscribers   []func(trace.Event)
	lastChange    trace.Event
	lastExit      trace.Event
	coverErr      error
}

func newWorld(h *Harness, options Options) *World {
	w := &World{harness: h, options: options, agents: map[string]*Process{}}
	w.faults = &faults{world: w}
	w.Check(noPanic(), noSpin(), w.staysUp())
	if options.Observe != nil {
		w.subscribers = append(w.subscribers, options.Observe)
	}
	return w
}

// begin makes the parts that must be made on the run's clock.
func (w *World) begin() {
	w.azure = newAzure(w)
	w.scheduler = scheduler.New(scheduler.Options{
		Seed: w.options.Seed, Wall: w.options.Real != nil, Agenda: w.azure, Deliver: w.deliver, BeforeStep: w.beforeStep,
	})
	if w.ctx = w.scheduler.Context(); w.options.Real == nil {
		w.ctx = offline.Context(w.ctx, w.refuseHost)
	}
	w.gateway = gateway.New(w.scheduler, w.faults)
}

// populate adds what every world starts with.
func (w *World) populate() error {
	if _, err := w.AddManagementCluster("management"); err != nil {
		return err
	}
	for _, fault := range w.options.Faults {
		if _, err := w.Inject(fault); err != nil {
			return err
		}
	}
	return nil
}

// Context ends when the run does.
func (w *World) Context() context.Context { return w.ctx }

// Seed returns the run's seed.
func (w *World) Seed() uint64 { return w.options.Seed }

// Elapsed returns the time since the run began.
func (w *World) Elapsed() time.Duration { return w.scheduler.Elapsed() }

// Trace returns the events so far.
func (w *World) Trace() []trace.Event { return w.scheduler.Events() }

// Azure returns the fake, or nil in a run against real Azure. Requests made
// straight to it pass no gate; a process's come through [Process.AzureOptions].
func (w *World) Azure() *fakearm.Server { return w.azure.fake }

// Note adds a remark to the trace. It does not affect the digest.
func (w *World) Note(format string, args ...any) {
	w.scheduler.Record(trace.Event{Kind: trace.KindNote, Actor: userName, Detail: fmt.Sprintf(format, args...)})
}

// Subscribe has f called with each later event, before any invariant sees it.
func (w *World) Subscribe(f func(trace.Event)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.subscribers = append(w.subscribers, f)
}

// Outside runs f on the wall clock while the world stands still, for as long as
// it takes. Use it for prompts, files and sockets. Only plain data may pass in
// and out: f must not touch the run's contexts, channels or gated clients.
func (w *World) Outside(f func()) {
	w.watchdog.Pause(func() {
		w.harness.executor.Outside(func(func(func())) {
			began := time.Now()
			f()
			w.away += time.Since(began)
		})
	})
}

// deliver passes an event to everyone who watches the run.
func (w *World) deliver(e trace.Event) {
	defer w.stopOnPanic()
	w.mu.Lock()
	if w.isChange(e) {
		w.lastChange = e
	}
	if e.Kind == trace.KindProcess && e.Verb == trace.VerbExit {
		w.lastExit = e
	}
	subscribers, invariants := w.subscribers, w.invariants
	w.mu.Unlock()

	for _, subscriber := range subscribers {
		subscriber(e)
	}
	if e.IsStep() && w.Context().Err() == nil {
		w.checkStep(invariants, e)
	}
}

func (w *World) interrupt(reason error) { w.interruption.Store(&reason) }

// beforeStep is asked before each step whether the run may go on.
func (w *World) beforeStep() error {
	w.watchdog.Beat()
	collector.BetweenSteps()
	if reason := w.interruption.Load(); reason != nil {
		return *reason
	}
	return w.checkLimits()
}
