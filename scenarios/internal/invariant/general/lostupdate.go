package general

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/azsim/azsim/fakearm"
	"github.com/azsim/azsim/harness"
	"github.com/azsim/azsim/harness/trace"
	"github.com/azsim/azsim/scenarios/internal/inventory"
	"github.com/azsim/azsim/scenarios/internal/leaves"
)

// noLostUpdate: a process that reads a resource and writes its copy back does not
// thereby undo what someone else changed in between.
//
// Only a resource with an ETag is judged, since If-Match is the remedy. A write
// that is made from the spec alone is not judged either: it would have undone the
// change even after reading it.
func noLostUpdate(w *harness.World, r *run) harness.Invariant {
	c := &copies{run: r, held: map[string]map[string]*heldCopy{}}
	// `outside tag` leaves nothing in the trace but the note of its line, and
	// invariants are not told of notes.
	w.Subscribe(func(e trace.Event) {
		if e.Kind == trace.KindNote && strings.Contains(e.Detail, "outside ") {
			for id := range c.held {
				c.outdate(id, "")
			}
		}
	})
	return harness.Invariant{Name: "no-lost-update", Step: c.step}
}

// copies follows what each process last read of each resource.
type copies struct {
	*run
	held map[string]map[string]*heldCopy // by ID in lower case, then by process
}

type heldCopy struct {
	read []byte
	// since is the resource as someone else has left it since, or nil.
	since []byte
	// foreignTags are those that others have added at any time.
	foreignTags []string
}

func (c *copies) step(e trace.Event) error {
	if c.world.Azure() == nil {
		return nil // looking at real Azure takes time, and counts against its limits
	}
	switch {
	case IsStart(e):
		for _, byProcess := range c.held {
			delete(byProcess, e.Actor)
		}
	case e.Azure != nil && e.Azure.Kind == fakearm.ResourceDeleted:
		delete(c.held, strings.ToLower(e.Azure.ResourceID))
	case e.Kind == trace.KindFault && e.Azure != nil, e.Kind == trace.KindAzure && !c.isProcess(e.Actor):
		c.outdate(resourceOf(e.Azure.ResourceID), "")
	case e.Kind != trace.KindARM || !inventory.Accepted(e.ARM):
	case e.Verb == http.MethodGet:
		c.remember(e)
	case ChangesAzure(e):
		err := c.judge(e)
		c.outdate(resourceOf(e.Target().ID), e.Actor)
		c.remember(e)
		return err
	}
	return nil
}

// remember keeps the document in a reply, or each in a list, if it is a resource with an ETag.
func (c *copies) remember(e trace.Event) {
	switch {
	case !c.isProcess(e.Actor):
	case e.Target().Action != "list":
		c.keep(e.Actor, e.Object, e.ARM.ReplyBody, e.ARM.ReplyHeader.Get("ETag") != "")
	default:
		for _, item := range gjson.GetBytes(e.ARM.ReplyBody, "value").ForEach {
			if item.Get("etag").Exists() {
				c.keep(e.Actor, item.Get("id").Str, []byte(item.Raw), true)
			}
		}
	}
}

func (c *copies) keep(process, id string, document []byte, hasETag bool) {
	id = strings.ToLower(id)
	held := c.held[id][process]
	if held == nil {
		if !hasETag && !gjson.GetBytes(document, "etag").Exists() {
			return
		}
		if held = (&heldCopy{}); c.held[id] == nil {
			c.held[id] = map[string]*heldCopy{}
		}
		c.held[id][process] = held
	}
	held.read, held.since = document, nil
}

// outdate notes that a resource may have changed behind the backs of all but its writer.
func (c *copies) outdate(id, writer string) {
	for process, held := range c.held[id] {
		held.since, _ = c.azure.Get(c.world.Context(), id) // nil if it is gone
		if process == writer {                             // it knows what it did, though the reply to an action does not say
			held.read, held.since = held.since, nil
			continue
		}
		known := gjson.GetBytes(held.read, "tags").Map()
		for name := range gjson.GetBytes(held.since, "tags").Map() {
			if _, ok := known[name]; !ok && !slices.Contains(held.foreignTags, name) {
				held.foreignTags = append(held.foreignTags, name)
			}
		}
	}
}

func (c *copies) judge(e trace.Event) error {
	held := c.held[strings.ToLower(e.Object)][e.Actor]
	if held == nil || held.since == nil || e.Verb == http.MethodDelete || !held.isSentBackIn(e.ARM.Body) {
		return nil
	}
	document, _ := c.azure.Get(c.world.Context(), e.Object) // nil if it is gone
	if document == nil {
		return nil
	}
	read, since := leaves.Of(gjson.ParseBytes(held.read)), leaves.Of(gjson.ParseBytes(held.since))
	now := leaves.Of(gjson.ParseBytes(document))
	paths := slices.AppendSeq(slices.Collect(maps.Keys(read)), maps.Keys(since))
	slices.Sort(paths)
	for _, path := range paths {
		if since[path] != read[path] && now[path] == read[path] && !slices.Contains(azuresOwn, leaves.Name(path)) {
			return fmt.Errorf("%s undid a change that it never read: its %s of %s, without If-Match, took %s from %s back to %s",
				e.Actor, e.Verb, e.Target(), path, orAbsent(since[path]), orAbsent(read[path]))
		}
	}
	return nil
}

// azuresOwn are the fields that any write changes.
var azuresOwn = []string{"etag", "provisioningState"}

// isSentBackIn reports whether a request's body holds something that only a read
// could have told its sender.
func (h *heldCopy) isSentBackIn(body []byte) bool {
	sent := gjson.ParseBytes(body)
	return sent.Get("etag").Exists() || sent.Get("properties.provisioningState").Exists() ||
		slices.ContainsFunc(h.foreignTags, func(name string) bool { return sent.Get("tags." + gjson.Escape(name)).Exists() })
}

func orAbsent(value string) string {
	if value == "" {
		return "absent"
	}
	return value
}
