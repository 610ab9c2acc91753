package fakearm

import (
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/azsim/azsim/fakearm/internal/armpath"
	"github.com/azsim/azsim/fakearm/internal/cloud"
)

// Injector puts faults in front of any transport, such as one to real Azure.
// It offers the effects that need no fake: Refuse, LoseReply, Latency and HoldRequest.
type Injector struct {
	next   http.RoundTripper
	mu     sync.Mutex
	faults faults
}

// NewInjector returns an injector with no faults. The seed decides which
// requests a share hits. onEvent, which may be nil, is told when a fault fires.
func NewInjector(next http.RoundTripper, seed uint64, onEvent func(Event)) *Injector {
	i := &Injector{next: next}
	i.faults = faults{seed: seed, onEvent: onEvent, lock: i.mu.Lock, unlock: i.mu.Unlock}
	return i
}

// Inject adds a fault.
func (i *Injector) Inject(rule Rule) (*Fault, error) {
	if slices.Contains(allEffects, rule.Effect) && !slices.Contains(requestEffects, rule.Effect) {
		return nil, fmt.Errorf("fakearm: effect %q needs the fake; an injector offers %v", rule.Effect, requestEffects)
	}
	return i.faults.inject(rule)
}

// RoundTrip sends a request that has no caller's name.
func (i *Injector) RoundTrip(r *http.Request) (*http.Response, error) { return i.As("").RoundTrip(r) }

// As returns a transport whose requests rules know by the name caller.
func (i *Injector) As(caller string) http.RoundTripper { return injectorDoor{i, caller} }

type injectorDoor struct {
	*Injector
	caller string
}

func (d injectorDoor) RoundTrip(r *http.Request) (*http.Response, error) {
	path, _ := armpath.Parse(r.URL.Path)
	s := subject{now: time.Now(), method: r.Method, caller: d.caller, target: Describe(r.Method, r.URL)}
	refusal, err := d.before(r, s, path)
	if refusal != nil || err != nil {
		if r.Body != nil {
			_ = r.Body.Close() // it is not going to be sent
		}
		return substitute(r, refusal, err)
	}
	response, err := d.next.RoundTrip(r)
	if err != nil {
		return nil, err
	}
	d.mu.Lock()
	s.now = time.Now()
	replacement, err := d.faults.loseReply(s, path, nil)
	d.mu.Unlock()
	if replacement == nil && err == nil {
		return response, nil
	}
	_ = response.Body.Close() // the reply is lost
	return substitute(r, replacement, err)
}

func (d injectorDoor) before(r *http.Request, s subject, path armpath.Path) (*cloud.Response, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if err := d.faults.delay(r.Context(), s, 1); err != nil {
		return nil, err
	}
	s.now = time.Now()
	if refusal := d.faults.refusal(s, path); refusal != nil {
		return refusal.Response(), nil
	}
	return nil, nil
}

func substitute(r *http.Request, response *cloud.Response, err error) (*http.Response, error) {
	if err != nil {
		return nil, err
	}
	w := &recorder{header: http.Header{}}
	send(w, r, response, 1)
	return w.response(r), nil
}
