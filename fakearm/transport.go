package fakearm

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/arm"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"

	"github.com/azsim/azsim/internal/armselect"
)

// outsider is the caller behind [Server.Outsider], and behind faults that change resources.
const outsider = armselect.Outsider

// access says how a request reached the server, and so what it may do.
type access struct {
	server *Server
	// inProcess requests may carry the token of azcore's fake credential.
	inProcess bool
	// caller, if set, replaces the token's principal in rules, events and the log.
	caller string
	// private requests need no token, and skip throttling and the log. readOnly ones skip faults too.
	private, readOnly bool
}

// ServeHTTP answers a request. It breaks the connection to lose a reply.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) { s.router.ServeHTTP(w, r) }

// RoundTrip answers a request in process, whatever its host.
func (s *Server) RoundTrip(r *http.Request) (*http.Response, error) {
	return access{server: s, inProcess: true}.RoundTrip(r)
}

// Do is RoundTrip, for the Azure SDK.
func (s *Server) Do(r *http.Request) (*http.Response, error) { return s.RoundTrip(r) }

// As is like the server's own transport, but rules, events and the log know
// its requests by the name caller, whichever principal has logged in.
func (s *Server) As(caller string) http.RoundTripper {
	return access{server: s, inProcess: true, caller: caller}
}

// Observer returns a transport that reads without leaving a trace: it needs no
// token, and meets no throttling, fault or log. It refuses writes.
func (s *Server) Observer() http.RoundTripper {
	return access{server: s, caller: "observer", private: true, readOnly: true}
}

// Outsider is like Observer, but can write, as someone in the portal might.
// Events name its caller "outsider". It meets only the faults whose Caller is
// exactly "outsider" or "user".
func (s *Server) Outsider() http.RoundTripper {
	return access{server: s, caller: outsider, private: true}
}

// ClientOptions returns options that point an SDK client at the server, in process. The
// azcore.ClientOptions that they embed point an azidentity credential at it too.
func (s *Server) ClientOptions() *arm.ClientOptions {
	return &arm.ClientOptions{ClientOptions: azcore.ClientOptions{Transport: s}}
}

// Credential returns a credential whose requests come from the named principal. Its token never expires.
func (s *Server) Credential(principal string) azcore.TokenCredential {
	return credential(s.authority.Issue(principal, time.Time{}))
}

type credential string

func (c credential) GetToken(context.Context, policy.TokenRequestOptions) (azcore.AccessToken, error) {
	return azcore.AccessToken{Token: string(c), ExpiresOn: time.Date(9999, time.January, 1, 0, 0, 0, 0, time.UTC)}, nil
}

func (a access) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.Body != nil {
		defer func() { _ = r.Body.Close() }() // it has been read, or is not wanted
	}
	if err := r.Context().Err(); err != nil {
		return nil, err
	}
	w := &recorder{access: a, header: http.Header{}, status: http.StatusOK}
	a.server.router.ServeHTTP(w, r)
	if w.err != nil {
		return nil, w.err
	}
	return w.response(r), nil
}

// recorder is the http.ResponseWriter of a request in process.
type recorder struct {
	access access
	header http.Header
	status int
	body   []byte
	// err stands for a broken connection.
	err error
}

func (w *recorder) Header() http.Header    { return w.header }
func (w *recorder) WriteHeader(status int) { w.status = status }

func (w *recorder) Write(data []byte) (int, error) {
	w.body = append(w.body, data...)
	return len(data), nil
}

func (w *recorder) response(r *http.Request) *http.Response {
	response := &http.Response{
		Status: fmt.Sprintf("%d %s", w.status, http.StatusText(w.status)), StatusCode: w.status,
		Proto: "HTTP/1.1", ProtoMajor: 1, ProtoMinor: 1, Header: w.header, Request: r,
		Body: http.NoBody, ContentLength: int64(len(w.body)),
	}
	if len(w.body) > 0 {
		response.Body = io.NopCloser(bytes.NewReader(w.body))
	}
	return response
}
