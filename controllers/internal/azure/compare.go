package azure

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// Satisfies reports whether a model that ARM returned has all that a wanted one asks for.
func Satisfies[T any](actual, wanted *T) bool {
	have, errHave := json.Marshal(actual)
	want, errWant := json.Marshal(wanted)
	return errHave == nil && errWant == nil && Contains(gjson.ParseBytes(have), gjson.ParseBytes(want))
}

// Contains is [Satisfies] for documents. It allows for what ARM does to one: it adds
// fields, leaves out switches that are off, reorders lists and changes the case of IDs.
func Contains(actual, wanted gjson.Result) bool {
	switch {
	case wanted.IsObject():
		fields := actual.Map()
		for name, value := range wanted.Map() {
			if !Contains(fields[name], value) {
				return false
			}
		}
		return true
	case wanted.IsArray():
		items := actual.Array()
		lacking := func(want gjson.Result) bool {
			return !slices.ContainsFunc(items, func(item gjson.Result) bool { return Contains(item, want) })
		}
		return len(items) == len(wanted.Array()) && !slices.ContainsFunc(wanted.Array(), lacking)
	case wanted.Type == gjson.False:
		return !actual.Bool()
	default:
		return strings.EqualFold(actual.String(), wanted.String())
	}
}
