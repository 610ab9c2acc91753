package autoscaler

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/arm"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9"

	"github.com/azsim/azsim/internal/retryafter"
)

// connect builds the SDK's clients. They never retry: a repeated write would
// carry a capacity that is no longer the one that was checked.
func connect(config Config, options Options) (*armcompute.ClientFactory, error) {
	client := options.ClientOptions.Clone()
	if client == nil {
		client = &arm.ClientOptions{}
	}
	if len(client.Cloud.Services) == 0 {
		client.Cloud = clouds[strings.ToLower(config.Cloud)]
	}
	credential, err := login(config, options, client.ClientOptions)
	if err != nil {
		return nil, err
	}
	client.Retry.MaxRetries = -1
	client.DisableRPRegistration = true
	client.PerCallPolicies = append([]policy.Policy{&throttleGate{until: map[string]time.Time{}}}, client.PerCallPolicies...)
	return armcompute.NewClientFactory(config.SubscriptionID, serialCredential{newLock(), credential}, client)
}

// A throttledError is a 429, or a request that was not sent because of one.
type throttledError struct {
	until time.Time
	cause error // nil if nothing was sent
}

func (e *throttledError) Error() string {
	if e.cause == nil {
		return "not sent: Azure asked for a pause until " + e.until.UTC().Format(time.TimeOnly)
	}
	return fmt.Sprintf("throttled (429 %s) until %s", codeOf(e.cause), e.until.UTC().Format(time.TimeOnly))
}

func (e *throttledError) Unwrap() error { return e.cause }

// A throttleGate keeps back a request that Azure has throttled, until its Retry-After has passed.
type throttleGate struct {
	mu    sync.Mutex
	until map[string]time.Time // by method and path
}

func (g *throttleGate) Do(request *policy.Request) (*http.Response, error) {
	key := request.Raw().Method + " " + strings.ToLower(request.Raw().URL.Path)
	if until, closed := g.closed(key); closed {
		return nil, &throttledError{until: until}
	}
	reply, err := request.Next()
	if err != nil || reply.StatusCode != http.StatusTooManyRequests {
		return reply, err
	}
	until := time.Now().Add(retryAfter(reply))
	g.mu.Lock()
	defer g.mu.Unlock()
	if until.After(g.until[key]) {
		g.until[key] = until
	}
	return nil, &throttledError{until: until, cause: runtime.NewResponseError(reply)}
}

func (g *throttleGate) closed(key string) (until time.Time, closed bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if until = g.until[key]; time.Now().Before(until) {
		return until, true
	}
	delete(g.until, key)
	return time.Time{}, false
}

// retryAfter returns the pause that a reply asks for, or the usual one. The reply may be nil.
func retryAfter(reply *http.Response) time.Duration {
	if reply == nil {
		return usualPause
	}
	return cmp.Or(retryafter.Of(reply.Header, time.Now()), usualPause)
}

func throttledUntil(err error) (time.Time, bool) {
	if throttled, ok := errors.AsType[*throttledError](err); ok {
		return throttled.until, true
	}
	return time.Time{}, false
}

// refused reports whether a request is known to have had no effect.
func refused(err error) bool {
	_, throttled := throttledUntil(err)
	status := statusOf(err)
	return throttled || status >= http.StatusBadRequest && status < http.StatusInternalServerError && status != http.StatusRequestTimeout
}

func statusOf(err error) int {
	if reply, ok := errors.AsType[*azcore.ResponseError](err); ok {
		return reply.StatusCode
	}
	return 0
}

func codeOf(err error) string {
	if reply, ok := errors.AsType[*azcore.ResponseError](err); ok {
		return reply.ErrorCode
	}
	return ""
}

// providerID spells a resource ID as the cloud provider does: with its group in lower case.
func providerID(resourceID string) string {
	const group = 4 // "", "subscriptions", ID, "resourceGroups", NAME
	parts := strings.Split(resourceID, "/")
	if len(parts) > group {
		parts[group] = strings.ToLower(parts[group])
	}
	return "azure://" + strings.Join(parts, "/")
}
