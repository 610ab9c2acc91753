package manifest

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/azsim/azsim/internal/input"
)

// Limits on a manifest once its aliases are expanded.
const (
	maxValues = 500_000
	maxDepth  = 200
)

var errTooDeep = fmt.Errorf("values are nested more than %d deep, or an alias refers to itself", maxDepth)

// oldBooleans are booleans to YAML 1.1, and so to kubectl and clusterctl.
var oldBooleans = map[string]bool{
	"y": true, "Y": true, "yes": true, "Yes": true, "YES": true, "on": true, "On": true, "ON": true,
	"n": false, "N": false, "no": false, "No": false, "NO": false, "off": false, "Off": false, "OFF": false,
}

// converter turns YAML nodes into the JSON values that unstructured objects
// hold, and counts what it makes.
type converter struct {
	source *source
	values int
	bytes  int
}

func resolve(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func (c *converter) value(node *yaml.Node, depth int) (any, error) {
	if depth > maxDepth {
		return nil, c.source.errorf(node.Line, "%w", errTooDeep)
	}
	if err := c.count(node); err != nil {
		return nil, err
	}
	switch node = resolve(node); node.Kind {
	case yaml.MappingNode:
		return c.mapping(node, depth)
	case yaml.SequenceNode:
		items := make([]any, len(node.Content))
		for i, item := range node.Content {
			var err error
			if items[i], err = c.value(item, depth+1); err != nil {
				return nil, err
			}
		}
		return items, nil
	default:
		return c.scalar(node)
	}
}

func (c *converter) count(node *yaml.Node) error {
	c.values++
	c.bytes += len(resolve(node).Value)
	if c.values > maxValues || c.bytes > input.MaxSize {
		return c.source.errorf(node.Line, "the manifest expands past the limit of %d values or %d MiB", maxValues, input.MaxSize>>20)
	}
	return nil
}

func (c *converter) mapping(node *yaml.Node, depth int) (map[string]any, error) {
	fields := make(map[string]any, len(node.Content)/2)
	var merges []*yaml.Node
	for pair := range slices.Chunk(node.Content, 2) {
		key := resolve(pair[0])
		if err := c.checkKey(node, key, fields); err != nil {
			return nil, err
		}
		if key.Tag == "!!merge" {
			merges = append(merges, pair[1])
			continue
		}
		var err error
		if fields[key.Value], err = c.value(pair[1], depth+1); err != nil {
			return nil, err
		}
	}
	for _, merge := range merges {
		if err := c.merge(fields, merge, depth+1); err != nil {
			return nil, err
		}
	}
	return fields, nil
}

func (c *converter) checkKey(mapping, key *yaml.Node, fields map[string]any) error {
	if key.Kind != yaml.ScalarNode {
		return c.source.errorf(key.Line, "a key must be text; if this is a {{ template }}, render or quote it")
	}
	if strings.HasPrefix(key.Value, "\u00a0") {
		return c.source.errorf(key.Line, "invalid YAML%s", pastingHint("", key.Value))
	}
	if _, repeated := fields[key.Value]; repeated {
		hint := ""
		if key.Value == "apiVersion" || key.Value == "kind" {
			hint = `; is a "---" missing between two objects?`
		}
		if first, _ := child(mapping, key.Value); first != nil {
			hint = fmt.Sprintf(" on line %d%s", c.source.fileLine(first.Line), hint)
		}
		return c.source.errorf(key.Line, "key %q is already set%s", key.Value, hint)
	}
	return c.count(key)
}

// merge adds the fields that "<<" brings in. Those already present win.
func (c *converter) merge(fields map[string]any, node *yaml.Node, depth int) error {
	value, err := c.value(node, depth)
	if err != nil {
		return err
	}
	sources, isList := value.([]any)
	if !isList {
		sources = []any{value}
	}
	for _, source := range sources {
		mapping, ok := source.(map[string]any)
		if !ok {
			return c.source.errorf(node.Line, `"<<" needs a mapping or a list of mappings`)
		}
		for key, value := range mapping {
			if _, present := fields[key]; !present {
				fields[key] = value
			}
		}
	}
	return nil
}

func (c *converter) scalar(node *yaml.Node) (any, error) {
	if value, ok := oldBooleans[node.Value]; ok && node.Style == 0 {
		return value, nil
	}
	if tag := node.ShortTag(); tag == "!!str" || tag == "!!timestamp" {
		return node.Value, nil
	}
	var value any
	if err := node.Decode(&value); err != nil {
		return nil, c.source.errorf(node.Line, "invalid YAML: %s", strings.TrimPrefix(err.Error(), "yaml: "))
	}
	switch number := value.(type) {
	case int:
		return int64(number), nil
	case uint64:
		return float64(number), nil
	case float64:
		if math.IsInf(number, 0) || math.IsNaN(number) {
			return nil, c.source.errorf(node.Line, "%s is not a number that JSON can hold", node.Value)
		}
		if number == math.Trunc(number) && math.Abs(number) < 1<<53 {
			return int64(number), nil
		}
	}
	return value, nil
}
