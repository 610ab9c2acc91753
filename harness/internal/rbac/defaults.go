package rbac

import (
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/authentication/user"
)

const (
	read  = "get list watch"
	write = "create delete deletecollection patch update"

	aggregateTo = "rbac.authorization.k8s.io/aggregate-to-"
)

var everything = []rbacv1.PolicyRule{rule("*", "*", "*"), {Verbs: []string{"*"}, NonResourceURLs: []string{"*"}}}

// defaultRoles returns those of a cluster's own roles that every user has or that
// operators bind. They are as kube-apiserver 1.34 makes them, less the groups
// extensions and resource.k8s.io. The differential test holds them to that.
func defaultRoles() []Role {
	authentication := role("extension-apiserver-authentication-reader", rule(read, "", "configmaps"))
	authentication.Namespace, authentication.Rules[0].ResourceNames = metav1.NamespaceSystem, []string{"extension-apiserver-authentication"}
	return []Role{
		authentication,
		role("cluster-admin", everything...),
		role("system:auth-delegator",
			rule("create", "authentication.k8s.io", "tokenreviews"),
			rule("create", "authorization.k8s.io", "subjectaccessreviews")),
		role("system:basic-user",
			rule("create", "authentication.k8s.io", "selfsubjectreviews"),
			rule("create", "authorization.k8s.io", "selfsubjectaccessreviews selfsubjectrulesreviews")),
		role("system:discovery", rbacv1.PolicyRule{
			Verbs:           []string{"get"},
			NonResourceURLs: strings.Fields("/api /api/* /apis /apis/* /healthz /livez /openapi /openapi/* /readyz /version /version/"),
		}),

		aggregating("admin"), partOf("admin", aggregating("edit")), partOf("edit", aggregating("view")),
		partOf("admin", role("system:aggregate-to-admin",
			rule("create", "authorization.k8s.io", "localsubjectaccessreviews"),
			rule(read+" "+write, rbacv1.GroupName, "rolebindings roles"))),
		partOf("edit", role("system:aggregate-to-edit",
			rule(read+" "+write, "", "pods/attach pods/exec pods/portforward pods/proxy secrets services/proxy"),
			rule(write, "", "configmaps events persistentvolumeclaims pods serviceaccounts services"),
			rule(write, "", "replicationcontrollers replicationcontrollers/scale"),
			rule("create", "", "pods/eviction serviceaccounts/token"),
			rule("impersonate", "", "serviceaccounts"),
			rule(write, "apps", "daemonsets deployments deployments/rollback deployments/scale"),
			rule(write, "apps", "replicasets replicasets/scale statefulsets statefulsets/scale"),
			rule(write, "autoscaling", "horizontalpodautoscalers"),
			rule(write, "batch", "cronjobs jobs"),
			rule(read+" "+write, "coordination.k8s.io", "leases"),
			rule(write, "networking.k8s.io", "ingresses networkpolicies"),
			rule(write, "policy", "poddisruptionbudgets"))),
		partOf("view", role("system:aggregate-to-view",
			rule(read, "", "bindings configmaps endpoints events limitranges pods/log replicationcontrollers/scale serviceaccounts"),
			rule(read, "", withStatus("namespaces persistentvolumeclaims pods replicationcontrollers resourcequotas services")),
			rule(read, "apps", "controllerrevisions deployments/scale replicasets/scale statefulsets/scale"),
			rule(read, "apps", withStatus("daemonsets deployments replicasets statefulsets")),
			rule(read, "autoscaling", withStatus("horizontalpodautoscalers")),
			rule(read, "batch", withStatus("cronjobs jobs")),
			rule(read, "discovery.k8s.io", "endpointslices"),
			rule(read, "networking.k8s.io", "ingresses ingresses/status networkpolicies"),
			rule(read, "policy", withStatus("poddisruptionbudgets")))),
	}
}

// defaultBindings returns what every user is given.
func defaultBindings() (bindings []Binding) {
	for _, role := range []string{"system:basic-user", "system:discovery"} {
		bindings = append(bindings, Binding{
			RoleRef:  rbacv1.RoleRef{Kind: "ClusterRole", Name: role},
			Subjects: []rbacv1.Subject{{Kind: rbacv1.GroupKind, Name: user.AllAuthenticated}},
		})
	}
	return bindings
}

func rule(verbs, group, resources string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{Verbs: strings.Fields(verbs), APIGroups: []string{group}, Resources: strings.Fields(resources)}
}

func withStatus(resources string) string {
	return resources + " " + strings.ReplaceAll(resources+" ", " ", "/status ")
}

func role(name string, rules ...rbacv1.PolicyRule) Role {
	return Role{ObjectMeta: metav1.ObjectMeta{Name: name}, Rules: rules}
}

func aggregating(name string) Role {
	whole := role(name)
	whole.AggregationRule = &rbacv1.AggregationRule{
		ClusterRoleSelectors: []metav1.LabelSelector{{MatchLabels: map[string]string{aggregateTo + name: "true"}}},
	}
	return whole
}

func partOf(whole string, part Role) Role {
	part.Labels = map[string]string{aggregateTo + whole: "true"}
	return part
}
