package loop

import (
	"context"
	"slices"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"
)

// A Record is an annotation that names what the provider may have written into
// an Azure resource, such as tags. It tells what has left the spec from what
// someone else has added. Unlike a status, it survives a move.
type Record string

// recordSeparator is a character that ARM allows in no name.
const recordSeparator = "&"

// Names returns the names that an object's record holds.
func (r Record) Names(object client.Object) []string {
	if names := object.GetAnnotations()[string(r)]; names != "" {
		return strings.Split(names, recordSeparator)
	}
	return nil
}

// Set replaces the names.
func (r Record) Set(object client.Object, names []string) {
	if len(names) == 0 {
		delete(object.GetAnnotations(), string(r))
		return
	}
	Annotate(object, string(r), strings.Join(slices.Compact(slices.Sorted(slices.Values(names))), recordSeparator))
}

// Add saves more names, and with them whatever else the pass has changed. It comes before
// any write that carries them: what reached Azure without its record could never be removed.
func (r Record) Add(ctx context.Context, pass *Pass, names []string) error {
	before := pass.Object.GetAnnotations()[string(r)]
	r.Set(pass.Object, append(r.Names(pass.Object), names...))
	if pass.Object.GetAnnotations()[string(r)] == before {
		return nil
	}
	return pass.Save(ctx)
}

// Dropped returns the recorded names that are no longer wanted.
func (r Record) Dropped(object client.Object, wanted []string) []string {
	return slices.DeleteFunc(r.Names(object), func(name string) bool { return slices.Contains(wanted, name) })
}
