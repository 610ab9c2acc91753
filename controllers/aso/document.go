package aso

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/azsim/azsim/controllers/api/asoapi"
	"github.com/azsim/azsim/controllers/internal/asokind"
	"github.com/azsim/azsim/controllers/internal/azure"
)

func provisioningState(resource json.RawMessage) string {
	return gjson.GetBytes(resource, "properties.provisioningState").String()
}

// satisfies reports whether a resource has everything that is wanted, children aside.
func satisfies(resource, wanted json.RawMessage, children []string) bool {
	var err error
	for _, child := range children {
		if err == nil {
			wanted, err = sjson.DeleteBytes(wanted, "properties."+child)
		}
	}
	return err == nil && azure.Contains(gjson.ParseBytes(resource), gjson.ParseBytes(wanted))
}

// drifted reports whether a resource differs in a property that the wanted document gives.
func drifted(resource, wanted json.RawMessage, property string) bool {
	value := gjson.GetBytes(wanted, "properties."+property)
	return property != "" && value.Exists() && !azure.Contains(gjson.GetBytes(resource, "properties."+property), value)
}

// stopped reports whether AKS would refuse a write until someone starts the cluster.
func stopped(resource, wanted json.RawMessage) bool {
	const power = "properties.powerState.code"
	return gjson.GetBytes(resource, power).Str == "Stopped" && !gjson.GetBytes(wanted, power).Exists()
}

// withChildren returns the wanted document with the children that the resource has.
func withChildren(wanted, resource json.RawMessage, children []string) (_ json.RawMessage, err error) {
	for _, child := range children {
		if found := gjson.GetBytes(resource, "properties."+child); err == nil && found.Exists() {
			wanted, err = sjson.SetRawBytes(wanted, "properties."+child, []byte(found.Raw))
		}
	}
	return wanted, err
}

// keepingOthersChanges returns a plain spec's document with what others have done to the resource:
// the tags that were not applied from a spec, and the version to which AKS has upgraded it. ASO leaves both to whoever writes the spec.
func keepingOthersChanges(spec asoapi.Document, resource json.RawMessage, kind *asokind.Kind, applied []string) (json.RawMessage, error) {
	tags := map[string]string{}
	for name, value := range gjson.GetBytes(resource, "tags").Map() {
		if !slices.Contains(applied, name) {
			tags[name] = value.Str
		}
	}
	maps.Copy(tags, spec.Tags)
	spec.Tags = tags
	wanted, err := json.Marshal(spec)
	if err != nil || kind.Version == "" {
		return wanted, err
	}
	path := "properties." + kind.Version
	actual := gjson.GetBytes(resource, path).Str
	if asokind.IsNewer(actual, gjson.GetBytes(wanted, path).Str) {
		return sjson.SetBytes(wanted, path, actual)
	}
	return wanted, nil
}
