package cloud

import (
	"net/http"
	"strings"

	"github.com/azsim/azsim/fakearm/internal/armpath"
	"github.com/azsim/azsim/fakearm/internal/doc"
)

// Handler answers a request. One that returns an error has changed nothing.
type Handler func(*Request) (*Response, *Error)

// Kind is a resource type: a table row and the hooks that it needs. Every
// field but Type may be left out, which gives plain behaviour.
type Kind struct {
	// Type is like "Microsoft.Network/virtualNetworks/subnets". With "*" after
	// the provider, the row serves all of its types that have none.
	Type    string
	Dialect *Dialect
	// Hidden resources are parts of another: they cause no events and are not inspected.
	Hidden bool
	// Stateless resources show no provisioningState.
	Stateless bool

	// Find replaces the look-up of the resource that a request names.
	Find func(*Request) (*Resource, *Error)
	// Missing is the 404 for an absent resource, and Orphaned for an absent parent.
	Missing, Orphaned func(armpath.Path) *Error
	// Put also serves a PATCH, as a PUT of the merged document, unless Patch is set.
	Get, List, Put, Patch, Post, Delete Handler
	// Actions are keyed by method and last word, in lower case: "post start".
	Actions map[string]Handler

	// Render completes a view, which starts as a copy of the stored document.
	Render func(r *Resource, view doc.Object)
	// Removed is called once the resource has left the store.
	Removed func(*Resource)
}

// Dialect is how one provider speaks.
type Dialect struct {
	// Status and Result are the collections of the two polling URLs. With no
	// Result, the second URL is the first with monitor=true.
	Status, Result string
	// Timed status bodies have a name and times.
	Timed bool
	// AlwaysDetails errors have "details" even when empty. BareErrors have no envelope.
	AlwaysDetails, BareErrors bool
	// ChildMissing is the 404 for an absent child of a parent that exists.
	ChildMissing func(armpath.Path) *Error
	// EtagMismatch is the 412 for a wrong If-Match.
	EtagMismatch func(r *Resource, sent string) *Error
	// Retag gives a resource that has an etag a new one.
	Retag func(*Resource)
}

var (
	plainDialect = &Dialect{}
	plainKind    = &Kind{Type: "*"}
)

func (k *Kind) dialect() *Dialect {
	if k.Dialect == nil {
		return plainDialect
	}
	return k.Dialect
}

// Modelled reports whether the row is the type's own.
func (k *Kind) Modelled() bool { return !strings.HasSuffix(k.Type, "*") }

func (k *Kind) missing(path armpath.Path) *Error {
	switch {
	case k.Missing != nil:
		return k.Missing(path)
	case path.Type == armpath.GroupType:
		return groupNotFound(path.Group)
	case strings.Contains(path.Type, "/") && k.dialect().ChildMissing != nil:
		return k.dialect().ChildMissing(path)
	}
	return ResourceNotFound(path)
}

// PlainPut stores the document at once.
func PlainPut(q *Request) (*Response, *Error) {
	r := q.Store(q.Body)
	r.State = Succeeded
	return q.Written(r), nil
}

// PlainDelete removes the resource at once.
func PlainDelete(q *Request) (*Response, *Error) {
	q.Cloud.Remove(q.Resource)
	return &Response{Status: http.StatusOK}, nil
}
