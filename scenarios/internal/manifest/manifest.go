// Package manifest reads Kubernetes objects from YAML or JSON as clusterctl and
// kubectl would, and remembers the line on which each field was written.
package manifest

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/azsim/azsim/internal/input"
)

// Object is one object of a manifest.
type Object struct {
	*unstructured.Unstructured
	File string
	Line int // where the object starts
	// Notes are warnings about how the manifest was read. Its first object has them.
	Notes []error

	node   *yaml.Node
	source *source
}

// Parse substitutes the variables in data and returns its objects in order,
// with lists flattened. Data starts at line firstLine of the file called name,
// and every line reported is a line of that file. Lookup may be nil. Every
// error is or wraps an *input.Error.
func Parse(name string, firstLine int, data []byte, lookup input.Lookup) ([]Object, error) {
	data, err := input.Decode(name, data)
	if err != nil {
		return nil, err
	}
	src, err := substitute(name, max(firstLine, 1), string(data), input.Overlay(nil, lookup))
	if err != nil {
		return nil, err
	}
	documents, err := src.documents()
	if err != nil {
		return nil, err
	}
	var objects []Object
	converter := converter{source: src}
	for _, document := range documents {
		value, err := converter.value(document, 0)
		if err != nil {
			return nil, err
		}
		if objects, err = src.appendObjects(objects, document, value); err != nil {
			return nil, err
		}
	}
	if len(objects) == 0 {
		return nil, src.errorf(1, "the manifest holds no objects")
	}
	objects[0].Notes = src.notes
	return objects, nil
}

// LineOf returns the line of a field given as Kubernetes names it in errors,
// such as "spec.subnets[1].name" or "metadata.labels[a.b/c]". For a field that
// is not written, it gives the line of the nearest parent that is.
func (o Object) LineOf(fieldPath string) int {
	if o.node == nil {
		return o.Line
	}
	node, line := o.node, o.node.Line
	for fieldPath != "" {
		var step string
		step, fieldPath = nextStep(fieldPath)
		label, value := child(node, step)
		if value == nil {
			break
		}
		node, line = value, label.Line
	}
	return o.source.fileLine(line)
}

// Errorf returns an *input.Error at the line of fieldPath, which may be empty.
func (o Object) Errorf(fieldPath, format string, args ...any) error {
	return input.Errorf(o.File, o.LineOf(fieldPath), format, args...)
}

func nextStep(path string) (step, rest string) {
	path = strings.TrimPrefix(path, ".")
	if inner, ok := strings.CutPrefix(path, "["); ok {
		step, rest, _ = strings.Cut(inner, "]")
		return step, rest
	}
	if end := strings.IndexAny(path, ".["); end >= 0 {
		return path[:end], path[end:]
	}
	return path, ""
}

// child finds a key of a mapping or an index of a sequence. Label is the node
// that stands where a reader would look: the key, or the item itself.
func child(node *yaml.Node, step string) (label, value *yaml.Node) {
	node = resolve(node)
	switch node.Kind {
	case yaml.MappingNode:
		for pair := range slices.Chunk(node.Content, 2) {
			if pair[0].Value == step {
				return pair[0], pair[1]
			}
		}
	case yaml.SequenceNode:
		if i, err := strconv.Atoi(step); err == nil && i >= 0 && i < len(node.Content) {
			return node.Content[i], node.Content[i]
		}
	}
	return nil, nil
}

func (s *source) appendObjects(objects []Object, node *yaml.Node, value any) ([]Object, error) {
	switch value := value.(type) {
	case nil: // an empty document
		return objects, nil
	case []any:
		for i, item := range value {
			_, itemNode := child(node, strconv.Itoa(i))
			if itemNode == nil { // the items came through a merge key
				itemNode = node
			}
			var err error
			if objects, err = s.appendObjects(objects, itemNode, item); err != nil {
				return nil, err
			}
		}
		return objects, nil
	case map[string]any:
		kind, _ := value["kind"].(string)
		if items, ok := value["items"]; ok && strings.HasSuffix(kind, "List") {
			if _, itemsNode := child(node, "items"); itemsNode != nil {
				node = itemsNode
			}
			return s.appendObjects(objects, node, items)
		}
		if len(value) == 0 {
			return objects, nil
		}
		object := Object{
			Unstructured: &unstructured.Unstructured{Object: value}, File: s.name, Line: s.fileLine(node.Line), node: node, source: s,
		}
		if err := object.checkIdentity(); err != nil {
			return nil, err
		}
		dropServerFields(object.Unstructured)
		return append(objects, object), nil
	default:
		return nil, s.errorf(node.Line, "expected a Kubernetes object, with apiVersion, kind and metadata, but found plain text")
	}
}

// checkIdentity checks the fields that unstructured's getters would silently
// read as empty.
func (o Object) checkIdentity() error {
	required := []string{"apiVersion", "kind", "metadata.name"}
	if o.GetGenerateName() != "" {
		required = required[:2]
	}
	for _, path := range append(required, "metadata.namespace") {
		value, _, _ := unstructured.NestedFieldNoCopy(o.Object, strings.Split(path, ".")...)
		if err := checkText(value); err != nil {
			return o.Errorf(path, "%s %v", path, err)
		}
		if (value == nil || value == "") && path != "metadata.namespace" {
			return o.Errorf(path, "the object has no %s", path)
		}
	}
	if _, err := schema.ParseGroupVersion(o.GetAPIVersion()); err != nil {
		return o.Errorf("apiVersion", "apiVersion %q is not GROUP/VERSION", o.GetAPIVersion())
	}
	return errors.Join(o.checkTextMap("labels"), o.checkTextMap("annotations"))
}

func (o Object) checkTextMap(field string) error {
	value, _, _ := unstructured.NestedFieldNoCopy(o.Object, "metadata", field)
	entries, ok := value.(map[string]any)
	if !ok && value != nil {
		return o.Errorf("metadata."+field, "metadata.%s must be a mapping", field)
	}
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		if err := checkText(entries[key]); err != nil {
			path := fmt.Sprintf("metadata.%s[%s]", field, key)
			return o.Errorf(path, "%s %v", path, err)
		}
		if entries[key] == nil { // as the API server reads it
			entries[key] = ""
		}
	}
	return nil
}

func checkText(value any) error {
	switch value.(type) {
	case nil, string:
		return nil
	case map[string]any, []any:
		return errors.New("must be a string")
	default:
		return fmt.Errorf("must be a string, but YAML reads it as %v; put it in quotes", value)
	}
}

// dropServerFields makes the output of kubectl get fit to be created again. Its
// owners and finalizers belong to the cluster it came from: here the garbage
// collector would delete it for the former, and nobody would remove the latter.
func dropServerFields(object *unstructured.Unstructured) {
	metadata, _ := object.Object["metadata"].(map[string]any)
	if metadata["uid"] != nil || metadata["resourceVersion"] != nil {
		delete(object.Object, "status")
		delete(metadata, "ownerReferences")
		delete(metadata, "finalizers")
	}
	for _, field := range []string{
		"uid", "resourceVersion", "generation", "creationTimestamp", "deletionTimestamp",
		"deletionGracePeriodSeconds", "managedFields", "selfLink",
	} {
		delete(metadata, field)
	}
	if annotations, ok := metadata["annotations"].(map[string]any); ok {
		delete(annotations, "kubectl.kubernetes.io/last-applied-configuration")
		if len(annotations) == 0 {
			delete(metadata, "annotations")
		}
	}
}
