package report

import (
	"bytes"
	"fmt"
	"io"
	"time"

	"github.com/tidwall/gjson"

	"github.com/azsim/azsim/fakearm"
	"github.com/azsim/azsim/harness/internal/describe"
	"github.com/azsim/azsim/harness/trace"
	"github.com/azsim/azsim/internal/format"
	"github.com/azsim/azsim/internal/redact"
)

// Detail is how much of a run a [Narrator] tells.
type Detail int

// Each level adds to the one before.
const (
	// Nothing tells no event.
	Nothing Detail = iota
	// Story is script lines, faults, Azure's operations and instances, readiness,
	// and the errors that processes log, less repeats and floods.
	Story
	// Writes adds every write, refused request and failed reconcile.
	Writes
	// Everything is each event of the trace.
	Everything
)

// A Narrator tells one run as it happens.
type Narrator struct {
	// Logs has every log line told, whatever the level of detail.
	Logs bool

	out       io.Writer
	detail    Detail
	realAzure bool
	redactor  redact.Redactor
	inference describe.Inference

	began   map[string]time.Duration // of each running operation
	started map[string]bool          // processes
	told    map[string]string        // the last thing said of each object
	errors  map[string]*errorLimit   // by process
}

// NewNarrator returns a Narrator that writes to out. Real Azure reports no
// events of its own, so there the story is told from the requests.
func NewNarrator(out io.Writer, detail Detail, realAzure bool) *Narrator {
	return &Narrator{
		out: out, detail: detail, realAzure: realAzure,
		began: map[string]time.Duration{}, started: map[string]bool{}, told: map[string]string{},
		errors: map[string]*errorLimit{},
	}
}

// Observe is given each event in turn. It ignores a failure to write, which
// will recur when the summary is written.
func (n *Narrator) Observe(e trace.Event) {
	describe.LearnSecrets(e, &n.redactor)
	switch {
	case e.Kind == trace.KindLog && n.Logs, n.detail == Everything, n.detail == Writes && describe.Notable(e):
		n.say(e, describe.Sentence(e, &n.redactor))
	case e.Kind == trace.KindLog && n.detail != Nothing && describe.Failed(e):
		if n.errors[e.Actor] == nil {
			n.errors[e.Actor] = &errorLimit{}
		}
		n.say(e, n.errors[e.Actor].tell(e, &n.redactor))
	case n.detail == Story:
		if n.say(e, n.story(e)); n.realAzure {
			n.infer(e)
		}
	}
}

func (n *Narrator) say(e trace.Event, text string) {
	if text != "" {
		_, _ = fmt.Fprintln(n.out, describe.Column(e, text))
	}
}

func (n *Narrator) infer(e trace.Event) {
	for _, change := range n.inference.Changes(e) {
		inferred := trace.Event{At: e.At, Kind: trace.KindAzure, Azure: &change}
		// The request that started an operation has been told.
		if text := n.azure(inferred); change.Kind != fakearm.OperationStarted {
			n.say(inferred, text)
		}
	}
}

func (n *Narrator) story(e trace.Event) string {
	tell := false
	switch e.Kind {
	case trace.KindKube:
		return n.readiness(e)
	case trace.KindAzure:
		return n.azure(e)
	case trace.KindNote, trace.KindFault:
		tell = true
	case trace.KindProcess: // a first start is no news
		tell, n.started[e.Actor] = n.started[e.Actor], true
	case trace.KindRefused:
		tell = n.news(e.Actor+" "+e.Object, string(e.Kind))
	case trace.KindReconciled:
		tell = e.Outcome == trace.OutcomePanic
	case trace.KindARM:
		tell = describe.Throttled(e) || n.realAzure && e.IsWrite() ||
			e.IsWrite() && describe.Refused(e) && n.news(e.Verb+e.Object, e.Outcome)
	}
	if !tell {
		return ""
	}
	return describe.Sentence(e, &n.redactor)
}

func (n *Narrator) azure(e trace.Event) string {
	if e.Azure == nil {
		return ""
	}
	switch change := e.Azure; change.Kind {
	case fakearm.OperationStarted:
		n.began[change.OperationID] = e.At
		if describe.IsSlow(change.Type) { // of the rest, the end comes at once and says it all
			return change.String()
		}
	case fakearm.OperationEnded:
		defer delete(n.began, change.OperationID)
		return change.String() + " after " + format.Span(e.At-n.began[change.OperationID])
	case fakearm.InstanceChanged, fakearm.CapacityChanged, fakearm.NotModelled, fakearm.StoredOnly:
		return change.String()
	case fakearm.ResourceCreated, fakearm.ResourceDeleted:
		// Other resources come and go by an operation, which has been told.
		if change.Type == "resourceGroups" || change.Kind == fakearm.ResourceDeleted && isInstance(change.Type) {
			return change.String()
		}
	}
	return ""
}

func isInstance(resourceType string) bool {
	return resourceType == "virtualMachines" || resourceType == "virtualMachineScaleSets/virtualMachines"
}

// readiness tells of a Node, or of a Cluster API object, reaching a new state.
func (n *Narrator) readiness(e trace.Event) string {
	if e.Kube == nil || len(e.Kube.Changes) != 1 {
		return ""
	}
	change := e.Kube.Changes[0]
	state := stateOf(e.Kube.Resource, change.After)
	if state != "" && change.After == nil && bytes.Contains(change.Before, []byte(`"clusterctl.cluster.x-k8s.io/delete-for-move"`)) {
		state = "has moved away"
	}
	if state == "" || !n.news(e.Cluster+e.Kube.Resource+change.Namespace+"/"+change.Name, state) {
		return ""
	}
	return describe.Words(e.Kube.GVK.Kind, change.Name, state)
}

func stateOf(resource string, object []byte) string {
	get := func(path string) gjson.Result { return gjson.GetBytes(object, path) }
	switch resource {
	case "nodes", "clusters", "machines", "machinepools", "machinedeployments":
		if object == nil {
			return "is gone"
		}
	}
	switch resource {
	case "nodes":
		if get(`status.conditions.#(type=="Ready").status`).Str == "True" {
			return "is Ready"
		}
		return "is not Ready"
	case "clusters", "machines":
		switch phase := get("status.phase").Str; phase {
		case "Running":
			return describe.Words("is Running on Node", get("status.nodeRef.name").Str)
		case "Deleting", "Failed":
			return "is " + phase
		case "Provisioned":
			if resource == "clusters" {
				return "is Provisioned"
			}
		}
	case "machinepools", "machinedeployments":
		if ready := get("status.readyReplicas"); ready.Exists() {
			return fmt.Sprintf("has %d ready and wants %d", ready.Int(), get("spec.replicas").Int())
		}
	}
	return ""
}

func (n *Narrator) news(object, state string) bool {
	defer func() { n.told[object] = state }()
	return n.told[object] != state
}
