package rbac

import (
	"fmt"
	"path"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apiserver/pkg/authorization/authorizer"
)

// A Permission is the smallest part of a rule: one verb, on one resource or one URL.
type Permission struct {
	verb, group string
	resource    string // such as "pods" or "pods/status"
	name        string // empty for all
	url         string // set in place of the resource
}

// Needed returns the permission that a request needs.
func Needed(request authorizer.Attributes) Permission {
	if !request.IsResourceRequest() {
		return Permission{verb: request.GetVerb(), url: request.GetPath()}
	}
	resource := path.Join(request.GetResource(), request.GetSubresource())
	return Permission{verb: request.GetVerb(), group: request.GetAPIGroup(), resource: resource, name: request.GetName()}
}

// permissions takes rules apart.
func permissions(rules []rbacv1.PolicyRule) (all []Permission) {
	for _, rule := range rules {
		names := rule.ResourceNames
		if len(names) == 0 {
			names = []string{""}
		}
		for _, verb := range rule.Verbs {
			for _, url := range rule.NonResourceURLs {
				all = append(all, Permission{verb: verb, url: url})
			}
			for _, group := range rule.APIGroups {
				for _, resource := range rule.Resources {
					for _, name := range names {
						all = append(all, Permission{verb: verb, group: group, resource: resource, name: name})
					}
				}
			}
		}
	}
	return all
}

// in reports whether any of the rules gives p.
func (p Permission) in(rules []rbacv1.PolicyRule) bool {
	has := func(list []string, value string) bool {
		return slices.Contains(list, value) || slices.Contains(list, "*")
	}
	_, subresource, _ := strings.Cut(p.resource, "/")
	return slices.ContainsFunc(rules, func(rule rbacv1.PolicyRule) bool {
		if p.url != "" {
			return has(rule.Verbs, p.verb) && slices.ContainsFunc(rule.NonResourceURLs, func(url string) bool {
				prefix, isPrefix := strings.CutSuffix(url, "*")
				return url == p.url || isPrefix && strings.HasPrefix(p.url, prefix)
			})
		}
		return has(rule.Verbs, p.verb) && has(rule.APIGroups, p.group) &&
			(has(rule.Resources, p.resource) || subresource != "" && slices.Contains(rule.Resources, "*/"+subresource)) &&
			(len(rule.ResourceNames) == 0 || slices.Contains(rule.ResourceNames, p.name))
	})
}

// LackPrefix begins each line of an event's detail that names a missing rule.
const LackPrefix = "lacks "

// Lack says, for the trace, that a user lacks p. The rule can be pasted into a role.
func (p Permission) Lack(user, namespace string) string {
	rule := fmt.Sprintf("{apiGroups: [%q], resources: [%q], verbs: [%q]}", p.group, p.resource, p.verb)
	if p.url != "" {
		rule = fmt.Sprintf("{nonResourceURLs: [%q], verbs: [%q]}", p.url, p.verb)
	}
	scope := "cluster-wide"
	if namespace != "" {
		scope = "in namespace " + namespace
	}
	return LackPrefix + rule + " " + scope + ", as " + user
}
