package cloud

import (
	"net/http"
	"slices"
	"strings"

	"github.com/azsim/azsim/fakearm/internal/armpath"
	"github.com/azsim/azsim/fakearm/internal/catalog"
	"github.com/azsim/azsim/fakearm/internal/doc"
)

// Documented limits.
const (
	maxTags       = 50
	maxNameLength = 260
)

var topLevelMembers = strings.Fields(`id name type location tags properties sku plan kind identity zones etag
	extendedlocation managedby managedbyextended systemdata resources placement scale`)

// admit applies the gateway's rules to a PUT or a PATCH, and tidies its body.
func admit(q *Request, kind *Kind) *Error {
	if q.Body == nil {
		return InvalidContent("the request has no body")
	}
	if q.Body.Has("properties") && q.Body.Object("properties") == nil {
		return InvalidContent("'properties' must be an object")
	}
	if len(q.Path.Leaf()) > maxNameLength {
		return BadRequest("InvalidResourceName", "The resource name is longer than %d characters.", maxNameLength).FromGateway()
	}
	for holder := q.Parent; holder != nil; holder = holder.Parent {
		if holder.Type == armpath.GroupType && holder.State == Deleting {
			return GroupBeingDeleted(holder)
		}
	}
	if err := checkPreconditions(q, kind); err != nil {
		return err
	}
	if err := CheckTags(q.Body, "tags"); err != nil {
		return err
	}
	if tracked := q.Parent != nil && q.Parent.Type == armpath.GroupType && !slices.Contains(untracked, q.Path.Namespace); tracked {
		if err := admitTracked(q); err != nil {
			return err
		}
	}
	q.Body.Delete("id", "name", "type", "etag", "systemData", "properties.provisioningState")
	return nil
}

// untracked providers' resources extend a scope, and have no location.
var untracked = []string{"Microsoft.Authorization", "Microsoft.Resources"}

// GroupBeingDeleted refuses a write in a group that is going away.
func GroupBeingDeleted(group *Resource) *Error {
	return Conflict("ResourceGroupBeingDeleted",
		"The resource group '%s' is in deprovisioning state and cannot perform this operation.", group.Name).FromGateway()
}

func admitTracked(q *Request) *Error {
	for _, name := range q.Body.Names() {
		if !slices.Contains(topLevelMembers, strings.ToLower(name)) {
			return InvalidContent("Could not find member '" + name + "' on object of type 'ResourceDefinition'")
		}
	}
	sent, old := q.Body.Text("location"), q.Old().Text("location")
	region, known := catalog.Region(sent)
	switch {
	case sent == "" && q.Resource == nil:
		return BadRequest("LocationRequired", "The location property is required for this definition.").FromGateway()
	case sent == "":
		region = old
	case !known && region != "global":
		return BadRequest("LocationNotAvailableForResourceType", "The provided location '%s' is not available for resource type '%s'. "+
			"List of available regions for the resource type is '%s'.", sent,
			q.Path.FullType(), strings.Join(catalog.Regions(), ",")).FromGateway()
	case q.Resource != nil && region != old:
		return Conflict("InvalidResourceLocation",
			"The resource '%s' already exists in location '%s' in resource group '%s'. A resource with "+
				"the same name cannot be created in location '%s'. Please select a new resource name.",
			q.Path.Name, old, q.Path.Group, region).FromGateway()
	}
	q.Body.Set("location", region)
	return nil
}

// CheckTags checks the tags at a path of a body, and turns their values into text.
func CheckTags(body doc.Object, path string) *Error {
	tags := body.Object(path)
	switch {
	case tags == nil && body.Has(path):
		return InvalidContent("'tags' must be an object")
	case len(tags) > maxTags:
		return BadRequest("TooManyTags", "The request has %d tags, and the limit is %d.", len(tags), maxTags).FromGateway()
	}
	for name, value := range tags {
		switch value.(type) {
		case doc.Object, []any:
			return InvalidContent("the value of a tag must be a string")
		}
		tags[name] = doc.Scalar(value)
	}
	return nil
}

// checkPreconditions follows the resource provider contract (documented).
func checkPreconditions(q *Request, kind *Kind) *Error {
	r, match := q.Resource, q.Header.Get("If-Match")
	switch {
	case r != nil && q.Method == http.MethodPut && q.Header.Get("If-None-Match") == "*":
		return Errorf(http.StatusPreconditionFailed, "PreconditionFailed", "The resource %s already exists.", r.ID)
	case match == "":
		return nil
	case r == nil:
		return Errorf(http.StatusPreconditionFailed, "PreconditionFailed", "The resource %s does not exist.", q.Path.ID)
	case match == "*" || r.Etag == "" || strings.Trim(match, `"`) == strings.Trim(r.Etag, `"`):
		return nil
	case kind.dialect().EtagMismatch != nil:
		return kind.dialect().EtagMismatch(r, match)
	}
	return Errorf(http.StatusPreconditionFailed, "PreconditionFailed",
		`Etag provided in if-match header "%s" does not match etag %s of resource.`, strings.Trim(match, `"`), r.Etag)
}
