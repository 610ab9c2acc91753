package aso

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/azsim/azsim/controllers/api/asoapi"
	"github.com/azsim/azsim/controllers/internal/azure"
)

func provisioningState(resource json.RawMessage) string {
	return gjson.GetBytes(resource, "properties.provisioningState").String()
}

// satisfies reports whether a resource has everything that a spec asks for, children aside.
func satisfies(resource json.RawMessage, spec asoapi.Document, children []string) bool {
	wanted, err := json.Marshal(spec)
	for _, child := range children {
		if err == nil {
			wanted, err = sjson.DeleteBytes(wanted, "properties."+child)
		}
	}
	return err == nil && contains(gjson.ParseBytes(resource), gjson.ParseBytes(wanted))
}

// drifted reports whether a resource differs from a spec in a property that the spec gives.
func drifted(resource json.RawMessage, spec asoapi.Document, property string) bool {
	if property == "" || spec.Properties == nil {
		return false
	}
	wanted := gjson.GetBytes(spec.Properties.Raw, property)
	return wanted.Exists() && !contains(gjson.GetBytes(resource, "properties."+property), wanted)
}

// contains allows for what ARM does to a document: it adds fields, leaves out
// switches that are off, and changes the case of IDs.
func contains(actual, wanted gjson.Result) bool {
	switch {
	case wanted.IsObject():
		fields := actual.Map()
		for name, value := range wanted.Map() {
			if !contains(fields[name], value) {
				return false
			}
		}
		return true
	case wanted.IsArray():
		return slices.EqualFunc(actual.Array(), wanted.Array(), contains)
	case wanted.Type == gjson.False:
		return !actual.Bool()
	default:
		return strings.EqualFold(actual.String(), wanted.String())
	}
}

// requestBody returns the spec as the body of a PUT. If the resource exists,
// its children and the tags that others gave it are kept.
func requestBody(spec asoapi.Document, resource json.RawMessage, children []string) (json.RawMessage, error) {
	if resource == nil {
		return json.Marshal(spec)
	}
	actual, err := azure.Decode[azure.Envelope](resource)
	if err != nil {
		return nil, err
	}
	if actual.Tags != nil {
		maps.Copy(actual.Tags, spec.Tags)
		spec.Tags = actual.Tags
	}
	body, err := json.Marshal(spec)
	for _, child := range children {
		if found := gjson.GetBytes(resource, "properties."+child); err == nil && found.Exists() {
			body, err = sjson.SetRawBytes(body, "properties."+child, []byte(found.Raw))
		}
	}
	return body, err
}
