package differential

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"k8s.io/client-go/transport"
)

const (
	rbacAPI      = "/apis/rbac.authorization.k8s.io/v1"
	roles        = rbacAPI + "/namespaces/$NS/roles"
	roleBindings = rbacAPI + "/namespaces/$NS/rolebindings"
	reviews      = "/apis/authorization.k8s.io/v1"
)

// as sends a request as a service account of the story's namespace.
func (s *session) as(account, verb, path, body string) response {
	defer func(administrator http.RoundTripper) { s.transport = administrator }(s.transport)
	user := transport.ImpersonationConfig{UserName: "system:serviceaccount:" + s.namespace + ":" + account}
	s.transport = transport.NewImpersonatingRoundTripper(user, s.transport)
	return s.send(verb, path, body)
}

// An attempt is a request that can be made again: if it writes, it is a dry run.
type attempt struct{ verb, path, body string }

// try records what the account "robot" is told, once the roles so far have taken effect.
func (s *session) try(step string, attempts ...attempt) {
	s.eventually(step, func() string {
		var text strings.Builder
		for _, a := range attempts {
			path := a.path
			if a.verb != "GET" {
				path += "?dryRun=All&fieldManager=robot"
			}
			r := s.as("robot", a.verb, path, a.body)
			fmt.Fprintln(&text, a.verb, a.path, r.status, r.get("message"), r.get("status.allowed"), r.get("status.userInfo.groups"))
		}
		return text.String()
	})
}

// binding gives a role to a service account, under the name of the role.
func binding(kind, role, account string) string {
	return fmt.Sprintf(`{metadata: {name: %q}, roleRef: {kind: %s, name: %[1]q},
		subjects: [{kind: ServiceAccount, namespace: $NS, name: %[3]s}]}`, role, kind, account)
}

func roleWith(name, rules string) string {
	return "{metadata: {name: " + name + "}, rules: [" + rules + "]}"
}

var rbacStories = []story{
	{"rbac-rules", func(s *session) {
		const configMap = "{apiVersion: v1, kind: ConfigMap, metadata: {name: %s}}"
		s.must("POST", configMaps, "{metadata: {name: a}}")
		attempts := []attempt{
			{"GET", configMaps, ""}, {"GET", configMaps + "/a", ""}, {"GET", configMaps + "/b", ""},
			{"GET", configMaps + "?fieldSelector=metadata.name=a", ""}, {"GET", "/api/v1/configmaps?limit=1", ""},
			{"POST", configMaps, "{metadata: {name: b}}"}, {"DELETE", configMaps + "/a", ""}, {"DELETE", configMaps, ""},
			{"APPLY", configMaps + "/a", fmt.Sprintf(configMap, "a")}, {"APPLY", configMaps + "/b", fmt.Sprintf(configMap, "b")},
			{"PUT", "/apis/coordination.k8s.io/v1/namespaces/$NS/leases/l", "{metadata: {name: l}}"},
			{"GET", namespaces + "/$NS", ""}, {"GET", widgets + "/w", ""}, {"GET", widgets + "/w/status", ""},
			{"GET", "/apis/none.example.com/v1/things", ""}, {"GET", "/apis/example.com/v1", ""},
			{"POST", reviews + "/selfsubjectaccessreviews",
				"{spec: {resourceAttributes: {namespace: $NS, verb: patch, resource: configmaps}}}"},
			{"POST", reviews + "/selfsubjectaccessreviews", "{spec: {nonResourceAttributes: {verb: get, path: /apis/apps}}}"},
			{"POST", reviews + "/subjectaccessreviews", "{spec: {user: u, nonResourceAttributes: {verb: get, path: /metrics}}}"},
			{"POST", "/apis/authentication.k8s.io/v1/selfsubjectreviews", "{}"},
		}
		s.try("no role", attempts...)
		s.must("POST", roleBindings, binding("Role", "r", "robot"))
		s.try("a missing role", attempts[0])
		s.must("POST", roles, roleWith("r", `{apiGroups: [""], resources: [configmaps], resourceNames: [a], verbs: ["*"]},
			{apiGroups: [""], resources: [configmaps, namespaces], verbs: [get, patch]},
			{apiGroups: ["*"], resources: ["*/status"], verbs: [get]}, {apiGroups: ["*"], resources: [leases], verbs: [update]}`))
		s.try("a role", attempts...)
		s.must("POST", clusterRoles, roleWith("$NS", `{apiGroups: [""], resources: ["*"], verbs: [list, create]}`))
		s.must("POST", roleBindings, binding("ClusterRole", "$NS", "robot"))
		s.try("a cluster role in one namespace", attempts...)
		s.must("POST", rbacAPI+"/clusterrolebindings",
			`{metadata: {name: $NS}, roleRef: {kind: ClusterRole, name: $NS},
			subjects: [{kind: Group, name: "system:serviceaccounts:$NS"}]}`)
		s.try("a cluster role for a group", attempts...)
	}},

	{"rbac-aggregation", func(s *session) {
		const part = `{metadata: {name: $NS-%s, labels: {into: $NS-%s}}, %s}`
		const collects = `aggregationRule: {clusterRoleSelectors: [{matchLabels: {into: $NS-%s}}]}, `
		const reads = `rules: [{apiGroups: [""], resources: [%s], verbs: [list]}]`
		attempts := []attempt{{"GET", configMaps, ""}, {"GET", core + "/secrets", ""}, {"GET", core + "/pods", ""}}
		s.must("POST", clusterRoles, fmt.Sprintf(part, "top", "none", fmt.Sprintf(collects+reads, "top", "pods")))
		s.must("POST", roleBindings, binding("ClusterRole", "$NS-top", "robot"))
		s.must("POST", clusterRoles, fmt.Sprintf(part, "near", "top", fmt.Sprintf(reads, "configmaps")))
		s.try("one part", attempts...)
		s.must("POST", clusterRoles, fmt.Sprintf(part, "middle", "top", fmt.Sprintf(collects, "middle")))
		s.must("POST", clusterRoles, fmt.Sprintf(part, "far", "middle", fmt.Sprintf(reads, "secrets")))
		s.try("a part of a part", attempts...)
		s.must("DELETE", clusterRoles+"/$NS-near", "")
		s.try("a part is gone", attempts...)
	}},

	{"rbac-escalation", func(s *session) {
		const secrets = `{apiGroups: [""], resources: [secrets], verbs: [get, list]}`
		s.must("POST", roles, roleWith("r", `{apiGroups: [rbac.authorization.k8s.io], resources: [roles, rolebindings],
			verbs: [create, patch]},
			{apiGroups: [""], resources: [pods], verbs: [get]}`))
		s.must("POST", roles, roleWith("secrets", secrets))
		s.must("POST", roleBindings, binding("Role", "r", "robot"))
		attempts := []attempt{
			{"POST", roles, roleWith("less", `{apiGroups: [""], resources: [pods], resourceNames: [p], verbs: [get]}`)},
			{"POST", roles, roleWith("wide", secrets+`, {apiGroups: [""], resources: [pods], resourceNames: [p], verbs: ["*"]}`)},
			{"MERGE", roles + "/secrets", "{metadata: {labels: {a: b}}}"},
			{"MERGE", roles + "/secrets", "{metadata: {finalizers: [example.com/f]}}"},
			{"POST", roleBindings, binding("Role", "secrets", "other")},
			{"POST", roleBindings, binding("Role", "missing", "other")},
		}
		s.try("without bind and escalate", attempts...)
		s.must("POST", roles, roleWith("more", `{apiGroups: [rbac.authorization.k8s.io], resources: [roles], verbs: [bind, escalate]}`))
		s.must("POST", roleBindings, binding("Role", "more", "robot"))
		s.try("with bind and escalate", attempts...)
	}},

	{"rbac-default-roles", func(s *session) {
		for i, role := range []string{"view", "edit", "admin", "cluster-admin", "system:auth-delegator"} {
			account := fmt.Sprint("robot-", i)
			s.must("POST", roleBindings, binding("ClusterRole", role, account))
			s.eventually(role, func() string {
				r := s.as(account, "POST", reviews+"/selfsubjectrulesreviews", "{spec: {namespace: $NS}}")
				return strings.Join(permissions(r.get("status.resourceRules")), "\n")
			})
		}
	}},
}

// permissions takes rules apart, and leaves out the groups that the simulator does.
func permissions(rules gjson.Result) (all []string) {
	for _, rule := range rules.Array() {
		for _, group := range rule.Get("apiGroups").Array() {
			if group.Str == "extensions" || group.Str == "resource.k8s.io" {
				continue
			}
			for _, resource := range rule.Get("resources").Array() {
				for _, verb := range rule.Get("verbs").Array() {
					all = append(all, group.Str+" "+resource.Str+" "+verb.Str)
				}
			}
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}
