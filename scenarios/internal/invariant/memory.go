package invariant

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	clusterctlv1 "sigs.k8s.io/cluster-api/cmd/clusterctl/api/v1alpha3"

	"github.com/azsim/azsim/harness"
	"github.com/azsim/azsim/harness/trace"
	"github.com/azsim/azsim/scenarios/internal/invariant/general"
	"github.com/azsim/azsim/scenarios/internal/view"
)

// Versions are remembered of these kinds, and of all others whose names begin with "Azure".
const (
	clusterKind      = "Cluster"
	machineKind      = "Machine"
	machinePoolKind  = "MachinePool"
	poolKind         = "AzureMachinePool"
	poolMachineKind  = "AzureMachinePoolMachine"
	azureMachineKind = "AzureMachine"
)

// memory is what several invariants need of the past, kept once for all of them.
type memory struct {
	step      int
	processes map[string]*process
	passes    map[*trace.Reconcile]*pass
	ended     *trace.Reconcile // its pass is kept until the next event
	stored    map[key]history
	kinds     map[string]string // by their names in lower case
	// left says when a move took away an object of any kind with that name. It is
	// forgotten once the name is used again.
	left map[key]time.Duration
	// arrived says when each management cluster was last given a Cluster.
	arrived map[string]time.Duration
}

// A process is what one life of a process has been told about Kubernetes.
type process struct {
	home    string // the first cluster that it watched, which is its management cluster
	watched map[key]history
	deleted map[key]bool // by the process itself, which then had the reply
}

// A pass is one reconcile so far.
type pass struct {
	*trace.Reconcile
	*process
	cluster string
	replies []trace.Event // from Azure
	// Of its requests to Kubernetes:
	hindered   bool // a write failed
	unanswered int
}

type key struct{ cluster, kind, namespace, name string }

type history []*version

type version struct {
	at     time.Duration
	stored []byte // nil once the object is gone
	parsed *view.Object
}

func newMemory() *memory {
	return &memory{
		processes: map[string]*process{}, passes: map[*trace.Reconcile]*pass{}, stored: map[key]history{},
		kinds: map[string]string{}, left: map[key]time.Duration{}, arrived: map[string]time.Duration{},
	}
}

// invariant returns a safety invariant whose check finds the memory up to date.
func (m *memory) invariant(name string, check func(trace.Event) error) harness.Invariant {
	return harness.Invariant{Name: name, Step: func(e trace.Event) error {
		if e.Step > m.step {
			m.step = e.Step
			m.observe(e)
		}
		return check(e)
	}}
}

func (m *memory) observe(e trace.Event) {
	if m.ended != nil {
		delete(m.passes, m.ended)
		m.ended = nil
	}
	switch actor := m.processes[e.Actor]; {
	case general.IsStart(e):
		m.processes[e.Actor] = &process{watched: map[key]history{}, deleted: map[key]bool{}}
	case e.Kind == trace.KindKube:
		m.observeRequest(e)
	case actor == nil:
	case e.Kind == trace.KindReconcile:
		m.passes[e.Reconcile] = &pass{Reconcile: e.Reconcile, process: actor, cluster: e.Cluster}
	case e.Kind == trace.KindReconciled:
		m.ended = e.Reconcile
	case e.Kind == trace.KindWatch:
		actor.home = cmp.Or(actor.home, e.Cluster)
		record(actor.watched, e)
	case e.Kind == trace.KindReply && m.passes[e.Reconcile] != nil:
		m.passes[e.Reconcile].observeReply(e)
	}
}

func (m *memory) observeRequest(e trace.Event) {
	record(m.stored, e)
	for _, change := range e.Kube.Changes {
		if change.Before == nil { // a name can come back, as when a scale set is made again
			m.kinds[strings.ToLower(e.Kube.GVK.Kind)] = e.Kube.GVK.Kind
			for _, p := range m.processes {
				delete(p.deleted, key{e.Cluster, e.Kube.GVK.Kind, change.Namespace, change.Name})
			}
		}
	}
	p := m.passes[e.Reconcile]
	if p != nil {
		p.unanswered++
	}
	for _, change := range e.Kube.Changes {
		name := key{cluster: e.Cluster, namespace: change.Namespace, name: change.Name}
		if change.Before == nil {
			delete(m.left, name)
			if e.Kube.GVK.Kind == clusterKind {
				m.arrived[e.Cluster] = e.At
			}
		} else if p == nil && !markedForMove(change.Before) && markedForMove(change.After) {
			m.left[name] = e.At
		}
	}
}

func markedForMove(stored []byte) bool {
	return gjson.GetBytes(stored, "metadata.annotations."+gjson.Escape(clusterctlv1.DeleteForMoveAnnotation)).Exists()
}

func (p *pass) observeReply(e trace.Event) {
	if e.ARM != nil {
		p.replies = append(p.replies, e)
		return
	}
	p.unanswered--
	switch succeeded := strings.HasPrefix(e.Outcome, "2"); {
	case !succeeded && e.Verb != "get":
		p.hindered = true
	case succeeded && e.Verb == "delete":
		p.deleted[key{e.Cluster, e.Kube.GVK.Kind, e.Kube.Namespace, e.Kube.Name}] = true
	}
}

func record(histories map[key]history, e trace.Event) {
	kind := e.Kube.GVK.Kind
	if kind == clusterKind || kind == machineKind || kind == machinePoolKind || strings.HasPrefix(kind, "Azure") {
		for _, change := range e.Kube.Changes {
			k := key{e.Cluster, kind, change.Namespace, change.Name}
			histories[k] = append(histories[k], &version{at: e.At, stored: change.After})
		}
	}
}

// since returns the version that was current at a time, and all later ones.
func (h history) since(at time.Duration) history {
	first := len(h) - 1
	for first > 0 && h[first].at >= at {
		first--
	}
	return h[max(first, 0):]
}

// seen returns every version of an object that a pass may have read, from its
// process's cache or from the server.
func (m *memory) seen(p *pass, kind, name string) versions {
	k := key{p.cluster, kind, p.Namespace, name}
	var all versions
	for _, v := range slices.Concat(p.watched[k].since(p.Began), m.stored[k].since(p.Began)) {
		if o := v.object(); o != nil {
			all = append(all, o)
		}
	}
	return all
}

// own returns the versions of the object that a pass reconciles. By custom a
// controller is named after its kind.
func (m *memory) own(p *pass) versions {
	return m.seen(p, m.kinds[strings.ToLower(p.Controller)], p.Name)
}

// existing returns the keys of the stored objects of some kinds, in a fixed order.
func (m *memory) existing(kinds ...string) []key {
	var keys []key
	for k, h := range m.stored {
		if slices.Contains(kinds, k.kind) && h.latest().stored != nil {
			keys = append(keys, k)
		}
	}
	slices.SortFunc(keys, func(a, b key) int {
		return slices.Compare([]string{a.cluster, a.kind, a.namespace, a.name}, []string{b.cluster, b.kind, b.namespace, b.name})
	})
	return keys
}

// current returns an object as it is stored now, or nil.
func (m *memory) current(k key) *view.Object {
	if h := m.stored[k]; len(h) > 0 {
		return h.latest().object()
	}
	return nil
}

func (h history) latest() *version { return h[len(h)-1] }

// object returns nil once the object is gone.
func (v *version) object() *view.Object {
	if v.parsed == nil {
		v.parsed = view.Parse(v.stored)
	}
	return v.parsed
}

func (k key) String() string { return strings.ToLower(k.kind) + "/" + k.name }

// versions are those of one object. A process is blamed only if it is wrong under every
// one of them.
type versions []*view.Object

func (v versions) some(holds func(*view.Object) bool) bool { return slices.ContainsFunc(v, holds) }

// all is false if there are none.
func (v versions) all(holds func(*view.Object) bool) bool {
	return len(v) > 0 && !v.some(func(o *view.Object) bool { return !holds(o) })
}

// name identifies what a pass reconciles, whatever its kind.
func (p *pass) name() key { return key{cluster: p.cluster, namespace: p.Namespace, name: p.Name} }

// movedAway reports whether a pass began after a move had taken its object.
func (m *memory) movedAway(p *pass) bool {
	left, ok := m.left[p.name()]
	return ok && left <= p.Began
}

// read returns the documents that Azure gave a pass for a resource, on their own
// or in a list.
func (p *pass) read(id string) []gjson.Result {
	var documents []gjson.Result
	for _, reply := range p.replies {
		if reply.Verb != http.MethodGet || reply.Outcome != "200" {
			continue
		}
		items := []gjson.Result{gjson.ParseBytes(reply.ARM.ReplyBody)}
		if list := items[0].Get("value"); list.IsArray() {
			items = list.Array()
		}
		for _, item := range items {
			if strings.EqualFold(item.Get("id").Str, id) {
				documents = append(documents, item)
			}
		}
	}
	return documents
}
