package fakearm

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/azsim/azsim/fakearm/internal/armpath"
	"github.com/azsim/azsim/fakearm/internal/cloud"
)

// errReplyLost is what a client in process gets for a broken connection.
var errReplyLost = errors.New("fakearm: connection reset before the reply")

// Fault is a rule that has been injected.
type Fault struct {
	rule Rule
	set  *faults

	// scheduled counts the changes that wait for their Delay. Each may become a hit.
	matched, hits, scheduled int
	released                 bool
	release                  chan struct{}
	held                     []*cloud.Operation
}

// Hits returns how many times the fault has fired.
func (f *Fault) Hits() int {
	f.set.lock()
	defer f.set.unlock()
	return f.hits
}

// Release lets go of the requests and operations that a HoldRequest or a
// HoldOperation holds. The fault holds no more after that.
func (f *Fault) Release() {
	f.set.lock()
	defer f.set.unlock()
	if f.rule.Effect == HoldRequest || f.rule.Effect == HoldOperation {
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
	f.held = nil
}

// subject is a request, as rules see it.
type subject struct {
	now            time.Time
	method, caller string
	target         Target
}

// selects reports whether the rule is about the request, whether or not it is its turn.
func (f *Fault) selects(s subject) bool {
	r := f.rule
	return !f.released && !s.now.Before(r.From) && (r.Until.IsZero() || s.now.Before(r.Until)) && r.matches(s.method, s.caller, s.target)
}

// takes counts a match, and reports whether it is one to hit.
func (f *Fault) takes() bool {
	r := f.rule
	f.matched++
	most := r.Count
	if most == 0 && r.Nth > 0 {
		most = 1
	}
	if f.matched < r.Nth || most > 0 && f.hits+f.scheduled >= most {
		return false
	}
	// The draw does not depend on other rules, so removing one leaves this one's hits alone.
	return r.Share == 0 ||
		cloud.Draw(f.set.seed, string(r.Effect), r.Method, r.Type, r.Name, r.Action, r.Caller, strconv.Itoa(f.matched)).Float64() < r.Share
}

func (f *Fault) fire(s subject, code string) {
	f.hits++
	if f.set.onEvent != nil {
		f.set.onEvent(Event{
			Time: s.now, Kind: FaultFired, ResourceID: s.target.ID, Group: s.target.Group, Type: s.target.Type, Name: s.target.Name,
			Caller: s.caller, Method: s.method, Action: s.target.Action, Effect: f.rule.Effect, ErrorCode: code,
		})
	}
}

// faults are the rules of a server or an injector. Except for inject, its methods need the lock.
type faults struct {
	seed         uint64
	onEvent      func(Event)
	lock, unlock func()
	// active is replaced, never edited, so that a loop over it survives a wait.
	active []*Fault
}

func (fs *faults) inject(rule Rule) (*Fault, error) {
	if err := rule.Validate(); err != nil {
		return nil, fmt.Errorf("fakearm: %w", err)
	}
	rule.Tags = maps.Clone(rule.Tags)
	fault := &Fault{rule: rule, set: fs, release: make(chan struct{})}
	fs.lock()
	defer fs.unlock()
	fs.active = append(slices.Clip(fs.active), fault)
	return fault, nil
}

// pick returns the first fault with an effect whose turn it is, or nil.
func (fs *faults) pick(s subject, effect Effect) *Fault {
	for _, f := range fs.active {
		if f.rule.Effect == effect && f.selects(s) && f.takes() {
			return f
		}
	}
	return nil
}

// delay makes a request wait for latency and for holds. It gives up the lock meanwhile.
func (fs *faults) delay(ctx context.Context, s subject, speed float64) error {
	for _, f := range fs.active {
		if effect := f.rule.Effect; effect != Latency && effect != HoldRequest || !f.selects(s) || !f.takes() {
			continue
		}
		f.fire(s, "")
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

func (fs *faults) refusal(s subject, path armpath.Path) *cloud.Error {
	f := fs.pick(s, Refuse)
	if f == nil {
		return nil
	}
	err := f.rule.failure(path)
	f.fire(s, err.Code)
	return err
}

// loseReply returns the reply to send, or the error of a broken connection.
func (fs *faults) loseReply(s subject, path armpath.Path, response *cloud.Response) (*cloud.Response, error) {
	switch f := fs.pick(s, LoseReply); {
	case f == nil:
		return response, nil
	case f.rule.Status == 0 && f.rule.Code == "":
		f.fire(s, "")
		return nil, errReplyLost
	default:
		err := f.rule.failure(path)
		f.fire(s, err.Code)
		return err.Response(), nil
	}
}

// strikeOperation applies every fault that picks the operation which a request has begun.
func (fs *faults) strikeOperation(s subject, op *cloud.Operation) {
	for _, f := range fs.active {
		if !slices.Contains(operationEffects, f.rule.Effect) || !f.selects(s) || !f.takes() {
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
		default:
			op.Hold()
			f.held = append(slices.DeleteFunc(f.held, func(op *cloud.Operation) bool { return op.Status != cloud.InProgress }), op)
		}
		f.fire(s, code)
	}
}
