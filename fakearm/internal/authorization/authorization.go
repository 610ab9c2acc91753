// Package authorization is managed identities, roles and their assignments. Roles are
// stored, and never enforced.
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

const assignmentType = "Microsoft.Authorization/roleAssignments"

// Directory knows which principals are new, and which roles are assigned.
type Directory struct {
	replicating map[string]bool
	assigned    map[string]bool
}

// Register adds the providers' types to a cloud.
func Register(c *cloud.Cloud) *Directory {
	d := &Directory{replicating: map[string]bool{}, assigned: map[string]bool{}}
	c.Register(definitionKind(), &cloud.Kind{
		Type: "Microsoft.ManagedIdentity/userAssignedIdentities", Stateless: true, Put: d.putIdentity,
	}, &cloud.Kind{
		Type: "Microsoft.ManagedIdentity/userAssignedIdentities/federatedIdentityCredentials", Stateless: true,
	}, &cloud.Kind{
		Type: assignmentType, Stateless: true,
		Missing: func(path armpath.Path) *cloud.Error {
			return cloud.Errorf(http.StatusNotFound, "RoleAssignmentNotFound", "The role assignment '%s' is not found.", path.Name)
		},
		Put: d.putAssignment, Patch: cloud.Unsupported, Delete: deleteAndShow, List: listAssignments,
		Removed: func(r *cloud.Resource) { delete(d.assigned, grant(r.Parent, r.Doc)) },
	})
	return d
}

// newPrincipal makes a principal that role assignments cannot find for a while (recorded).
func (d *Directory) newPrincipal(owner *cloud.Resource) string {
	id := owner.GUID("principal")
	d.replicating[id] = true
	owner.Cloud().After(owner.Duration("principal.replicate"), func() { delete(d.replicating, id) })
	return id
}

// Identify completes the "identity" member of a resource that has just been
// written; old is its previous document. An identity that it names need not exist.
func (d *Directory) Identify(r *cloud.Resource, old doc.Object) {
	identity := r.Doc.Object("identity")
	kind := strings.ToLower(identity.Text("type"))
	if kind == "" || kind == "none" {
		r.Doc.Delete("identity")
		return
	}
	identity.Delete("principalId", "tenantId")
	if strings.Contains(kind, "systemassigned") {
		principal := old.Text("identity.principalId")
		if principal == "" {
			principal = d.newPrincipal(r)
		}
		identity["principalId"], identity["tenantId"] = principal, cloud.Tenant
	}
	if !strings.Contains(kind, "userassigned") {
		identity.Delete("userAssignedIdentities")
	}
	c, users := r.Cloud(), identity.Object("userAssignedIdentities")
	for id := range users {
		user := doc.Object{"principalId": c.GUID(strings.ToLower(id), "principal"), "clientId": c.GUID(strings.ToLower(id), "client")}
		if stored := c.Find(id); stored != nil {
			user.Keep(stored.Doc.Object("properties"), "principalId", "clientId")
		}
		users[id] = user
	}
}

func (d *Directory) putIdentity(q *cloud.Request) (*cloud.Response, *cloud.Error) {
	old := q.Old()
	r := q.Store(q.Body)
	r.State = cloud.Succeeded
	response := q.Written(r)
	if old != nil {
		r.Doc.Keep(old, "properties.tenantId", "properties.principalId", "properties.clientId")
		return response, nil
	}
	properties := r.Doc.Ensure("properties")
	properties["tenantId"], properties["principalId"], properties["clientId"] = cloud.Tenant, d.newPrincipal(r), r.GUID("client")
	response.SetHeader("Location", q.Base+r.ID+"?api-version="+q.APIVersion())
	return response, nil
}

func grant(scope *cloud.Resource, assignment doc.Object) string {
	role := armpath.Last(assignment.Text("properties.roleDefinitionId"))
	return strings.ToLower(scope.Key + " " + role + " " + assignment.Text("properties.principalId"))
}

func (d *Directory) putAssignment(q *cloud.Request) (*cloud.Response, *cloud.Error) {
	properties, key := q.Body.Ensure("properties"), grant(q.Parent, q.Body)
	principal := strings.ToLower(properties.Text("principalId"))
	switch {
	case principal == "":
		return nil, cloud.BadRequest("InvalidPrincipalId", "A valid principal ID must be provided for role assignment.")
	case properties.Text("roleDefinitionId") == "":
		return nil, cloud.BadRequest("InvalidRoleDefinitionId", "The role definition ID '' is not valid.")
	case q.Resource != nil && grant(q.Parent, q.Old()) != key:
		return nil, cloud.BadRequest("RoleAssignmentUpdateNotPermitted",
			"Tenant ID, application ID, principal ID, and scope are not allowed to be updated.")
	case q.Resource == nil && d.assigned[key]:
		return nil, cloud.Conflict("RoleAssignmentExists", "The role assignment already exists.")
	case d.replicating[principal] && !properties.Has("principalType"): // naming the type skips the look-up (documented)
		return nil, cloud.BadRequest("PrincipalNotFound",
			"Principal %s does not exist in the directory %s. Check that you have the correct "+
				"principal ID. If you are creating this principal and then immediately assigning a role, this error might be related to a "+
				"replication delay.", strings.ReplaceAll(principal, "-", ""), cloud.Tenant)
	}
	r := q.Store(q.Body)
	r.State, d.assigned[key] = cloud.Succeeded, true
	properties.Default("principalType", "ServicePrincipal")
	properties.Set("scope", q.Parent.ID)
	properties["createdOn"], properties["createdBy"] = cloud.Timestamp(r.Created), q.Cloud.GUID("caller", r.Creator)
	properties["updatedOn"], properties["updatedBy"] = cloud.Timestamp(q.Cloud.Now()), q.Cloud.GUID("caller", q.Caller)
	return &cloud.Response{Status: http.StatusCreated, Resource: r}, nil // even for an update (recorded)
}

func deleteAndShow(q *cloud.Request) (*cloud.Response, *cloud.Error) {
	response := cloud.OK(q.Resource.View())
	q.Cloud.Remove(q.Resource)
	return response, nil
}

var principalFilter = regexp.MustCompile(`(?i)(?:principalId\s+eq\s+|assignedTo\()'?([^')\s]+)`)

// listAssignments lists those at and above the scope and, without atScope(), below it (documented).
func listAssignments(q *cloud.Request) (*cloud.Response, *cloud.Error) {
	filter := q.Query.Get("$filter")
	below := !strings.Contains(strings.ToLower(filter), "atscope()")
	principal := principalFilter.FindStringSubmatch(filter)
	return q.Page(slices.DeleteFunc(q.Cloud.OfType(q.Path.Subscription, assignmentType), func(r *cloud.Resource) bool {
		related := q.Resource.Within(r.Parent) || below && r.Within(q.Resource)
		return !related || principal != nil && !r.Doc.Is("properties.principalId", principal[1])
	}), (*cloud.Resource).JSON)
}
