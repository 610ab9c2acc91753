package realazure

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"
)

// transport is the only way from a run to Azure.
type transport struct {
	next     http.RoundTripper
	endpoint *url.URL
	refused  func(error)

	mutex   sync.Mutex
	guard   *guard
	closed  bool
	writing sync.WaitGroup
}

func (t *transport) RoundTrip(request *http.Request) (*http.Response, error) {
	body, err := readAll(request.Body)
	if err != nil {
		return nil, err
	}
	out, err := t.admit(request, body)
	if errors.Is(err, errClosed) {
		return nil, err
	} else if err != nil {
		t.refused(err)
		return refusal(request, err), nil
	}
	ctx := request.Context()
	if out.isWrite() {
		defer t.writing.Done()
		if out.target.Type == "resourceGroups" {
			// Were this abandoned, the group might appear after cleanup had looked for it.
			ctx = context.WithoutCancel(ctx)
		}
	}
	sent := request.Clone(ctx)
	sent.URL.Path, sent.URL.RawPath, sent.URL.RawQuery = out.path, "", out.query
	sent.Header.Del("Accept-Encoding") // the reply has to be readable here
	sent.Header.Del("Content-Length")
	sent.Body, sent.GetBody, sent.ContentLength = nil, nil, int64(len(out.body))
	if out.body != "" {
		sent.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(out.body)), nil }
		sent.Body, _ = sent.GetBody()
	}
	response, err := t.next.RoundTrip(sent)
	if err != nil {
		return nil, err
	}
	reply, err := readAll(response.Body)
	if err != nil {
		return nil, err
	}

	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.guard.settle(out, response.StatusCode, reply)
	for _, values := range response.Header {
		for i := range values {
			values[i] = t.guard.fromReal(values[i])
		}
	}
	return withBody(response, request, t.guard.scenarioBody(out.target, reply)), nil
}

var errClosed = errors.New("the run has ended")

func (t *transport) admit(request *http.Request, body string) (*outbound, error) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	host := func(u *url.URL) string { return strings.TrimSuffix(strings.ToLower(u.Host), ":443") }
	switch {
	case t.closed:
		return nil, errClosed
	case request.URL.Scheme != t.endpoint.Scheme || host(request.URL) != host(t.endpoint):
		return nil, fmt.Errorf("%s to %s://%s is refused: this run talks only to %s",
			request.Method, request.URL.Scheme, request.URL.Host, t.endpoint.Host)
	}
	out, err := t.guard.admit(request.Method, request.URL.Path, body)
	if err != nil {
		return nil, err
	}
	if out.query = t.guard.realQuery(request.URL.RawQuery); out.isWrite() {
		t.writing.Add(1)
	}
	return out, nil
}

// close refuses further requests, waits for the writes under way, and returns
// the groups that may have been created.
func (t *transport) close() []string {
	t.mutex.Lock()
	t.closed = true
	t.mutex.Unlock()
	t.writing.Wait()
	return t.guard.created
}

// refusal is an answer and not an error, which the SDK would retry.
func refusal(request *http.Request, cause error) *http.Response {
	message, _ := json.Marshal(cause.Error()) // a string always encodes
	response := &http.Response{
		StatusCode: http.StatusForbidden, Status: "403 Forbidden", Proto: "HTTP/1.1", ProtoMajor: 1, ProtoMinor: 1,
		Header: http.Header{"Content-Type": {"application/json"}},
	}
	return withBody(response, request, fmt.Sprintf(`{"error":{"code":"RefusedByGuard","message":%s}}`, message))
}

// withBody also gives the response the caller's own request, from which pollers
// take the URL of the resource.
func withBody(response *http.Response, request *http.Request, body string) *http.Response {
	response.Request, response.Body, response.ContentLength = request, io.NopCloser(strings.NewReader(body)), int64(len(body))
	response.Header.Set("Content-Length", strconv.Itoa(len(body)))
	return response
}

func readAll(body io.ReadCloser) (string, error) {
	if body == nil {
		return "", nil
	}
	data, err := io.ReadAll(body)
	return string(data), errors.Join(err, body.Close())
}
