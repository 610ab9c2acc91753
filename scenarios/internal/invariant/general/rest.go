package general

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/azsim/azsim/fakearm"
)

// conventions is the [Model] of a world whose kinds are unknown.
type conventions struct{ *run }

// Settled implements [Model].
func (c conventions) Settled() bool {
	// A write that is being judged may just have started an operation.
	return !slices.ContainsFunc(c.azure.Operations(), func(o fakearm.Operation) bool { return time.Since(o.Started) > 0 }) &&
		!slices.ContainsFunc(c.objects.present(), func(o *object) bool { return o.deleting() || o.troubled() })
}

// Unfinished lists the deletions that nothing holds up, and the changes of spec
// that a controller has neither taken up nor complained of.
func (c conventions) Unfinished() (found []string) {
	present := c.objects.present()
	for _, o := range present {
		observed, latest := o.get("status.observedGeneration"), o.get("metadata.generation").Int()
		switch {
		case o.paused():
		case o.deleting():
			if !c.mayWait(o, present) {
				found = append(found, fmt.Sprintf("%s: being deleted, held by %s", o, strings.Join(finalizers(o.stored), ", ")))
			}
		case observed.Exists() && observed.Int() < latest && !o.troubled():
			found = append(found, fmt.Sprintf("%s: its latest spec has not been reconciled", o))
		}
	}
	return found
}

// mayWait reports whether a deletion may rightly wait for a person. With unknown
// kinds there is no telling what depends on what, so any object that stays and
// could be a dependant will do.
func (c conventions) mayWait(o *object, present []*object) bool {
	holdsUp := func(other *object) bool {
		if other.deleting() {
			return other.paused() || slices.ContainsFunc(finalizers(other.stored), func(name string) bool {
				return slices.Contains(other.userFinalizers, name)
			})
		}
		return other.declared && c.objects.served[other.kind] &&
			(other.kind != o.kind || other.name != o.name && other.mentions(o.name))
	}
	if o.retains() || slices.ContainsFunc(present, holdsUp) {
		return true
	}
	// A lock, or a resource of someone else's that uses this one, makes Azure refuse.
	return slices.ContainsFunc(c.resources.all, func(r *resource) bool { return r.deleteRefused }) &&
		slices.ContainsFunc(c.azure.Resources(), func(r fakearm.Resource) bool {
			return !c.azure.MadeHere(r) && r.Type != groupType
		})
}

const groupType = "resourceGroups"

// pastField matches the fields of a status that are about what used to be.
var pastField = regexp.MustCompile(`(?i)^(last|previous|old|deleted)`)

// Leaks lists what the processes made, once every object that it can have been
// made for is gone. Resource groups are often shared, and neither they nor role
// assignments cost anything, so they may stay.
func (c conventions) Leaks() (found []string) {
	asking, present := c.objects.asking(), c.objects.present()
	var parents []string // a child goes with its parent
	for _, made := range c.azure.Resources() {
		id := strings.ToLower(made.ID)
		if !c.azure.MadeHere(made) || made.Type == groupType || made.Type == "roleAssignments" ||
			slices.ContainsFunc(parents, func(parent string) bool { return isWithin(id, parent) }) {
			continue
		}
		parents = append(parents, id)
		lastUsed := c.world.Elapsed() - time.Since(made.Created) // Azure makes some, such as disks, unasked
		if r := c.resources.byID[id]; r != nil {
			lastUsed = r.lastUsed
		}
		owners := slices.DeleteFunc(slices.Clone(asking), func(o *object) bool { return o.created > lastUsed })
		accounted := slices.ContainsFunc(owners, func(o *object) bool { return !o.gone || o.retains() }) ||
			slices.ContainsFunc(present, func(o *object) bool { return o.mentions(path.Base(made.Name)) })
		if len(owners) > 0 && !accounted {
			target := fakearm.Target{Type: made.Type, Name: made.Name}
			found = append(found, fmt.Sprintf("%s is left, though every object that it can be for is gone", target))
		}
	}
	return found
}

// falseClaims lists the objects that say they are ready, and name a resource that
// the processes made and that is gone. A deletion from outside counts once a
// process has been told of it.
func (r *run) falseClaims() (found []string) {
	fake := r.world.Azure()
	if fake == nil || !r.mayJudgeAtRest() {
		return nil
	}
	var absent []*resource
	names := map[string]bool{} // of the resources that exist
	for _, made := range r.resources.all {
		if _, exists := fake.Resource(made.ID); exists {
			names[strings.ToLower(path.Base(made.Name))] = true
		} else if made.put && !made.goneUnseen {
			absent = append(absent, made)
		}
	}
	for _, o := range r.objects.present() {
		if len(absent) == 0 || o.deleting() || !o.claimsReady() || o.paused() {
			continue
		}
		for field, value := range o.get(`[status,status.atProvider,{spec.providerID}]|@join`).ForEach {
			text := strings.TrimPrefix(value.Str, "azure://")
			if i := slices.IndexFunc(absent, func(made *resource) bool {
				return strings.EqualFold(text, made.ID) || text == path.Base(made.Name) && !names[strings.ToLower(text)]
			}); i >= 0 && !pastField.MatchString(field.Str) {
				found = append(found, fmt.Sprintf("%s reports that it is ready, but its %s, %s, does not exist", o, field.Str, absent[i]))
			}
		}
	}
	slices.Sort(found)
	return found
}

// ignoredFailures lists the operations that failed and were never tried again,
// unless some object tells its reader of trouble.
func (r *run) ignoredFailures() (found []string) {
	for _, made := range r.resources.all {
		if made.failure == nil {
			continue
		}
		// A failure that left no mark on the resource may no longer matter.
		if now, _ := r.world.Azure().Resource(made.ID); now.ProvisioningState == made.failure.Status {
			found = append(found, fmt.Sprintf("%s never tried again, and no object reports it, after its %s of %s ended %s",
				made.failure.Caller, made.failure.Method, made, made.failure.Status))
		}
	}
	excuses := func(o *object) bool { return o.troubled() || o.paused() }
	if len(found) == 0 || !r.mayJudgeAtRest() || slices.ContainsFunc(r.objects.present(), excuses) {
		return nil
	}
	return found
}

// mayJudgeAtRest is false while a model that knows the kinds says that something
// is pending. That model's own verdict is then the better one.
func (r *run) mayJudgeAtRest() bool {
	_, guessing := r.Model.(conventions)
	return guessing || r.Model.Settled()
}
