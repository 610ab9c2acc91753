// Package rbac decides what roles and their bindings allow, as kube-apiserver's
// RBAC authorizer does. That one lives in k8s.io/kubernetes, which cannot be imported.
package rbac

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/authorization/authorizer"
)

type (
	// A Role is a Role, or with no namespace a ClusterRole.
	Role = rbacv1.ClusterRole
	// A Binding is a RoleBinding, or with no namespace a ClusterRoleBinding.
	Binding = rbacv1.RoleBinding
)

// A Policy is the roles and bindings of a cluster at one moment. It never changes.
type Policy struct {
	rules    map[types.NamespacedName][]rbacv1.PolicyRule // by role
	bindings []Binding
}

// NewPolicy returns the policy of a cluster that has these beside its default ones.
func NewPolicy(roles []Role, bindings []Binding) *Policy {
	roles = slices.Concat(defaultRoles(), roles)
	p := &Policy{rules: map[types.NamespacedName][]rbacv1.PolicyRule{}, bindings: slices.Concat(bindings, defaultBindings())}
	for _, role := range roles {
		p.rules[types.NamespacedName{Namespace: role.Namespace, Name: role.Name}] = aggregate(role, roles, map[string]bool{})
	}
	return p
}

// aggregate returns the rules that the aggregation controller would leave a role with.
func aggregate(role Role, all []Role, visited map[string]bool) (rules []rbacv1.PolicyRule) {
	if role.AggregationRule == nil {
		return role.Rules
	}
	visited[role.Name] = true
	for _, given := range role.AggregationRule.ClusterRoleSelectors {
		selector, err := metav1.LabelSelectorAsSelector(&given)
		for _, other := range all {
			if err == nil && other.Namespace == "" && !visited[other.Name] && selector.Matches(labels.Set(other.Labels)) {
				rules = append(rules, aggregate(other, all, visited)...)
			}
		}
	}
	return rules
}

// granted returns the rules of the role that a binding names.
func (p *Policy) granted(b Binding) ([]rbacv1.PolicyRule, error) {
	role := types.NamespacedName{Name: b.RoleRef.Name}
	if b.RoleRef.Kind == "Role" {
		role.Namespace = b.Namespace
	}
	rules, found := p.rules[role]
	if !found {
		return nil, fmt.Errorf("%s.%s %q not found", strings.ToLower(b.RoleRef.Kind), rbacv1.GroupName, role.Name)
	}
	return rules, nil
}

// Rules returns what a user may do in a namespace, or with "" in all of them. The
// error names the roles that are bound to the user but missing.
func (p *Policy) Rules(u user.Info, namespace string) ([]rbacv1.PolicyRule, error) {
	var all []rbacv1.PolicyRule
	var missing []error
	for _, b := range p.bindings {
		if (b.Namespace == "" || b.Namespace == namespace) && binds(b, u) {
			rules, err := p.granted(b)
			all, missing = append(all, rules...), append(missing, err)
		}
	}
	return all, utilerrors.NewAggregate(missing) // it drops the nil ones
}

func binds(b Binding, u user.Info) bool {
	return slices.ContainsFunc(b.Subjects, func(subject rbacv1.Subject) bool {
		switch subject.Kind {
		case rbacv1.UserKind:
			return subject.Name == u.GetName()
		case rbacv1.GroupKind:
			return slices.Contains(u.GetGroups(), subject.Name)
		case rbacv1.ServiceAccountKind:
			return serviceaccount.MatchesUsername(cmp.Or(subject.Namespace, b.Namespace), subject.Name, u.GetName())
		default:
			return false
		}
	})
}

// IsAdministrator reports whether a user may do anything, whatever the policy.
func IsAdministrator(u user.Info) bool {
	return slices.Contains(u.GetGroups(), user.SystemPrivilegedGroup)
}

// Allows reports whether a request may be made. If not, there may be a reason.
func (p *Policy) Allows(request authorizer.Attributes) (allowed bool, reason string) {
	if IsAdministrator(request.GetUser()) {
		return true, ""
	}
	rules, err := p.Rules(request.GetUser(), request.GetNamespace())
	if allowed = Needed(request).in(rules); !allowed && err != nil {
		reason = "RBAC: " + err.Error()
	}
	return allowed, reason
}

// Authorize makes p an [authorizer.Authorizer].
func (p *Policy) Authorize(_ context.Context, request authorizer.Attributes) (authorizer.Decision, string, error) {
	if allowed, reason := p.Allows(request); !allowed {
		return authorizer.DecisionNoOpinion, reason, nil
	}
	return authorizer.DecisionAllow, "", nil
}
