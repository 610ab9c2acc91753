package general

import (
	"net/http"
	"strings"
	"time"

	"github.com/azsim/azsim/fakearm"
	"github.com/azsim/azsim/harness/trace"
	"github.com/azsim/azsim/scenarios/internal/inventory"
)

// resources follows what the judged processes have done to Azure.
type resources struct {
	all  []*resource // in order of first request
	byID map[string]*resource
}

type resource struct {
	fakearm.Target
	// lastUsed is the time of a process's latest request for it.
	lastUsed time.Duration
	// put means that Azure has accepted a process's PUT of it.
	put bool
	// goneUnseen means that someone else deleted it, and no process has been told so.
	goneUnseen bool
	// deleteRefused means that Azure refused a process's latest attempt to delete it.
	deleteRefused bool
	// failure is the end of a process's operation that failed, until anyone writes again.
	failure *fakearm.Event
}

func newResources() *resources { return &resources{byID: map[string]*resource{}} }

func (s *resources) observe(e trace.Event, byProcess bool) {
	switch e.Kind {
	case trace.KindARM:
		s.observeRequest(e, byProcess)
	case trace.KindAzure:
		r := s.byID[strings.ToLower(e.Azure.ResourceID)]
		switch {
		case r == nil:
		case e.Azure.Kind == fakearm.ResourceDeleted:
			r.goneUnseen, r.failure, r.deleteRefused = !byProcess, nil, false
		case e.Azure.Kind == fakearm.OperationEnded:
			// An operation is cancelled by the one that takes its place, whose end settles the matter.
			if r.failure = nil; byProcess && hasFailed(e.Azure) {
				r.failure = e.Azure
			}
		}
	}
}

func (s *resources) observeRequest(e trace.Event, byProcess bool) {
	target := e.Target()
	id := resourceOf(target.ID)
	if ChangesAzure(e) && id == strings.ToLower(target.ID) {
		for other, r := range s.byID {
			if r.failure != nil && (isWithin(other, id) || isWithin(id, other)) {
				r.failure = nil
			}
		}
	}
	if !byProcess || target.Poll || id == "" {
		return
	}
	r := s.byID[id]
	if r == nil {
		r = &resource{}
		r.Target, _ = fakearm.ParseID(target.ID[:len(id)])
		s.all, s.byID[id] = append(s.all, r), r
	}
	r.lastUsed = e.At
	r.put = r.put || e.Verb == http.MethodPut && inventory.Accepted(e.ARM)
	r.goneUnseen = r.goneUnseen && e.ARM.Status != http.StatusNotFound
	if e.Verb == http.MethodDelete {
		r.deleteRefused = isRefusal(e)
	}
}

// resourceOf returns an ID in lower case. That of a resource's tags becomes the resource's.
func resourceOf(id string) string {
	id, _, _ = strings.Cut(strings.ToLower(id), "/providers/microsoft.resources/tags/")
	return id
}

// isWithin reports whether one ID is another, or that of its child. Both are in lower case.
func isWithin(id, parent string) bool { return strings.HasPrefix(id+"/", parent+"/") }
