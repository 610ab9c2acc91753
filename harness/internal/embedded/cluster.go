package embedded

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tidwall/sjson"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/audit"
	"k8s.io/apiserver/pkg/endpoints/filters"
	"k8s.io/apiserver/pkg/endpoints/request"

	"github.com/azsim/azsim/harness/internal/apiserver"
)

// cluster is one set of objects behind the backend's handlers. It holds no
// lock while it serves, which is what makes Do re-entrant: as with etcd, only
// single operations on the database are atomic.
type cluster struct {
	data   *database
	custom atomic.Pointer[customResources]
	// decoded holds the shortcut's *decoded objects by key.
	decoded sync.Map
}

func (c *cluster) Do(in apiserver.Request) (apiserver.Response, error) {
	target, info, err := in.Describe()
	if err != nil {
		return apiserver.Failure(http.StatusBadRequest, metav1.StatusReasonBadRequest, err.Error()), nil
	}
	if refusal, refused := apiserver.Refuse(info); refused {
		return refusal, nil
	}
	handle := func(in apiserver.Request) (apiserver.Response, error) { return c.handle(in, target, info) }
	resource := schema.GroupResource{Group: info.APIGroup, Resource: info.Resource}
	switch {
	case resource == apiserver.CRDs && in.Method != http.MethodGet:
		return c.writeDefinition(in, info, handle)
	case c.Definitions()[resource].Converts():
		return conversions.Serve(in, handle)
	default:
		return handle(in)
	}
}

func (c *cluster) handle(in apiserver.Request, target *url.URL, info *request.RequestInfo) (_ apiserver.Response, err error) {
	defer func() {
		if reason := recover(); reason != nil {
			err = fmt.Errorf("the embedded API server panicked on %s %s: %v", in.Method, in.URI, reason)
		}
	}()
	handler, err := c.route(info)
	if err != nil {
		return apiserver.Response{}, err
	}
	if handler == nil {
		return notServed(info), nil
	}

	ctx := request.WithRequestInfo(&call{Context: context.Background(), data: c.data, definitions: c.Definitions(), admit: in.Admit}, info)
	ctx = audit.WithAuditContext(request.WithUser(ctx, apiserver.Administrator)) // PATCH panics without an audit context
	serve := func() apiserver.Response {
		out := &recorder{header: http.Header{}, status: http.StatusOK}
		filters.WithWarningRecorder(handler).ServeHTTP(out, (&http.Request{
			Method: in.Method, URL: target, RequestURI: in.URI,
			Header:        http.Header{"Accept": {in.Accept}, "Content-Type": {in.ContentType}, "User-Agent": {in.UserAgent}},
			Body:          io.NopCloser(bytes.NewReader(in.Body)),
			ContentLength: int64(len(in.Body)),
		}).WithContext(ctx))
		return apiserver.NewResponse(out.status, out.header, out.body)
	}
	if response, err := c.shortcut(ctx, in, target.Query(), info, serve); err == nil {
		return response, nil
	}
	return serve(), nil
}

func (c *cluster) Definitions() apiserver.Definitions { return c.custom.Load().byResource }

func (c *cluster) Stored(resource schema.GroupResource, namespace, name string) ([]byte, error) {
	entry := c.data.get(apiserver.StorageKey(resource, namespace, name))
	if entry == nil {
		return nil, nil
	}
	return withRevision(entry.Value, entry.ModRevision)
}

func withRevision(document []byte, revision int64) ([]byte, error) {
	return sjson.SetBytes(document, "metadata.resourceVersion", strconv.FormatInt(revision, 10))
}

func (c *cluster) Close() error { return nil }

// call is the root context of a request. It leads the shared handlers to the
// right cluster and to the request's webhooks.
type call struct {
	context.Context
	data        *database
	definitions apiserver.Definitions
	admit       apiserver.AdmitFunc
}

type callKey struct{}

func callFrom(ctx context.Context) *call { return ctx.Value(callKey{}).(*call) }

func (c *call) Value(key any) any {
	if key == (callKey{}) {
		return c
	}
	return nil
}

// Deadline claims a deadline that is never enforced. The handlers give each
// write 34 seconds of wall time unless its context already ends sooner, and a
// paused simulation may hold a write in admission for much longer.
func (*call) Deadline() (time.Time, bool) { return time.Time{}, true }

// recorder is the http.ResponseWriter of one request.
type recorder struct {
	header http.Header
	status int
	body   []byte
}

func (r *recorder) Header() http.Header    { return r.header }
func (r *recorder) WriteHeader(status int) { r.status = status }

func (r *recorder) Write(data []byte) (int, error) {
	r.body = append(r.body, data...)
	return len(data), nil
}
