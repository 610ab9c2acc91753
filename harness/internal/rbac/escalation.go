package rbac

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/authorization/authorizer"
)

// CheckRole refuses a user's write of a role that gives more than the user has,
// and returns what the user lacks. A creation has no name in its path.
func (p *Policy) CheckRole(u user.Info, role Role, pathName string) ([]Permission, *apierrors.StatusError) {
	resource := "roles"
	if role.Namespace == "" {
		resource = "clusterroles"
	}
	if p.may(u, "escalate", resource, role.Namespace, pathName) {
		return nil, nil
	}
	lacking, err := p.holds(u, role.Namespace, role.Rules)
	if err == nil && role.AggregationRule != nil { // it may come to hold anything
		if lacking, err = p.holds(u, "", everything); err != nil {
			err = errors.New("must have cluster-admin privileges to use the aggregationRule")
		}
	}
	if err != nil {
		return lacking, apierrors.NewForbidden(rbacv1.Resource(resource), role.Name, err)
	}
	return nil, nil
}

// CheckBinding is [Policy.CheckRole] for a binding.
func (p *Policy) CheckBinding(u user.Info, b Binding) ([]Permission, *apierrors.StatusError) {
	resource := rbacv1.Resource("rolebindings")
	if b.Namespace == "" {
		resource = rbacv1.Resource("clusterrolebindings")
	}
	if p.may(u, "bind", strings.ToLower(b.RoleRef.Kind)+"s", b.Namespace, b.RoleRef.Name) {
		return nil, nil
	}
	rules, err := p.granted(b)
	if err != nil {
		return nil, apierrors.NewNotFound(resource, b.RoleRef.Name)
	}
	if lacking, err := p.holds(u, b.Namespace, rules); err != nil {
		return lacking, apierrors.NewForbidden(resource, b.Name, err)
	}
	return nil, nil
}

func (p *Policy) may(u user.Info, verb, resource, namespace, name string) bool {
	allowed, _ := p.Allows(authorizer.AttributesRecord{
		User: u, Verb: verb, APIGroup: rbacv1.GroupName, Resource: resource, Namespace: namespace, Name: name, ResourceRequest: true,
	})
	return allowed
}

// holds returns the parts of rules that a user lacks, and kube-apiserver's words for that.
func (p *Policy) holds(u user.Info, namespace string, rules []rbacv1.PolicyRule) ([]Permission, error) {
	held, _ := p.Rules(u, namespace) // a missing role gives nothing
	lacking := slices.DeleteFunc(permissions(rules), func(wanted Permission) bool { return wanted.in(held) })
	if len(lacking) == 0 {
		return nil, nil
	}
	verbs := map[Permission][]string{}
	for _, permission := range lacking {
		verb := permission.verb
		permission.verb = ""
		verbs[permission] = append(verbs[permission], verb)
	}
	var lines []string
	for on, verbs := range verbs {
		what := fmt.Sprintf("APIGroups:[%q], Resources:[%q]", on.group, on.resource)
		if on.url != "" {
			what = fmt.Sprintf("NonResourceURLs:[%q]", on.url)
		} else if on.name != "" {
			what += fmt.Sprintf(", ResourceNames:[%q]", on.name)
		}
		lines = append(lines, fmt.Sprintf("{%s, Verbs:%q}", what, verbs))
	}
	slices.Sort(lines)
	return lacking, fmt.Errorf("user %q (groups=%q) is attempting to grant RBAC permissions not currently held:\n%s",
		u.GetName(), u.GetGroups(), strings.Join(lines, "\n"))
}
