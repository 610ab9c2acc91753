package cloud

import (
	"net/http"
	"slices"
	"strings"

	"github.com/azsim/azsim/fakearm/internal/armpath"
	"github.com/azsim/azsim/fakearm/internal/catalog"
)

// These bound the list of gaps, whose entries quote requests.
const (
	maxGaps      = 1000
	maxGapLength = 300
)

// Gap is something that a request needed and that the fake does not model.
type Gap struct {
	// What names a type, an action or a look-up.
	What string
	// Stored is true for a type that is kept as it is sent. Anything else was refused.
	Stored bool
	// Requests is how many met it.
	Requests int
}

// NotModelled refuses what Azure would do and the fake cannot.
func NotModelled(what string) *Error {
	return Errorf(http.StatusNotImplemented, "NotImplemented", "fakearm does not model %s.", what).FromGateway().AsGap(what)
}

// AsGap marks the error as caused by something that the fake lacks, or may lack.
func (e *Error) AsGap(what string) *Error {
	e.gap = what
	return e
}

// NoteStored notes that the fake keeps a part of the request without knowing what it means.
func (q *Request) NoteStored(what string) { q.Cloud.noteGap(q.Cause, what, true) }

// Gaps returns those that requests have met, oldest first.
func (c *Cloud) Gaps() []Gap { return slices.Clone(c.gaps) }

// Refuse answers with an error that arose outside [Cloud.Serve], and notes the gap behind it, if any.
func (c *Cloud) Refuse(cause Cause, err *Error) *Response {
	c.noteGap(cause, err.gap, false)
	return err.Response()
}

// noteGap counts a request that met a gap, and reports the first. An empty name is no gap.
func (c *Cloud) noteGap(cause Cause, what string, stored bool) {
	if what == "" {
		return
	}
	what = strings.ToValidUTF8(what[:min(len(what), maxGapLength)], "")
	if i := slices.IndexFunc(c.gaps, func(gap Gap) bool { return strings.EqualFold(gap.What, what) }); i >= 0 {
		c.gaps[i].Requests++
		return
	}
	if len(c.gaps) == maxGaps {
		return
	}
	c.gaps = append(c.gaps, Gap{What: strings.Clone(what), Stored: stored, Requests: 1})
	event := Event{Kind: RefusedAsNotModelled, Cause: cause, Gap: what}
	if stored {
		event.Kind = StoredOnly
	}
	c.Emit(event)
}

// noteOutcome notes the gap that a request has met: the one that it was refused for, or else its type,
// if that has no model.
func (c *Cloud) noteOutcome(q *Request, kind *Kind, err *Error) {
	switch {
	case q.Observer:
	case err != nil && err.gap != "":
		c.noteGap(q.Cause, err.gap, false)
	case !kind.Modelled() && q.Path.Type != "":
		c.noteGap(q.Cause, q.Path.FullType(), true)
	}
}

// CheckNamespace refuses a provider that neither Azure nor a registered type has (reported). The fake's
// list of Azure's providers may lack one, so this counts as a gap.
func (c *Cloud) CheckNamespace(namespace string) *Error {
	if c.namespaces[strings.ToLower(namespace)] || catalog.IsProvider(namespace) {
		return nil
	}
	return Errorf(http.StatusNotFound, "InvalidResourceNamespace", "The resource namespace '%s' is invalid.", namespace).
		FromGateway().AsGap("the provider " + namespace)
}

// checkStorable refuses a request for a type without a model, unless storage can answer it truthfully.
// Outside groups, what is not a plain resource is one of Azure's own catalogues, and a 404 would be a lie.
func (c *Cloud) checkStorable(q *Request) *Error {
	path := q.Path
	if path.Namespace == "" {
		return q.notModelled()
	}
	if err := c.CheckNamespace(path.Namespace); err != nil {
		return err
	}
	if path.Group != "" || path.Type == "" || c.lookup(path.ID) != nil {
		return nil
	}
	if path.Tail != "" || path.Type == "locations" || c.lookup(path.ParentID()) == nil {
		return q.notModelled()
	}
	return nil
}

// listsStorage reports whether what is stored is the whole answer to a list of a type without a model.
// A group holds only what clients put there. Elsewhere the last word may name a view or a catalogue,
// unless a client has stored something under it.
func (c *Cloud) listsStorage(q *Request) bool {
	inGroup := q.Path.Type == "" && q.Resource.Type == armpath.GroupType && !slices.Contains(untracked, q.Path.Namespace)
	return inGroup || c.written[strings.ToLower(q.collectionType())]
}

// notModelled refuses the request, and names it without the names of its resources.
func (q *Request) notModelled() *Error {
	if q.Path.Tail == "" {
		return NotModelled(q.Method + " " + q.Path.FullType())
	}
	return NotModelled(q.Method + " " + q.collectionType())
}
