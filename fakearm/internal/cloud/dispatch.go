package cloud

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/azsim/azsim/fakearm/internal/armpath"
	"github.com/azsim/azsim/fakearm/internal/doc"
)

// Serve answers a client's request.
func (c *Cloud) Serve(q *Request) *Response {
	response, kind, err := c.handle(q)
	if err != nil {
		return err.response(kind.dialect())
	}
	if q.begun != nil && q.OnBegin != nil {
		q.OnBegin(q.begun)
	}
	c.Advance(c.now)
	if op := response.Operation; op != nil && op.Status != InProgress {
		response.RetryAfter = 0
	}
	if r := response.Resource; r != nil {
		response.Body = r.JSON()
		if r.Etag != "" {
			response.SetHeader("Etag", r.Etag)
		}
	}
	return response
}

// Call makes a request from inside Azure, and returns its operation, if it has one.
func (c *Cloud) Call(caller, method, id string, body doc.Object) (*Operation, *Error) {
	path, _ := armpath.Parse(id)
	cause := c.cause
	defer func() { c.cause = cause }()
	response, _, err := c.handle(&Request{
		Cause: Cause{Caller: caller, Method: method, Action: path.Tail}, Path: path,
		Query: url.Values{"api-version": {"2025-01-01"}}, Body: body,
	})
	if err != nil {
		return nil, err
	}
	return response.Operation, nil
}

func (c *Cloud) handle(q *Request) (*Response, *Kind, *Error) {
	q.Cloud, c.cause = c, q.Cause
	if q.Path.IsPoll() {
		response, err := c.poll(q)
		return response, plainKind, err
	}
	if !q.reads() {
		c.version++
	}
	kind := c.kindOf(q.Path.FullType())
	q.Modelled = kind.Modelled()
	var response *Response
	handler, err := c.route(q, kind)
	if err == nil {
		err = c.config.Screen(q)
	}
	if err == nil {
		response, err = handler(q)
	}
	c.noteOutcome(q, kind, err)
	return response, kind, err
}

func (q *Request) reads() bool { return q.Method == http.MethodGet || q.Method == http.MethodHead }

func (q *Request) methodNotAllowed() *Error {
	return Errorf(http.StatusMethodNotAllowed, "MethodNotAllowed",
		"The requested resource does not support http method '%s'.", q.Method).FromGateway()
}

func (c *Cloud) route(q *Request, kind *Kind) (Handler, *Error) {
	if err := c.locate(q, kind); err != nil {
		return nil, err
	}
	creates := q.Method == http.MethodPut && q.Path.Tail == ""
	switch {
	case q.Resource == nil && q.Method == http.MethodDelete && q.Path.Tail == "" && q.Path.Type != armpath.GroupType:
		return noContent, nil
	case q.Resource == nil && !creates:
		return nil, c.notFound(q.Path)
	case q.Path.Tail != "":
		return c.routeTail(q, kind)
	case q.Method == http.MethodHead:
		return noContent, nil
	case q.Method == http.MethodGet:
		return either(kind.Get, get), nil
	case q.Method == http.MethodDelete:
		return either(kind.Delete, PlainDelete), checkPreconditions(q, kind)
	case q.Method == http.MethodPatch && kind.Patch != nil:
		return kind.Patch, admit(q, kind)
	case q.Method == http.MethodPatch:
		err := admit(q, kind)
		q.Body = q.Resource.Doc.Merged(q.Body)
		return either(kind.Put, PlainPut), err
	case q.Method == http.MethodPost && kind.Post != nil:
		return kind.Post, nil
	case creates:
		err := admit(q, kind)
		q.Body = q.Body.Clone()
		return either(kind.Put, PlainPut), err
	}
	return nil, q.methodNotAllowed()
}

// locate sets the request's Resource and Parent.
func (c *Cloud) locate(q *Request, kind *Kind) (err *Error) {
	if q.Path.Subscription == "" || q.Path.Type == "" && q.Path.Tail == "" {
		return NotModelled(q.Method + " of a provider or a tenant")
	}
	if !kind.Modelled() {
		if err := c.checkStorable(q); err != nil {
			return err
		}
	}
	if q.Resource = c.lookup(q.Path.ID); q.Resource != nil {
		q.Parent = q.Resource.Parent
	} else if q.Path.Type == "" {
		scope, _ := armpath.Parse(q.Path.Scope)
		return c.notFound(scope)
	} else if q.Parent = c.lookup(q.Path.ParentID()); q.Parent == nil && q.Path.Group != "" {
		return c.notFound(q.Path)
	}
	if kind.Find != nil {
		if q.Resource, err = kind.Find(q); err != nil {
			return err
		}
	}
	if q.Resource == nil && q.Parent == nil {
		return c.notFound(q.Path)
	}
	return nil
}

func (c *Cloud) lookup(id string) *Resource {
	if r := c.resources[strings.ToLower(id)]; r != nil {
		return r
	}
	if name, ok := strings.CutPrefix(id, "/subscriptions/"); ok && !strings.Contains(name, "/") {
		return c.subscription(name)
	}
	return nil
}

// notFound blames the outermost thing that is absent (recorded).
func (c *Cloud) notFound(path armpath.Path) *Error {
	kind := c.kindOf(path.FullType())
	parent, ok := armpath.Parse(path.ParentID())
	for ok && parent.Type == "" && parent.Scope != "" { // providers in a row
		parent, ok = armpath.Parse(parent.Scope)
	}
	if !ok || parent.Subscription == "" || c.lookup(parent.ID) != nil {
		return kind.missing(path)
	}
	err := c.notFound(parent)
	if kind.Orphaned != nil && err.Code == "ResourceNotFound" {
		return kind.Orphaned(path)
	}
	return err
}

func (c *Cloud) routeTail(q *Request, kind *Kind) (Handler, *Error) {
	if action := kind.Actions[strings.ToLower(q.Method+" "+q.Path.Tail)]; action != nil {
		return action, nil
	}
	if q.Method == http.MethodGet {
		items := c.kindOf(q.collectionType())
		q.Modelled = items.Modelled()
		if items.List != nil {
			return items.List, nil
		}
		if q.Modelled || c.listsStorage(q) {
			return list, nil
		}
	}
	return nil, q.notModelled()
}

func either(own, plain Handler) Handler {
	if own != nil {
		return own
	}
	return plain
}

func get(q *Request) (*Response, *Error) {
	return &Response{Status: http.StatusOK, Resource: q.Resource}, nil
}

func noContent(*Request) (*Response, *Error) { return &Response{Status: http.StatusNoContent}, nil }

// Unmodelled is the handler of a method that Azure has and the fake lacks.
func Unmodelled(q *Request) (*Response, *Error) { return nil, q.notModelled() }

// Unsupported is the handler of a method that a type does not have.
func Unsupported(q *Request) (*Response, *Error) { return nil, q.methodNotAllowed() }
