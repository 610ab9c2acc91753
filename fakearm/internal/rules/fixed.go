package rules

import (
	"cmp"
	"slices"
	"strings"

	"github.com/azsim/azsim/fakearm/internal/cloud"
	"github.com/azsim/azsim/fakearm/internal/doc"
)

const setProfile = "properties.virtualMachineProfile"

// property is something that is fixed at creation. It returns its name if an update changes it, and else "".
type property func(old, updated doc.Object) string

// fixed refuses to change properties, as Compute does (recorded).
func fixed(properties ...property) func(*Write) *cloud.Error {
	return func(w *Write) *cloud.Error {
		if w.Old == nil {
			return nil
		}
		for _, changed := range properties {
			if name := changed(w.Old, w.New); name != "" {
				return cloud.Conflict("PropertyChangeNotAllowed", "Changing property '%s' is not allowed.", name).At(name)
			}
		}
		return nil
	}
}

// Differs reports whether two documents differ at a path, other than in case. An empty array is as good as none.
func Differs(a, b doc.Object, path string) bool {
	encode := func(document doc.Object) string {
		if list, isList := document.Get(path).([]any); isList && len(list) == 0 {
			document = nil
		}
		return string(doc.Object{"": document.Get(path)}.JSON())
	}
	return !strings.EqualFold(encode(a), encode(b))
}

func nameIf(changed bool, name string) string {
	if changed {
		return name
	}
	return ""
}

func member(path string) property {
	return func(old, updated doc.Object) string {
		return nameIf(Differs(old, updated, path), strings.TrimPrefix(path, "properties."))
	}
}

// inProfile is a member of a scale set's profile. A Flexible set may have no profile at first.
func inProfile(path string) property {
	return func(old, updated doc.Object) string {
		return nameIf(old.Has(setProfile) && Differs(old, updated, setProfile+"."+path), path)
	}
}

// IsSpot reports whether a profile is a spot machine's. It also knows the priority by its old name.
func IsSpot(profile doc.Object) bool {
	return profile.Is("priority", "Spot") || profile.Is("priority", "Low")
}

func priority(profile string) property {
	return func(old, updated doc.Object) string {
		return nameIf(old.Has(profile) && IsSpot(old.Object(profile)) != IsSpot(updated.Object(profile)), "priority")
	}
}

func faultDomains(old, updated doc.Object) string {
	count := func(set doc.Object) string {
		return cmp.Or(doc.Scalar(set.Get("properties.platformFaultDomainCount")), "5")
	}
	return nameIf(count(old) != count(updated), "platformFaultDomainCount")
}

func lostZone(old, updated doc.Object) string {
	lost := func(zone string) bool { return !slices.Contains(updated.Texts("zones"), zone) }
	return nameIf(slices.ContainsFunc(old.Texts("zones"), lost), "zones")
}

func imageKind(old, updated doc.Object) string {
	const publisher = setProfile + ".storageProfile.imageReference.publisher"
	return nameIf(old.Has(setProfile) && (old.Text(publisher) == "") != (updated.Text(publisher) == ""), "imageReference")
}

func regainedPlacementGroup(old, updated doc.Object) string {
	const single = "properties.singlePlacementGroup"
	return nameIf(updated.Bool(single) && !old.Bool(single), "singlePlacementGroup")
}
