package azure

import (
	"bytes"
	"cmp"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/azsim/azsim/controllers/defect"
	"github.com/azsim/azsim/controllers/internal/requeue"
	"github.com/azsim/azsim/internal/retryafter"
)

// throttledWait is the wait after a 429 that names none.
const throttledWait = time.Minute

// retryAfterPolicy remembers every Retry-After and lets no request out that
// would break one, whichever reconcile sends it and whatever woke that
// reconcile. It never sleeps: the caller gets a [requeue.Pending].
type retryAfterPolicy struct {
	defects defect.Set

	mu    sync.Mutex
	until map[scope]time.Time
}

// scope is the requests that one Retry-After holds back. Empty fields match all.
type scope struct{ method, subscription, kind, path string }

func newRetryAfterPolicy(defects defect.Set) *retryAfterPolicy {
	return &retryAfterPolicy{defects: defects, until: map[scope]time.Time{}}
}

// scopesOf returns the three scopes that a request falls in.
func scopesOf(method string, address *url.URL) (bucket, kind, resource scope) {
	path := strings.ToLower(address.Path)
	subscription, _, _ := strings.Cut(strings.TrimPrefix(path, "/subscriptions/"), "/")
	class := method
	if method == http.MethodPatch || method == http.MethodPost {
		class = http.MethodPut // ARM counts reads, writes and deletes
	}
	return scope{method: class, subscription: subscription},
		scope{method: method, subscription: subscription, kind: typeOf(path)},
		scope{method: method, path: path}
}

// Do implements [policy.Policy].
func (p *retryAfterPolicy) Do(req *policy.Request) (*http.Response, error) {
	method, address := req.Raw().Method, req.Raw().URL
	bucket, kind, resource := scopesOf(method, address)
	if wait := p.remaining(bucket, kind, resource); wait > 0 {
		return nil, held(wait)
	}
	response, err := req.Next()
	if err != nil {
		return nil, err
	}
	wait := retryAfter(response)
	if response.StatusCode < http.StatusBadRequest {
		p.holdPolls(response, wait)
		return response, nil
	}
	throttled := response.StatusCode == http.StatusTooManyRequests
	if !throttled && wait == 0 || method == http.MethodGet && p.defects.Has(defect.RetryAfterIgnored) {
		return response, nil
	}
	// How far a refusal reaches depends on who refused: ARM, a resource provider or a busy resource.
	reach := kind
	body, _ := runtime.Payload(response) // an unreadable body only narrows the reach
	switch code := Code(explain("", runtime.NewResponseError(response))); {
	case code == "SubscriptionRequestsThrottled" || bytes.Contains(body, []byte("RetryableErrorDueToTooManyCalls")):
		reach, wait = bucket, cmp.Or(wait, throttledWait)
	case code == "RetryableError" || !throttled:
		reach, wait = resource, cmp.Or(wait, 10*time.Second)
	default:
		wait = cmp.Or(wait, throttledWait)
	}
	p.hold(reach, wait)
	log.FromContext(req.Raw().Context()).Info("Azure asked for a pause",
		"method", method, "resource", Short(address.Path), "status", response.StatusCode, "wait", wait.String())
	return nil, held(wait)
}

// holdPolls honours the Retry-After of a running operation.
func (p *retryAfterPolicy) holdPolls(response *http.Response, wait time.Duration) {
	if wait == 0 {
		return
	}
	next := cmp.Or(response.Header.Get("Azure-AsyncOperation"), response.Header.Get("Location"))
	if next == "" && response.Request.Method == http.MethodGet {
		next = response.Request.URL.String()
	}
	if address, err := url.Parse(next); err == nil && next != "" {
		_, _, resource := scopesOf(http.MethodGet, address)
		p.hold(resource, wait)
	}
}

func (p *retryAfterPolicy) hold(reach scope, wait time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := time.Now()
	maps.DeleteFunc(p.until, func(_ scope, until time.Time) bool { return until.Before(now) })
	if until := now.Add(wait); until.After(p.until[reach]) {
		p.until[reach] = until
	}
}

func (p *retryAfterPolicy) remaining(scopes ...scope) time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	var longest time.Duration
	for _, s := range scopes {
		if until, ok := p.until[s]; ok {
			longest = max(longest, time.Until(until))
		}
	}
	return longest
}

func held(wait time.Duration) error {
	return &requeue.Pending{After: wait, Reason: "Azure asked for a pause between requests", Held: true}
}

// retryAfter returns the wait that a reply asks for, or zero.
func retryAfter(response *http.Response) time.Duration {
	return retryafter.Of(response.Header, time.Now())
}
