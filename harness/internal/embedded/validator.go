package embedded

import (
	"cmp"
	"errors"
	"sync"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/kube-openapi/pkg/validation/validate"
)

// A changeValidator checks only the changed parts of an update against an OpenAPI schema.
// The other parts passed when they were stored. The real validator checks each level, and
// when one fails it is for the real handler to say why.
type changeValidator struct {
	// level checks a value, but not its members or elements.
	level      func() (validation.SchemaValidator, error)
	properties map[string]*changeValidator
	// others is for the values of a map and the elements of a list.
	others *changeValidator
}

func newChangeValidator(schema apiextensions.JSONSchemaProps) *changeValidator {
	v := &changeValidator{properties: map[string]*changeValidator{}}
	for name, property := range schema.Properties {
		v.properties[name] = newChangeValidator(property)
	}
	switch more := schema.AdditionalProperties; {
	case schema.Items != nil && schema.Items.Schema != nil:
		v.others, schema.Items = newChangeValidator(*schema.Items.Schema), nil
	case more != nil && more.Schema != nil:
		v.others, schema.AdditionalProperties = newChangeValidator(*more.Schema), nil
	}
	schema.Properties = nil
	v.level = sync.OnceValues(func() (validation.SchemaValidator, error) {
		level, _, err := validation.NewSchemaValidator(&schema)
		return level, err
	})
	return v
}

func (v *changeValidator) Validate(value any, _ ...validation.ValidationOption) *validate.Result {
	return v.ValidateUpdate(value, absent{})
}

func (v *changeValidator) ValidateUpdate(value, old any, _ ...validation.ValidationOption) *validate.Result {
	if v.accepts(value, old) {
		return &validate.Result{}
	}
	return &validate.Result{Errors: []error{errors.New("invalid")}}
}

// absent is the old value of what is new. It differs even from null.
type absent struct{}

func (v *changeValidator) accepts(value, old any) bool {
	if v == nil || sameJSON(value, old) {
		return true
	}
	if level, err := v.level(); err != nil || !level.Validate(value).IsValid() {
		return false
	}
	switch value := value.(type) {
	case map[string]any:
		before, _ := old.(map[string]any)
		for name, member := range value {
			was, found := before[name]
			if !found {
				was = absent{}
			}
			if !cmp.Or(v.properties[name], v.others).accepts(member, was) {
				return false
			}
		}
	case []any:
		before, _ := old.([]any)
		for i, element := range value {
			was := any(absent{})
			if i < len(before) {
				was = before[i]
			}
			if !v.others.accepts(element, was) {
				return false
			}
		}
	}
	return true
}
