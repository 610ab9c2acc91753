// Package passed lists the fields that the provider hands to Azure without deciding
// anything on them. They have no Go names: one row gives a field's type and its place
// in an ARM document, and both the CRDs and the requests are made from that row.
package passed

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	infrav1 "github.com/azsim/azsim/controllers/api/v1beta1"
)

type schema = apiextensionsv1.JSONSchemaProps

// A field is one row of a table. Both paths have dots between their steps.
type field struct {
	path     string // in the spec
	property string // in the ARM document
	schema   schema
	// convert returns the JSON value for Azure, or nil for none. Without it the value is copied.
	convert func(value, parent gjson.Result) any
}

// A Table holds the fields that go from one part of a spec to one ARM document.
type Table struct{ fields []field }

// Document returns the properties that a spec's fields stand for, as a JSON object.
func (t Table) Document(source infrav1.Source) []byte {
	document := []byte("{}")
	if source == "" {
		return document
	}
	for _, f := range t.fields {
		value := gjson.Get(string(source), f.path)
		if value.Type == gjson.Null {
			continue
		}
		var converted any = json.RawMessage(value.Raw)
		if f.convert != nil {
			parent := f.path[:max(strings.LastIndex(f.path, "."), 0)]
			converted = f.convert(value, gjson.Get(string(source), cmp.Or(parent, "@this")))
		}
		if converted != nil {
			document, _ = sjson.SetBytes(document, f.property, converted) // it fails only for an empty path
		}
	}
	return document
}

// Into sets a spec's fields in an SDK model, given as a pointer, and keeps the model's other fields.
func (t Table) Into(model json.Unmarshaler, source infrav1.Source) {
	if source != "" {
		_ = model.UnmarshalJSON(t.Document(source)) // the API server has checked each value's type
	}
}

// Merged returns a model as JSON, with a spec's fields set in it.
func Merged[T any](model T, table Table, source infrav1.Source) (json.RawMessage, error) {
	document, err := json.Marshal(model)
	if err != nil {
		return nil, err
	}
	return jsonpatch.MergePatch(document, table.Document(source))
}

// moved returns fields with a prefix before each path, and another before each property.
func moved(path, property string, fields ...field) []field {
	fields = slices.Clone(fields)
	for i := range fields {
		fields[i].path, fields[i].property = path+fields[i].path, property+fields[i].property
	}
	return fields
}

// same returns fields of one type that Azure calls what the spec calls them.
func same(of schema, paths ...string) []field {
	fields := make([]field, len(paths))
	for i, path := range paths {
		fields[i] = field{path, path, of, nil}
	}
	return fields
}

func table(groups ...[]field) Table { return Table{slices.Concat(groups...)} }
