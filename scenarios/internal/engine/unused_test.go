package engine

import (
	"slices"
	"strings"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	infrav1 "github.com/azsim/azsim/controllers/api/v1beta1"
)

// Wherever a field can be added to one of the provider's kinds, it is named, and no known field is.
func TestEveryUnknownFieldIsNamed(t *testing.T) {
	crds, err := bundledCRDs()
	if err != nil {
		t.Fatal(err)
	}
	for _, crd := range crds {
		if crd.Spec.Group != infrav1.GroupVersion.Group {
			continue
		}
		var want, got []string
		var fill func(path string, of apiextensionsv1.JSONSchemaProps) any
		fill = func(path string, of apiextensionsv1.JSONSchemaProps) any {
			if of.Items != nil && !strings.HasSuffix(path, "spec.resources") {
				return []any{fill(path+"[0]", *of.Items.Schema)}
			}
			if len(of.Properties) == 0 {
				return map[string]any{"any key": "of a map"}
			}
			fields := map[string]any{"unheardOf": true}
			want = append(want, path+".unheardOf")
			for name, field := range of.Properties {
				fields[name] = fill(path+"."+name, field)
			}
			return fields
		}
		spec := fill("spec", crd.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties["spec"])
		kind := schema.GroupKind{Group: crd.Spec.Group, Kind: crd.Spec.Names.Kind}
		for _, field := range unusedFields(kind, map[string]any{"spec": spec}) {
			got = append(got, field.path)
		}
		slices.Sort(want)
		if slices.Sort(got); !slices.Equal(got, want) {
			t.Errorf("%s: named %v; want %v", crd.Spec.Names.Kind, got, want)
		}
	}
}
