package asoapi

import (
	"encoding/json"
	"reflect"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	strictjson "sigs.k8s.io/json"
)

// decode fills value, and returns the top-level fields that it has no place for.
func decode[T any](data []byte, value *T) (flattened string, err error) {
	unknown, err := strictjson.UnmarshalStrict(data, value, strictjson.DisallowUnknownFields)
	if err != nil || len(unknown) == 0 {
		return "", err
	}
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(data, &fields); err != nil {
		return "", err
	}
	for _, field := range reflect.VisibleFields(reflect.TypeFor[T]()) {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		delete(fields, name)
	}
	rest, err := json.Marshal(fields)
	return string(rest), err
}

func encode[T any](value T, flattened string) ([]byte, error) {
	data, err := json.Marshal(value)
	if err != nil || flattened == "" {
		return data, err
	}
	return jsonpatch.MergePatch([]byte(flattened), data)
}

// UnmarshalJSON keeps the fields that have no Go name in Flattened.
func (s *Spec) UnmarshalJSON(data []byte) (err error) {
	type plain Spec
	s.Flattened, err = decode(data, (*plain)(s))
	return err
}

// MarshalJSON writes the fields of Flattened beside the others.
func (s Spec) MarshalJSON() ([]byte, error) {
	type plain Spec
	return encode(plain(s), s.Flattened)
}

// UnmarshalJSON keeps the fields that have no Go name in Flattened.
func (s *Status) UnmarshalJSON(data []byte) (err error) {
	type plain Status
	s.Flattened, err = decode(data, (*plain)(s))
	return err
}

// MarshalJSON writes the fields of Flattened beside the others.
func (s Status) MarshalJSON() ([]byte, error) {
	type plain Status
	return encode(plain(s), s.Flattened)
}
