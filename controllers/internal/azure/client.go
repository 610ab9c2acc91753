// Package azure is the controllers' way to Azure Resource Manager: the SDK's
// pipeline, pollers and models, with Retry-After enforced and retries left to
// the work queue.
//
// Resources are addressed by ID, so that one implementation of futures serves
// every type, including those whose SDK module is not a dependency.
package azure

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"slices"
	"sync"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/arm"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/streaming"

	"github.com/azsim/azsim/controllers/credential"
	"github.com/azsim/azsim/controllers/defect"
)

// requestTimeout is a little over the minute after which ARM itself gives up.
const requestTimeout = 90 * time.Second

// Clients makes one [Client] for each identity. They share their Retry-After holds.
type Clients struct {
	factory credential.Factory
	options *arm.ClientOptions

	shortages shortages

	mu      sync.Mutex
	clients map[credential.Identity]*Client
}

// NewClients returns the clients of one process. Nil options mean the public cloud.
func NewClients(factory credential.Factory, options *arm.ClientOptions, defects defect.Set) *Clients {
	var own arm.ClientOptions
	if options != nil {
		own = *options
	}
	own.DisableRPRegistration = true
	own.Retry = policy.RetryOptions{MaxRetries: -1, TryTimeout: requestTimeout}
	own.PerCallPolicies = append(slices.Clone(own.PerCallPolicies), newRetryAfterPolicy(defects))
	return &Clients{
		factory: factory, options: &own, clients: map[credential.Identity]*Client{},
		shortages: shortages{byID: map[string]shortage{}},
	}
}

// For returns the client that logs in as identity.
func (c *Clients) For(identity credential.Identity) (*Client, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if client, ok := c.clients[identity]; ok {
		return client, nil
	}
	cred, err := c.factory(identity)
	if err != nil {
		return nil, fmt.Errorf("credential of client %s: %w", identity.ClientID, err)
	}
	inner, err := arm.NewClient("azsim-provider", "v1.0.0", cred, c.options)
	if err != nil {
		return nil, err
	}
	c.clients[identity] = &Client{arm: inner, shortages: &c.shortages}
	return c.clients[identity], nil
}

// Client sends requests as one identity.
type Client struct {
	arm       *arm.Client
	shortages *shortages
	sizes     sync.Map // of *Sizes, by subscription and location
}

// Request is one request to ARM. The api-version follows from Path.
type Request struct {
	Method string
	Path   string // a resource ID, or one with a collection or an action after it
	Query  url.Values
	Header http.Header
	Body   any // an SDK model or json.RawMessage; nil for none
}

// Do sends a request that starts no long-running operation, and returns the reply's body.
func (c *Client) Do(ctx context.Context, request Request) (json.RawMessage, error) {
	response, err := c.send(ctx, request)
	if err != nil {
		return nil, err
	}
	return runtime.Payload(response)
}

func (c *Client) send(ctx context.Context, request Request) (*http.Response, error) {
	query := url.Values{"api-version": {apiVersion(request.Path)}}
	maps.Copy(query, request.Query)
	address := runtime.JoinPaths(c.arm.Endpoint(), (&url.URL{Path: request.Path}).EscapedPath())
	address, err := runtime.EncodeQueryParams(address + "?" + query.Encode())
	if err != nil {
		return nil, err
	}
	return c.sendTo(ctx, address, request)
}

func (c *Client) sendTo(ctx context.Context, address string, request Request) (*http.Response, error) {
	req, err := runtime.NewRequest(ctx, request.Method, address)
	if err != nil {
		return nil, err
	}
	maps.Copy(req.Raw().Header, request.Header)
	req.Raw().Header.Set("Accept", "application/json")
	if request.Body != nil {
		body, err := json.Marshal(request.Body)
		if err != nil {
			return nil, err
		}
		if err := req.SetBody(streaming.NopCloser(bytes.NewReader(body)), "application/json"); err != nil {
			return nil, err
		}
	}
	response, err := c.arm.Pipeline().Do(req)
	if err != nil {
		return nil, err
	}
	if request.Method != http.MethodGet {
		log.FromContext(ctx).Info("Wrote to Azure",
			"method", request.Method, "resource", Short(request.Path), "status", response.StatusCode)
	}
	if response.StatusCode >= http.StatusMultipleChoices {
		return nil, explain(request.Method+" "+Short(request.Path), runtime.NewResponseError(response))
	}
	return response, nil
}

// Get reads a resource. It returns nil, and no error, if ARM answers 404.
func Get[T any](ctx context.Context, c *Client, id string, query url.Values) (*T, error) {
	body, err := c.Do(ctx, Request{Method: http.MethodGet, Path: id, Query: query})
	if IsNotFound(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return Decode[T](body)
}

// Decode parses the body of a reply.
func Decode[T any](body json.RawMessage) (*T, error) {
	value := new(T)
	if err := json.Unmarshal(body, value); err != nil {
		return nil, fmt.Errorf("decoding ARM's reply: %w", err)
	}
	return value, nil
}

// List reads every page of a collection.
func List[T any](ctx context.Context, c *Client, path string, query url.Values) ([]T, error) {
	request := Request{Method: http.MethodGet, Path: path, Query: query}
	var items []T
	response, err := c.send(ctx, request)
	for err == nil {
		var page struct {
			Value    []T    `json:"value"`
			NextLink string `json:"nextLink"`
		}
		if err := runtime.UnmarshalAsJSON(response, &page); err != nil {
			return nil, err
		}
		items = append(items, page.Value...)
		if page.NextLink == "" {
			return items, nil
		}
		response, err = c.sendTo(ctx, page.NextLink, request)
	}
	return nil, err
}

// IfMatch returns the header that makes a write fail if the resource has
// changed since it was read with this etag. An empty etag gives none.
func IfMatch(etag string) http.Header {
	if etag == "" {
		return nil
	}
	return http.Header{"If-Match": {etag}}
}

// WithInstanceView is the query that adds power states to machines.
func WithInstanceView() url.Values { return url.Values{"$expand": {"instanceView"}} }

// Envelope is what all resources have in common.
type Envelope struct {
	Etag       string            `json:"etag"`
	Tags       map[string]string `json:"tags"`
	Properties struct {
		ProvisioningState string `json:"provisioningState"`
	} `json:"properties"`
}

// Broken reports whether the last operation on a resource in this state did not finish.
func Broken[S ~string](state S) bool { return state == "Failed" || state == "Canceled" }

// Busy reports whether an operation is running on a resource in this state.
// ARM's contract makes every state but three mean that.
func Busy[S ~string](state S) bool { return state != "" && state != "Succeeded" && !Broken(state) }
