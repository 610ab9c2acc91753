package engine

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	infrav1 "github.com/azsim/azsim/controllers/api/v1beta1"
	"github.com/azsim/azsim/internal/input"
)

// An unusedField is one that the bundled provider accepts and does not act on.
type unusedField struct{ path, hint string }

func (u unusedField) String() string { return u.path + " has no effect" + u.hint }

// unusedFields looks through the spec of one of the provider's kinds. Their
// schemas list exactly the fields that it acts on, and refuse no others.
func unusedFields(kind schema.GroupKind, object map[string]any) []unusedField {
	crd := bundledCRD(kind)
	if crd == nil || kind.Group != infrav1.GroupVersion.Group {
		return nil
	}
	return unusedIn("spec", object["spec"], crd.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties["spec"])
}

// unusedIn descends a value and its schema.
func unusedIn(path string, value any, of apiextensionsv1.JSONSchemaProps) (found []unusedField) {
	switch value := value.(type) {
	case []any:
		for i, item := range value {
			at := fmt.Sprintf("%s[%d]", path, i)
			if strings.HasSuffix(path, "spec.resources") {
				found = append(found, unusedResource(at, item)...)
			} else if of.Items != nil && of.Items.Schema != nil {
				found = append(found, unusedIn(at, item, *of.Items.Schema)...)
			}
		}
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(value)) {
			if field, known := of.Properties[name]; known {
				found = append(found, unusedIn(path+"."+name, value[name], field)...)
			} else if len(of.Properties) > 0 && value[name] != nil { // a schema without properties is a map's
				found = append(found, unusedField{path + "." + name, input.Suggest(name, slices.Sorted(maps.Keys(of.Properties)))})
			}
		}
	}
	return found
}

// unusedResource reports an ASO object, inside an AzureASOManaged one, of a kind that the stand-in lacks.
func unusedResource(path string, item any) []unusedField {
	fields, _ := item.(map[string]any)
	kind := (&unstructured.Unstructured{Object: fields}).GroupVersionKind().GroupKind()
	if bundledCRD(kind) != nil {
		return nil
	}
	return []unusedField{{path, "; the stand-in for ASO has no kind " + kind.String()}}
}
