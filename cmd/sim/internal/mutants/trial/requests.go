package trial

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// Requests collects the different requests of a run, less what differs between any
// two runs of the same code: when, how often, in what order, and under which
// generated name.
type Requests map[string]bool

// incidental matches times, GUIDs, generated suffixes, and hashes and tokens.
var incidental = regexp.MustCompile(`\d{4}-\d\d-\d\dT[\d:.]+(Z|[+-][\d:]+)|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|` +
	`-[bcdfghjklmnpqrstvwxz2456789]{5}(\b|_)|\b[0-9a-f]{32,}\b`)

// incidentalFields hold versions, and data that has a token or an operation's ID encoded in it.
var incidentalFields = []string{"resourceVersion", "etag", "data", "resumeToken", "customData", "adminPassword"}

// Add takes in a request. Each field of its JSON body counts for itself.
func (r Requests) Add(process, verb, object string, body []byte) {
	request := incidental.ReplaceAllString(process+" "+verb+" "+object, "*")
	r[request] = true
	r.addFields(request, gjson.ParseBytes(body))
}

func (r Requests) addFields(path string, value gjson.Result) {
	if value.Type != gjson.JSON {
		if value.Exists() {
			r[path+"="+incidental.ReplaceAllString(value.Raw, "*")] = true
		}
		return
	}
	for key, field := range value.ForEach {
		if field.Type == gjson.String && slices.Contains(incidentalFields, key.Str) {
			field = gjson.Parse(fmt.Sprint(field.Str != ""))
		}
		r.addFields(path+"."+key.Str, field)
	}
}

// String is a hash of the set.
func (r Requests) String() string {
	sum := sha256.Sum256([]byte(strings.Join(slices.Sorted(maps.Keys(r)), "\n")))
	return fmt.Sprintf("%x", sum[:8])
}
