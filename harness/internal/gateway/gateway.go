// Package gateway stands between the processes of a run and their servers.
//
// Every request waits at a gate before it takes effect and again before its
// reply arrives, so a watch event, a timeout or a crash can come between the
// two. For Kubernetes the gateway also hides whatever the API server takes from
// the wall clock or its own randomness, and adds what envtest lacks: garbage
// collection and namespace deletion.
//
// Every write goes to the real API server. What comes back is kept in a mirror,
// which serves reads and watches: there is no stream whose progress would have to
// be guessed, and no record of the server's own that only one server would show.
package gateway

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/azsim/azsim/harness/internal/scheduler"
	"github.com/azsim/azsim/harness/trace"
)

// latency is the time that a request or a reply spends on the way.
var latency = scheduler.Delay{Usual: 5 * time.Millisecond}

// A Gateway carries the traffic of one run.
type Gateway struct {
	scheduler *scheduler.Scheduler
	faults    Faults
	// HasLinked is set once a linked process has started, and so shares the global generators with the servers.
	HasLinked atomic.Bool

	mu       sync.Mutex
	clusters map[string]*Cluster // by host
}

// Faults decides what goes wrong on the way.
type Faults interface {
	// Intercept is asked about each request just before it would take effect.
	Intercept(request trace.Event) Verdict
	// Lag returns how much later than usual a watch event is to arrive.
	Lag(event trace.Event) time.Duration
}

// A Verdict is what happens to one request. The zero Verdict lets it be.
type Verdict struct {
	// Hold, if set, keeps the request back until it is closed.
	Hold <-chan struct{}
	// Refuse, if set, answers a Kubernetes request with this status instead.
	Refuse int
	// LoseReply lets the request take effect and then breaks the connection.
	LoseReply bool
	// Served, if set, is called once the request has taken effect.
	Served func()
}

// A Caller is one life of a process.
type Caller struct {
	Name string
	// Life ends when the process dies, which cuts it off at once. A write whose
	// reply is still on the way stays applied, as after a real crash.
	Life context.Context
	// Account is who the caller is to Kubernetes. Zero means an administrator.
	Account ServiceAccount
	// Program means that it runs in a child process, which has generators of its own.
	Program bool
}

// reseed comes before the caller is given a reply or an event.
func (c Caller) reseed(s *scheduler.Scheduler, identity string) {
	if !c.Program {
		s.Reseed(identity)
	}
}

// New returns a gateway with no clusters.
func New(s *scheduler.Scheduler, faults Faults) *Gateway {
	return &Gateway{scheduler: s, faults: faults, clusters: map[string]*Cluster{}}
}

type reconcileKey struct{}

// WithReconcile marks the requests made with ctx as part of a reconcile.
func WithReconcile(ctx context.Context, r *trace.Reconcile) context.Context {
	return context.WithValue(ctx, reconcileKey{}, r)
}

// A reply is a server's answer, or the lack of one.
type reply struct {
	status int
	header http.Header
	body   []byte
	stream io.ReadCloser // in place of body, for watches
	err    error
}

var errReplyLost = errors.New("connection closed before the reply arrived")

// An exchange is one request on its way through the gates.
type exchange struct {
	caller  Caller
	request *http.Request
	body    []byte
	// event describes the request. Serve completes it.
	event trace.Event
	serve func(refuse int) reply
}

// pass takes an exchange through both gates.
func (g *Gateway) pass(x *exchange) (*http.Response, error) {
	ctx := x.request.Context()
	x.event.Actor = x.caller.Name
	x.event.Reconcile, _ = ctx.Value(reconcileKey{}).(*trace.Reconcile)
	identity, tie := x.identity(), x.tie()
	park := func(stage string) error {
		return g.scheduler.Park(ctx, scheduler.Gate{ID: stage + identity, Tie: tie, Life: x.caller.Life, Delay: latency})
	}

	if err := park("request "); err != nil {
		return nil, err
	}
	verdict := g.faults.Intercept(x.event)
	if verdict.Hold != nil {
		select {
		case <-verdict.Hold:
		case <-ctx.Done():
		case <-x.caller.Life.Done():
		}
		if err := park("released "); err != nil {
			return nil, err
		}
	}
	if err := x.caller.Life.Err(); err != nil { // a fault may have crashed it just now
		return nil, err
	}

	answer := x.serve(verdict.Refuse)
	if answer.err != nil && x.abandoned() {
		return nil, answer.err // it gave up while the request was delayed
	}
	x.event.Outcome = answer.outcome()
	g.scheduler.Record(x.event)
	if (len(x.body) > 0 || x.request.Method == http.MethodDelete) && (g.HasLinked.Load() || !x.caller.Program) {
		g.scheduler.Reseed("served " + identity) // an in-process server draws from the same generators
	}
	if verdict.Served != nil {
		verdict.Served()
	}
	if verdict.LoseReply {
		answer.discard()
		answer = reply{err: errReplyLost}
	}

	if err := park("reply "); err != nil {
		answer.discard()
		return nil, err
	}
	x.event.Kind, x.event.Outcome = trace.KindReply, answer.outcome()
	g.scheduler.Record(x.event)
	x.caller.reseed(g.scheduler, "reply "+identity)
	return answer.response(x.request)
}

func (x *exchange) abandoned() bool {
	return x.request.Context().Err() != nil || x.caller.Life.Err() != nil
}

// identity is what the exchange's delays are drawn from.
func (x *exchange) identity() string {
	e := &x.event
	identity := e.Actor + " " + e.Cluster + " " + e.Verb + " " + e.Object
	if r := e.Reconcile; r != nil {
		identity += " " + r.Controller + " " + r.Namespace + "/" + r.Name
	}
	return identity
}

// tie orders requests of one identity that arrive together.
func (x *exchange) tie() string {
	query := x.request.URL.Query()
	query.Del("timeoutSeconds") // drawn at random by informers that start together
	query.Del("timeout")        // the metadata client repeats it under this name
	return query.Encode() + x.request.Header.Get("Accept") + strconv.FormatUint(xxhash.Sum64(x.body), 16)
}

func readBody(r *http.Request) ([]byte, error) {
	if r.Body == nil || r.Body == http.NoBody {
		return nil, nil
	}
	body, err := io.ReadAll(r.Body)
	return body, errors.Join(err, r.Body.Close())
}

func (r reply) outcome() string {
	if r.err != nil {
		return trace.OutcomeError
	}
	return strconv.Itoa(r.status)
}

func (r reply) succeeded() bool { return r.err == nil && r.status < http.StatusMultipleChoices }

func (r reply) discard() {
	if r.stream != nil {
		_ = r.stream.Close() // closing a watch cannot fail
	}
}

func (r reply) response(request *http.Request) (*http.Response, error) {
	if r.err != nil {
		return nil, r.err
	}
	response := &http.Response{
		StatusCode: r.status, Status: fmt.Sprint(r.status, " ", http.StatusText(r.status)),
		Proto: "HTTP/1.1", ProtoMajor: 1, ProtoMinor: 1,
		Header: r.header.Clone(), Body: r.stream, ContentLength: -1, Request: request,
	}
	if r.stream == nil {
		response.Body, response.ContentLength = io.NopCloser(bytes.NewReader(r.body)), int64(len(r.body))
	}
	return response, nil
}

// Transport is an http.RoundTripper and an Azure SDK policy.Transporter.
type Transport func(*http.Request) (*http.Response, error)

// RoundTrip calls t.
func (t Transport) RoundTrip(r *http.Request) (*http.Response, error) { return t(r) }

// Do calls t.
func (t Transport) Do(r *http.Request) (*http.Response, error) { return t(r) }
