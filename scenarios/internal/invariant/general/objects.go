package general

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/azsim/azsim/harness/trace"
	"github.com/azsim/azsim/scenarios/internal/leaves"
)

// The script and the garbage collector, as the trace names them.
const userName, collectorName = "user", "gc"

// objects follows every Kubernetes object of a run.
type objects struct {
	all  []*object // in order of creation, those that are gone included
	live map[objectKey]*object
	// served are the kinds whose objects ask the processes for something: a process
	// has changed the status or the finalizers of one that the user made.
	served map[schema.GroupKind]bool
}

type objectKey struct {
	cluster         string
	kind            schema.GroupKind
	namespace, name string
}

type object struct {
	objectKey
	stored  []byte // its last version, even if it is gone
	created time.Duration
	gone    bool
	// declared means that the user made it, and no process or stand-in.
	declared bool
	// wasReady means that it has said so at some time.
	wasReady bool
	// readyByHand means that the user made it say so, as of a Node with no kubelet.
	readyByHand bool
	// userFinalizers are those that the user put there, which no process will remove.
	userFinalizers []string
	// former holds the values that the user has taken out of its spec, by their paths.
	former map[string][]string
	// abandoned means that the user took away a process's finalizer.
	abandoned bool
}

func newObjects() *objects {
	return &objects{live: map[objectKey]*object{}, served: map[schema.GroupKind]bool{}}
}

// observe takes in an event. ByProcess counts the stand-ins too: what they make is not the user's.
func (s *objects) observe(e trace.Event, byProcess bool) {
	if e.Kind != trace.KindKube || !e.IsWrite() {
		return
	}
	for _, change := range e.Kube.Changes {
		key := objectKey{e.Cluster, e.Kube.GVK.GroupKind(), change.Namespace, change.Name}
		o := s.live[key]
		if o == nil {
			o = &object{objectKey: key, created: e.At, declared: !byProcess, former: map[string][]string{}}
			s.all, s.live[key] = append(s.all, o), o
		}
		switch {
		case !byProcess && e.Actor != collectorName:
			o.noteUserEdit(change, e.Verb)
		case byProcess && o.declared && change.After != nil && !s.served[key.kind]:
			const fields = "[status,metadata.finalizers]"
			s.served[key.kind] = gjson.GetBytes(change.Before, fields).Raw != gjson.GetBytes(change.After, fields).Raw
		}
		if o.gone = change.After == nil; o.gone {
			delete(s.live, key)
		} else {
			byHand := o.readyByHand || !byProcess && !o.ready()
			o.stored = change.After
			o.readyByHand = byHand && o.ready()
			o.wasReady = o.wasReady || o.declared && o.ready()
		}
	}
}

// claimsReady reports whether the object is ready on the word of a process.
func (o *object) claimsReady() bool { return o.ready() && !o.readyByHand }

func (o *object) noteUserEdit(change trace.Change, verb string) {
	spec := leaves.Of(gjson.GetBytes(change.After, "spec"))
	for path, value := range leaves.Of(gjson.GetBytes(change.Before, "spec")) {
		if spec[path] != value {
			o.former[path] = append(o.former[path], value)
		}
	}
	before, after := finalizers(change.Before), finalizers(change.After)
	for _, name := range after {
		if !slices.Contains(before, name) && verb != "delete" {
			o.userFinalizers = append(o.userFinalizers, name)
		}
	}
	for _, name := range before {
		o.abandoned = o.abandoned || !slices.Contains(after, name) && !slices.Contains(o.userFinalizers, name)
	}
}

func finalizers(stored []byte) (names []string) {
	for _, name := range gjson.GetBytes(stored, "metadata.finalizers").Array() {
		names = append(names, name.Str)
	}
	return names
}

// asking returns the objects, gone or not, by which the user asks the processes for something.
func (s *objects) asking() []*object {
	return s.filter(func(o *object) bool { return o.declared && s.served[o.kind] })
}

// present returns the objects that exist and are not of a built-in kind, or are served.
func (s *objects) present() []*object {
	return s.filter(func(o *object) bool {
		custom := strings.Contains(o.kind.Group, ".") && !strings.HasSuffix(o.kind.Group, ".k8s.io")
		return !o.gone && (custom || s.served[o.kind])
	})
}

func (s *objects) filter(keep func(*object) bool) (kept []*object) {
	for _, o := range s.all {
		if keep(o) {
			kept = append(kept, o)
		}
	}
	return kept
}

func (o *object) String() string { return strings.ToLower(o.kind.Kind) + "/" + o.name }

func (o *object) get(path string) gjson.Result { return gjson.GetBytes(o.stored, path) }

func (o *object) deleting() bool { return o.get("metadata.deletionTimestamp").Exists() }

// mentions reports whether a name is one of the object's values, or the end of an ID there.
func (o *object) mentions(name string) bool {
	text, name := strings.ToLower(string(o.stored)), strings.ToLower(name)
	return strings.Contains(text, `"`+name+`"`) || strings.Contains(text, "/"+name+`"`)
}

// ready reports whether the object says so, in any of the usual ways.
func (o *object) ready() bool {
	status := o.get("status")
	return status.Get("ready").Bool() || status.Get(`conditions.#(type=="Ready").status`).Str == "True" ||
		status.Get("phase").Str == "Ready" || status.Get("state").Str == "Ready"
}

var troubleWords = regexp.MustCompile(`(?i)fail|error|cancel|invalid`)

// troubled reports whether the object's status tells its reader that all is not well.
func (o *object) troubled() bool {
	status := o.get("status")
	if o.wasReady && !o.ready() { // a false is often left out
		return true
	}
	if status.Get("ready").Type == gjson.False || status.Get(`conditions.#(type=="Ready")#|#(status!="True")`).Exists() {
		return true
	}
	for path, value := range leaves.Of(status) {
		// A condition such as Failed=False has the word in its type, and means the opposite.
		named := troubleWords.MatchString(leaves.Name(path)) && !slices.Contains([]string{`""`, "0", "false"}, value)
		if named || leaves.Name(path) != "type" && troubleWords.MatchString(value) {
			return true
		}
	}
	return false
}

var (
	pauseField = regexp.MustCompile(`(?i)(paused?|suspend(ed)?)$`)
	pauseValue = regexp.MustCompile(`(?i)^"(skip|paused|observe(only)?)"$`)
	keepField  = regexp.MustCompile(`(?i)retain|orphan|keep|preserve|protect`)
	keepValue  = regexp.MustCompile(`(?i)^"(retain|orphan|keep|preserve|detach.*)"$`)
)

// paused reports whether the user has told the processes to leave the object alone.
func (o *object) paused() bool { return o.says(pauseField, pauseValue) }

// retains reports whether what was made for the object is meant to outlive it.
func (o *object) retains() bool { return o.abandoned || o.paused() || o.says(keepField, keepValue) }

// says looks in the spec and the annotations for a switch that is on, or a policy that is chosen.
func (o *object) says(field, policy *regexp.Regexp) bool {
	for path, value := range leaves.Of(o.get("[spec,metadata.annotations]")) {
		on := value == "true" || value == `"true"` || value == `""`
		if on && field.MatchString(leaves.Name(path)) || policy.MatchString(value) {
			return true
		}
	}
	return false
}
