package gateway

import (
	"bytes"
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
)

// firstVersion is the version of what a cluster starts with. No object has it on
// a real server, so it also stands for any version that is out of date.
const firstVersion = "1"

// stamps are the parts of an object's metadata that a server takes from the wall
// clock, its own randomness or earlier runs, and what stands in for them.
type stamps struct {
	uid, actualUID string
	// Virtual versions grow as real ones do: Cluster API compares them.
	version, actualVersion string
	created                string
	// deleted is when the grace period of a deletion ends. It is zero if there is none.
	deleted time.Time
	grace   time.Duration
}

func timestamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }

// orDeleted adds the time of deletion if document is the first to have one, and
// brings it forward if the grace period has been shortened.
func (s stamps) orDeleted(document []byte) stamps {
	metadata := gjson.GetBytes(document, "metadata")
	if metadata.Get("deletionTimestamp").Str == "" {
		return s
	}
	grace := time.Duration(metadata.Get("deletionGracePeriodSeconds").Int()) * time.Second
	if s.deleted.IsZero() {
		s.deleted = time.Now().Add(grace)
	} else if grace < s.grace {
		s.deleted = time.Now().Add(max(0, time.Until(s.deleted)-s.grace+grace))
	}
	s.grace = grace
	return s
}

// swapJobUID replaces a uid in the labels by which a Job selects its Pods. They
// are the one place where a server copies its own uid.
func swapJobUID(document []byte, from, to string) []byte {
	const label = `controller-uid":"`
	if from == "" || !bytes.Contains(document, []byte(label+from)) {
		return document
	}
	return bytes.ReplaceAll(document, []byte(label+from), []byte(label+to))
}

// apply returns document with virtual metadata. Only the metadata is parsed.
func (s stamps) apply(document []byte) []byte {
	document = swapJobUID(document, s.actualUID, s.uid)
	metadata := gjson.GetBytes(document, "metadata")
	if !metadata.IsObject() {
		return document
	}
	out := append(make([]byte, 0, len(document)+16), document[:metadata.Index]...)
	out = append(out, '{')
	empty := len(out)
	metadata.ForEach(func(key, value gjson.Result) bool {
		if len(out) > empty {
			out = append(out, ',')
		}
		out = append(append(out, key.Raw...), ':')
		if virtual := s.field(key.Str); virtual != "" && value.Str != "" {
			out = strconv.AppendQuote(out, virtual)
		} else if key.Str == "managedFields" && value.IsArray() {
			out = s.appendManagedFields(out, value.Array())
		} else {
			out = append(out, value.Raw...)
		}
		return true
	})
	return append(append(out, '}'), document[metadata.Index+len(metadata.Raw):]...)
}

func (s stamps) field(name string) string {
	switch name {
	case "uid":
		return s.uid
	case "resourceVersion":
		return s.version
	case "creationTimestamp":
		return s.created
	case "deletionTimestamp":
		if !s.deleted.IsZero() {
			return timestamp(s.deleted)
		}
	}
	return ""
}

// appendManagedFields dates every entry from the object's creation and sorts
// them, because the server orders them by wall-clock second.
func (s stamps) appendManagedFields(out []byte, entries []gjson.Result) []byte {
	type entry struct{ order, text string }
	sorted := make([]entry, len(entries))
	for i, e := range entries {
		sorted[i].text = e.Raw
		e.ForEach(func(key, value gjson.Result) bool {
			switch key.Str {
			case "time":
				at := value.Index - e.Index
				sorted[i].text = e.Raw[:at] + `"` + s.created + `"` + e.Raw[at+len(value.Raw):]
			case "operation":
				sorted[i].order = value.Str + sorted[i].order
			case "manager":
				sorted[i].order += " " + value.Str
			}
			return true
		})
	}
	slices.SortFunc(sorted, func(a, b entry) int { return cmp.Or(cmp.Compare(a.order, b.order), cmp.Compare(a.text, b.text)) })
	out = append(out, '[')
	for i, e := range sorted {
		if i > 0 {
			out = append(out, ',')
		}
		out = append(out, e.text...)
	}
	return append(out, ']')
}

// revert returns the body of a write with the server's own uid and version in
// place of the virtual ones. The server ignores the timestamps that it is sent,
// and owner references keep their virtual uids: no real collector reads them.
func (s stamps) revert(body []byte) []byte {
	var uids, versions []string
	if document := gjson.ParseBytes(body); document.IsArray() { // a JSON patch
		for i, operation := range document.Array() {
			switch value := strconv.Itoa(i) + ".value"; operation.Get("path").Str {
			case "/metadata/uid":
				uids = append(uids, value)
			case "/metadata/resourceVersion":
				versions = append(versions, value)
			}
		}
	} else {
		for _, holder := range []string{"metadata", "preconditions", "deleteOptions.preconditions"} {
			uids, versions = append(uids, holder+".uid"), append(versions, holder+".resourceVersion")
		}
	}
	for _, path := range uids {
		if gjson.GetBytes(body, path).Str == s.uid {
			body = setString(body, path, s.actualUID)
		}
	}
	for _, path := range versions {
		if version := gjson.GetBytes(body, path).Str; version == s.version {
			body = setString(body, path, s.actualVersion)
		} else if version != "" && version != "0" {
			body = setString(body, path, firstVersion)
		}
	}
	return swapJobUID(body, s.uid, s.actualUID)
}

// setString returns a copy of document with a value set. A document too broken
// for that is returned as it is, for the server to refuse.
func setString(document []byte, path, value string) []byte {
	if changed, err := sjson.SetBytes(document, path, value); err == nil {
		return changed
	}
	return document
}
