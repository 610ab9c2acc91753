package fakearm

import (
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/azsim/azsim/fakearm/internal/armpath"
	"github.com/azsim/azsim/fakearm/internal/cloud"
	"github.com/azsim/azsim/internal/faultspec"
)

// Injector puts faults in front of any transport, such as one to real Azure.
// It offers the effects that need no fake: Refuse, Throttle, LoseReply, Latency and HoldRequest.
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
	if kind, err := faultspec.Lookup(string(rule.Effect)); err == nil && kind.NeedsFake() {
		return nil, fmt.Errorf("fakearm: %s needs the fake; an injector can only refuse, delay or lose requests", rule.Effect)
	}
	return i.faults.inject(rule)
}

// RoundTrip sends a request that has no caller's name.
func (i *Injector) RoundTrip(r *http.Request) (*http.Response, error) { return i.As("").RoundTrip(r) }

// As returns a transport whose requests rules know by the name caller.
func (i *Injector) As(caller string) http.RoundTripper { return injectorTransport{i, caller} }

type injectorTransport struct {
	*Injector
	caller string
}

func (t injectorTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	path, _ := armpath.Parse(r.URL.Path)
	c := call{now: time.Now(), method: r.Method, caller: t.caller, target: Describe(r.Method, r.URL)}
	refusal, err := t.before(r, c, path)
	if refusal != nil || err != nil {
		if r.Body != nil {
			_ = r.Body.Close() // it is not going to be sent
		}
		return substitute(r, refusal, err)
	}
	response, err := t.next.RoundTrip(r)
	if err != nil {
		return nil, err
	}
	t.mu.Lock()
	c.now = time.Now()
	replacement, err := t.faults.loseReply(c, path, nil)
	t.mu.Unlock()
	if replacement == nil && err == nil {
		return response, nil
	}
	_ = response.Body.Close() // the reply is lost
	return substitute(r, replacement, err)
}

func (t injectorTransport) before(r *http.Request, c call, path armpath.Path) (*cloud.Response, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if err := t.faults.delay(r.Context(), c, 1); err != nil {
		return nil, err
	}
	c.now = time.Now()
	if refusal := t.faults.refusal(c, path); refusal != nil {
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
