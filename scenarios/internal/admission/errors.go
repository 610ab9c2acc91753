package admission

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"
	"k8s.io/apimachinery/pkg/util/validation/field"
	strictjson "sigs.k8s.io/json"
)

// Error says why an object was refused.
type Error struct {
	// Path names the first field at fault, such as "spec.files[0].path". It may
	// be empty, or name a field that the manifest lacks.
	Path string
	// Cause is the whole explanation, and mentions the path where that helps.
	Cause string
}

func (e *Error) Error() string { return e.Cause }

// Explain finds the field at fault in an error from a decoder, a validator or
// an API server.
func Explain(err error) *Error {
	if explained, ok := errors.AsType[*Error](err); ok {
		return explained
	}
	if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return &Error{mistyped.Field, fmt.Sprintf("%s: want %s, got %s", mistyped.Field, describe(mistyped.Type), mistyped.Value)}
	}
	if status, ok := errors.AsType[*apierrors.StatusError](err); ok {
		if details := status.Status().Details; details != nil && len(details.Causes) > 0 {
			return &Error{details.Causes[0].Field, err.Error()}
		}
	}
	first := err
	if all, ok := errors.AsType[utilerrors.Aggregate](err); ok {
		first = all.Errors()[0]
	}
	if invalid, ok := errors.AsType[*field.Error](first); ok {
		return &Error{invalid.Field, err.Error()}
	}
	if unknown, ok := errors.AsType[strictjson.FieldError](first); ok {
		return &Error{unknown.FieldPath(), err.Error()}
	}
	return &Error{Cause: err.Error()}
}

// describe names a Go type in the words of YAML.
func describe(t reflect.Type) string {
	switch kind := t.Kind(); {
	case kind == reflect.Struct || kind == reflect.Map:
		return "a mapping"
	case kind == reflect.Slice:
		return "a list"
	case kind == reflect.Bool:
		return "true or false"
	case strings.Contains(kind.String(), "int"):
		return "a whole number"
	default:
		return "a " + kind.String()
	}
}
