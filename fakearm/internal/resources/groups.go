// Package resources is Microsoft.Resources: subscriptions, groups and tags.
package resources

import (
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/azsim/azsim/fakearm/internal/catalog"
	"github.com/azsim/azsim/fakearm/internal/cloud"
	"github.com/azsim/azsim/fakearm/internal/doc"
)

// Register adds the provider's types to a cloud.
func Register(c *cloud.Cloud) {
	c.Register(subscriptionKind(), tagsKind(), &cloud.Kind{
		Type: "Microsoft.Resources/resourceGroups", Dialect: &cloud.Dialect{Result: "operationresults"},
		Put: putGroup, Delete: deleteGroup, List: listGroups,
		Actions: map[string]cloud.Handler{"get resources": listResources},
	}, &cloud.Kind{
		// Storing a deployment as a plain resource would report a success and deploy nothing.
		Type: "Microsoft.Resources/deployments",
		Put: func(*cloud.Request) (*cloud.Response, *cloud.Error) {
			return nil, cloud.NotModelled("template deployments")
		},
	})
}

var groupName = regexp.MustCompile(`^[-\pL\pN_.()]{0,89}[-\pL\pN_()]$`)

func putGroup(q *cloud.Request) (*cloud.Response, *cloud.Error) {
	sent := q.Body.Text("location")
	region, known := catalog.Region(sent)
	switch {
	case !groupName.MatchString(q.Path.Name):
		return nil, cloud.BadRequest("InvalidResourceGroup", "The provided resource group name '%s' has invalid characters or length. "+
			"The name can only be a letter, digit, '-', '.', '(', ')' or '_', and cannot end in '.'.", q.Path.Name)
	case sent == "":
		return nil, cloud.BadRequest("LocationRequired", "The location property is required for this definition.")
	case !known:
		return nil, cloud.BadRequest("LocationNotAvailableForResourceGroup", "The provided location '%s' is not available for resource group. "+
			"List of available regions is '%s'.", sent, strings.Join(catalog.Regions(), ","))
	case q.Resource == nil:
	case q.Resource.State == cloud.Deleting:
		return nil, cloud.GroupBeingDeleted(q.Resource)
	case q.Resource.Region() != region:
		return nil, cloud.Conflict("InvalidResourceGroupLocation", "Invalid resource group location '%s'. "+
			"The Resource group already exists in location '%s'.", region, q.Resource.Region())
	}
	q.Body.Set("location", region)
	return cloud.PlainPut(q)
}

func deleteGroup(q *cloud.Request) (*cloud.Response, *cloud.Error) {
	group := q.Resource
	if op := group.Deletion(); op != nil {
		return q.Accepted(op), nil
	}
	op := q.Begin(group, 15*time.Second)
	group.State = cloud.Deleting
	op.Finally(func(*cloud.Operation) { group.State = cloud.Succeeded })
	op.After(group.Duration("group.delete"), func(op *cloud.Operation) {
		if op.Err == nil {
			op.Fail(RemoveGroup(group))
		}
	})
	return q.Accepted(op), nil
}

// RemoveGroup removes a group's resources, users before what they use, and then
// the group. What another group still uses stays, and so does the group (recorded).
func RemoveGroup(group *cloud.Resource) *cloud.Error {
	c := group.Cloud()
	for removed := true; removed; {
		removed = false
		for _, r := range slices.Backward(group.AllChildren()) {
			if !r.Gone() && !usedOutside(r, r) {
				c.Remove(r)
				removed = true
			}
		}
	}
	var blocked []string
	for _, r := range group.AllChildren() {
		if usedOutside(r, group) {
			blocked = append(blocked, r.ID)
		}
	}
	if len(blocked) > 0 {
		return cloud.Conflict("ResourceGroupDeletionBlocked", "Deletion of resource group '%s' failed as resources with identifiers '%s' "+
			"could not be deleted. The provisioning state of the resource group will be rolled back.", group.Name, strings.Join(blocked, ","))
	}
	c.Remove(group) // with whatever refers in a circle
	return nil
}

func usedOutside(r, boundary *cloud.Resource) bool {
	for part := range r.Tree() {
		if slices.ContainsFunc(part.Referrers(), func(user *cloud.Resource) bool { return !user.Within(boundary) }) {
			return true
		}
	}
	return false
}

func listGroups(q *cloud.Request) (*cloud.Response, *cloud.Error) {
	groups, err := filter(q, q.Members())
	if err != nil {
		return nil, err
	}
	return q.Page(groups, (*cloud.Resource).JSON)
}

// listResources lists the top-level resources of a group or a subscription, without their properties.
func listResources(q *cloud.Request) (*cloud.Response, *cloud.Error) {
	groups := []*cloud.Resource{q.Resource}
	if q.Path.Group == "" {
		groups = q.Cloud.OfType(q.Path.Subscription, "Microsoft.Resources/resourceGroups")
	}
	var all []*cloud.Resource
	for _, group := range groups {
		all = append(all, slices.DeleteFunc(group.AllChildren(), func(r *cloud.Resource) bool { return !r.Doc.Has("location") })...)
	}
	all, err := filter(q, cloud.ByAge(all))
	if err != nil {
		return nil, err
	}
	return q.Page(all, func(r *cloud.Resource) []byte {
		view := doc.Object{"id": r.ID, "name": r.Name, "type": r.FullType()}
		view.Keep(r.Doc, "location", "tags", "sku", "kind", "zones", "managedBy", "identity", "plan", "extendedLocation")
		if q.Query.Has("$expand") {
			view["createdTime"], view["provisioningState"] = cloud.Timestamp(r.Created), r.State
		}
		return view.JSON()
	})
}

var (
	conjunction = regexp.MustCompile(`(?i)\s+and\s+`)
	comparison  = regexp.MustCompile(`(?i)^\s*(tagName|tagValue|resourceType|resourceGroup|name|location)\s+eq\s+'([^']*)'\s*$`)
)

// filter applies a $filter of equalities joined by "and".
func filter(q *cloud.Request, all []*cloud.Resource) ([]*cloud.Resource, *cloud.Error) {
	expression := q.Query.Get("$filter")
	if expression == "" {
		return all, nil
	}
	want := map[string]string{}
	for _, term := range conjunction.Split(expression, -1) {
		match := comparison.FindStringSubmatch(term)
		if match == nil {
			return nil, cloud.Errorf(http.StatusBadRequest, "InvalidFilterInQueryString", "Invalid $filter '%s' specified in the query string.", expression)
		}
		want[strings.ToLower(match[1])] = match[2]
	}
	return slices.DeleteFunc(all, func(r *cloud.Resource) bool {
		have := map[string]string{"resourcetype": r.FullType(), "resourcegroup": r.Group, "name": r.Name, "location": r.Region()}
		tags := r.Doc.Object("tags")
		for _, name := range tags.Names() {
			if strings.EqualFold(name, want["tagname"]) {
				have["tagname"], have["tagvalue"] = name, doc.Scalar(tags[name])
			}
		}
		for field, value := range want {
			if !strings.EqualFold(have[field], value) {
				return true
			}
		}
		return false
	}), nil
}
