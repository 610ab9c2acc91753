// Package resources is Microsoft.Resources: subscriptions, groups and tags.
package resources

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/azsim/azsim/fakearm/internal/catalog"
	"github.com/azsim/azsim/fakearm/internal/cloud"
)

// Register adds the provider's types to a cloud.
func Register(c *cloud.Cloud) {
	c.Register(subscriptionKind(), tagsKind(), lockKind(), &cloud.Kind{
		Type: "Microsoft.Resources/resourceGroups", Dialect: &cloud.Dialect{Result: "operationresults"},
		Put: putGroup, Delete: deleteGroup, List: listGroups,
		Actions: map[string]cloud.Handler{"get resources": listResources},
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
		return nil, cloud.BadRequest("LocationNotAvailableForResourceGroup",
			"The provided location '%s' is not available for resource group. "+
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
			if !r.Gone() && !r.UsedOutside(r) {
				c.Remove(r)
				removed = true
			}
		}
	}
	var blocked []string
	for _, r := range group.AllChildren() {
		if r.UsedOutside(group) {
			blocked = append(blocked, r.ID)
		}
	}
	if len(blocked) > 0 {
		return cloud.Conflict("ResourceGroupDeletionBlocked", "Deletion of resource group '%s' failed as resources with identifiers '%s' "+
			"could not be deleted. The provisioning state of the resource group will be rolled back.",
			group.Name, strings.Join(blocked, ","))
	}
	c.Remove(group) // with whatever refers in a circle
	return nil
}
