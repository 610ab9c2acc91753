package apiserver_test

const (
	core     = "/api/v1/namespaces/default"
	widgets  = "/apis/example.com/v1/namespaces/default/widgets"
	crds     = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
	leases   = "/apis/coordination.k8s.io/v1/namespaces/default/leases"
	apps     = "/apis/apps/v1/namespaces/default"
	batch    = "/apis/batch/v1/namespaces/default"
	rbac     = "/apis/rbac.authorization.k8s.io/v1"
	budgets  = "/apis/policy/v1/namespaces/default/poddisruptionbudgets"
	events   = "/apis/events.k8s.io/v1/namespaces/default/events"
	widget   = "apiVersion: example.com/v1, kind: Widget, "
	workload = "selector: {matchLabels: {app: a}}, template: {metadata: {labels: {app: a}}, spec: {containers: [{name: c, image: i}]}}"
	job      = "{template: {spec: {restartPolicy: Never, containers: [{name: c, image: i}]}}}"
)

// A step is a request, with its body in YAML, and the status that it must get.
type step struct {
	name, verb, uri, body string
	status                int
}

// A story is a sequence of steps on an empty cluster.
type story struct {
	name string
	// loose marks kinds whose bodies differ, because only kube-apiserver knows
	// their defaults. Their identity, versions and finalizers are still compared.
	loose bool
	steps []step
}

var stories = []story{
	{name: "discovery", steps: []step{
		{"group", "GET", "/apis/example.com", "", 200},
		{"resources", "GET", "/apis/example.com/v1", "", 200},
		{"CRDs by label", "GET", crds + "?labelSelector=none", "", 200},
		{"no admission policies", "POST", "/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies",
			"{metadata: {name: v}}", 405},
		{"no watches", "GET", widgets + "?watch=true", "", 405},
	}},
	{name: "custom resources", steps: []step{
		{"create prunes, defaults and drops status", "POST", widgets,
			"{" + widget + "metadata: {name: a, finalizers: [x.io/f]}, spec: {zone: z, bogus: 1}, status: {replicas: 9}}", 201},
		{"create twice", "POST", widgets, "{" + widget + "metadata: {name: a}}", 409},
		{"strict", "POST", widgets + "?fieldValidation=Strict", "{" + widget + "metadata: {name: z}, spec: {bogus: 1}}", 400},
		{"bad name", "POST", widgets, "{" + widget + "metadata: {name: Z_}}", 422},
		{"no such namespace", "POST", "/apis/example.com/v1/namespaces/nowhere/widgets", "{" + widget + "metadata: {name: z}}", 404},
		{"dry run", "POST", widgets + "?dryRun=All", "{" + widget + "metadata: {name: z}}", 201},
		{"dry run stored nothing", "GET", widgets + "/z", "", 404},
		{"spec bumps generation", "MERGE", widgets + "/a", "{spec: {replicas: 2}}", 200},
		{"no-op keeps version", "MERGE", widgets + "/a", "{spec: {replicas: 2}}", 200},
		{"label keeps generation", "MERGE", widgets + "/a", "{metadata: {labels: {k: v}}}", 200},
		{"numbers and text survive", "MERGE", widgets + "/a",
			`{spec: {ratio: 0.5, free: {big: 9007199254740993, html: "<é&>", none: [null], empty: {}}}}`, 200},
		{"main endpoint ignores status", "MERGE", widgets + "/a", "{status: {replicas: 5}}", 200},
		{"status endpoint ignores spec", "MERGE", widgets + "/a/status", "{spec: {replicas: 7}, status: {replicas: 2}}", 200},
		{"null restores a default", "MERGE", widgets + "/a", "{spec: {replicas: null}}", 200},
		{"stale patch", "MERGE", widgets + "/a", `{metadata: {resourceVersion: "2"}, spec: {replicas: 3}}`, 409},
		{"update needs a version", "PUT", widgets + "/a", "{" + widget + "metadata: {name: a}}", 422},
		{"update", "PUT", widgets + "/a", "{" + widget +
			`metadata: {name: a, resourceVersion: "$VERSION", finalizers: [x.io/f], labels: {k: v}}, spec: {zone: z}}`, 200},
		{"JSON patch", "JSON", widgets + "/a", "[{op: add, path: /spec/tags, value: [x]}]", 200},
		{"JSON patch, failed test", "JSON", widgets + "/a", "[{op: test, path: /spec/replicas, value: 99}]", 422},
		{"no strategic patch", "STRATEGIC", widgets + "/a", "{}", 415},
		{"scale", "MERGE", widgets + "/a/scale", "{spec: {replicas: 4}}", 200},
		{"other version", "GET", "/apis/example.com/v1beta1/namespaces/default/widgets/a", "", 200},
		{"write in the other version", "MERGE", "/apis/example.com/v1beta1/namespaces/default/widgets/a", "{spec: {limit: 11}}", 200},
		{"apply conflicts", "APPLY", widgets + "/a?fieldManager=m1", "{" + widget + "metadata: {name: a}, spec: {replicas: 8}}", 409},
		{"apply by force", "APPLY", widgets + "/a?fieldManager=m1&force=true",
			"{" + widget + "metadata: {name: a}, spec: {replicas: 8}}", 200},
		{"apply drops a field", "APPLY", widgets + "/a?fieldManager=m1", "{" + widget + "metadata: {name: a}, spec: {}}", 200},
		{"apply a condition", "APPLY", widgets + "/a/status?fieldManager=m1",
			"{" + widget + "metadata: {name: a}, status: {conditions: [{type: A}]}}", 200},
		{"apply merges by key", "APPLY", widgets + "/a/status?fieldManager=m2",
			"{" + widget + "metadata: {name: a}, status: {conditions: [{type: B}]}}", 200},
		{"apply creates", "APPLY", widgets + "/b?fieldManager=m1", "{" + widget + "metadata: {name: b}, spec: {tags: [t]}}", 201},
		{"apply merges finalizers", "APPLY", widgets + "/a?fieldManager=m3",
			"{" + widget + "metadata: {name: a, finalizers: [x.io/g]}}", 200},
		{"label selector", "GET", widgets + "?labelSelector=k+in+(v)", "", 200},
		{"selectable field", "GET", widgets + "?fieldSelector=spec.zone=z", "", 200},
		{"unknown field selector", "GET", widgets + "?fieldSelector=spec.replicas=1", "", 400},
		{"first page", "GET", widgets + "?limit=1", "", 200},
		{"foreground delete", "DELETE", widgets + "/b?propagationPolicy=Foreground", "", 200},
		{"delete, wrong UID", "DELETE", widgets + "/a", "{preconditions: {uid: x}}", 409},
		{"delete waits for finalizers", "DELETE", widgets + "/a", "", 200},
		{"no new finalizer", "MERGE", widgets + "/a", "{metadata: {finalizers: [x.io/new]}}", 422},
		{"last finalizer", "MERGE", widgets + "/a", "{metadata: {finalizers: null}}", 200},
		{"gone", "GET", widgets + "/a", "", 404},
		{"same name again", "POST", widgets, "{" + widget + "metadata: {name: a}}", 201},
		{"delete collection", "DELETE", widgets, "", 200},
	}},
	{name: "validation", loose: true, steps: []step{ // releases word these differently
		{"create", "POST", widgets, "{" + widget + "metadata: {name: a}, spec: {zone: z}}", 201},
		{"wrong type", "MERGE", widgets + "/a", "{spec: {replicas: two}}", 422},
		{"rule", "MERGE", widgets + "/a", "{spec: {replicas: 11}}", 422},
		{"transition rule", "MERGE", widgets + "/a", "{spec: {zone: other}}", 422},
		{"unknown kind", "GET", "/apis/example.com/v1/gadgets", "", 404},
	}},
	{name: "core", steps: []step{
		{"Secret", "POST", core + "/secrets", "{metadata: {name: s}, stringData: {k: v}}", 201},
		{"Secret's type is fixed", "MERGE", core + "/secrets/s", "{type: x}", 422},
		{"seal the Secret", "MERGE", core + "/secrets/s", "{immutable: true}", 200},
		{"sealed Secret", "MERGE", core + "/secrets/s", "{stringData: {k: w}}", 422},
		{"Secrets by type", "GET", core + "/secrets?fieldSelector=type=Opaque", "", 200},
		{"ConfigMap apply", "APPLY", core + "/configmaps/c?fieldManager=m1",
			"{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {k: v}}", 201},
		{"ConfigMap no-op", "STRATEGIC", core + "/configmaps/c", "{data: {k: v}}", 200},
		{"ConfigMap's keys", "MERGE", core + "/configmaps/c", `{data: {"a b": v}}`, 422},
		{"ConfigMap delete", "DELETE", core + "/configmaps/c", "", 200},
		{"ServiceAccount", "POST", core + "/serviceaccounts", "{metadata: {name: s}}", 201},
		{"ServiceAccount delete", "DELETE", core + "/serviceaccounts/s", "", 200},
		{"Lease by PUT", "PUT", leases + "/l", "{metadata: {name: l}, spec: {holderIdentity: x}}", 201},
		{"Lease needs a version", "PUT", leases + "/l", "{metadata: {name: l}, spec: {holderIdentity: z}}", 422},
		{"Event", "POST", core + "/events", "{metadata: {name: e.1}, involvedObject: {namespace: default, name: a}, reason: R}", 201},
		{"Event count", "STRATEGIC", core + "/events/e.1", "{count: 2}", 200},
		{"Events by object", "GET", core + "/events?fieldSelector=involvedObject.name=a", "", 200},
		{"Event of events.k8s.io", "POST", events, `{metadata: {name: e.2}, eventTime: "2030-01-01T00:00:00.000000Z", regarding: {namespace: default, name: a},
			reason: R, action: A, type: Normal, reportingController: c, reportingInstance: i}`, 201},
		{"Node", "POST", "/api/v1/nodes", `{metadata: {name: n1}, spec: {providerID: "azure:///1"}}`, 201},
		{"Node condition", "STRATEGIC", "/api/v1/nodes/n1/status", `{status: {conditions: [{type: Ready, status: "True"}]}}`, 200},
		{"Node conditions merge", "STRATEGIC", "/api/v1/nodes/n1/status",
			`{status: {conditions: [{type: DiskPressure, status: "False"}]}}`, 200},
		{"providerID is fixed", "MERGE", "/api/v1/nodes/n1", `{spec: {providerID: "azure:///2"}}`, 422},
	}},
	{name: "namespaces", steps: []step{
		{"default stays", "DELETE", "/api/v1/namespaces/default", "", 403},
		{"create", "POST", "/api/v1/namespaces", "{metadata: {name: ns}}", 201},
		{"create in it", "POST", "/api/v1/namespaces/ns/configmaps", "{metadata: {name: c}}", 201},
		{"delete", "DELETE", "/api/v1/namespaces/ns", "", 200},
		{"create while terminating", "POST", "/api/v1/namespaces/ns/configmaps", "{metadata: {name: d}}", 403},
		{"delete while terminating", "DELETE", "/api/v1/namespaces/ns/configmaps/c", "", 200},
		{"finalize", "PUT", "/api/v1/namespaces/ns/finalize", "{metadata: {name: ns}, spec: {finalizers: []}}", 200},
		{"gone", "GET", "/api/v1/namespaces/ns", "", 404},
	}},
	{name: "RBAC and policy", loose: true, steps: []step{
		{"Role", "POST", rbac + "/namespaces/default/roles",
			`{metadata: {name: "a:b"}, rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]}`, 201},
		{"RoleBinding", "POST", rbac + "/namespaces/default/rolebindings",
			`{metadata: {name: b}, roleRef: {kind: Role, name: "a:b"}}`, 201},
		{"roleRef is fixed", "MERGE", rbac + "/namespaces/default/rolebindings/b", "{roleRef: {name: other}}", 422},
		{"ClusterRole by PUT", "PUT", rbac + "/clusterroles/r", "{metadata: {name: r}}", 201},
		{"ClusterRole delete", "DELETE", rbac + "/clusterroles/r", "", 200},
		{"budget", "POST", budgets, "{metadata: {name: b}, spec: {minAvailable: 1}}", 201},
		{"budget's spec", "MERGE", budgets + "/b", "{spec: {minAvailable: 2}}", 200},
		{"budget's status", "MERGE", budgets + "/b/status", "{status: {currentHealthy: 2}}", 200},
	}},
	{name: "workloads", loose: true, steps: []step{
		{"Pod", "POST", core + "/pods", "{metadata: {name: p}, spec: {nodeName: n1, containers: [{name: c, image: i}]}}", 201},
		{"Pods by Node", "GET", core + "/pods?fieldSelector=spec.nodeName=n1", "", 200},
		{"eviction", "POST", core + "/pods/p/eviction", "{apiVersion: policy/v1, kind: Eviction, metadata: {name: p}}", 201},
		{"Pod waits for its kubelet", "GET", core + "/pods/p", "", 200},
		{"kubelet deletes the Pod", "DELETE", core + "/pods/p?gracePeriodSeconds=0", "", 200},
		{"Pod gone", "GET", core + "/pods/p", "", 404},
		{"Service", "POST", core + "/services", "{metadata: {name: s}, spec: {ports: [{port: 80}]}}", 201},
		{"Service delete", "DELETE", core + "/services/s", "", 200},
		{"Deployment", "POST", apps + "/deployments", "{metadata: {name: d}, spec: {replicas: 1, " + workload + "}}", 201},
		{"Deployment's spec", "STRATEGIC", apps + "/deployments/d", "{spec: {template: {spec: {containers: [{name: c, image: j}]}}}}", 200},
		{"Deployment's status", "MERGE", apps + "/deployments/d/status", "{status: {replicas: 1}}", 200},
		{"Deployment's scale", "MERGE", apps + "/deployments/d/scale", "{spec: {replicas: 3}}", 200},
		{"selector is fixed", "MERGE", apps + "/deployments/d",
			"{spec: {selector: {matchLabels: {app: b}}, template: {metadata: {labels: {app: b}}}}}", 422},
		{"Deployment delete", "DELETE", apps + "/deployments/d", "", 200},
		{"StatefulSet", "APPLY", apps + "/statefulsets/s?fieldManager=m",
			"{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: s}, spec: {" + workload + "}}", 201},
		{"its selector is fixed", "MERGE", apps + "/statefulsets/s",
			"{spec: {selector: {matchLabels: {app: b}}, template: {metadata: {labels: {app: b}}}}}", 422},
		{"DaemonSet", "POST", apps + "/daemonsets", "{metadata: {name: d}, spec: {" + workload + "}}", 201},
		{"Job", "POST", batch + "/jobs", "{metadata: {name: j}, spec: " + job + "}", 201},
		{"a Job orphans its Pods", "DELETE", batch + "/jobs/j", "", 200},
		{"CronJob", "POST", batch + "/cronjobs",
			`{metadata: {name: c}, spec: {schedule: "@daily", jobTemplate: {spec: ` + job + "}}}", 201},
		{"claim", "POST", core + "/persistentvolumeclaims",
			"{metadata: {name: c}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}", 201},
		{"claim delete", "DELETE", core + "/persistentvolumeclaims/c", "", 200},
	}},
}
