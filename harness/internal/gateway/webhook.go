package gateway

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	"github.com/azsim/azsim/harness/internal/apiserver"
	"github.com/azsim/azsim/harness/internal/scheduler"
	"github.com/azsim/azsim/harness/trace"
)

// Webhooks is how a cluster reaches its admission and conversion webhooks.
type Webhooks struct {
	// Transport carries each call, inside the bubble and on the goroutine of the
	// request that needs it. It may block on virtual time until the call's context
	// ends, and the callee may make requests of its own.
	Transport http.RoundTripper
	// Conventional returns the webhook that is to see a kind's writes if no
	// configuration speaks of the kind, and the version that it takes. The path is
	// empty if there is none.
	Conventional func(schema.GroupVersionKind, apiserver.Phase) (path, version string)
}

type answeredByKey struct{}

// AnsweredBy tells the trace which process a webhook's call went to, even if that
// process is down. The context is the call's.
func AnsweredBy(ctx context.Context, process string) {
	if name, ok := ctx.Value(answeredByKey{}).(*atomic.Pointer[string]); ok {
		name.Store(&process)
	}
}

// webhookDelay is the time that a webhook's answer spends on the way.
var webhookDelay = scheduler.Delay{Usual: time.Millisecond}

// A webhookCall is one review that is put to a webhook.
type webhookCall struct {
	url     string
	timeout time.Duration
	about   target
	review  []byte
	// read takes the answer, and says for the trace what it was.
	read func(answer []byte) (outcome, detail string, err error)
}

func serviceURL(namespace, name string, port int32, path *string) string {
	return "https://" + net.JoinHostPort(name+"."+namespace+".svc", strconv.Itoa(int(port))) + ptr.Deref(path, "")
}

// call makes the call and records what came of it. The caller holds no lock.
func (c *Cluster) call(call webhookCall) error {
	var process atomic.Pointer[string]
	ctx, cancel := context.WithTimeout(context.WithValue(c.life, answeredByKey{}, &process), call.timeout)
	defer cancel()
	r, err := http.NewRequestWithContext(ctx, http.MethodPost, call.url+"?timeout="+call.timeout.String(), bytes.NewReader(call.review))
	if err != nil {
		return err
	}
	r.Header.Set("Content-Type", runtime.ContentTypeJSON)
	answer, err := c.post(r)

	event := trace.Event{
		Kind: trace.KindWebhook, Actor: ptr.Deref(process.Load(), r.URL.Hostname()), Cluster: c.name,
		Verb: r.URL.Path, Object: call.about.object(),
	}
	// A crash ends all of a process's calls at once, and the gate puts them in order.
	s, id := c.gateway.scheduler, "verdict "+event.Actor+" "+c.name+" "+event.Verb+" "+event.Object
	if err := s.Park(c.life, scheduler.Gate{ID: id, Life: c.life, Delay: webhookDelay}); err != nil {
		return err
	}
	if err == nil {
		event.Outcome, event.Detail, err = call.read(answer)
	}
	if err != nil {
		event.Outcome, event.Detail = trace.OutcomeError, err.Error()
	}
	s.Record(event)
	return err
}

// post returns the body of a successful answer.
func (c *Cluster) post(r *http.Request) ([]byte, error) {
	response, err := c.webhooks.Transport.RoundTrip(r)
	if err != nil {
		return nil, &url.Error{Op: "Post", URL: r.URL.String(), Err: err}
	}
	body, err := io.ReadAll(response.Body)
	if response.StatusCode >= http.StatusMultipleChoices {
		err = fmt.Errorf("the webhook answered with status %d: %s", response.StatusCode, bytes.TrimSpace(body))
	}
	return body, errors.Join(err, response.Body.Close())
}
