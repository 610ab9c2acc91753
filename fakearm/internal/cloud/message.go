package cloud

import (
	"bytes"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/azsim/azsim/fakearm/internal/armpath"
	"github.com/azsim/azsim/fakearm/internal/doc"
)

// Request is an authenticated request.
type Request struct {
	Cause
	Path   armpath.Path
	Query  url.Values
	Header http.Header
	// Base is the scheme and host that the client used.
	Base string
	// Body is the request's own copy, which a handler may edit and store.
	Body doc.Object
	// OnBegin is told of the operation that the request starts, before it makes progress.
	OnBegin func(*Operation)
	// Strike, which may be nil, serves [Request.Struck].
	Strike func(effect string) (delay time.Duration, hit bool)
	// Observer marks a look from outside the simulation, which must leave no record.
	Observer bool

	// Cloud, Parent and Resource are set for the handler. Resource is nil for
	// a PUT that creates; for a list it is what holds the items.
	Cloud            *Cloud
	Parent, Resource *Resource
	// Modelled is whether the type, or for a list that of the items, has a model.
	Modelled bool

	begun *Operation
}

// APIVersion returns the api-version parameter. Versions sort as text.
func (q *Request) APIVersion() string { return q.Query.Get("api-version") }

// Struck reports whether a fault has Azure do something that it does only sometimes, and returns the
// fault's delay. Asking fires the fault, so a handler asks only when the answer would make a difference.
func (q *Request) Struck(effect string) (time.Duration, bool) {
	if q.Strike == nil || q.Observer {
		return 0, false
	}
	return q.Strike(effect)
}

// Old returns the stored document, which is nil before the resource exists.
func (q *Request) Old() doc.Object {
	if q.Resource == nil {
		return nil
	}
	return q.Resource.Doc
}

// Store creates the resource that the request names, or replaces its document.
func (q *Request) Store(document doc.Object) *Resource {
	if q.Resource != nil {
		q.Resource.Doc = document
		return q.Resource
	}
	return q.Parent.Add(q.Path.ID[len(q.Path.ParentID()):], document)
}

// Response is an answer.
type Response struct {
	Status int
	// Header has canonical names, and may be nil.
	Header http.Header
	// Body must not be changed: it may be a resource's cached view.
	Body       []byte
	RetryAfter time.Duration
	ErrorCode  string
	// Resource, if set, becomes the body once whatever is due at once has happened.
	Resource *Resource
	// Items and NextLink are a list's, from which Body was made.
	Items    [][]byte
	NextLink string
	// Instances is how many of a scale set's instances the request touched.
	Instances int
	// Operation is the one that the client is told to poll.
	Operation *Operation
}

// OK answers 200 with a document.
func OK(body doc.Object) *Response { return &Response{Status: http.StatusOK, Body: body.JSON()} }

// Values answers 200 with a list of one page.
func Values(items []doc.Object) *Response { return OK(doc.Object{"value": doc.Array(items)}) }

// SetHeader sets a header by its canonical name.
func (r *Response) SetHeader(name, value string) {
	if r.Header == nil {
		r.Header = http.Header{}
	}
	r.Header[name] = []string{value}
}

// Join makes the body from Items and NextLink.
func (r *Response) Join() {
	end := []byte("]}")
	if r.NextLink != "" {
		end = append([]byte("],"), doc.Object{"nextLink": r.NextLink}.JSON()[1:]...)
	}
	r.Body = slices.Concat([]byte(`{"value":[`), bytes.Join(r.Items, []byte(",")), end)
}
