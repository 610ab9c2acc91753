package azure

import (
	"context"
	"maps"
	"net/http"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/resources/armresources/v3"

	infrav1 "github.com/azsim/azsim/controllers/api/v1beta1"
)

// OwnedTags returns the tags of a resource created for a cluster. role may be empty.
func OwnedTags(cluster, name, role string, additional ...infrav1.Tags) infrav1.Tags {
	tags := infrav1.Tags{"Name": name}
	for _, more := range additional {
		maps.Copy(tags, more)
	}
	tags[infrav1.OwnedTagPrefix+cluster] = infrav1.OwnedTagValue
	if role != "" {
		tags[infrav1.RoleTag] = role
	}
	return tags
}

// Owned reports whether tags mark a resource as created for a cluster.
func Owned(tags map[string]string, cluster string) bool {
	return len(MissingTags(tags, map[string]string{infrav1.OwnedTagPrefix + cluster: infrav1.OwnedTagValue})) == 0
}

// MissingTags returns the wanted tags that actual lacks or has another value
// for. As in ARM, the case of a name does not matter.
func MissingTags(actual, wanted map[string]string) map[string]string {
	missing := maps.Clone(wanted)
	for name, value := range actual {
		maps.DeleteFunc(missing, func(n, v string) bool { return v == value && strings.EqualFold(n, name) })
	}
	return missing
}

// ModelTags converts tags to the form that SDK models use.
func ModelTags(tags map[string]string) map[string]*string {
	converted := make(map[string]*string, len(tags))
	for name, value := range tags {
		converted[name] = &value
	}
	return converted
}

// PlainTags converts tags from the form that SDK models use.
func PlainTags(tags map[string]*string) map[string]string {
	converted := make(map[string]string, len(tags))
	for name, value := range tags {
		if value != nil {
			converted[name] = *value
		}
	}
	return converted
}

// PatchTags merges tags into a resource's, or deletes them, and touches nothing else.
// With no tags it sends no request.
func (c *Client) PatchTags(ctx context.Context, id string, operation armresources.TagsPatchOperation, tags map[string]string) error {
	if len(tags) == 0 {
		return nil
	}
	_, err := c.Do(ctx, Request{
		Method: http.MethodPatch,
		Path:   id + "/providers/Microsoft.Resources/tags/default",
		Body:   armresources.TagsPatchResource{Operation: &operation, Properties: &armresources.Tags{Tags: ModelTags(tags)}},
	})
	return err
}
