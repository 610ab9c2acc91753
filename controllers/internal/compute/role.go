package compute

import (
	"cmp"
	"context"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/authorization/armauthorization/v2"
	"github.com/google/uuid"
	"k8s.io/utils/ptr"

	infrav1 "github.com/azsim/azsim/controllers/api/v1beta1"
	"github.com/azsim/azsim/controllers/internal/async"
	"github.com/azsim/azsim/controllers/internal/azure"
	"github.com/azsim/azsim/controllers/internal/infra"
	"github.com/azsim/azsim/controllers/internal/requeue"
)

// RoleAssignmentReady is the condition of a [Role].
const RoleAssignmentReady = "RoleAssignmentReady"

const contributor = "/providers/Microsoft.Authorization/roleDefinitions/b24988ac-6180-42a0-ab88-20f7382dd24c"

// Role is the role assignment of a system-assigned identity.
type Role struct {
	scope       *infra.Scope
	target      async.Target
	definition  string
	description string // marks the assignment as made here, since it cannot be tagged
}

// RoleOf returns the role of the machine or scale set with this ID, or nil if it needs none.
// The default name follows from the ID, so a crash cannot lead to a second assignment.
func RoleOf(s *infra.Scope, spec *infrav1.ManagedIdentity, id string) *Role {
	if spec.Identity != infrav1.SystemAssigned {
		return nil
	}
	role := ptr.Deref(spec.SystemAssignedIdentityRole, infrav1.IdentityRole{})
	subscription := azure.SubscriptionID(s.AzureCluster.Spec.SubscriptionID)
	scope := "/" + strings.Trim(cmp.Or(role.Scope, subscription), "/")
	definition := cmp.Or(role.DefinitionID, subscription+contributor)
	name := cmp.Or(role.Name, uuid.NewSHA1(uuid.NameSpaceURL, []byte(strings.ToLower(id+definition+scope))).String())
	return &Role{
		scope:       s,
		target:      async.Target{Service: "roleassignments", ID: scope + "/providers/Microsoft.Authorization/roleAssignments/" + name},
		definition:  definition,
		description: "For the identity of " + id,
	}
}

// Assign gives the role to a principal.
func (r *Role) Assign(ctx context.Context, principal *string) error {
	if principal == nil {
		return requeue.After(r.scope.Intervals.Requeue, "waiting for Azure to create the identity")
	}
	actual, err := async.Ensure(ctx, r.scope.Ops, async.Resource[armauthorization.RoleAssignment]{
		Target: r.target,
		Create: func() (*armauthorization.RoleAssignment, error) {
			return &armauthorization.RoleAssignment{Properties: &armauthorization.RoleAssignmentProperties{
				PrincipalID: principal, PrincipalType: new(armauthorization.PrincipalTypeServicePrincipal),
				RoleDefinitionID: &r.definition, Description: &r.description,
			}}, nil
		},
	})
	switch code := azure.Code(err); {
	case code == "PrincipalNotFound":
		return requeue.After(r.scope.Intervals.Requeue, "waiting for the new principal to replicate")
	case code == "RoleAssignmentExists":
		return nil
	case err != nil || !r.madeHere(actual) || ptr.Equal(actual.Properties.PrincipalID, principal):
		return err
	}
	// The scale set was made again and has a new principal. An assignment cannot be changed.
	return requeue.Worst(r.scope.Ops.Delete(ctx, r.target, false),
		requeue.After(r.scope.Intervals.Requeue, "replacing the role assignment"))
}

// Revoke deletes the assignment. Its scope is usually wider than the resource group, which therefore does not take it along.
func (r *Role) Revoke(ctx context.Context) error {
	actual, err := azure.Get[armauthorization.RoleAssignment](ctx, r.scope.ARM, r.target.ID, nil)
	if err != nil || actual != nil && !r.madeHere(actual) {
		return err
	}
	return r.scope.Ops.Delete(ctx, r.target, false)
}

func (r *Role) madeHere(actual *armauthorization.RoleAssignment) bool {
	return actual.Properties != nil && ptr.Deref(actual.Properties.Description, "") == r.description
}
