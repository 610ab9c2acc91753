package general

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/azsim/azsim/fakearm"
	"github.com/azsim/azsim/harness"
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

	*history
	// asked holds what the user has asked for: the present value of every field of a
	// spec that they wrote. Two ends are comparable only if these are equal.
	asked map[string]string
	// wanted holds each value that the user has ever written, and whether one of
	// those fields still has it.
	wanted map[string]bool
	// claims holds what the user's objects say of themselves, each with its object.
	claims    map[string]string
	resources []endResource
	// sentFields holds the fields of resources that a process has written.
	sentFields map[string]bool
	// unsteady are the objects whose own resources are not compared.
	unsteady []*object
	// givenUp counts the objects with a final failure that something in Azure explains.
	givenUp int
}

type endResource struct {
	fakearm.Resource
	facts []fact
}

// A fact is something that is true of some number of resources.
type fact struct {
	resourceType string
	// field and value are set for a fact about a field that holds a value of the user's.
	field, value string
}

// String reads on from the number of times that the fact holds.
func (f fact) String() string {
	if f.field == "" {
		return f.resourceType
	}
	return f.field + " = " + f.value
}

// remarkField matches the fields of a status that hold words for people.
var remarkField = regexp.MustCompile(`(?i)message|reason|error`)

// TakeEnd looks at a world that has come to rest. Unsteady names the objects, as
// kind/name, whose resources the world knows to depend on timing.
func TakeEnd(w *harness.World, azure *inventory.Inventory, unsteady []string) *End {
	end := &End{
		history: replay(w.Trace()), asked: map[string]string{}, wanted: map[string]bool{}, claims: map[string]string{},
		sentFields: map[string]bool{},
	}
	for value := range end.values {
		end.wanted[value] = false
	}
	for _, o := range end.objects.all {
		if written, declared := end.written[o.identity()]; declared && !o.gone {
			end.addObject(o, written)
		}
	}
	for _, resource := range azure.Resources() {
		// Both may rightly outlast what they were made for.
		if azure.MadeHere(resource) && resource.Type != groupType && resource.Type != "roleAssignments" {
			document, _ := azure.Get(w.Context(), resource.ID) // the fake has just listed it
			end.addResource(resource, document)
		}
	}
	for _, o := range end.objects.all {
		end.addExcuse(o, !o.gone && slices.Contains(unsteady, o.String()))
	}
	if len(end.resources)+len(end.claims) == 0 {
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
		e.claims[o.String()+" is ready"] = o.identity()
	}
	for name, value := range o.get("status").ForEach {
		_, err := time.Parse(time.RFC3339, value.Str)
		if value.Str != "" && err != nil && !pastField.MatchString(name.Str) && !remarkField.MatchString(name.Str) {
			e.claims[fmt.Sprintf("%s has a status.%s", o, name.Str)] = o.identity()
		}
	}
}

// addResource keeps the fields that hold a value of the user's. It keeps those that
// no process sent too, since the other run may have sent back what Azure filled in.
func (e *End) addResource(resource fakearm.Resource, document []byte) {
	facts := []fact{{resourceType: resource.Type}}
	for path, value := range leaves.Of(gjson.ParseBytes(document)) {
		if _, users := e.wanted[value]; users {
			shape := leaves.Shape(path)
			field := resource.Type + " with " + shape
			e.sentFields[field] = e.sentFields[field] || e.sent[strings.ToLower(resource.ID)][shape] || strings.HasPrefix(shape, "tags.")
			facts = append(facts, fact{resource.Type, field, value})
		}
	}
	e.resources = append(e.resources, endResource{resource, facts})
}

// addExcuse notes what an object keeps from being compared, if anything.
func (e *End) addExcuse(o *object, unsteady bool) {
	_, declared := e.written[o.identity()]
	switch {
	case unsteady:
		e.unsteady = append(e.unsteady, o)
	case declared && (o.paused() && !o.gone || o.gone && o.says(keepField, keepValue)):
		e.unsteady = append(e.unsteady, o)
		if !slices.ContainsFunc(e.resources, o.covers) { // there is no telling which are its own
			e.Incomparable = fmt.Sprint(o, " is paused, or was to leave its resources behind")
		}
	case !o.gone && o.get("status.failureReason").Str != "" && e.setBack:
		e.upset[o.identity()] = true
		e.givenUp++
	}
}

// covers reports whether an object names a resource or its parent, or lends it its name.
func (o *object) covers(r endResource) bool {
	root, _, _ := strings.Cut(r.Name, "/")
	return o.mentions(root) || strings.HasPrefix(root, o.name+"-") || strings.HasPrefix(root, o.name+"_") ||
		strings.Contains(strings.ToLower(string(o.stored)), "/"+strings.ToLower(root)+"/virtualmachines/")
}

// ComparableWith reports whether two runs asked for the same, and can be compared.
func (e *End) ComparableWith(twin *End) bool {
	return twin != nil && e.Incomparable == "" && twin.Incomparable == "" && maps.Equal(e.asked, twin.asked)
}

// Differences lists where a run has ended worse than its twins, which must be
// comparable with it. It passes over what the twins disagree on.
func (e *End) Differences(twins ...*End) (found []string) {
	unsteady := slices.Clone(e.unsteady)
	for _, twin := range twins {
		unsteady = append(unsteady, twin.unsteady...)
	}
	for claim, owner := range twins[0].claims {
		excused := e.upset[owner] || slices.ContainsFunc(unsteady, func(o *object) bool { return o.identity() == owner })
		if e.claims[claim] == "" && !excused && !slices.ContainsFunc(twins, func(twin *End) bool { return twin.claims[claim] == "" }) {
			found = append(found, "only without faults, "+claim)
		}
	}

	own, theirs := e.count(unsteady), make([]map[fact]int, len(twins))
	for i, twin := range twins {
		theirs[i] = twin.count(unsteady)
	}
	facts := maps.Clone(own)
	maps.Copy(facts, theirs[0])
	for f := range facts {
		here, there := own[f], theirs[0][f]
		agreed := !slices.ContainsFunc(theirs, func(counts map[fact]int) bool { return counts[f] != there })
		if here != there && agreed && e.isWorse(f, here-there, twins[0]) {
			found = append(found, fmt.Sprintf("Azure has %d %s, but %d without faults", here, f, there))
		}
	}
	slices.Sort(found)
	return found
}

// count counts the facts about the resources that none of some objects covers.
func (e *End) count(unsteady []*object) map[fact]int {
	counts := map[fact]int{}
	for _, r := range e.resources {
		if !slices.ContainsFunc(unsteady, func(o *object) bool { return o.covers(r) }) {
			for _, f := range r.facts {
				counts[f]++
			}
		}
	}
	return counts
}

// isWorse reports whether it is a harm, and one that nothing explains, that a fact holds so
// many more times than in the twin. Each resource that someone else deleted explains one
// missing of its type. Each that they touched in any way explains the fields of one.
func (e *End) isWorse(f fact, surplus int, twin *End) bool {
	kind := f.resourceType
	if f.field == "" {
		return -surplus > len(e.lost[kind])+e.givenUp || surplus > len(twin.lost[kind])+twin.givenUp
	}
	touched := len(e.touched[kind]) + len(twin.touched[kind]) + e.givenUp + twin.givenUp
	if max(surplus, -surplus) <= touched || touched > 0 && strings.Contains(f.field, "[]") {
		return false
	}
	_, here := e.wanted[f.value]
	_, there := twin.wanted[f.value]
	// What is set only at creation depends on whether an edit came first.
	settled := twin.updated[kind] || !e.edited[f.value]
	// To have more of a wanted value than the twin, or less of one that is no longer wanted, is no harm.
	return here && there && settled && (e.sentFields[f.field] || twin.sentFields[f.field]) && e.wanted[f.value] == (surplus < 0)
}
