package workload

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// A field is a part of an object's spec that a workload may change. Its values are JSON texts.
type field struct {
	path []string
	// original is "null" if the sample leaves the field out.
	original, current string
	// values are others that it may take.
	values []string
}

// patch returns the merge patch that gives the field a value.
func (f *field) patch(value string) string {
	for _, name := range slices.Backward(f.path) {
		value = "{" + encode(name) + ":" + value + "}"
	}
	return value
}

var (
	// identityField matches the fields that say which resource is meant. To change
	// one is to ask for another resource, which few controllers allow.
	identityField = regexp.MustCompile(`(?i)^(location|region|owner)$|(name|group|ref|subscription)$|(?-i:I[Dd]$)`)
	// freeText matches the fields that take any words.
	freeText = regexp.MustCompile(`(?i)(description|comment|label|message|note|text|value)$`)
)

// fieldsOf lists the fields of an object for which its schema, or another sample
// of its kind, suggests a second value.
func fieldsOf(o *unstructured.Unstructured, root *apiextensionsv1.JSONSchemaProps, peers []*unstructured.Unstructured) []*field {
	var fields []*field
	var walk func(path []string, schema apiextensionsv1.JSONSchemaProps)
	add := func(path []string, values []string) {
		original := valueAt(o, path)
		for _, peer := range peers {
			if value := valueAt(peer, path); value != "null" {
				values = append(values, value)
			}
		}
		slices.Sort(values)
		values = slices.DeleteFunc(slices.Compact(values), func(value string) bool { return value == original })
		if len(values) > 0 {
			fields = append(fields, &field{path, original, original, values})
		}
	}
	walk = func(path []string, schema apiextensionsv1.JSONSchemaProps) {
		below := func(name string) []string { return append(slices.Clone(path), name) }
		switch entries := schema.AdditionalProperties; {
		case isImmutable(schema) || identityField.MatchString(path[len(path)-1]):
		case entries != nil && entries.Schema != nil && entries.Schema.Type == "string": // such as tags
			add(below("generated"), []string{`"blue"`, `"green"`})
			existing, _, _ := unstructured.NestedStringMap(o.Object, path...)
			for _, key := range slices.Sorted(maps.Keys(existing)) {
				add(below(key), []string{`"changed"`, "null"})
			}
		case schema.Type != "object":
			add(path, suggestions(path[len(path)-1], schema, valueAt(o, path)))
		case valueAt(o, path) != "null" || len(schema.Required) == 0:
			for _, name := range slices.Sorted(maps.Keys(schema.Properties)) {
				walk(below(name), schema.Properties[name])
			}
		}
	}
	if spec, ok := root.Properties["spec"]; ok {
		walk([]string{"spec"}, spec)
	}
	return fields
}

func isImmutable(schema apiextensionsv1.JSONSchemaProps) bool {
	return slices.ContainsFunc(schema.XValidations, func(rule apiextensionsv1.ValidationRule) bool {
		text := strings.ReplaceAll(rule.Rule, " ", "")
		return text == "self==oldSelf" || text == "oldSelf==self"
	})
}

// suggestions returns the values that a schema offers for a field, near its present one.
func suggestions(name string, schema apiextensionsv1.JSONSchemaProps, present string) (values []string) {
	switch {
	case len(schema.Enum) > 0:
		for _, value := range schema.Enum {
			values = append(values, string(value.Raw))
		}
	case schema.Type == "boolean":
		values = []string{"true", "false"}
	case schema.Type == "integer":
		n, err := strconv.Atoi(present)
		if err != nil && schema.Minimum != nil {
			n = int(*schema.Minimum)
		}
		for _, near := range []int{n - 1, n + 1, n + 2} {
			least, most := schema.Minimum, schema.Maximum
			if (least == nil && near > 0 || least != nil && float64(near) >= *least) && (most == nil || float64(near) <= *most) {
				values = append(values, strconv.Itoa(near))
			}
		}
	case schema.Type == "array":
		var items []json.RawMessage
		if json.Unmarshal([]byte(present), &items) == nil && len(items) > 0 {
			values = []string{encode(items[1:]), encode(items[:len(items)-1])}
		}
	case schema.Type == "string" && schema.Format == "" && freeText.MatchString(name):
		values = []string{`"blue"`, `"green"`}
	}
	return values
}

func valueAt(o *unstructured.Unstructured, path []string) string {
	value, _, _ := unstructured.NestedFieldNoCopy(o.Object, path...) // nil if it is absent
	return encode(value)
}

func encode(value any) string {
	text, _ := json.Marshal(value) // every value here was read from JSON
	return string(text)
}
