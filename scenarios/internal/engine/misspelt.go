package engine

import (
	"fmt"
	"maps"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/azsim/azsim/internal/input"
)

// A misspelling is a field that nothing reads, beside a likely one that is read.
type misspelling struct{ path, hint string }

func (m misspelling) String() string { return m.path + " has no effect" + m.hint }

// misspellings looks through the spec of a bundled kind. The provider's kinds
// keep the fields that it does not act on, so no schema refuses a slip in one.
func misspellings(kind schema.GroupKind, object map[string]any) []misspelling {
	crd := bundledCRD(kind)
	if crd == nil {
		return nil
	}
	return misspeltIn("spec", object["spec"], crd.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties["spec"], false)
}

// misspeltIn descends a value and its schema. Open says that a schema above keeps unknown fields.
func misspeltIn(path string, value any, of apiextensionsv1.JSONSchemaProps, open bool) (found []misspelling) {
	open = open || of.XPreserveUnknownFields != nil && *of.XPreserveUnknownFields
	switch value := value.(type) {
	case []any:
		for i, item := range value {
			if of.Items != nil && of.Items.Schema != nil {
				found = append(found, misspeltIn(fmt.Sprintf("%s[%d]", path, i), item, *of.Items.Schema, open)...)
			}
		}
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(value)) {
			if field, known := of.Properties[name]; known {
				found = append(found, misspeltIn(path+"."+name, value[name], field, open)...)
			} else if hint := input.Suggest(name, slices.Sorted(maps.Keys(of.Properties))); open && hint != "" {
				found = append(found, misspelling{path + "." + name, hint})
			}
		}
	}
	return found
}
