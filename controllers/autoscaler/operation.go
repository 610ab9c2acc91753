package autoscaler

import (
	"context"
	"net/http"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
)

const (
	requestTimeout = 3 * time.Minute
	waitTimeout    = 30 * time.Minute
	usualPause     = 30 * time.Second // when Azure names none
)

// An operation is a write that Azure has accepted.
type operation[T any] struct {
	poller *runtime.Poller[T]
	reply  *http.Response // to the write
}

// submitting returns the context in which to send the write.
func (o *operation[T]) submitting(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(policy.WithCaptureResponse(ctx, &o.reply), requestTimeout)
}

// wait returns the operation's outcome. A poll that fails says nothing about
// the operation, so polling goes on unless Azure has refused it for good.
func (o *operation[T]) wait(ctx context.Context) (result T, err error) {
	ctx, cancel := context.WithTimeout(ctx, waitTimeout)
	defer cancel()
	pause := retryAfter(o.reply)
	for !o.poller.Done() {
		select {
		case <-time.After(pause):
		case <-ctx.Done():
		}
		if err := ctx.Err(); err != nil {
			return result, err
		}
		reply, err := o.poller.Poll(ctx)
		until, throttled := throttledUntil(err)
		switch {
		case throttled:
			pause = time.Until(until)
		case refused(err):
			return result, err
		default:
			pause = retryAfter(reply)
		}
	}
	return o.poller.Result(ctx)
}

// collect returns the items of every page.
func collect[Page, Item any](ctx context.Context, pager *runtime.Pager[Page], items func(Page) []Item) ([]Item, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	var all []Item
	for pager.More() {
		page, err := pager.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		all = append(all, items(page)...)
	}
	return all, nil
}
