package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"runtime/debug"
	"sync"
	"time"

	"github.com/azsim/azsim/fakearm"
	"github.com/azsim/azsim/harness/internal/bubble"
	"github.com/azsim/azsim/harness/internal/offline"
	"github.com/azsim/azsim/harness/internal/scheduler"
	"github.com/azsim/azsim/harness/trace"
)

// Options describe one run. The zero value is seed 0 with Azure as it usually is.
type Options struct {
	// Seed fixes the order of events, and how long Azure takes.
	Seed uint64
	// Azure configures the fake. The harness sets its Seed, Now and Speed.
	Azure fakearm.Options
	// Real, if set, takes the place of the fake. The run is then on the wall
	// clock, and does not replay.
	Real *RealAzure
	// Faults are injected as the run begins.
	Faults []Fault
	// Observe is told of each event as it happens. It must not block.
	Observe func(trace.Event)
	// Logs adds what linked controllers log to the trace. What programs log is always there.
	Logs bool
	// Verbosity is the highest level of those logs, as in V(2), that is kept.
	Verbosity int
	// WithoutInvariants names invariants that [World.Check] is to ignore. Of the
	// harness's own, no-hang, within-limits and settles cannot be left out.
	WithoutInvariants []string

	// MaxSteps ends a run that takes more steps. Zero means 2,000,000.
	MaxSteps int
	// MaxVirtual ends a run that takes more virtual time. Zero means 7 days.
	MaxVirtual time.Duration
	// Stall is the wall time without a step that counts as a hang. Zero means 30s.
	Stall time.Duration
}

// Result is what came of a run.
type Result struct {
	// Seed is that of the run's options.
	Seed uint64
	// Trace is every event of the run.
	Trace []trace.Event
	// Digest and WriteOrder are those of the trace.
	Digest, WriteOrder string
	// Steps is the number of the last step.
	Steps int
	// Wall leaves out the start of API servers and the time in [World.Outside].
	Virtual, Wall time.Duration
	// Faults lists every fault that was injected.
	Faults []*Injected

	// Violation says why the run failed, if it did.
	Violation *Violation
	// Err is set if the run has no verdict: an API server failed, a fault was
	// invalid, or the context ended.
	Err error
}

// epoch is the virtual time at which every run begins.
var epoch = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

// unwindTime is how long processes get to shut down once a run has stopped.
const unwindTime = 2 * time.Minute

// oneRunAtATime is held for the length of a run.
var oneRunAtATime sync.Mutex

var errFinished = errors.New("the run has ended")

// Run calls main in a fresh world, on virtual time. The run ends when main
// returns, an invariant is broken or ctx ends. An error from main is a
// [Violation] of "expectation", unless it is a Violation already.
//
// If a linked process breaks "no-hang", its stuck goroutines remain, and the
// caller should exit soon. A [Program] that hangs is killed, and leaves nothing.
func (h *Harness) Run(ctx context.Context, options Options, main func(*World) error) *Result {
	options.MaxSteps = cmp.Or(options.MaxSteps, 2_000_000)
	options.MaxVirtual = cmp.Or(options.MaxVirtual, 7*24*time.Hour)
	options.Stall = cmp.Or(options.Stall, 30*time.Second)

	oneRunAtATime.Lock()
	defer oneRunAtATime.Unlock()
	if err := cmp.Or(ctx.Err(), options.Azure.Validate()); err != nil {
		return &Result{Seed: options.Seed, Err: err}
	}
	w := newWorld(h, options)
	defer context.AfterFunc(ctx, func() { w.interrupt(ctx.Err()) })()
	defer func(usual http.RoundTripper) { http.DefaultTransport = usual }(http.DefaultTransport)
	if options.Real == nil {
		defer scheduler.TakeGlobals()()
		defer offline.Guard(w.refuseHost)()
		defer w.takeGlobalLogs()()
		defer replaceMetrics()()
	}

	began := time.Now()
	var result *Result
	var hang *bubble.Hang
	labelled(options.Seed, func() {
		if options.Real != nil {
			result = w.play(main)
			return
		}
		hang = bubble.Run(&w.watchdog, options.Stall, func() {
			time.Sleep(time.Until(epoch))
			result = w.play(main)
		})
	})
	if hang != nil {
		w.interrupt(hang)
		return w.hung(hang, time.Since(began))
	}
	result.Wall = time.Since(began) - w.away
	return result
}

// play runs the world from its first step to its last.
func (w *World) play(main func(*World) error) *Result {
	w.begin()
	http.DefaultTransport = offline.Transport(w.defaultTransport(), w.refuseHost)
	returned := make(chan struct{})
	w.scheduler.Run(func() {
		defer close(returned)
		// This is the first reason only if main leaves by runtime.Goexit, as t.Fatal does.
		defer w.fail(&Violation{Invariant: invariantExpectation, Message: "the test stopped the run"})
		defer w.stopOnPanic()
		if err := w.populate(); err != nil {
			w.scheduler.Stop(err)
			return
		}
		w.finish(main(w))
	})
	virtual := w.Elapsed()
	w.watchdog.Beat()
	select {
	case <-returned:
	case <-time.After(unwindTime):
	}
	w.scheduler.Flush()

	result := w.result(virtual)
	if cause := context.Cause(w.Context()); !errors.As(cause, &result.Violation) && !errors.Is(cause, errFinished) {
		result.Err = cause
	}
	for _, injected := range result.Faults {
		injected.detach()
	}
	if w.options.Real == nil {
		time.Sleep(unwindTime)
	}
	w.watchdog.Pause(func() { result.Err = errors.Join(result.Err, w.releaseClusters()) })
	w.mu.Lock()
	defer w.mu.Unlock()
	result.Err = errors.Join(result.Err, w.coverErr)
	return result
}

// finish ends the run with main's verdict, once invariants have seen main's last act.
func (w *World) finish(err error) {
	_ = w.yield() // if the run has stopped, the first reason stands
	violation := &Violation{Invariant: invariantExpectation, Cause: err}
	switch {
	case err == nil:
		w.scheduler.Stop(errFinished)
	case errors.As(err, &violation):
		w.fail(violation)
	default:
		violation.Message = err.Error()
		w.fail(violation)
	}
}

// stopOnPanic turns a panic in the user's code into a violation. Defer it.
func (w *World) stopOnPanic() {
	if panicked := recover(); panicked != nil {
		cause, _ := panicked.(error)
		w.fail(&Violation{Invariant: invariantPanic, Message: fmt.Sprintf("%v\n%s", panicked, debug.Stack()), Cause: cause})
	}
}

func (w *World) result(virtual time.Duration) *Result {
	events := w.Trace()
	return &Result{
		Seed: w.options.Seed, Trace: events, Digest: trace.Digest(events), WriteOrder: trace.WriteOrder(events),
		Steps: w.scheduler.Steps(), Virtual: virtual, Faults: w.faults.all(),
	}
}

// hung describes a run whose clock has stopped. It is called outside the bubble.
func (w *World) hung(hang *bubble.Hang, wall time.Duration) *Result {
	result := w.result(0)
	result.Wall = wall
	result.Violation = &Violation{Invariant: invariantHang, Message: hang.Error(), Event: len(result.Trace) - 1, Cause: hang}
	if len(result.Trace) > 0 {
		last := result.Trace[len(result.Trace)-1]
		result.Virtual = last.At
		result.Violation.Message = fmt.Sprintf("after %v: %v", last, hang)
	}
	return result
}
