package azure

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"

	"github.com/azsim/azsim/controllers/internal/requeue"
)

// Operation is a write that ARM has accepted. It may still be running.
type Operation struct {
	id, what  string
	shortages *shortages
	poller    *runtime.Poller[json.RawMessage]
	wait      time.Duration // before the next poll
	lost      bool
}

// Start sends a write.
func (c *Client) Start(ctx context.Context, request Request) (*Operation, error) {
	if request.Method != http.MethodDelete {
		if err := c.shortages.check(request.Path); err != nil {
			return nil, err
		}
	}
	response, err := c.send(ctx, request)
	if err != nil {
		return nil, err
	}
	what := request.Method + " " + Short(request.Path)
	poller, err := runtime.NewPoller[json.RawMessage](response, c.arm.Pipeline(), nil)
	if err != nil {
		return nil, explain(what, err)
	}
	wait := max(retryAfter(response), time.Second)
	return &Operation{id: request.Path, what: what, shortages: c.shortages, poller: poller, wait: wait}, nil
}

// Resume picks up an operation on the resource id from its [Operation.Token].
func (c *Client) Resume(method, id, token string) (*Operation, error) {
	what := method + " " + Short(id)
	var poller *runtime.Poller[json.RawMessage]
	decoded, err := base64.URLEncoding.DecodeString(token)
	if err == nil {
		poller, err = runtime.NewPollerFromResumeToken[json.RawMessage](string(decoded), c.arm.Pipeline(), nil)
	}
	if err == nil && poller.Done() {
		err = errors.New("it describes no running operation")
	}
	if err != nil {
		return nil, fmt.Errorf("%s: undecodable resume token: %w", what, err)
	}
	return &Operation{id: id, what: what, shortages: c.shortages, poller: poller}, nil
}

// Wait polls for at most budget; a resumed operation is polled at least once.
// If the operation succeeds, Wait returns the resource, which a DELETE leaves
// empty. If it is still running, the error is a [requeue.Pending] of at least again.
func (o *Operation) Wait(ctx context.Context, budget, again time.Duration) (json.RawMessage, error) {
	for !o.poller.Done() {
		if o.wait > budget {
			return nil, requeue.After(max(again, o.wait), "%s is running", o.what)
		}
		budget -= o.wait
		if err := sleep(ctx, o.wait); err != nil {
			return nil, err
		}
		response, err := o.poller.Poll(ctx)
		if pending, ok := requeue.AsPending(err); ok {
			return nil, requeue.After(pending.After, "%s is running", o.what)
		}
		if err != nil {
			err = explain(o.what, err)
			o.lost = !transient(err)
			return nil, err
		}
		o.wait = max(retryAfter(response), time.Second)
	}
	resource, err := o.poller.Result(ctx)
	err = explain(o.what, err)
	o.shortages.record(o.id, err)
	return resource, err
}

// Token returns the SDK's resume token in URL-safe base64, or "" if there is
// nothing to resume: the operation has ended, or ARM no longer knows it. A poll
// that merely failed leaves the operation running, so its token is kept.
func (o *Operation) Token() string {
	token, err := o.poller.ResumeToken()
	if err != nil || o.lost {
		return ""
	}
	return base64.URLEncoding.EncodeToString([]byte(token))
}

func transient(err error) bool {
	status := Status(err)
	return status == 0 || status >= http.StatusInternalServerError ||
		status == http.StatusTooManyRequests || status == http.StatusRequestTimeout
}

func sleep(ctx context.Context, d time.Duration) error {
	if d == 0 {
		return nil
	}
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
