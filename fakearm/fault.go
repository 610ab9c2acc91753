package fakearm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/azsim/azsim/fakearm/internal/armpath"
	"github.com/azsim/azsim/fakearm/internal/cloud"
	"github.com/azsim/azsim/internal/armselect"
	"github.com/azsim/azsim/internal/faultspec"
)

// errReplyLost is what a client in process gets for a broken connection.
var errReplyLost = errors.New("fakearm: connection reset before the reply")

// Fault is a rule that has been injected.
type Fault struct {
	// rule has the Effect that carries out its kind, and the error that the kind fixes.
	rule    Rule
	kind    faultspec.Kind
	set     *faults
	counter *faultspec.Counter
	number  int // among those of its set, from 1

	// scheduled counts the changes that wait for their Delay. Each may become a hit.
	hits, scheduled int
	released        bool
	release         chan struct{}
	held            []*cloud.Operation
	unlock          []func() // each removes a lock that the fault has set
}

// Hits returns how many times the fault has fired.
func (f *Fault) Hits() int {
	f.set.lock()
	defer f.set.unlock()
	return f.hits
}

// Release lets go of the requests and operations that a HoldRequest or a
// HoldOperation holds, and removes the locks that the fault has set.
// The fault holds no more after that.
func (f *Fault) Release() {
	f.set.lock()
	defer f.set.unlock()
	if f.kind.Holds {
		f.letGo()
	}
}

// Remove ends the fault, and lets go of whatever it holds, stuck operations included.
func (f *Fault) Remove() {
	f.set.lock()
	defer f.set.unlock()
	f.remove()
}

func (f *Fault) remove() {
	f.letGo()
	f.set.active = slices.DeleteFunc(slices.Clone(f.set.active), func(other *Fault) bool { return other == f })
}

func (f *Fault) letGo() {
	if !f.released {
		f.released = true
		close(f.release)
	}
	for _, op := range f.held {
		op.Release()
	}
	for _, unlock := range f.unlock {
		unlock()
	}
	f.held, f.unlock = nil, nil
}

// call is a request, as rules see it.
type call struct {
	now            time.Time
	method, caller string
	target         Target
}

// selects reports whether the rule is about the request. It counts nothing.
func (f *Fault) selects(c call) bool {
	r, to := f.rule, c.target
	inWindow := !c.now.Before(r.From) && (r.Until.IsZero() || c.now.Before(r.Until))
	return !f.released && inWindow && r.selector().Strikes(armselect.Call{
		Method: c.method, Caller: c.caller, Group: to.Group, Type: to.Type, Name: to.Name, Action: to.Action,
	})
}

// takes counts a match, and reports whether it is one to hit.
func (f *Fault) takes(c call) bool {
	return f.counter.Next(f.hits+f.scheduled, c.caller, c.method, c.target.ID, c.target.Type, c.target.Action)
}

func (f *Fault) fire(c call, code string) {
	f.hits++
	if f.set.onEvent != nil {
		f.set.onEvent(Event{
			Time: c.now, Kind: FaultFired, Caller: c.caller, Method: c.method, Action: c.target.Action,
			ResourceID: c.target.ID, Group: c.target.Group, Type: c.target.Type, Name: c.target.Name,
			Effect: f.rule.Effect, Fault: f.kind.Name, ErrorCode: code,
		})
	}
}

// faults are the rules of a server or an injector. Except for inject, its methods need the lock.
type faults struct {
	seed         uint64
	onEvent      func(Event)
	lock, unlock func()
	// active is replaced, never edited, so that a loop over it survives a wait.
	active   []*Fault
	injected int
}

func (fs *faults) inject(rule Rule) (*Fault, error) {
	if err := rule.Validate(); err != nil {
		return nil, fmt.Errorf("fakearm: %w", err)
	}
	kind, _ := faultspec.Lookup(string(rule.Effect)) // Validate has found it
	rule.Effect, rule.Status, rule.Code = Effect(kind.Effect), cmp.Or(kind.Status, rule.Status), cmp.Or(kind.Code, rule.Code)
	rule.Tags = maps.Clone(rule.Tags)
	fault := &Fault{
		rule: rule, kind: kind, set: fs, release: make(chan struct{}),
		counter: faultspec.NewCounter(rule.values(), fs.seed, kind.Effect, fmt.Sprint(rule.selector())),
	}
	fs.lock()
	defer fs.unlock()
	fs.injected++
	fault.number = fs.injected
	fs.active = append(slices.Clip(fs.active), fault)
	return fault, nil
}

// pick returns the first fault that has the effect and hits the request, or nil.
func (fs *faults) pick(c call, effect Effect) *Fault {
	for _, f := range fs.active {
		if f.rule.Effect == effect && f.selects(c) && f.takes(c) {
			return f
		}
	}
	return nil
}

// delay makes a request wait for latency and for holds. It gives up the lock meanwhile.
func (fs *faults) delay(ctx context.Context, c call, speed float64) error {
	for _, f := range fs.active {
		if effect := f.rule.Effect; effect != Latency && effect != HoldRequest || !f.selects(c) || !f.takes(c) {
			continue
		}
		f.fire(c, "")
		var elapsed <-chan time.Time
		release := f.release
		if f.rule.Effect == Latency {
			elapsed, release = time.After(scale(f.rule.Delay, 1/speed)), nil
		}
		fs.unlock()
		select {
		case <-elapsed:
		case <-release:
		case <-ctx.Done():
		}
		fs.lock()
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	return nil
}

func (fs *faults) refusal(c call, path armpath.Path) *cloud.Error {
	f := fs.pick(c, Refuse)
	if f == nil {
		return nil
	}
	err := f.rule.failure(path)
	f.fire(c, err.Code)
	return err
}

// loseReply returns the reply to send, or the error of a broken connection.
func (fs *faults) loseReply(c call, path armpath.Path, response *cloud.Response) (*cloud.Response, error) {
	switch f := fs.pick(c, LoseReply); {
	case f == nil:
		return response, nil
	case f.rule.Status == 0 && f.rule.Code == "":
		f.fire(c, "")
		return nil, errReplyLost
	default:
		err := f.rule.failure(path)
		f.fire(c, err.Code)
		return err.Response(), nil
	}
}

// strike fires the first fault that has the effect and hits the request, and returns its delay.
func (fs *faults) strike(c call, effect Effect) (time.Duration, bool) {
	f := fs.pick(c, effect)
	if f == nil {
		return 0, false
	}
	f.fire(c, "")
	return f.rule.Delay, true
}

// strikeOperation applies every fault that picks the operation which a request has begun.
func (fs *faults) strikeOperation(c call, op *cloud.Operation) {
	for _, f := range fs.active {
		if f.kind.Site != faultspec.AzureOperation || !f.selects(c) || !f.takes(c) {
			continue
		}
		code := ""
		switch f.rule.Effect {
		case SlowOperation:
			op.Delay(f.rule.Delay)
		case FailOperation:
			err := f.rule.failure(op.Path)
			op.Inject(err, f.rule.Instances)
			code = err.Code
		case HoldOperation, StickOperation:
			op.Hold()
			ended := func(op *cloud.Operation) bool { return op.Status != cloud.InProgress }
			f.held = append(slices.DeleteFunc(f.held, ended), op)
		}
		f.fire(c, code)
	}
}
