package template

import (
	"maps"
	"slices"
	"strings"

	"github.com/azsim/azsim/fakearm/internal/doc"
)

// maxRange is Azure's documented limit.
const maxRange = 10_000

// collectionFunctions take arrays and objects. Some take a string as an array of its characters.
var collectionFunctions = map[string]function{
	"createArray":  {0, many, func(c *call) any { return append([]any{}, c.values...) }},
	"createObject": {0, many, createObject},
	"array": {1, 1, func(c *call) any {
		if _, isArray := c.values[0].([]any); isArray {
			return c.values[0]
		}
		return c.values
	}},
	"range":  {2, 2, makeRange},
	"concat": {1, many, concat},
	"union":  {1, many, union},

	"length":     {1, 1, func(c *call) any { return c.length() }},
	"empty":      {1, 1, func(c *call) any { return c.values[0] == nil || c.length() == 0 }},
	"contains":   {2, 2, contains},
	"indexOf":    {2, 2, indexOf},
	"objectKeys": {1, 1, func(c *call) any { return doc.Array(c.object(0).Names()) }},
	"items":      {1, 1, items},
	"tryGet":     {2, many, tryGet},

	"take":  {2, 2, func(c *call) any { return c.slice(0, c.number(1)) }},
	"skip":  {2, 2, func(c *call) any { return c.slice(c.number(1), c.length()) }},
	"first": {1, 1, func(c *call) any { return single(c.slice(0, 1)) }},
	"last":  {1, 1, func(c *call) any { return single(c.slice(c.length()-1, c.length())) }},
}

func createObject(c *call) any {
	if len(c.values)%2 != 0 {
		return c.failf("needs pairs of a name and a value")
	}
	object := doc.Object{}
	for i := 0; i < len(c.values); i += 2 {
		object[c.text(i)] = c.values[i+1]
	}
	return object
}

func makeRange(c *call) any {
	start, count := c.number(0), c.number(1)
	if count < 0 || count > maxRange {
		return c.failf("needs a count from 0 to %d", maxRange)
	}
	numbers := make([]any, count)
	for i := range numbers {
		numbers[i] = start + i
	}
	return numbers
}

func concat(c *call) any {
	if _, arrays := c.values[0].([]any); arrays {
		all := []any{}
		for i := range c.values {
			all = append(all, c.list(i)...)
		}
		return all
	}
	var text strings.Builder
	for _, value := range c.values {
		text.WriteString(display(value))
	}
	return text.String()
}

func union(c *call) any {
	if _, arrays := c.values[0].([]any); arrays {
		seen := map[string]bool{}
		all, _ := concat(c).([]any)
		return slices.DeleteFunc(all, func(item any) bool {
			key := string(doc.Encode(item))
			repeated := seen[key]
			seen[key] = true
			return repeated
		})
	}
	merged := doc.Object{}
	for i := range c.values {
		merged = overlay(merged, c.object(i))
	}
	return merged
}

// overlay merges two objects at every depth, and changes neither.
func overlay(lower, upper doc.Object) doc.Object {
	merged := maps.Clone(lower)
	for name, value := range upper {
		below, wasObject := merged[name].(doc.Object)
		if above, isObject := value.(doc.Object); wasObject && isObject {
			value = overlay(below, above)
		}
		merged[name] = value
	}
	return merged
}

func (c *call) length() int {
	switch value := c.values[0].(type) {
	case string:
		return len([]rune(value))
	case doc.Object:
		return len(value)
	}
	return len(c.list(0))
}

func contains(c *call) any {
	switch holder := c.values[0].(type) {
	case string:
		return strings.Contains(holder, display(c.values[1]))
	case doc.Object:
		_, found := holder.Member(c.text(1))
		return found
	}
	return indexOf(c) != -1
}

func indexOf(c *call) any {
	text, isText := c.values[0].(string)
	if !isText {
		wanted := string(doc.Encode(c.values[1]))
		return slices.IndexFunc(c.list(0), func(item any) bool { return string(doc.Encode(item)) == wanted })
	}
	before, _, found := strings.Cut(strings.ToLower(text), strings.ToLower(c.text(1)))
	if !found {
		return -1
	}
	return len([]rune(before))
}

func items(c *call) any {
	pairs, object := []any{}, c.object(0)
	for _, name := range object.Names() {
		pairs = append(pairs, doc.Object{"key": name, "value": object[name]})
	}
	return pairs
}

func tryGet(c *call) any {
	value := c.values[0]
	for _, key := range c.values[1:] {
		value, _ = member(value, key) // what is absent is null
	}
	return value
}

// slice returns as much of a range of the first argument as there is.
func (c *call) slice(from, to int) any {
	if _, isText := c.values[0].(string); isText {
		return string(within([]rune(c.text(0)), from, to))
	}
	return append([]any{}, within(c.list(0), from, to)...)
}

func within[T any](items []T, from, to int) []T {
	to = min(max(to, 0), len(items))
	return items[min(max(from, 0), to):to]
}

// single returns the item of an array that has at most one. A string stays as it is.
func single(value any) any {
	if items, isArray := value.([]any); isArray {
		return append(items, nil)[0]
	}
	return value
}
