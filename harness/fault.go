package harness

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/azsim/azsim/fakearm"
	"github.com/azsim/azsim/internal/armselect"
	"github.com/azsim/azsim/internal/faultspec"
	"github.com/azsim/azsim/internal/glob"
)

// FaultKind says what goes wrong. Every [fakearm.Effect] is a FaultKind too.
type FaultKind string

// Faults on the way to Azure. They work with real Azure too.
const (
	FaultThrottle    FaultKind = "throttle"     // the request is answered 429
	FaultError       FaultKind = "error"        // the request is refused with Status and Code
	FaultLostReply   FaultKind = "lost-reply"   // the request takes effect, but its reply is lost
	FaultLatency     FaultKind = "latency"      // the request takes effect Delay later
	FaultHoldRequest FaultKind = "hold-request" // the request waits for Release
)

// Faults inside the fake Azure.
const (
	FaultHold    FaultKind = "hold"    // the operation waits for Release
	FaultSlow    FaultKind = "slow"    // the operation takes Delay longer
	FaultStuck   FaultKind = "stuck"   // the operation never ends by itself
	FaultFail    FaultKind = "fail"    // the operation ends as Failed
	FaultPreempt FaultKind = "preempt" // the operation ends as Canceled
	FaultStale   FaultKind = "stale"   // a read repeats its last answer
	FaultShuffle FaultKind = "shuffle" // a list comes in another order
	FaultTag     FaultKind = "tag"     // Tags appear on the resource, Delay after the request
	FaultDelete  FaultKind = "delete"  // someone deletes the resource, Delay after the request
	FaultEvict   FaultKind = "evict"   // spot machines are evicted, Delay after the request
	FaultEdit    FaultKind = "edit"    // someone changes a field of the resource, Delay after the request
	FaultStop    FaultKind = "stop"    // someone stops the resource, Delay after the request
)

// Locks that someone puts on a resource, Delay after a request for it. They stand until Release.
const (
	FaultLock         FaultKind = "lock"           // it cannot be deleted
	FaultLockReadOnly FaultKind = "lock-read-only" // it cannot be written either
)

// Faults that have the fake do what Azure does only sometimes.
const (
	FaultShortPage       FaultKind = "short-page"       // a page of a list ends halfway, with a link to the rest
	FaultEmptyPage       FaultKind = "empty-page"       // a page of a list has only a link
	FaultReuseIDs        FaultKind = "reuse-ids"        // new instances get the IDs of deleted ones
	FaultCapacityLag     FaultKind = "capacity-lag"     // a scale set's capacity drops Delay after a deletion, or at its end
	FaultPreemptDeletion FaultKind = "preempt-deletion" // a write of a scale set cancels the deletions of its instances
)

// Faults on the way to Kubernetes. They spare "user" and the cluster's own
// controllers, "gc" and "disruption", unless Caller is exactly that name.
const (
	FaultKubeError     FaultKind = "kube-error"      // the request is refused with Status, by default 500
	FaultKubeLostReply FaultKind = "kube-lost-reply" // the request takes effect, but its reply is lost
	FaultKubeHold      FaultKind = "kube-hold"       // the request waits for Release
	FaultWatchLag      FaultKind = "watch-lag"       // watch events arrive Delay later
	FaultWatchBreak    FaultKind = "watch-break"     // open watches expire, once, at After
)

// Crashes. The process restarts Delay later, by default ten seconds.
const (
	FaultCrash       FaultKind = "crash"        // once, at After
	FaultCrashBefore FaultKind = "crash-before" // just before its Nth write request takes effect
	FaultCrashAfter  FaultKind = "crash-after"  // just after that, before the reply arrives
)

// A Fault is something to go wrong: what, to whom and how often. Its text form,
// which [ParseFault] reads, is that of the fault command in scripts.
type Fault struct {
	// Kind is what goes wrong.
	Kind FaultKind

	// Method is an HTTP method or "WRITE" for Azure, and a verb such as "patch" for
	// Kubernetes. This and the next four fields match everything when empty.
	Method string
	// Target is "type/name/type/name" for Azure, "resource/name" for Kubernetes,
	// and the process for a crash. Each part is a pattern for [path.Match], and the
	// last name may be left out.
	Target string
	// Action is a pattern for "list", a view, or the action of a POST; "-" is the
	// resource itself. Group is a pattern for the resource group. Both are for Azure.
	Action, Group string
	// Caller is a pattern for the process that makes the request.
	Caller string

	// Nth is the first match to be hit, counted from 1, and Count the most hits.
	// With neither, every match is hit; Nth alone hits once.
	Nth, Count int
	// PerRequest applies Nth and Count to each caller, method and address apart. Its
	// text is "per=request".
	PerRequest bool
	// The fault begins After its injection and lasts For. Zero For means no end.
	// Whatever it holds is released when it ends.
	After, For time.Duration
	// Share is the fraction of matches to hit, chosen by the seed. Zero means all.
	Share float64

	// Status, Code and Message are the error that the fault answers with. Status and
	// Code each default to what Azure sends with the other, and to a 500.
	Status        int
	Code, Message string
	// RetryAfter is sent with the error. Zero means 10 seconds for a 429, and no
	// header otherwise.
	RetryAfter time.Duration
	// Delay is how late, how much slower or how stale things are, how long a change
	// from outside waits, or how long a crashed process stays down.
	Delay time.Duration
	// AtEnd has a change from outside wait for the end of the request's operation, and
	// then for Delay. Its text is "at=end".
	AtEnd bool
	// Instances is how many of a scale set's instances fail or are evicted. Zero
	// means all that the operation touches, and one for an eviction.
	Instances int
	// Tags are what FaultTag adds.
	Tags map[string]string
}

var kubeVerbs = []string{"get", "list", "watch", "create", "update", "patch", "apply", "delete", "deletecollection"}

// FaultKinds returns every kind of fault.
func FaultKinds() []FaultKind {
	var kinds []FaultKind
	for _, name := range faultspec.Names() {
		kinds = append(kinds, FaultKind(name))
	}
	return kinds
}

// methods returns what the Method of a fault of that kind may be.
func methods(kind faultspec.Kind) []string {
	switch {
	case kind.OfAzure():
		return armselect.Methods()
	case kind.Site == faultspec.KubeRequest:
		return kubeVerbs
	default:
		return nil
	}
}

func isMethod(kind faultspec.Kind, word string) bool {
	return slices.ContainsFunc(methods(kind), func(method string) bool { return strings.EqualFold(method, word) })
}

// NeedsFake reports whether the fault can happen only in the fake Azure.
func (f Fault) NeedsFake() bool {
	kind, err := faultspec.Lookup(string(f.Kind))
	return err == nil && kind.NeedsFake()
}

// Validate reports what is wrong with the fault, if anything.
func (f Fault) Validate() error {
	kind, err := faultspec.Lookup(string(f.Kind))
	if err != nil {
		return err
	}
	if err := f.validate(kind); err != nil {
		return fmt.Errorf("fault %s: %w", f.Kind, err)
	}
	return nil
}

func (f Fault) validate(kind faultspec.Kind) error {
	for _, option := range f.options() {
		if err := kind.CheckOption(option.name); err != nil && option.value.String() != "" {
			return err
		}
	}
	if err := glob.Check(f.Target, f.Caller); err != nil {
		return err
	}
	switch {
	case f.Method != "" && !isMethod(kind, f.Method):
		return fmt.Errorf("method %q is not one of %v", f.Method, methods(kind))
	case f.Target != "" && slices.Contains(strings.Split(f.Target, "/"), ""):
		return fmt.Errorf("target %q has an empty part", f.Target)
	case f.After < 0 || f.For < 0:
		return errors.New("counts and durations must not be negative")
	case kind.OfAzure():
		return f.validateAzure()
	case kind.Site == faultspec.Process && f.Target == "":
		return errors.New("name the process")
	case kind.Site != faultspec.Process && strings.Count(f.Target, "/") > 1:
		return fmt.Errorf("target %q: want RESOURCE or RESOURCE/NAME", f.Target)
	}
	return kind.Check(f.values())
}

func (f Fault) validateAzure() error {
	if _, err := armselect.ParseTarget(f.Target); err != nil {
		return err
	}
	if f.Kind == FaultHoldRequest && f.Caller == armselect.Outsider {
		return errors.New("a change from outside cannot be held on its way; hold its operation instead")
	}
	return f.rule(time.Time{}).Validate()
}

// values returns the options that every kind checks and counts by in one way.
func (f Fault) values() faultspec.Values {
	return faultspec.Values{Nth: f.Nth, Count: f.Count, PerRequest: f.PerRequest, Share: f.Share, Status: f.Status, Delay: f.Delay}
}

// azureSelector returns the requests that a valid Azure fault is about.
func (f Fault) azureSelector() armselect.Selector {
	s, _ := armselect.ParseTarget(f.Target)
	s.Method, s.Caller, s.Group, s.Action = f.Method, f.Caller, f.Group, f.Action
	return s
}

// rule translates an Azure fault that is injected at now.
func (f Fault) rule(now time.Time) fakearm.Rule {
	s := f.azureSelector()
	rule := fakearm.Rule{
		Effect: fakearm.Effect(f.Kind), Method: s.Method, Group: s.Group, Type: s.Type, Name: s.Name, Action: s.Action,
		Caller: s.Caller, Nth: f.Nth, Count: f.Count, Share: f.Share, Status: f.Status, Code: f.Code, Message: f.Message,
		RetryAfter: f.RetryAfter, Delay: f.Delay, Instances: f.Instances, Tags: f.Tags, PerRequest: f.PerRequest, AtEnd: f.AtEnd,
	}
	if f.After > 0 {
		rule.From = now.Add(f.After)
	}
	if f.For > 0 {
		rule.Until = now.Add(f.After + f.For)
	}
	return rule
}
