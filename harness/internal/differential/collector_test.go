package differential

import (
	"cmp"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

var graphs = flag.Int("graphs", 6, "how many random graphs of owners and finalizers to try")

// A kind is a kind of object that the graphs are made of.
type kind struct{ apiVersion, name, collection string }

var (
	configMap   = kind{"v1", "ConfigMap", configMaps}
	widget      = kind{"example.com/v1", "Widget", widgets}
	clusterRole = kind{"rbac.authorization.k8s.io/v1", "ClusterRole", clusterRoles}
)

func (k kind) typeMeta() string { return "apiVersion: " + k.apiVersion + ", kind: " + k.name }

// held is a finalizer that only a story takes away.
const held = "example.com/held"

// A ref names an object, rightly or not, as an owner reference does.
type ref struct {
	kind
	name, uid string
	blocks    bool
}

func (r ref) path() string { return r.collection + "/" + r.name }

func (r ref) blocking() ref {
	r.blocks = true
	return r
}

func ownerList(owners ...ref) string {
	var list []string
	for _, r := range owners {
		list = append(list, fmt.Sprintf("{%s, name: %s, uid: %q, blockOwnerDeletion: %t}", r.typeMeta(), r.name, r.uid, r.blocks))
	}
	return "[" + strings.Join(list, ", ") + "]"
}

// create makes an object. Finalizers have commas between them.
func (s *session) create(k kind, name, finalizers string, owners ...ref) ref {
	made := s.must("POST", k.collection, fmt.Sprintf(
		"{%s, metadata: {name: %s, labels: {story: $NS}, finalizers: [%s], ownerReferences: %s}}",
		k.typeMeta(), name, finalizers, ownerList(owners...)))
	return ref{kind: k, name: name, uid: made.get("metadata.uid").Str}
}

// graph describes the story's objects: what is being deleted, and who owns what.
func (s *session) graph() string {
	var lines []string
	for _, k := range []kind{configMap, widget, clusterRole} {
		for _, object := range s.must("GET", k.collection+"?labelSelector=story=$NS", "").get("items.#.metadata").Array() {
			line := object.Get("name").Str
			if object.Get("deletionTimestamp").Exists() {
				line += " deleting"
			}
			line += " " + object.Get("finalizers").Raw
			object.Get("ownerReferences").ForEach(func(_, owner gjson.Result) bool {
				line += fmt.Sprintf(" <%s blocks=%t", owner.Get("name").Str, owner.Get("blockOwnerDeletion").Bool())
				return true
			})
			lines = append(lines, strings.TrimSpace(line))
		}
	}
	return strings.Join(lines, "\n")
}

// remove deletes an object, if it is still there, and records what follows.
func (s *session) remove(r ref, policy string) {
	s.record("delete "+r.name, s.send("DELETE", r.path()+"?propagationPolicy="+policy, "").status)
	s.eventually("after deleting "+r.name+" with the policy "+policy, s.graph)
}

// release takes the finalizer held from an object, and records what follows.
func (s *session) release(r ref) {
	kept := cmp.Or(s.send("GET", r.path(), "").get(`metadata.finalizers.#(!="`+held+`")#`).Raw, "[]")
	s.record("release "+r.name, s.send("MERGE", r.path(), "{metadata: {finalizers: "+kept+"}}").status)
	s.eventually("after releasing "+r.name, s.graph)
}

var collectorStories = []story{
	{"namespaced-owner-of-a-cluster-object", func(s *session) {
		owner := s.create(configMap, "owner", "")
		s.create(clusterRole, "$NS", "", owner)
		s.eventually("made", s.graph)
		s.remove(owner, "Background")
	}},
	{"cluster-owner", func(s *session) {
		owner := s.create(clusterRole, "$NS", "")
		s.create(configMap, "child", "", owner)
		s.eventually("made", s.graph)
		s.remove(owner, "Background")
	}},
	{"owner-of-an-unserved-kind", func(s *session) {
		owner, gone := s.create(widget, "owner", ""), ref{kind: configMap, name: "gone", uid: "gone"}
		oldVersion, otherKind, otherGroup, lowerCase := owner, owner, owner, owner
		oldVersion.apiVersion, otherKind.kind.name = "example.com/v1alpha1", "Gadget"
		otherGroup.apiVersion, lowerCase.kind.name = "example.org/v1", "widget"
		s.create(configMap, "old-version", "", oldVersion)
		s.create(configMap, "other-kind", "", otherKind)
		s.create(configMap, "other-group", "", otherGroup, gone)
		s.create(configMap, "lower-case", "", lowerCase)
		s.eventually("made", s.graph)
		s.remove(owner, "Background")
	}},
	{"owner-misnamed", func(s *session) {
		owner := s.create(configMap, "owner", "")
		wrongName, wrongUID, wrongKind := owner, owner, owner
		wrongName.name, wrongUID.uid, wrongKind.kind = "other", "other", widget
		s.create(configMap, "wrong-name", "", wrongName)
		s.create(configMap, "wrong-uid", "", wrongUID)
		s.create(configMap, "wrong-kind", "", wrongKind)
		s.create(configMap, "one-of-two", "", wrongUID, owner)
		s.eventually("made", s.graph)
	}},
	{"dependents-with-a-policy", func(s *session) {
		owner := s.create(configMap, "owner", "")
		s.create(configMap, "orphaned", "", s.create(widget, "orphaning", "orphan", owner))
		awaited := s.create(configMap, "awaited", held, s.create(widget, "waiting", "foregroundDeletion", owner).blocking())
		s.eventually("made", s.graph)
		s.remove(owner, "Background")
		s.release(awaited)
	}},
	{"owners-in-a-cycle", func(s *session) {
		first := s.create(configMap, "first", "")
		second := s.create(configMap, "second", held, first.blocking())
		s.must("MERGE", first.path(), "{metadata: {ownerReferences: "+ownerList(second.blocking())+"}}")
		s.eventually("made", s.graph)
		s.remove(first, "Foreground")
		s.release(second)
	}},
}

func graphStories() (all []story) {
	for seed := range uint64(*graphs) {
		all = append(all, story{fmt.Sprint("graph-", seed), func(s *session) { s.randomGraph(rand.New(rand.NewPCG(seed, 0))) }})
	}
	return all
}

// A vertex is one object of a random graph.
type vertex struct {
	ref
	held, leaf bool
	// lineage holds its own index and those of all its ancestors.
	lineage []int
}

// randomGraph makes objects that own each other, then deletes and releases them.
//
// The real collector has many workers, so two shapes are left out, whose end
// depends on which worker is first: owners with a common ancestor, and a
// reference that does not block, unless it is a leaf's to an owner that is not held.
func (s *session) randomGraph(random *rand.Rand) {
	const size, leaves, deletions = 12, 4, 4
	var vertices []vertex
	for i := range size {
		v := vertex{held: random.IntN(4) == 0, leaf: i >= size-leaves, lineage: []int{i}}
		var owners []ref
		for range min(i, 1+random.IntN(2)) {
			owner := vertices[random.IntN(i)]
			if owner.leaf || slices.ContainsFunc(owner.lineage, func(j int) bool { return slices.Contains(v.lineage, j) }) {
				continue
			}
			owner.blocks = !v.leaf || owner.held || random.IntN(2) == 0
			owners, v.lineage = append(owners, owner.ref), append(v.lineage, owner.lineage...)
		}
		finalizers := pick(random, "", "", "", "orphan,", "foregroundDeletion,")
		if v.held {
			finalizers += held
		}
		v.ref = s.create(pick(random, configMap, widget), fmt.Sprintf("v%02d", i), finalizers, owners...)
		vertices = append(vertices, v)
	}
	s.eventually("made", s.graph)
	for _, i := range random.Perm(size - leaves)[:deletions] {
		s.remove(vertices[i].ref, pick(random, "Background", "Foreground", "Foreground", "Orphan"))
	}
	for _, i := range random.Perm(size) {
		if vertices[i].held {
			s.release(vertices[i].ref)
		}
	}
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// namespaceState describes the story's namespace and the objects in it.
func (s *session) namespaceState() string {
	namespace := s.send("GET", namespaces+"/$NS", "")
	left := s.must("GET", pods, "").get("items.#.metadata.[name,deletionGracePeriodSeconds]")
	return strings.TrimSpace(fmt.Sprintln(namespace.status, namespace.get("[status.phase,spec.finalizers]"), left, s.graph()))
}

var namespaceStories = []story{
	{"namespace-with-finalizers", func(s *session) {
		stuck := s.create(widget, "stuck", held)
		s.create(configMap, "child", "", stuck)
		s.must("PUT", namespaces+"/$NS/finalize", "{metadata: {name: $NS}, spec: {finalizers: [kubernetes, "+held+"]}}")
		s.must("DELETE", namespaces+"/$NS", "")
		s.eventually("deleted", s.namespaceState)
		s.record("create in it", s.send("POST", configMaps, "{metadata: {name: late}}").status)
		s.must("MERGE", stuck.path(), "{metadata: {finalizers: null}}")
		s.eventually("emptied", s.namespaceState)
		s.must("PUT", namespaces+"/$NS/finalize", "{metadata: {name: $NS}, spec: {finalizers: []}}")
		s.eventually("finalized", s.namespaceState)
	}},
	{"namespace-with-a-pod", func(s *session) {
		s.create(configMap, "settings", "")
		s.must("POST", pods, "{metadata: {name: stuck, finalizers: ["+held+"]}, spec: {containers: [{name: c, image: i}]}}")
		s.must("DELETE", namespaces+"/$NS", "")
		s.eventually("Pods go first", s.namespaceState)
		s.must("MERGE", pods+"/stuck", "{metadata: {finalizers: null}}")
		s.eventually("then the rest", s.namespaceState)
	}},
}
