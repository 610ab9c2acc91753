// Package doc reads and edits the JSON documents that resources are made of.
//
// Resource Manager ignores the case of member names, and so does this package.
// A path is member names joined by dots.
package doc

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// MaxDepth is the deepest nesting that [Parse] accepts, as in Azure's parser.
const MaxDepth = 64

// Object is a JSON object. Its values are Object, []any, string, bool, int or
// json.Number. Reading a nil Object, or a value of another type, gives a zero.
type Object map[string]any

// Parse decodes a request body.
func Parse(data []byte) (Object, error) {
	decoder := json.NewDecoder(bytes.NewReader(bytes.TrimPrefix(data, []byte("\uFEFF"))))
	decoder.UseNumber()
	var value any
	if err := decoder.Decode(&value); err != nil {
		return nil, err
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return nil, errors.New("additional text follows the JSON content")
	}
	value, err := adopt(value, 0)
	if err != nil {
		return nil, err
	}
	object, ok := value.(Object)
	if !ok {
		return nil, errors.New("the content is not a JSON object")
	}
	return object, nil
}

func adopt(value any, depth int) (_ any, err error) {
	if depth > MaxDepth {
		return nil, fmt.Errorf("the reader's MaxDepth of %d has been exceeded", MaxDepth)
	}
	switch value := value.(type) {
	case map[string]any:
		for name, member := range value {
			if value[name], err = adopt(member, depth+1); err != nil {
				return nil, err
			}
		}
		return Object(value), nil
	case []any:
		for i, item := range value {
			if value[i], err = adopt(item, depth+1); err != nil {
				return nil, err
			}
		}
	}
	return value, nil
}

// Must parses a literal.
func Must(literal string) Object {
	object, err := Parse([]byte(literal))
	if err != nil {
		panic(fmt.Sprintf("doc: %v in %s", err, literal))
	}
	return object
}

// Ref is a reference to another resource.
func Ref(id string) Object { return Object{"id": id} }

// key returns the object's own spelling of a name.
func (o Object) key(name string) string {
	if _, ok := o[name]; ok {
		return name
	}
	found := ""
	for key := range o {
		if len(key) == len(name) && key > found && strings.EqualFold(key, name) {
			found = key
		}
	}
	if found == "" {
		return name
	}
	return found
}

// Get returns the value at a path, or nil.
func (o Object) Get(path string) any {
	for {
		name, rest, more := strings.Cut(path, ".")
		value := o[o.key(name)]
		if !more {
			return value
		}
		o, _ = value.(Object)
		path = rest
	}
}

// Has reports whether the path has a value.
func (o Object) Has(path string) bool { return o.Get(path) != nil }

// Text returns the string at a path.
func (o Object) Text(path string) string { text, _ := o.Get(path).(string); return text }

// Is reports whether the path holds a string, in any case.
func (o Object) Is(path, want string) bool { return strings.EqualFold(o.Text(path), want) }

// Bool reports whether the path holds true.
func (o Object) Bool(path string) bool { return o.Get(path) == true || o.Is(path, "true") }

// Object returns the object at a path.
func (o Object) Object(path string) Object { object, _ := o.Get(path).(Object); return object }

// List returns the array at a path.
func (o Object) List(path string) []any { list, _ := o.Get(path).([]any); return list }

// Int returns the whole number at a path. Like Azure, it takes one in quotes.
func (o Object) Int(path string) (int, bool) {
	number, err := strconv.Atoi(Scalar(o.Get(path)))
	return number, err == nil
}

// Objects returns the objects in the array at a path.
func (o Object) Objects(path string) []Object {
	var objects []Object
	for _, item := range o.List(path) {
		if object, ok := item.(Object); ok {
			objects = append(objects, object)
		}
	}
	return objects
}

// Texts returns the scalars in the array at a path.
func (o Object) Texts(path string) []string {
	var texts []string
	for _, item := range o.List(path) {
		texts = append(texts, Scalar(item))
	}
	return texts
}

// Names returns the object's member names, sorted.
func (o Object) Names() []string { return slices.Sorted(maps.Keys(o)) }

// Scalar returns a string, number or boolean as text, and anything else as "".
func Scalar(value any) string {
	switch value := value.(type) {
	case string:
		return value
	case json.Number:
		return string(value)
	case int:
		return strconv.Itoa(value)
	case bool:
		return strconv.FormatBool(value)
	}
	return ""
}

// Array converts a slice to a JSON array, which is never null.
func Array[T any](items []T) []any {
	array := make([]any, len(items))
	for i, item := range items {
		array[i] = item
	}
	return array
}

// JSON encodes the object with its members sorted.
func (o Object) JSON() []byte {
	var buffer bytes.Buffer
	encoder := json.NewEncoder(&buffer)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(o); err != nil {
		panic(fmt.Sprintf("doc: %v", err)) // only a value that is not JSON's can fail
	}
	return bytes.TrimSuffix(buffer.Bytes(), []byte("\n"))
}

// Equal reports whether two values encode alike.
func Equal(a, b any) bool { return bytes.Equal(Object{"": a}.JSON(), Object{"": b}.JSON()) }
