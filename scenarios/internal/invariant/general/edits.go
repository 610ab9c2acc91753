package general

import (
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/azsim/azsim/scenarios/internal/leaves"
)

// lostEdits lists the ready objects whose resource still has a value that the user has
// replaced in their spec, and lacks the new one. With unknown kinds, only its name says
// which field of a resource stands for one of a spec. A world with a model knows better.
func (r *run) lostEdits() (found []string) {
	if _, guessing := r.Model.(conventions); !guessing || r.world.Azure() == nil {
		return nil
	}
	for _, o := range r.objects.present() {
		if len(o.former) == 0 || o.deleting() || !o.claimsReady() || o.troubled() || o.paused() {
			continue
		}
		for _, made := range r.resources.all {
			if !made.put || made.Type == groupType || !r.objects.isOnlyOneFor(o, made) {
				continue
			}
			document, _ := r.azure.Get(r.world.Context(), made.ID) // nil if it is gone
			for _, lost := range o.editsMissingFrom(leaves.Of(gjson.ParseBytes(document))) {
				found = append(found, fmt.Sprintf("%s reports that it is ready, but %s %s", o, made, lost))
			}
		}
	}
	return found
}

// isOnlyOneFor reports whether an object's status names a resource, or the resource has
// the object's name, while that holds for no other object.
func (s *objects) isOnlyOneFor(o *object, made *resource) bool {
	name := strings.ToLower(path.Base(made.Name))
	owners := slices.DeleteFunc(s.present(), func(other *object) bool {
		status := strings.ToLower(other.get("status").Raw)
		return other.name != name && !strings.Contains(status, `"`+name+`"`) && !strings.Contains(status, "/"+name+`"`)
	})
	return len(owners) == 1 && owners[0] == o
}

// editsMissingFrom compares the object's spec with the leaves of a resource.
func (o *object) editsMissingFrom(actual map[string]string) (found []string) {
	spec := leaves.Of(o.get("spec"))
	for _, field := range slices.Sorted(maps.Keys(o.former)) {
		wanted, stale := spec[field], ""
		// A field that has left the spec may keep its value, but a tag may not.
		if wanted == "" && !strings.Contains(strings.ToLower(field), "tags.") {
			continue
		}
		for _, at := range slices.Sorted(maps.Keys(actual)) {
			if !standsFor(at, field) {
				continue
			}
			if actual[at] == wanted {
				stale = ""
				break
			}
			if slices.Contains(o.former[field], actual[at]) {
				stale = at
			}
		}
		if stale != "" {
			found = append(found, fmt.Sprintf("still has %s = %s, though its spec.%s is now %s", stale, actual[stale], field, orAbsent(wanted)))
		}
	}
	return found
}

var word = regexp.MustCompile(`[A-Z]+[a-z]*|[a-z]+`)

// standsFor reports whether the last field of a resource's path has every word of that of a
// spec's, as idleTimeoutInMinutes has those of idleTimeoutMinutes. A field called name goes by its parent.
func standsFor(inResource, inSpec string) bool {
	words := func(path string) []string {
		all := word.FindAllString(leaves.Name(strings.TrimSuffix(path, ".name")), -1)
		for i := range all {
			all[i] = strings.ToLower(all[i])
		}
		return all
	}
	has, needs := words(inResource), words(inSpec)
	return len(needs) > 0 && !slices.ContainsFunc(needs, func(needed string) bool { return !slices.Contains(has, needed) })
}
