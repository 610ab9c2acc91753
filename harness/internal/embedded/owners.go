package embedded

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/typed"
)

// maxOwners is the number of updating managers above which the real field
// manager merges the oldest.
const maxOwners = 10

// unowned holds the fields that a plain patch can change but no manager owns.
var unowned = fieldpath.NewSet(fieldpath.MakePathOrDie("metadata"), fieldpath.MakePathOrDie("metadata", "resourceVersion"))

// owners is metadata.managedFields, decoded.
type owners []owner

// An owner is one entry of metadata.managedFields.
type owner struct {
	// who has no time and no fields.
	who    metav1.ManagedFieldsEntry
	time   int64 // in seconds
	fields *fieldpath.Set
	// encoded is fields as stored: JSON with sorted keys.
	encoded []byte
}

func decodeOwners(managedFields, apiVersion string) (owners, error) {
	var entries []metav1.ManagedFieldsEntry
	if err := json.Unmarshal([]byte(managedFields), &entries); err != nil || len(entries) == 0 {
		return nil, errNotPlain
	}
	all := make(owners, len(entries))
	for i, e := range entries {
		if e.APIVersion != apiVersion || e.Manager == "" || e.Time == nil || e.FieldsV1 == nil {
			return nil, errNotPlain
		}
		all[i] = owner{
			who: metav1.ManagedFieldsEntry{
				Manager: e.Manager, Operation: e.Operation, APIVersion: e.APIVersion, Subresource: e.Subresource,
			},
			time: e.Time.Unix(), fields: fieldpath.NewSet(), encoded: e.FieldsV1.GetRawBytes(),
		}
		if err := all[i].fields.FromJSON(bytes.NewReader(all[i].encoded)); err != nil {
			return nil, err
		}
	}
	return all, nil
}

// after returns the owners once writer has taken the fields that it changed.
func (list owners) after(changes *typed.Comparison, writer metav1.ManagedFieldsEntry) (owners, error) {
	written := changes.Modified.Union(changes.Added).Difference(unowned)
	touched := written.Union(changes.Removed)
	isWriter := func(o owner) bool { return o.who == writer }
	all := slices.Clone(list)
	if !slices.ContainsFunc(all, isWriter) {
		all = append(all, owner{who: writer, fields: fieldpath.NewSet()})
	}
	for i, o := range all {
		fields := o.fields.Difference(touched)
		if isWriter(o) && !written.Empty() {
			fields, all[i].time = fields.Union(written), time.Now().Unix()
		}
		if !fields.Equals(o.fields) {
			encoded, err := encodeFields(fields)
			if err != nil {
				return nil, err
			}
			all[i].fields, all[i].encoded = fields, encoded
		}
	}
	all = slices.DeleteFunc(all, func(o owner) bool { return o.fields.Empty() })
	if len(all) == 0 || len(all) > maxOwners {
		return nil, errNotPlain
	}
	slices.SortFunc(all, func(a, b owner) int {
		return cmp.Or(cmp.Compare(a.who.Operation, b.who.Operation), cmp.Compare(a.time, b.time),
			cmp.Compare(a.who.Manager, b.who.Manager), cmp.Compare(a.who.Subresource, b.who.Subresource))
	})
	return all, nil
}

func encodeFields(fields *fieldpath.Set) ([]byte, error) {
	unsorted, err := fields.ToJSON()
	if err != nil {
		return nil, err
	}
	var document map[string]any
	if err := json.Unmarshal(unsorted, &document); err != nil {
		return nil, err
	}
	return appendJSON(make([]byte, 0, len(unsorted)), document)
}

func (list owners) appendJSON(out []byte) []byte {
	out = append(out, '[')
	for i, o := range list {
		out = appendString(append(separate(out, i), `{"apiVersion":`...), o.who.APIVersion)
		out = append(append(out, `,"fieldsType":"FieldsV1","fieldsV1":`...), o.encoded...)
		out = appendString(append(out, `,"manager":`...), o.who.Manager)
		out = appendString(append(out, `,"operation":`...), string(o.who.Operation))
		if o.who.Subresource != "" {
			out = appendString(append(out, `,"subresource":`...), o.who.Subresource)
		}
		out = append(time.Unix(o.time, 0).UTC().AppendFormat(append(out, `,"time":"`...), time.RFC3339), `"}`...)
	}
	return append(out, ']')
}
