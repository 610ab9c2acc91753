package authorization

import (
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/azsim/azsim/fakearm/internal/armpath"
	"github.com/azsim/azsim/fakearm/internal/cloud"
	"github.com/azsim/azsim/fakearm/internal/doc"
)

// DefinitionType is the type of a role.
const DefinitionType = "Microsoft.Authorization/roleDefinitions"

// builtInRoles are those that clusters commonly use, from Microsoft's article "Azure built-in roles".
var builtInRoles = []struct{ id, name string }{
	{"8e3af657-a8ff-443c-a75c-2fe8c4bcb635", "Owner"},
	{"b24988ac-6180-42a0-ab88-20f7382dd24c", "Contributor"},
	{"acdd72a7-3385-48ef-bd42-f606fba81ae7", "Reader"},
	{"18d7d88d-d35e-4fb5-a5c3-7773c20a72d9", "User Access Administrator"},
	{"f58310d9-a9f6-439a-9e8d-f62e7b41a168", "Role Based Access Control Administrator"},
	{"9980e02c-c2be-4d73-94e8-173b1dc7cf3c", "Virtual Machine Contributor"},
	{"1c0163c0-47e6-4577-8991-ea5c82e286e4", "Virtual Machine Administrator Login"},
	{"fb879df8-f326-4884-b1cf-06f3ad86be52", "Virtual Machine User Login"},
	{"4d97b98b-1d4f-4787-a291-c67834d212e7", "Network Contributor"},
	{"befefa01-2a29-4197-83a8-272ff33ce314", "DNS Zone Contributor"},
	{"b12aa53e-6015-4669-85d0-8515ebb3ae7f", "Private DNS Zone Contributor"},
	{"e40ec5ca-96e0-45a2-b4ff-59039f2c2b59", "Managed Identity Contributor"},
	{"f1a07417-d97a-45cb-824c-7a7467783830", "Managed Identity Operator"},
	{"7f951dda-4ed3-4680-a7ca-43fe172d538d", "AcrPull"},
	{"8311e382-0749-4cb8-b61a-304f252e45ec", "AcrPush"},
	{"0ab0b1a8-8aac-4efd-b8c2-3ee1fb270be8", "Azure Kubernetes Service Cluster Admin Role"},
	{"4abbcc35-e782-43d8-92c5-2d3f1bd2253f", "Azure Kubernetes Service Cluster User Role"},
	{"ed7f3fbd-7b88-4dd4-9017-9adb7ce333f8", "Azure Kubernetes Service Contributor Role"},
	{"3498e952-d568-435e-9b2c-8d77e338d7f7", "Azure Kubernetes Service RBAC Admin"},
	{"b1ff04bb-8a4e-4dc4-8eb5-8693973ce19b", "Azure Kubernetes Service RBAC Cluster Admin"},
	{"7f6c6a51-bcf8-42ba-9220-52d62157d7db", "Azure Kubernetes Service RBAC Reader"},
	{"a7ffa36f-339b-4b5c-8bdf-e2c188b2c0eb", "Azure Kubernetes Service RBAC Writer"},
	{"17d1049b-9a84-46fb-8f53-869881c3d3ab", "Storage Account Contributor"},
	{"81a9662b-bebf-436f-a333-f67b29880f12", "Storage Account Key Operator Service Role"},
	{"b7e6dc6d-f1e8-4753-8033-0f276bb0955b", "Storage Blob Data Owner"},
	{"ba92f5b4-2d11-453d-a403-e96b0029c9fe", "Storage Blob Data Contributor"},
	{"2a2b9908-6ea1-4ae2-8e65-a410df84e7d1", "Storage Blob Data Reader"},
	{"0c867c2a-1d8c-454a-a3db-ab2ea1bdc8bb", "Storage File Data SMB Share Contributor"},
	{"974c5e8b-45b9-4653-ba55-5f855dd0fb88", "Storage Queue Data Contributor"},
	{"00482a5a-887f-4fb3-b363-3b7fe8e74483", "Key Vault Administrator"},
	{"f25e0fa2-a7c8-4377-a976-54943a77a395", "Key Vault Contributor"},
	{"21090545-7ca7-4776-b22c-e363652d74d2", "Key Vault Reader"},
	{"a4417e6f-fecd-4de8-b567-7b0420556985", "Key Vault Certificates Officer"},
	{"14b46e9e-c2b7-41b4-b07b-48a6ebf60603", "Key Vault Crypto Officer"},
	{"12338af0-0e69-4776-bea7-57ae8d297424", "Key Vault Crypto User"},
	{"b86a8fe4-44ce-4948-aee5-eccb2c155cd7", "Key Vault Secrets Officer"},
	{"4633458b-17de-408a-b874-0445c86b69e6", "Key Vault Secrets User"},
	{"92aaf0da-9dab-42b6-94a3-d43ce8d16293", "Log Analytics Contributor"},
	{"73c42c96-874c-492b-b04d-ab87d138a893", "Log Analytics Reader"},
	{"749f88d5-cbae-40b8-bcfc-e573ddc772fa", "Monitoring Contributor"},
	{"3913510d-42f4-4e42-8a64-420c390055eb", "Monitoring Metrics Publisher"},
	{"43d0d8ad-25c7-4714-9337-8ba259a9fe05", "Monitoring Reader"},
}

// definitionKind stores custom roles, and shows them and the built-in ones at every scope.
func definitionKind() *cloud.Kind {
	read := func(q *cloud.Request) (*cloud.Response, *cloud.Error) {
		return ReadRoles(q.Cloud, q.Path.Subscription, q.Path.Name, q.Query.Get("$filter"))
	}
	return &cloud.Kind{
		Type: DefinitionType, Stateless: true, Get: read, List: read, Put: putDefinition, Patch: cloud.Unsupported, Delete: deleteAndShow,
		Find: func(q *cloud.Request) (*cloud.Resource, *cloud.Error) {
			if q.Method == http.MethodGet && q.Path.Tail == "" {
				return q.Parent, nil
			}
			return q.Resource, nil
		},
		Render: func(r *cloud.Resource, view doc.Object) { view["id"] = definitionID(r.Subscription, r.Name) },
	}
}

func definitionID(subscription, name string) string {
	if subscription == "" {
		return "/providers/" + DefinitionType + "/" + name
	}
	return "/subscriptions/" + subscription + "/providers/" + DefinitionType + "/" + name
}

func roles(c *cloud.Cloud, subscription string) []doc.Object {
	var all []doc.Object
	for _, role := range builtInRoles {
		all = append(all, doc.Object{
			"id": definitionID(subscription, role.id), "name": role.id, "type": DefinitionType,
			"properties": doc.Object{"roleName": role.name, "type": "BuiltInRole", "assignableScopes": []any{"/"}},
		})
	}
	for _, r := range c.OfType(subscription, DefinitionType) {
		all = append(all, r.View())
	}
	return all
}

var roleFilter = regexp.MustCompile(`(?i)^\s*(roleName|type)\s+eq\s+'([^']*)'\s*$`)

// ReadRoles answers for the role with an ID or, without one, lists those that a filter
// selects. An empty subscription is the tenant, which has only the built-in roles.
func ReadRoles(c *cloud.Cloud, subscription, id, filter string) (*cloud.Response, *cloud.Error) {
	all := roles(c, subscription)
	if id != "" {
		if i := slices.IndexFunc(all, func(role doc.Object) bool { return role.Is("name", id) }); i >= 0 {
			return cloud.OK(all[i]), nil
		}
		return nil, cloud.Errorf(http.StatusNotFound, "RoleDefinitionDoesNotExist",
			"The specified role definition with ID '%s' does not exist.", id)
	}
	if match := roleFilter.FindStringSubmatch(filter); match != nil {
		all = slices.DeleteFunc(all, func(role doc.Object) bool { return !role.Is("properties."+match[1], match[2]) })
	} else if filter != "" && !strings.EqualFold(filter, "atScopeAndBelow()") {
		return nil, cloud.NotModelled("a filter of role definitions other than by roleName or type")
	}
	return cloud.Values(all), nil
}

func putDefinition(q *cloud.Request) (*cloud.Response, *cloud.Error) {
	name, id := q.Body.Text("properties.roleName"), armpath.Last(q.Path.ID)
	if name == "" {
		return nil, cloud.BadRequest("InvalidRoleDefinitionName", "A role definition needs a roleName.")
	}
	for _, role := range roles(q.Cloud, q.Path.Subscription) {
		if role.Is("properties.roleName", name) && !role.Is("name", id) || role.Is("name", id) && q.Resource == nil {
			return nil, cloud.Conflict("RoleDefinitionWithSameNameExists", "A role definition with the same name or ID already exists.")
		}
	}
	r := q.Store(q.Body)
	r.State = cloud.Succeeded
	properties := r.Doc.Ensure("properties")
	properties.Set("type", "CustomRole")
	properties["createdOn"], properties["updatedOn"] = cloud.Timestamp(r.Created), cloud.Timestamp(q.Cloud.Now())
	return &cloud.Response{Status: http.StatusCreated, Resource: r}, nil
}
