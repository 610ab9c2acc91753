package cloud

import (
	"maps"
	"slices"

	"github.com/azsim/azsim/fakearm/internal/armpath"
)

// Link records the references in the resource's document, in place of earlier ones.
func (r *Resource) Link() { r.LinkTo(r.Doc.References()...) }

// LinkTo records references to those of the IDs that exist, in place of earlier ones.
func (r *Resource) LinkTo(ids ...string) {
	for _, target := range r.references {
		delete(target.referrers, r)
	}
	r.references = nil
	for _, id := range ids {
		if target := r.cloud.Find(id); target != nil && target != r {
			if target.referrers == nil {
				target.referrers = map[*Resource]struct{}{}
			}
			target.referrers[r] = struct{}{}
			r.references = append(r.references, target)
		}
	}
}

// Referrers returns the resources that refer to this one, oldest first.
func (r *Resource) Referrers() []*Resource { return ByAge(slices.Collect(maps.Keys(r.referrers))) }

// ReferrersOfType is Referrers, less those whose type does not end in one of the words.
func (r *Resource) ReferrersOfType(words ...string) []*Resource {
	return slices.DeleteFunc(r.Referrers(), func(other *Resource) bool {
		return !slices.Contains(words, armpath.Last(other.Type))
	})
}

// UsedOutside reports whether anything outside boundary refers to the resource or to a part of it.
func (r *Resource) UsedOutside(boundary *Resource) bool {
	for part := range r.Tree() {
		for user := range part.referrers {
			if !user.Within(boundary) {
				return true
			}
		}
	}
	return false
}
