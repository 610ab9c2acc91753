package fakearm

import (
	"cmp"
	"errors"
	"io"
	"maps"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/gorilla/mux"

	"github.com/azsim/azsim/fakearm/internal/armpath"
	"github.com/azsim/azsim/fakearm/internal/authorization"
	"github.com/azsim/azsim/fakearm/internal/cloud"
	"github.com/azsim/azsim/fakearm/internal/doc"
	"github.com/azsim/azsim/fakearm/internal/graph"
	"github.com/azsim/azsim/fakearm/internal/login"
	"github.com/azsim/azsim/fakearm/internal/resources"
)

// maxBody is Resource Manager's documented limit.
const maxBody = 4 << 20

// route is how one family of paths is served. Its answer runs under the server's lock.
type route struct {
	// public routes need neither a token nor an api-version.
	public bool
	answer func(*exchange) *cloud.Response
}

func (s *Server) newRouter() http.Handler {
	handle := func(public bool, answer func(*exchange) *cloud.Response) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { s.serve(w, r, route{public, answer}) })
	}
	configuration := handle(true, func(x *exchange) *cloud.Response {
		return login.Configuration(x.base, mux.Vars(x.request)["tenant"])
	})
	metadata := handle(true, func(x *exchange) *cloud.Response { return login.Metadata(x.base, x.query.Get("api-version")) })
	instance := handle(true, func(x *exchange) *cloud.Response { return login.Instance(x.base, x.query) })
	token := handle(true, func(x *exchange) *cloud.Response { return s.authority.Token(x.body) })

	// Clients join scopes to base URLs with doubled slashes, and Azure does not redirect them.
	router := mux.NewRouter().SkipClean(true)
	router.MatcherFunc(startsWith(armpath.SubscriptionType)).Handler(handle(false, s.answerResourceManager))
	router.MatcherFunc(startsWith("providers")).Handler(handle(false, s.answerTenant))
	router.Handle("/metadata/endpoints", metadata)
	router.Handle("/common/discovery/instance", instance)
	// The metadata's login endpoint ends in /adfs, and some clients put a tenant after that.
	for _, tenant := range []string{"/{tenant}", "/adfs/{tenant}"} {
		router.Handle(tenant+"/.well-known/openid-configuration", configuration)
		router.Handle(tenant+"/v2.0/.well-known/openid-configuration", configuration)
		router.Handle(tenant+"/oauth2/token", token).Methods(http.MethodPost)
		router.Handle(tenant+"/oauth2/v2.0/token", token).Methods(http.MethodPost)
	}
	router.Handle("/tenants", handle(false, func(*exchange) *cloud.Response {
		return cloud.Values([]doc.Object{{"id": "/tenants/" + Tenant, "tenantId": Tenant, "tenantCategory": "Home"}})
	})).Methods(http.MethodGet)
	router.NotFoundHandler = handle(true, func(x *exchange) *cloud.Response {
		return cloud.Errorf(http.StatusNotFound, "NotFound", "No route answers %s %s.", x.request.Method, x.request.URL.Path).Response()
	})
	router.MethodNotAllowedHandler = router.NotFoundHandler
	return router
}

// startsWith matches a path by its first segment.
func startsWith(segment string) mux.MatcherFunc {
	return func(r *http.Request, _ *mux.RouteMatch) bool {
		first, _, _ := strings.Cut(strings.TrimLeft(r.URL.Path, "/"), "/")
		return strings.EqualFold(first, segment)
	}
}

func isGraph(path string) bool { return strings.EqualFold("/"+strings.Trim(path, "/"), graph.Path) }

// answerTenant answers for a provider outside any subscription.
func (s *Server) answerTenant(x *exchange) *cloud.Response {
	method := x.request.Method
	path, _ := armpath.Parse("/subscriptions/any" + x.request.URL.Path)
	kind := strings.TrimSuffix(path.FullType(), "/") + strings.TrimSuffix("/"+path.Tail, "/")
	var response *cloud.Response
	err := cloud.NotModelled(method + " " + kind + " of a tenant")
	switch {
	case method == http.MethodPost && isGraph(x.request.URL.Path):
		response, err = graph.Query(s.cloud, x.document, s.pageSize())
	case method == http.MethodGet && strings.EqualFold(kind, authorization.DefinitionType):
		response, err = authorization.ReadRoles(s.cloud, "", path.Name, x.query.Get("$filter"))
	}
	if err != nil {
		return s.cloud.Refuse(cloud.Cause{Caller: x.caller, Method: method}, err)
	}
	return response
}

// answerResourceManager answers what is about no resource, and leaves the rest to the cloud.
func (s *Server) answerResourceManager(x *exchange) *cloud.Response {
	path, method := x.path, x.request.Method
	switch provider := path.Type == "" && path.Namespace != ""; {
	case path.Subscription == "" && method == http.MethodGet:
		return cloud.Values([]doc.Object{resources.Subscription(Subscription)})
	case provider && (path.Tail == "" && method == http.MethodGet || path.Tail == "register" && method == http.MethodPost):
		if err := s.cloud.CheckNamespace(path.Namespace); err != nil {
			return s.cloud.Refuse(cloud.Cause{Caller: x.caller, Method: method}, err)
		}
		return cloud.OK(resources.Provider(s.cloud, path.Subscription, path.Namespace))
	}
	request := &cloud.Request{
		Cause: cloud.Cause{Caller: x.caller, Method: method, Action: x.target.Action},
		Path:  path, Query: x.query, Header: x.request.Header, Base: x.base, Body: x.document, Observer: x.readOnly,
	}
	if len(s.faults.active) == 0 {
		return s.cloud.Serve(request)
	}
	request.OnBegin = func(op *cloud.Operation) { s.faults.strikeOperation(x.call(s.cloud.Now()), op) }
	request.Strike = func(effect string) (time.Duration, bool) {
		return s.faults.strike(x.call(s.cloud.Now()), Effect(effect))
	}
	return s.cloud.Serve(request)
}

// forward answers a request that a template deployment makes. Faults can refuse it or strike its operation.
func (s *Server) forward(q *cloud.Request) (*cloud.Response, *cloud.Error) {
	c := call{now: s.cloud.Now(), method: q.Method, caller: q.Caller, target: describe(q.Method, q.Path)}
	if refusal := s.faults.refusal(c, q.Path); refusal != nil {
		return nil, refusal
	}
	q.OnBegin = func(op *cloud.Operation) { s.faults.strikeOperation(c, op) }
	return s.cloud.Forward(q)
}

// readBody reads a request's body, and stops at the limit.
func readBody(r *http.Request) ([]byte, *cloud.Error) {
	if r.Body == nil || r.Body == http.NoBody {
		return nil, nil
	}
	body, err := io.ReadAll(http.MaxBytesReader(nil, r.Body, maxBody))
	if tooLarge := new(http.MaxBytesError); errors.As(err, &tooLarge) {
		return nil, cloud.Errorf(http.StatusRequestEntityTooLarge, "RequestContentTooLarge",
			"The request content size exceeds the maximum size of 4 MB.").FromGateway()
	} else if err != nil {
		return nil, cloud.InvalidContent(err.Error())
	}
	return body, nil
}

// baseURL is the scheme and host that the client used, which polling URLs must share.
func baseURL(r *http.Request) string {
	scheme := "http"
	if r.TLS != nil {
		scheme = "https"
	}
	return cmp.Or(r.URL.Scheme, scheme) + "://" + cmp.Or(r.Host, r.URL.Host, Host)
}

var jsonContentType = []string{"application/json; charset=utf-8"}

// send writes an answer. Azure's clock runs speed times faster than the client's.
func send(w http.ResponseWriter, r *http.Request, response *cloud.Response, speed float64) {
	header := w.Header()
	maps.Copy(header, response.Header)
	if response.RetryAfter > 0 {
		wait := scale(response.RetryAfter, 1/speed)
		header.Set("Retry-After", strconv.FormatInt(int64((wait+time.Second-1)/time.Second), 10))
		if speed != 1 {
			header.Set("Retry-After-Ms", strconv.FormatInt(int64((wait+time.Millisecond-1)/time.Millisecond), 10))
		}
	}
	if len(response.Body) > 0 {
		header["Content-Type"], header["Content-Length"] = jsonContentType[:1:1], []string{strconv.Itoa(len(response.Body))}
	}
	w.WriteHeader(response.Status)
	if len(response.Body) > 0 && r.Method != http.MethodHead {
		_, _ = w.Write(response.Body) // a client that has left cannot be told
	}
}
