// Package leaves flattens JSON documents, so that two can be compared field by field.
package leaves

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"
)

// Of returns the JSON text of each string, number and boolean in a document, by
// its path, such as "properties.subnets[nodes].name". An item of a list goes by
// its name, ID or own value if it has one, and otherwise by its index, so the
// order of a list seldom matters.
func Of(document gjson.Result) map[string]string {
	found := map[string]string{}
	collect(found, "", document)
	return found
}

func collect(found map[string]string, path string, value gjson.Result) {
	switch {
	case value.IsObject():
		if path != "" {
			path += "."
		}
		for key, field := range value.ForEach {
			collect(found, path+key.Str, field)
		}
	case value.IsArray():
		for index, item := range value.ForEach {
			label := cmp.Or(item.Str, item.Get("name").Str, item.Get("id").Str, index.String())
			collect(found, path+"["+label+"]", item)
		}
	case value.Type != gjson.Null:
		found[path] = value.Raw
	}
}

var itemLabel = regexp.MustCompile(`\[[^\]]*\]`)

// Shape returns a path less the labels of its items: "properties.subnets[].name".
func Shape(path string) string { return itemLabel.ReplaceAllString(path, "[]") }

// Name returns the last field of a path.
func Name(path string) string {
	path = itemLabel.ReplaceAllString(path, "")
	return path[strings.LastIndex(path, ".")+1:]
}
