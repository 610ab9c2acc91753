package general

import (
	"net/http"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/azsim/azsim/fakearm"
	"github.com/azsim/azsim/harness/trace"
	"github.com/azsim/azsim/scenarios/internal/leaves"
)

// history is what an [End] needs of a trace.
type history struct {
	objects *objects
	// written holds the paths that the user wrote in the spec of each object that they made.
	written sets
	// values are those that the user wrote anywhere, and edited those that an edit brought or took away.
	values, edited map[string]bool
	// sent holds the shapes of the paths that the processes wrote, by ID in lower case.
	sent sets
	// updated holds the types of which a process has written to a resource that it had made before.
	updated map[string]bool

	// touched holds, by type, the resources of the processes' that someone else has changed, and lost
	// those that they deleted and that were not made again. What someone else made in their stead counts as both.
	touched, lost sets
	// upset holds the identities of the objects that may rightly have taken such a change badly.
	upset map[string]bool
	// setBack means that an operation has failed, or that something was lost.
	setBack bool
}

type sets map[string]map[string]bool

func (s sets) add(key, member string) {
	if s[key] == nil {
		s[key] = map[string]bool{}
	}
	s[key][member] = true
}

func replay(events []trace.Event) *history {
	h := &history{
		objects: newObjects(), written: sets{}, values: map[string]bool{}, edited: map[string]bool{}, sent: sets{},
		updated: map[string]bool{}, touched: sets{}, lost: sets{}, upset: map[string]bool{},
	}
	processes, made := map[string]bool{}, map[string]bool{}
	for _, e := range events {
		h.objects.observe(e, processes[e.Actor])
		switch {
		case IsStart(e):
			processes[e.Actor] = true
		case e.Kind == trace.KindKube && e.Actor == userName:
			h.addUserWrite(e)
		case ChangesAzure(e):
			id := resourceOf(e.Target().ID)
			for path := range leaves.Of(gjson.ParseBytes(e.ARM.Body)) {
				h.sent.add(id, leaves.Shape(path))
			}
			if target, ok := fakearm.ParseID(e.Target().ID[:len(id)]); ok && made[id] && e.Verb != http.MethodDelete {
				h.updated[target.Type] = true
			}
		case e.Kind == trace.KindAzure:
			id, created := strings.ToLower(e.Azure.ResourceID), e.Azure.Kind == fakearm.ResourceCreated
			deleted := e.Azure.Kind == fakearm.ResourceDeleted
			h.setBack = h.setBack || hasFailed(e.Azure)
			switch {
			case processes[e.Actor] && created:
				made[id] = true
				delete(h.lost[e.Azure.Type], id)
			case processes[e.Actor]:
			case made[id], created && len(made) > 0 && e.Azure.Type != "locks",
				deleted && h.sent[id] != nil: // the user's, which they work on
				h.addOutsideChange(e.Azure)
			}
			if deleted {
				delete(made, id)
			}
		}
	}
	return h
}

func (h *history) addUserWrite(e trace.Event) {
	for _, change := range e.Kube.Changes {
		name := objectKey{kind: e.Kube.GVK.GroupKind(), namespace: change.Namespace, name: change.Name}.identity()
		if change.Before == nil {
			h.written[name] = map[string]bool{}
		}
		if h.written[name] == nil {
			continue
		}
		before, after := leaves.Of(gjson.GetBytes(change.Before, "spec")), leaves.Of(gjson.GetBytes(change.After, "spec"))
		for path, value := range after {
			if before[path] != value {
				h.written[name][path], h.values[value] = true, true
				h.edited[value] = h.edited[value] || change.Before != nil
			}
		}
		for path, value := range before {
			h.edited[value] = h.edited[value] || change.After != nil && after[path] != value
		}
	}
}

// addOutsideChange notes what a change by someone else explains. It may upset the objects
// that name the resource, those that are not ready and so may be about to, and those whose
// specs name one of the first.
func (h *history) addOutsideChange(change *fakearm.Event) {
	id := strings.ToLower(change.ResourceID)
	h.touched.add(change.Type, id)
	if change.Kind == fakearm.ResourceCreated || change.Kind == fakearm.ResourceDeleted {
		h.lost.add(change.Type, id)
		h.setBack = true
	}
	if parent, _, isChild := strings.Cut(change.Type, "/"); isChild { // which shows in its parent
		root, _, _ := strings.Cut(change.Name, "/")
		h.touched.add(parent, root)
	}
	present := h.objects.present()
	for _, o := range present {
		if !o.covers(endResource{Resource: fakearm.Resource{Name: change.Name}}) {
			h.upset[o.identity()] = h.upset[o.identity()] || !o.ready()
			continue
		}
		for _, other := range present {
			if other == o || strings.Contains(other.get("spec").Raw, `"`+o.name+`"`) {
				h.upset[other.identity()] = true
			}
		}
	}
}

// identity identifies an object in whichever cluster it is, since a move may carry it to another.
func (k objectKey) identity() string { return k.kind.String() + " " + k.namespace + "/" + k.name }
