package general

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/azsim/azsim/fakearm"
	"github.com/azsim/azsim/harness"
	"github.com/azsim/azsim/harness/trace"
	"github.com/azsim/azsim/scenarios/internal/inventory"
	"github.com/azsim/azsim/scenarios/internal/leaves"
)

// TwinInvariant is the name under which a run fails that ends otherwise than its
// twin, which is the same script without faults.
const TwinInvariant = "same-as-twin"

// An End is the state in which a run came to rest, less whatever is bound to
// differ between runs: names, addresses, times and the order of things.
type End struct {
	// Incomparable says why the end depends on timing, or is empty.
	Incomparable string

	// asked holds what the user has asked for: the present value of every field of a
	// spec that they wrote. Two ends are comparable only if these are equal.
	asked map[string]string
	// wanted holds each value that the user has ever written, and whether one of
	// those fields still has it.
	wanted map[string]bool
	facts  map[fact]int
	// sent holds the fields of resources that a process has written.
	sent map[string]bool
}

// A fact is something that is true of an object, or of some number of resources.
type fact struct {
	// text reads on from the number of times that the fact holds.
	text string
	// field and value are set for a fact about a field that holds a value of the user's.
	field, value string
	// ofObject is set for a fact about a Kubernetes object, which counts only if it is missing.
	ofObject bool
}

// remarkField matches the fields of a status that hold words for people.
var remarkField = regexp.MustCompile(`(?i)message|reason|error`)

// TakeEnd looks at a world that has come to rest.
func TakeEnd(w *harness.World, azure *inventory.Inventory) *End {
	end := &End{asked: map[string]string{}, wanted: map[string]bool{}, facts: map[fact]int{}, sent: map[string]bool{}}
	h := replay(w.Trace())
	end.Incomparable = h.disturbance
	for _, o := range h.objects.all {
		written, declared := h.written[o.identity()]
		switch {
		case !declared:
		case o.paused() && !o.gone, o.gone && o.says(keepField, keepValue):
			end.Incomparable = fmt.Sprint(o, " is paused, or was to leave its resources behind")
		case !o.gone:
			end.addObject(o, written)
		}
		if !o.gone && o.get("status.failureReason").Str != "" {
			end.Incomparable = fmt.Sprint(o, " reports a failure that is meant to be final")
		}
	}
	for value := range h.values {
		if !end.wanted[value] {
			end.wanted[value] = false
		}
	}
	for _, resource := range azure.Resources() {
		// Both may rightly outlast what they were made for.
		if !azure.MadeHere(resource) || resource.Type == groupType || resource.Type == "roleAssignments" {
			continue
		}
		end.facts[fact{text: resource.Type}]++
		document, _ := azure.Get(w.Context(), resource.ID) // the fake has just listed it
		end.addResource(resource, document, h.sent[strings.ToLower(resource.ID)])
	}
	if len(end.facts) == 0 {
		end.Incomparable = "nothing is left"
	}
	return end
}

func (e *End) addObject(o *object, written map[string]bool) {
	spec := leaves.Of(o.get("spec"))
	e.asked[o.identity()] = "exists"
	for path := range written {
		if value, set := spec[path]; set {
			e.asked[o.identity()+" "+path], e.wanted[value] = value, true
		}
	}
	if o.ready() {
		e.facts[fact{text: o.String() + " is ready", ofObject: true}]++
	}
	for name, value := range o.get("status").ForEach {
		_, err := time.Parse(time.RFC3339, value.Str)
		if value.Str != "" && err != nil && !pastField.MatchString(name.Str) && !remarkField.MatchString(name.Str) {
			e.facts[fact{text: fmt.Sprintf("%s has a status.%s", o, name.Str), ofObject: true}]++
		}
	}
}

// addResource keeps the fields that hold a value of the user's. It keeps those that
// no process sent too, since the other run may have sent back what Azure filled in.
func (e *End) addResource(resource fakearm.Resource, document []byte, sent map[string]bool) {
	for path, value := range leaves.Of(gjson.ParseBytes(document)) {
		shape := leaves.Shape(path)
		if _, users := e.wanted[value]; users {
			field := resource.Type + " with " + shape
			e.sent[field] = e.sent[field] || sent[shape] || strings.HasPrefix(shape, "tags.")
			e.facts[fact{text: field + " = " + value, field: field, value: value}]++
		}
	}
}

// ComparableWith reports whether two runs were left alone and asked for the same.
func (e *End) ComparableWith(twin *End) bool {
	return twin != nil && e.Incomparable == "" && twin.Incomparable == "" && maps.Equal(e.asked, twin.asked)
}

// Differences lists where a run has ended worse than its twins, which must be
// comparable with it. A fact on which the twins disagree is passed over.
func (e *End) Differences(twins ...*End) (found []string) {
	facts := maps.Clone(e.facts)
	maps.Copy(facts, twins[0].facts)
	for f := range facts {
		here, there := e.facts[f], twins[0].facts[f]
		switch {
		case here == there, slices.ContainsFunc(twins, func(twin *End) bool { return twin.facts[f] != there }):
		case f.ofObject && here < there:
			found = append(found, "only without faults, "+f.text)
		case f.ofObject, f.field != "" && !e.canCompare(f, twins[0]):
		// To have more of a wanted value than the twin, or less of one that is no longer wanted, is no harm.
		case f.value == "" || e.wanted[f.value] == (here < there):
			found = append(found, fmt.Sprintf("Azure has %d %s, but %d without faults", here, f.text, there))
		}
	}
	slices.Sort(found)
	return found
}

// canCompare reports whether a process wrote a fact's field in either run, and the user its value in both.
func (e *End) canCompare(f fact, twin *End) bool {
	_, here := e.wanted[f.value]
	_, there := twin.wanted[f.value]
	return here && there && (e.sent[f.field] || twin.sent[f.field])
}

// history is what an [End] needs of a trace.
type history struct {
	objects *objects
	// written holds the paths that the user wrote in the spec of each object that they made.
	written map[string]map[string]bool
	values  map[string]bool // that the user wrote anywhere
	// sent holds the shapes of the paths that the processes wrote, by ID in lower case.
	sent        map[string]map[string]bool
	disturbance string
}

func replay(events []trace.Event) *history {
	h := &history{
		objects: newObjects(), written: map[string]map[string]bool{}, values: map[string]bool{}, sent: map[string]map[string]bool{},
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
			if h.sent[id] == nil {
				h.sent[id] = map[string]bool{}
			}
			for path := range leaves.Of(gjson.ParseBytes(e.ARM.Body)) {
				h.sent[id][leaves.Shape(path)] = true
			}
		case e.Kind == trace.KindAzure && processes[e.Actor]:
			made[e.Azure.ResourceID] = true
		case e.Kind == trace.KindAzure && made[e.Azure.ResourceID]:
			h.disturbance = cmp.Or(h.disturbance, "someone else changed Azure: "+e.Detail)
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
		before := leaves.Of(gjson.GetBytes(change.Before, "spec"))
		for path, value := range leaves.Of(gjson.GetBytes(change.After, "spec")) {
			if before[path] != value && h.written[name] != nil {
				h.written[name][path], h.values[value] = true, true
			}
		}
	}
}

// identity identifies an object in whichever cluster it is, since a move may carry it to another.
func (k objectKey) identity() string { return k.kind.String() + " " + k.namespace + "/" + k.name }
