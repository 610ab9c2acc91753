// Package generic makes a resource type from a short description: its defaults,
// its checks, its actions and how long each operation takes. Users' own types are
// made in this way, and so are storage accounts, key vaults and galleries.
package generic

import (
	"net/http"
	"strings"
	"time"

	"github.com/azsim/azsim/fakearm/internal/authorization"
	"github.com/azsim/azsim/fakearm/internal/cloud"
	"github.com/azsim/azsim/fakearm/internal/doc"
)

const retryAfter = 5 * time.Second

var dialect = &cloud.Dialect{Status: "operationStatuses", Result: "operationResults", Timed: true}

// Type describes a resource type.
type Type struct {
	// Name is like "Microsoft.Storage/storageAccounts".
	Name string
	// Create, Update and Delete are usual lengths. With zero there is no operation.
	Create, Update, Delete time.Duration
	// Defaults fill in what a written document lacks.
	Defaults doc.Object
	// Write checks the body of a PUT, or the merged body of a PATCH, and may edit it. It may be nil.
	Write func(*cloud.Request) *cloud.Error
	// Actions are keyed by the last word of their POST, in any case.
	Actions map[string]Action
}

// Action is what a POST to a resource does.
type Action struct {
	// Duration is its usual length. With zero there is no operation.
	Duration time.Duration
	// Run is called when the request arrives. It may edit the document, which is a copy. The
	// edits and the result, which may be nil, take effect if and when the action succeeds.
	Run func(q *cloud.Request, document doc.Object) (result doc.Object, err *cloud.Error)
}

// Kind returns the type's row, which the caller may add to.
func (t Type) Kind(directory *authorization.Directory) *cloud.Kind {
	kind := &cloud.Kind{
		Type: t.Name, Dialect: dialect, Delete: t.delete, Actions: map[string]cloud.Handler{},
		Put: func(q *cloud.Request) (*cloud.Response, *cloud.Error) { return t.put(q, directory) },
	}
	for name, action := range t.Actions {
		kind.Actions["post "+strings.ToLower(name)] = action.post
	}
	return kind
}

func (t Type) put(q *cloud.Request, directory *authorization.Directory) (*cloud.Response, *cloud.Error) {
	if err := checkIdle(q.Resource); err != nil {
		return nil, err
	}
	q.Body.Fill(t.Defaults)
	if t.Write != nil {
		if err := t.Write(q); err != nil {
			return nil, err
		}
	}
	old := q.Old()
	r := q.Store(q.Body)
	directory.Identify(r, old)
	state, usual := cloud.Updating, t.Update
	if old == nil {
		state, usual = cloud.Creating, t.Create
	}
	if r.State = cloud.Succeeded; usual > 0 {
		begin(q, r, state, usual, func() {})
	}
	return q.Written(r), nil
}

func (t Type) delete(q *cloud.Request) (*cloud.Response, *cloud.Error) {
	r := q.Resource
	if t.Delete == 0 {
		return cloud.PlainDelete(q)
	}
	if op := r.Deletion(); op != nil {
		return q.Accepted(op), nil
	}
	if op := r.Busy(); op != nil {
		op.Abort(cloud.Preempted())
	}
	return q.Accepted(begin(q, r, cloud.Deleting, t.Delete, func() { q.Cloud.Remove(r) })), nil
}

func (a Action) post(q *cloud.Request) (*cloud.Response, *cloud.Error) {
	r, document := q.Resource, q.Resource.Doc.Clone()
	if a.Duration > 0 {
		if err := checkIdle(r); err != nil {
			return nil, err
		}
	}
	result, err := a.Run(q, document)
	if err != nil {
		return nil, err
	}
	if a.Duration > 0 {
		// Tags can be written meanwhile, and so can whatever an instant action writes.
		edits := changes(r.Doc, document)
		op := begin(q, r, cloud.Updating, a.Duration, func() { r.Doc = r.Doc.Merged(edits) })
		op.Output = result
		return q.Accepted(op), nil
	}
	if r.Doc = document; result == nil {
		return &cloud.Response{Status: http.StatusOK}, nil
	}
	return cloud.OK(result), nil
}

// changes returns the merge patch that turns one document into another.
func changes(from, to doc.Object) doc.Object {
	patch := doc.Object{}
	for name := range from {
		if _, kept := to[name]; !kept {
			patch[name] = nil
		}
	}
	for name, value := range to {
		before, wasObject := from[name].(doc.Object)
		switch after, isObject := value.(doc.Object); {
		case doc.Equal(from[name], value):
		case wasObject && isObject && name != "tags": // which a merge replaces whole
			patch[name] = changes(before, after)
		default:
			patch[name] = value
		}
	}
	return patch
}

// begin starts an operation, which calls succeed at its end unless a fault has failed it.
func begin(q *cloud.Request, r *cloud.Resource, state string, usual time.Duration, succeed func()) *cloud.Operation {
	op := q.Begin(r, retryAfter)
	r.State = state
	op.Settle()
	op.After(r.Vary(state, usual), func(op *cloud.Operation) {
		if op.Err == nil {
			succeed()
		}
	})
	return op
}

func checkIdle(r *cloud.Resource) *cloud.Error {
	if r == nil || r.Busy() == nil {
		return nil
	}
	return cloud.Conflict("AnotherOperationInProgress", "Operation %s is in progress on %s.", r.Busy().ID, r.ID)
}
