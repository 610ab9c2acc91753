package gateway

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"strings"

	"github.com/azsim/azsim/harness/trace"
)

// AzureTransport carries caller's requests, whatever their host, to azure.
func (g *Gateway) AzureTransport(caller Caller, azure http.RoundTripper) Transport {
	return func(r *http.Request) (*http.Response, error) {
		body, err := readBody(r)
		if err != nil {
			return nil, err
		}
		call := &trace.ARM{Method: r.Method, URL: r.URL.String(), Sent: g.scheduler.Elapsed(), Header: r.Header.Clone()}
		call.Header.Del("Authorization")
		// The bodies of a login hold its secret and its token.
		management := strings.HasPrefix(strings.ToLower(r.URL.Path), "/subscriptions")
		if management {
			call.Body = body
		}
		return g.pass(&exchange{
			caller: caller, request: r, body: call.Body,
			event: trace.Event{Kind: trace.KindARM, Verb: r.Method, Object: r.URL.Path, ARM: call},
			serve: func(int) reply {
				answer := forward(caller, azure, r, body)
				call.Status, call.ReplyHeader = answer.status, answer.header
				if management {
					call.ReplyBody = answer.body
				}
				return answer
			},
		})
	}
}

func forward(caller Caller, azure http.RoundTripper, r *http.Request, body []byte) reply {
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	defer context.AfterFunc(caller.Life, cancel)()

	out := r.WithContext(ctx)
	if body != nil {
		out.Body = io.NopCloser(bytes.NewReader(body))
	}
	response, err := azure.RoundTrip(out)
	if err != nil {
		return reply{err: err}
	}
	data, err := io.ReadAll(response.Body)
	if err = errors.Join(err, response.Body.Close()); err != nil {
		return reply{err: err}
	}
	return reply{status: response.StatusCode, header: response.Header, body: data}
}
