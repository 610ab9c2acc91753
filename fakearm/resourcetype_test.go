package fakearm_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/azsim/azsim/fakearm"
)

const widget = group + "/providers/Contoso.Widgets/widgets/w"

func newWidgets(t *testing.T) *azure {
	return newNetwork(t, fakearm.Options{Types: []fakearm.ResourceType{{
		Name: "Contoso.Widgets/widgets", Create: time.Minute, Update: 10 * time.Second, Delete: 30 * time.Second,
		Defaults: `{"properties":{"colour":"blue","coats":1}}`,
		Write: func(c *fakearm.Change) error {
			if c.Previous != nil && c.Previous["kind"] != c.Document["kind"] {
				return &fakearm.Refusal{Status: 409, Code: "KindIsFixed", Message: c.Target.Name + " keeps its kind"}
			}
			c.Document["properties"].(map[string]any)["serial"] = 7
			return nil
		},
		Actions: map[string]fakearm.Action{
			"paint": {Duration: time.Minute, Run: func(c *fakearm.Change) (map[string]any, error) {
				if c.Arguments["colour"] == nil {
					return nil, errors.New("which colour?")
				}
				c.Document["properties"].(map[string]any)["colour"] = c.Arguments["colour"]
				return map[string]any{"dry": true}, nil
			}},
			"listKeys": {Run: func(*fakearm.Change) (map[string]any, error) { return map[string]any{"key": "k"}, nil }},
			"break":    {Run: func(*fakearm.Change) (map[string]any, error) { return map[string]any{"f": t.Log}, nil }},
		},
	}, {Name: "Contoso.Widgets/widgets/parts"}}})
}

func TestATypeOfYourOwnHasOperationsDefaultsAndActions(t *testing.T) {
	a := newWidgets(t)
	created := a.put(widget, eastus).is(201).state("Creating").has("properties.colour", "blue").has("properties.serial", "7")
	a.put(widget, eastus).refused(409, "AnotherOperationInProgress")
	a.advance(47 * time.Second)
	created.poll().has("status", "InProgress")
	created.ends("Succeeded")
	a.patch(widget, `{"kind":"other"}`).refused(409, "KindIsFixed").has("error.message", "w keeps its kind")
	a.patch(widget, `{"properties":{"coats":2}}`).state("Updating").ends("Succeeded")
	a.put(widget+"/parts/p", `{}`).is(201).state("Succeeded")

	a.post(widget+"/paint", "").refused(400, "BadRequest")
	painting := a.post(widget+"/paint", `{"colour":"red"}`).is(202)
	a.post(widget+"/LISTKEYS", "").is(200).has("key", "k")
	a.put(widget+"/providers/Microsoft.Resources/tags/default", `{"properties":{"tags":{"a":"b"}}}`).is(200)
	a.get(widget).has("properties.colour", "blue")
	painting.ends("Succeeded")
	a.get(painting.header.Get("Location")).has("dry", "true")
	a.get(widget).has("[properties.colour,properties.coats,tags.a]", `["red",2,"b"]`)
	a.post(widget+"/break", "").refused(500, "InternalServerError")

	a.get(subscription+"/providers/contoso.widgets").has("resourceTypes.#.resourceType", `["widgets","widgets/parts"]`)
	a.delete(widget).is(202).ends("Succeeded")
	a.get(subscription+"/providers/Contoso.Widgets/widgets").has("value.#", "0")
	if gaps := a.Gaps(); len(gaps) > 0 {
		t.Errorf("the type counts as a gap: %v", gaps)
	}
}

func TestAFaultFailsEachOperationOfATypeOfYourOwn(t *testing.T) {
	a := newWidgets(t)
	fault := a.inject(fakearm.Rule{Effect: fakearm.FailOperation, Type: "widgets", Code: "OutOfPaint"})
	a.put(widget, eastus).ends("Failed").has("error.code", "OutOfPaint")
	a.post(widget+"/paint", `{"colour":"red"}`).ends("Failed")
	a.delete(widget).ends("Failed")
	a.get(widget).state("Failed").has("properties.colour", "blue")
	if fault.Hits() != 3 {
		t.Errorf("the fault fired %d times; want 3", fault.Hits())
	}
}

func TestMalformedTypesAreRefused(t *testing.T) {
	for cause, types := range map[string][]fakearm.ResourceType{
		"want a name":        {{Name: "widgets"}},
		"given twice":        {{Name: "A.B/c"}, {Name: "a.b/C"}},
		"cannot be replaced": {{Name: "Microsoft.Resources/resourceGroups"}},
		"is negative":        {{Name: "A.B/c", Delete: -1}},
		"its defaults":       {{Name: "A.B/c", Defaults: "[]"}},
		"must be one word":   {{Name: "A.B/c", Actions: map[string]fakearm.Action{"a/b": {}}}},
	} {
		if err := (fakearm.Options{Types: types}).Validate(); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v; want %q", err, cause)
		}
	}
}
