package fakearm

import (
	"bytes"
	"cmp"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/azsim/azsim/fakearm/internal/armpath"
	"github.com/azsim/azsim/fakearm/internal/cloud"
	"github.com/azsim/azsim/fakearm/internal/doc"
	"github.com/azsim/azsim/fakearm/internal/template"
)

// exchange is one request on its way through the server.
type exchange struct {
	access
	request   *http.Request
	header    http.Header // of the reply
	base      string
	path      armpath.Path
	query     url.Values
	target    Target
	principal string
	body      []byte
	document  doc.Object
}

func (x *exchange) call(now time.Time) call {
	return call{now: now, method: x.request.Method, caller: x.caller, target: x.target}
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request, route route) {
	x := &exchange{request: r, header: w.Header(), base: baseURL(r), query: r.URL.Query()}
	inProcess, _ := w.(*recorder)
	if inProcess != nil {
		x.access = inProcess.access
	}
	if path, ok := armpath.Parse(r.URL.Path); ok {
		x.path, x.target = path, describe(r.Method, path)
	} else {
		x.target = Describe(r.Method, r.URL)
	}
	response, err := s.process(x, route, s.admit(x, route))
	switch {
	case err == nil:
		send(w, r, response, s.options.Speed)
	case inProcess != nil:
		inProcess.err = err
	default:
		panic(http.ErrAbortHandler) // how net/http is told to break the connection
	}
}

// admit does the work that needs no lock: it authenticates the request and decodes its body.
func (s *Server) admit(x *exchange, route route) (refusal *cloud.Error) {
	r := x.request
	if x.readOnly && r.Method != http.MethodGet && r.Method != http.MethodHead {
		return cloud.Errorf(http.StatusForbidden, "AuthorizationFailed", "The observer can only read.").FromGateway()
	}
	if authorization := r.Header.Get("Authorization"); x.inProcess && authorization == "Bearer fake_token" {
		x.principal = "fake"
	} else if !route.public && !x.private {
		if x.principal, refusal = s.authority.Authenticate(authorization); refusal != nil {
			x.header.Set("WWW-Authenticate", `Bearer authorization_uri="`+x.base+"/"+Tenant+`", error="invalid_token"`)
			return refusal
		}
	}
	x.caller = cmp.Or(x.caller, x.principal)
	if x.body, refusal = readBody(r); refusal != nil || route.public {
		return refusal
	}
	if x.query.Get("api-version") == "" {
		return cloud.BadRequest("MissingApiVersionParameter",
			"The api-version query parameter (?api-version=) is required for all requests.").FromGateway()
	}
	if body := bytes.TrimSpace(x.body); len(body) > 0 && string(body) != "null" {
		if strings.EqualFold(x.path.FullType(), template.DeploymentType) {
			body = template.StrictJSON(body)
		}
		var err error
		if x.document, err = doc.Parse(body); err != nil {
			return cloud.InvalidContent(err.Error())
		}
	}
	return nil
}

// process takes a request through faults, throttling and its route. An error is a broken connection.
func (s *Server) process(x *exchange, route route, refusal *cloud.Error) (response *cloud.Response, err error) {
	s.lock()
	defer s.mu.Unlock()
	if !x.private {
		defer func() { s.log.add(s.cloud.Now(), x, response) }()
	}
	switch {
	case refusal != nil:
		return refusal.Response(), nil
	case x.readOnly:
		return route.answer(x), nil
	}
	if err := s.faults.delay(x.request.Context(), x.call(s.cloud.Now()), s.options.Speed); err != nil {
		return nil, err
	}
	now := s.cloud.Now()
	if refusal = s.faults.refusal(x.call(now), x.path); refusal == nil && x.path.Subscription != "" && !x.private {
		refusal = s.throttle.Admit(now, x.principal, x.request.Method, x.path, x.header)
	}
	if refusal != nil {
		return refusal.Response(), nil
	}
	response = route.answer(x)
	s.throttle.Charge(now, x.request.Method, x.path, max(response.Instances, len(response.Items)), x.header)
	if x.request.Method == http.MethodGet && !route.public && !x.target.Poll && !x.private {
		response = s.distort(x, response)
	}
	if response.Status < http.StatusMultipleChoices && !x.target.Poll {
		s.scheduleChanges(x, response.Operation)
	}
	return s.faults.loseReply(x.call(now), x.path, response)
}

// requestURI is the key of a read: its path, in any case, and its query.
func (x *exchange) requestURI() string {
	return strings.ToLower(x.request.URL.Path) + "?" + x.request.URL.RawQuery
}
