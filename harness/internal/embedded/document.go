package embedded

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	strictjson "sigs.k8s.io/json"
)

// parsePlainPatch decodes a merge patch that has no special cases: it changes only spec,
// status and everyday metadata, and holds no fraction and no null inside a list, which
// libraries treat differently.
func parsePlainPatch(body []byte) (map[string]any, error) {
	var patch map[string]any
	duplicates, err := strictjson.UnmarshalStrict(body, &patch)
	if err != nil || len(duplicates) > 0 || patch == nil || !isPlain(patch, false) || !hasOnly(patch, "metadata", "spec", "status") {
		return nil, errNotPlain
	}
	if value, found := patch["metadata"]; found {
		metadata, ok := value.(map[string]any)
		if !ok || !hasOnly(metadata, "annotations", "finalizers", "labels", "ownerReferences", "resourceVersion", "uid") {
			return nil, errNotPlain
		}
	}
	return patch, nil
}

// changesMetadata reports whether a patch has more metadata than preconditions.
func changesMetadata(patch map[string]any) bool {
	metadata, _ := patch["metadata"].(map[string]any)
	return !hasOnly(metadata, "resourceVersion", "uid")
}

func hasOnly(object map[string]any, keys ...string) bool {
	for key := range object {
		if !slices.Contains(keys, key) {
			return false
		}
	}
	return true
}

func isPlain(value any, inList bool) bool {
	switch v := value.(type) {
	case nil:
		return !inList
	case float64:
		return false
	case []any:
		return !slices.ContainsFunc(v, func(element any) bool { return !isPlain(element, true) })
	case map[string]any:
		for _, member := range v {
			if !isPlain(member, inList) {
				return false
			}
		}
	}
	return true
}

// mergeInto applies a JSON merge patch (RFC 7386).
func mergeInto(object, patch map[string]any) {
	for key, value := range patch {
		switch change := value.(type) {
		case nil:
			delete(object, key)
		case map[string]any:
			member, ok := object[key].(map[string]any)
			if !ok {
				member = map[string]any{}
				object[key] = member
			}
			mergeInto(member, change)
		default:
			object[key] = value
		}
	}
}

// sameJSON is reflect.DeepEqual for decoded JSON, without its reflection.
func sameJSON(a, b any) bool {
	switch a := a.(type) {
	case map[string]any:
		b, ok := b.(map[string]any)
		return ok && maps.EqualFunc(a, b, sameJSON)
	case []any:
		b, ok := b.([]any)
		return ok && slices.EqualFunc(a, b, sameJSON)
	default:
		return a == b
	}
}

// differingParts returns two objects without the members, at any depth, that are the same in both. Lists stay whole.
func differingParts(a, b map[string]any) (_, _ map[string]any) {
	a, b = maps.Clone(a), maps.Clone(b)
	for name, first := range a {
		second, found := b[name]
		x, firstIsObject := first.(map[string]any)
		y, secondIsObject := second.(map[string]any)
		switch {
		case found && sameJSON(first, second):
			delete(a, name)
			delete(b, name)
		case firstIsObject && secondIsObject:
			a[name], b[name] = differingParts(x, y)
		}
	}
	return a, b
}

// appendJSON gives the same bytes as json.Marshal, without its reflection.
func appendJSON(out []byte, value any) (_ []byte, err error) {
	switch v := value.(type) {
	case string:
		return appendString(out, v), nil
	case int64:
		return strconv.AppendInt(out, v, 10), nil
	case bool:
		return strconv.AppendBool(out, v), nil
	case owners:
		return v.appendJSON(out), nil
	case []any:
		out = append(out, '[')
		for i := 0; i < len(v) && err == nil; i++ {
			out, err = appendJSON(separate(out, i), v[i])
		}
		return append(out, ']'), err
	case map[string]any:
		keys := make([]string, 0, 16)
		for key := range v {
			keys = append(keys, key)
		}
		slices.Sort(keys)
		out = append(out, '{')
		for i := 0; i < len(keys) && err == nil; i++ {
			out, err = appendJSON(append(appendString(separate(out, i), keys[i]), ':'), v[keys[i]])
		}
		return append(out, '}'), err
	}
	rare, err := json.Marshal(value)
	return append(out, rare...), err
}

func separate(out []byte, index int) []byte {
	if index == 0 {
		return out
	}
	return append(out, ',')
}

func appendString(out []byte, text string) []byte {
	escaped := func(r rune) bool {
		return r < ' ' || r > '~' || r == '"' || r == '\\' || r == '<' || r == '>' || r == '&'
	}
	if strings.ContainsFunc(text, escaped) {
		quoted, _ := json.Marshal(text) // a string always encodes
		return append(out, quoted...)
	}
	return append(append(append(out, '"'), text...), '"')
}
