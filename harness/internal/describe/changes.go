package describe

import (
	"encoding/json"
	"fmt"
	"strconv"

	"github.com/tidwall/gjson"

	"github.com/azsim/azsim/harness/trace"
	"github.com/azsim/azsim/internal/redact"
)

// FieldChange is one field that a write changed, as redacted JSON. Before is
// nil if the field was added, and After if it was removed.
type FieldChange struct {
	// Path is like "status.conditions[Ready].reason". It is empty when a whole
	// object was created or removed.
	Path   string          `json:"path"`
	Before json.RawMessage `json:"before,omitempty"`
	After  json.RawMessage `json:"after,omitempty"`
}

// Changes lists what a Kubernetes write did, less the server's bookkeeping.
func Changes(e trace.Event, redactor *redact.Redactor) []FieldChange {
	if e.Kind != trace.KindKube || e.Kube == nil {
		return nil
	}
	d := differ{redactor: redactor, secret: e.Kube.Resource == "secrets"}
	for _, change := range e.Kube.Changes {
		d.compare("", "", gjson.ParseBytes(change.Before), gjson.ParseBytes(change.After), false)
	}
	return d.changes
}

type differ struct {
	redactor *redact.Redactor
	secret   bool
	changes  []FieldChange
}

func (d *differ) compare(path, name string, before, after gjson.Result, hidden bool) {
	if before.Raw == after.Raw || path == "metadata.managedFields" || path == "metadata.resourceVersion" {
		return
	}
	switch {
	case before.IsObject() && after.IsObject():
		if path != "" {
			path += "."
		}
		for _, pair := range pairUp(before, after) {
			d.compare(path+pair.key, pair.key, pair.before, pair.after, hidden || redact.Hides(pair.key, d.secret))
		}
	case before.IsArray() && after.IsArray() && (before.Get("0").IsObject() || after.Get("0").IsObject()):
		for _, pair := range pairUp(before, after) {
			d.compare(fmt.Sprintf("%s[%s]", path, pair.key), pair.key, pair.before, pair.after, hidden)
		}
	case before.Type == gjson.String && after.Type == gjson.String && before.Str == after.Str: // escaped differently
	default:
		d.changes = append(d.changes, FieldChange{Path: path, Before: d.show(name, before, hidden), After: d.show(name, after, hidden)})
	}
}

func (d *differ) show(name string, value gjson.Result, hidden bool) json.RawMessage {
	switch {
	case !value.Exists():
		return nil
	case hidden || name == "value": // out of its pair, nothing says what a value is
		return d.redactor.Hidden(value)
	default:
		return d.redactor.Field(name, value, d.secret)
	}
}

type memberPair struct {
	key           string
	before, after gjson.Result
}

// pairUp matches the members of two objects by name, and the items of two lists
// by their type, which is how conditions are keyed, or else by position.
func pairUp(before, after gjson.Result) []memberPair {
	var pairs []memberPair
	index := map[string]int{}
	for side, parent := range []gjson.Result{before, after} {
		position, seen := 0, map[string]bool{}
		for name, value := range parent.ForEach {
			key := name.Str
			if parent.IsArray() {
				if key = value.Get("type").Str; key == "" || seen[key] {
					key = strconv.Itoa(position)
				}
				position, seen[key] = position+1, true
			}
			if _, ok := index[key]; !ok {
				index[key], pairs = len(pairs), append(pairs, memberPair{key: key})
			}
			if side == 0 {
				pairs[index[key]].before = value
			} else {
				pairs[index[key]].after = value
			}
		}
	}
	return pairs
}
