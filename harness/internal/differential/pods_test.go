package differential

import (
	"fmt"
	"strings"
)

// The real cluster has no kubelet. So these stories write the status of their
// Pods themselves, and give them a grace period that outlasts the test.

const (
	pods    = core + "/pods"
	budgets = "/apis/policy/v1/namespaces/$NS/poddisruptionbudgets"
	apps    = "/apis/apps/v1/namespaces/$NS"
	// workload is the least that the spec of a workload must hold.
	workload = "selector: {matchLabels: {app: a}}, template: {metadata: {labels: {app: a}}, spec: {containers: [{name: c, image: i}]}}"
)

func (s *session) addNode() {
	s.must("POST", "/api/v1/nodes", `{metadata: {name: $NS}, status: {conditions: [{type: Ready, status: "True"}]}}`)
}

// addPod makes a running Pod on the story's Node. Metadata is added to its own.
func (s *session) addPod(name string, ready bool, metadata string) {
	s.must("POST", pods, "{metadata: {name: "+name+", labels: {app: a}, "+metadata+`},
		spec: {nodeName: $NS, terminationGracePeriodSeconds: 86400, containers: [{name: c, image: i}]}}`)
	status := `"False"`
	if ready {
		status = `"True"`
	}
	s.must("MERGE", pods+"/"+name+"/status", "{status: {phase: Running, conditions: [{type: Ready, status: "+status+"}]}}")
}

// controlledBy returns the metadata of an object whose controller has just been made.
func controlledBy(made response) string {
	return fmt.Sprintf("ownerReferences: [{apiVersion: %s, kind: %s, name: %s, uid: %q, controller: true}]",
		made.get("apiVersion"), made.get("kind"), made.get("metadata.name"), made.get("metadata.uid").Str)
}

func (s *session) addBudget(name, spec string) {
	s.must("POST", budgets, "{metadata: {name: "+name+"}, spec: {selector: {matchLabels: {app: a}}, "+spec+"}}")
	s.eventually("the budget "+spec, s.podState)
}

// podState describes the story's Pods and budgets.
func (s *session) podState() string {
	const pod = `[metadata.name,metadata.deletionGracePeriodSeconds,status.phase,status.conditions.#(type=="DisruptionTarget").reason]`
	const budget = "status.{observedGeneration,expectedPods,desiredHealthy,currentHealthy,disruptionsAllowed,disruptedPods," +
		`"why":conditions.#.[status,reason]}`
	return strings.TrimSpace(fmt.Sprintln(s.must("GET", pods, "").get("items.#."+pod), s.must("GET", budgets, "").get("items.#."+budget)))
}

func (s *session) evict(name, options string) {
	r := s.send("POST", pods+"/"+name+"/eviction",
		"{apiVersion: policy/v1, kind: Eviction, metadata: {name: "+name+"}, deleteOptions: {"+options+"}}")
	s.record("evict "+name+" "+options, r.status, r.get("[reason,details.causes.#.reason]"), r.header["Retry-After"])
	s.eventually("after evicting "+name, s.podState)
}

var podStories = []story{
	{"eviction-by-count", func(s *session) {
		s.addNode()
		for _, name := range []string{"a", "b", "c"} {
			s.addPod(name, true, "")
		}
		s.must("POST", pods, "{metadata: {name: pending, labels: {app: a}}, spec: {containers: [{name: c, image: i}]}}")
		s.addBudget("one", "minAvailable: 2")
		s.evict("a", "dryRun: [All]")
		s.evict("a", "")
		s.evict("b", "")
		s.evict("a", "gracePeriodSeconds: 0")
		s.evict("pending", "")
		s.evict("none", "")
		s.addBudget("two", "minAvailable: 0")
		s.evict("b", "")
	}},
	{"eviction-by-scale", func(s *session) {
		s.addNode()
		deployment := s.must("POST", apps+"/deployments", "{metadata: {name: d}, spec: {replicas: 3, "+workload+"}}")
		set := s.must("POST", apps+"/replicasets", "{metadata: {name: r, "+controlledBy(deployment)+"}, spec: {replicas: 9, "+workload+"}}")
		custom := s.must("POST", widgets, "{"+widget.typeMeta()+", metadata: {name: w}, spec: {replicas: 2}}")
		for i, owner := range []response{set, set, set, custom} {
			s.addPod(fmt.Sprint("p", i), true, controlledBy(owner))
		}
		s.addBudget("b", "maxUnavailable: 30%")
		s.evict("p0", "")
		s.evict("p1", "")
		s.must("MERGE", budgets+"/b", "{spec: {maxUnavailable: null, minAvailable: 21%}}")
		s.eventually("a share must be available", s.podState)
		s.evict("p1", "")
	}},
	{"eviction-without-a-scale", func(s *session) {
		s.addNode()
		s.addPod("bare", true, "")
		s.addBudget("b", "maxUnavailable: 1")
		s.evict("bare", "")
		s.addPod("daemon", true, controlledBy(s.must("POST", apps+"/daemonsets", "{metadata: {name: d}, spec: {"+workload+"}}")))
		s.must("MERGE", budgets+"/b", "{spec: {maxUnavailable: 2}}")
		s.eventually("a DaemonSet has no scale", s.podState)
		s.evict("daemon", "")
	}},
	{"eviction-of-unready-pods", func(s *session) {
		s.addNode()
		s.addPod("ready", true, "")
		s.addPod("a", false, "")
		s.addPod("b", false, "")
		s.addBudget("b", "minAvailable: 1")
		s.evict("a", "")
		for _, spec := range []string{"minAvailable: 2", "unhealthyPodEvictionPolicy: AlwaysAllow"} {
			s.must("MERGE", budgets+"/b", "{spec: {"+spec+"}}")
			s.eventually(spec, s.podState)
			s.evict("b", "")
		}
	}},
	{"pods-go-with-their-node", func(s *session) {
		s.addNode()
		s.addPod("plain", true, "")
		s.addPod("held", true, "finalizers: ["+held+"]")
		s.must("DELETE", "/api/v1/nodes/$NS", "")
		s.eventually("the Node is gone", s.podState)
	}},
}
