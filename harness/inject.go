package harness

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/azsim/azsim/fakearm"
	"github.com/azsim/azsim/harness/internal/scheduler"
	"github.com/azsim/azsim/internal/faultspec"
)

// Injected is a fault that has been put into a world.
type Injected struct {
	fault Fault
	kind  faultspec.Kind
	since time.Duration // when it was injected

	mu sync.Mutex
	// rule is set if the fake applies the fault. The harness applies the others.
	rule    *fakearm.Fault
	counter *faultspec.Counter
	hits    int
	// life ends when the fault is removed, or when a hold is released.
	life context.Context
	end  context.CancelFunc
	over bool // the run has ended
}

// Inject puts a fault into the world.
func (w *World) Inject(fault Fault) (*Injected, error) {
	if err := fault.Validate(); err != nil {
		return nil, err
	}
	if fault.NeedsFake() && w.Azure() == nil {
		return nil, fmt.Errorf("fault %s needs the fake Azure", fault.Kind)
	}
	kind, _ := faultspec.Lookup(string(fault.Kind)) // Validate has found it
	values := fault.values()
	if fault.Kind == FaultCrashBefore || fault.Kind == FaultCrashAfter {
		values.Nth = max(values.Nth, 1) // once, unless a count says otherwise: the process could never get on
	}
	in := &Injected{fault: fault, kind: kind, since: w.Elapsed()}
	in.counter = faultspec.NewCounter(values, w.Seed(), kind.Effect, fmt.Sprint(fault.azureSelector()))
	in.life, in.end = context.WithCancel(w.Context())
	switch {
	case fault.Kind == FaultCrash || fault.Kind == FaultWatchBreak:
		w.scheduler.Post(&scheduler.Gate{
			ID: "fault " + fault.String(), Life: in.life, Delay: scheduler.Delay{Fixed: fault.After, Usual: time.Microsecond},
			Open: func() { w.faults.strike(in) },
		})
	// Requests that the fake held would race with each other on release.
	case fault.Kind != FaultHoldRequest && kind.OfAzure():
		var err error
		if in.rule, err = w.azure.inject(fault.rule(time.Now())); err != nil {
			return nil, err
		}
	}
	if fault.For > 0 && kind.Holds {
		w.scheduler.Post(&scheduler.Gate{
			ID: "release " + fault.String(), Life: in.life,
			Delay: scheduler.Delay{Fixed: fault.After + fault.For, Usual: time.Microsecond}, Open: in.Release,
		})
	}
	w.faults.add(in)
	return in, nil
}

// stopFaults removes every fault, releases what they hold, and restarts every
// process that is down.
func (w *World) stopFaults() error {
	for _, in := range w.faults.all() {
		in.Remove()
	}
	for _, name := range w.Processes() {
		if !w.Running(name) {
			if err := w.Restart(name); err != nil {
				return err
			}
		}
	}
	return w.yield()
}

// Fault returns what was injected.
func (in *Injected) Fault() Fault { return in.fault }

// Hits returns how often the fault has fired. A test should check that it did.
func (in *Injected) Hits() int {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.rule != nil {
		return in.rule.Hits()
	}
	return in.hits
}

// Release lets go of the requests and operations that the fault holds. It holds
// no more after that. Release does nothing to a kind of fault that holds nothing.
func (in *Injected) Release() {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.over {
		return
	}
	if in.rule != nil {
		in.rule.Release()
	}
	if in.kind.Holds {
		in.end()
	}
}

// Remove releases what the fault holds and ends it.
func (in *Injected) Remove() {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.over {
		return
	}
	if in.rule != nil {
		in.rule.Remove()
	}
	in.end()
}

// detach keeps the count of hits and lets go of the world.
func (in *Injected) detach() {
	hits := in.Hits()
	in.mu.Lock()
	defer in.mu.Unlock()
	in.hits, in.rule, in.over = hits, nil, true
}

// faults holds what has been injected into one world.
type faults struct {
	world *World

	mu       sync.Mutex
	injected []*Injected
}

func (fs *faults) add(in *Injected) {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	fs.injected = append(fs.injected, in)
}

func (fs *faults) all() []*Injected {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	return slices.Clip(fs.injected)
}
