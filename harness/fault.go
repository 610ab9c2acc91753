package harness

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/azsim/azsim/fakearm"
)

// FaultKind says what goes wrong.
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
)

// Faults on the way to Kubernetes. They spare "user" and the garbage collector,
// "gc", unless Caller is exactly that name.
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
	Kind FaultKind

	// Method is an HTTP method for Azure, and a verb such as "patch" for
	// Kubernetes. This and the next four fields match everything when empty.
	Method string
	// Target is "type/name/type/name" for Azure, "resource/name" for Kubernetes,
	// and the process for a crash. Names are patterns for [path.Match], and the
	// last may be left out.
	Target string
	// Action and Group are those of [fakearm.Target].
	Action, Group string
	// Caller is a pattern for the process that makes the request.
	Caller string

	// Nth is the first match to be hit, counted from 1, and Count the most hits.
	// With neither, every match is hit; Nth alone hits once.
	Nth, Count int
	// The fault begins After its injection and lasts For. Zero For means no end.
	// Whatever it holds is released when it ends.
	After, For time.Duration
	// Share is the fraction of matches to hit, chosen by the seed. Zero means all.
	Share float64

	// The rest are those of [fakearm.Rule].
	Status            int
	Code, Message     string
	RetryAfter, Delay time.Duration
	Instances         int
	Tags              map[string]string
}

// A faultClass says where a kind of fault strikes.
type faultClass int

const (
	toAzure faultClass = iota + 1
	inAzure
	toKube
	inProcess
)

type faultTraits struct {
	kind   FaultKind
	class  faultClass
	effect fakearm.Effect
	// options are those that the kind takes, beside "after".
	options string
}

const (
	countOptions = "for nth count share "
	kubeOptions  = countOptions + "caller "
	azureOptions = kubeOptions + "action group "
	errorOptions = "status code message retry-after "
	preemptCode  = "OperationPreempted"
)

var faultTable = []faultTraits{
	{FaultThrottle, toAzure, fakearm.Refuse, azureOptions + "message retry-after"},
	{FaultError, toAzure, fakearm.Refuse, azureOptions + errorOptions},
	{FaultLostReply, toAzure, fakearm.LoseReply, azureOptions + errorOptions},
	{FaultLatency, toAzure, fakearm.Latency, azureOptions + "delay"},
	{FaultHoldRequest, toAzure, fakearm.HoldRequest, azureOptions},
	{FaultHold, inAzure, fakearm.HoldOperation, azureOptions},
	{FaultSlow, inAzure, fakearm.SlowOperation, azureOptions + "delay"},
	{FaultStuck, inAzure, fakearm.StickOperation, azureOptions},
	{FaultFail, inAzure, fakearm.FailOperation, azureOptions + errorOptions + "instances"},
	{FaultPreempt, inAzure, fakearm.FailOperation, azureOptions},
	{FaultStale, inAzure, fakearm.StaleRead, azureOptions + "delay"},
	{FaultShuffle, inAzure, fakearm.ShuffleList, azureOptions},
	{FaultTag, inAzure, fakearm.AddTags, azureOptions + "delay tags"},
	{FaultDelete, inAzure, fakearm.DeleteResource, azureOptions + "delay"},
	{FaultEvict, inAzure, fakearm.Evict, azureOptions + "delay instances"},
	{FaultKubeError, toKube, "", kubeOptions + "status"},
	{FaultKubeLostReply, toKube, "", kubeOptions},
	{FaultKubeHold, toKube, "", kubeOptions},
	{FaultWatchLag, toKube, "", kubeOptions + "delay"},
	{FaultWatchBreak, toKube, "", "caller"},
	{FaultCrash, inProcess, "", "delay"},
	{FaultCrashBefore, inProcess, "", "for nth count delay"},
	{FaultCrashAfter, inProcess, "", "for nth count delay"},
}

var (
	azureMethods = []string{"GET", "HEAD", "PUT", "PATCH", "POST", "DELETE"}
	kubeVerbs    = []string{"get", "list", "watch", "create", "update", "patch", "apply", "delete", "deletecollection"}
)

// FaultKinds returns every kind of fault.
func FaultKinds() []FaultKind {
	kinds := make([]FaultKind, len(faultTable))
	for i, traits := range faultTable {
		kinds[i] = traits.kind
	}
	return kinds
}

func (k FaultKind) traits() faultTraits {
	for _, traits := range faultTable {
		if traits.kind == k {
			return traits
		}
	}
	return faultTraits{}
}

func (t faultTraits) takes(option string) bool {
	return option == "after" || slices.Contains(strings.Fields(t.options), option)
}

// methods returns what Method may be.
func (t faultTraits) methods() []string {
	switch {
	case t.effect != "":
		return azureMethods
	case t.class == toKube && t.kind != FaultWatchLag && t.kind != FaultWatchBreak:
		return kubeVerbs
	default:
		return nil
	}
}

func (t faultTraits) isMethod(word string) bool {
	return slices.ContainsFunc(t.methods(), func(method string) bool { return strings.EqualFold(method, word) })
}

// kindOfEffect names the kind of the fault that e reports.
func kindOfEffect(e fakearm.Event) FaultKind {
	switch {
	case e.Effect == fakearm.Refuse && strings.Contains(e.ErrorCode, "TooManyRequests"),
		e.Effect == fakearm.Refuse && strings.Contains(e.ErrorCode, "Throttled"):
		return FaultThrottle
	case e.Effect == fakearm.Refuse:
		return FaultError
	case e.Effect == fakearm.FailOperation && e.ErrorCode == preemptCode:
		return FaultPreempt
	case e.Effect == fakearm.LoseReply:
		return FaultLostReply
	default:
		return FaultKind(e.Effect)
	}
}

// NeedsFake reports whether the fault can happen only in the fake Azure.
func (f Fault) NeedsFake() bool { return f.Kind.traits().class == inAzure }

// Validate reports what is wrong with the fault, if anything.
func (f Fault) Validate() error {
	traits := f.Kind.traits()
	if traits.class == 0 {
		return fmt.Errorf("unknown fault %q; want one of %v", f.Kind, FaultKinds())
	}
	if err := f.validate(traits); err != nil {
		return fmt.Errorf("fault %s: %w", f.Kind, err)
	}
	return nil
}

func (f Fault) validate(traits faultTraits) error {
	for _, option := range f.options() {
		if option.value.String() != "" && !traits.takes(option.name) {
			return traits.unknownOption(option.name)
		}
	}
	for _, pattern := range []string{f.Target, f.Caller} {
		if _, err := path.Match(pattern, ""); err != nil {
			return fmt.Errorf("pattern %q: %w", pattern, err)
		}
	}
	switch {
	case f.Method != "" && !traits.isMethod(f.Method):
		return fmt.Errorf("method %q is not one of %v", f.Method, traits.methods())
	case f.Target != "" && slices.Contains(strings.Split(f.Target, "/"), ""):
		return fmt.Errorf("target %q has an empty part", f.Target)
	case f.After < 0 || f.For < 0 || f.Delay < 0 || f.Nth < 0 || f.Count < 0:
		return errors.New("counts and durations must not be negative")
	case traits.effect != "":
		return f.rule(time.Time{}).Validate()
	case !(f.Share >= 0 && f.Share <= 1):
		return fmt.Errorf("share %v is not between 0 and 1", f.Share)
	case f.Status != 0 && (f.Status < 400 || f.Status > 599):
		return fmt.Errorf("status %d is not an error; want 400 to 599", f.Status)
	case traits.class == inProcess && f.Target == "":
		return errors.New("name the process")
	case traits.class == toKube && strings.Count(f.Target, "/") > 1:
		return fmt.Errorf("target %q: want RESOURCE or RESOURCE/NAME", f.Target)
	case f.Kind == FaultWatchLag && f.Delay == 0:
		return errors.New("it needs a delay")
	}
	return nil
}

func (t faultTraits) unknownOption(name string) error {
	return fmt.Errorf("it takes no option %q, only after %s", name, strings.TrimSpace(t.options))
}

// rule translates an Azure fault that is injected at now.
func (f Fault) rule(now time.Time) fakearm.Rule {
	rule := fakearm.Rule{
		Effect: f.Kind.traits().effect, Method: f.Method, Group: f.Group, Action: f.Action, Caller: f.Caller,
		Nth: f.Nth, Count: f.Count, Share: f.Share, Status: f.Status, Code: f.Code, Message: f.Message,
		RetryAfter: f.RetryAfter, Delay: f.Delay, Instances: f.Instances, Tags: f.Tags,
	}
	rule.Type, rule.Name = f.azureTarget()
	if f.After > 0 {
		rule.From = now.Add(f.After)
	}
	if f.For > 0 {
		rule.Until = now.Add(f.After + f.For)
	}
	if f.Kind == FaultThrottle {
		rule.Status = http.StatusTooManyRequests
	}
	if f.Kind == FaultPreempt {
		rule.Code = preemptCode
	}
	return rule
}

// azureTarget parts "type/name/type/name" into types and names. A child type
// without a name stands for its list where the fault is about reading, as it
// does in a URL, and for every child otherwise.
func (f Fault) azureTarget() (resourceType, name string) {
	var parts [2][]string
	for i, part := range strings.Split(cmp.Or(f.Target, "*"), "/") {
		parts[i%2] = append(parts[i%2], part)
	}
	types, names := parts[0], parts[1]
	listing := strings.EqualFold(f.Method, http.MethodGet) && f.Action == "" || f.Action == "list" ||
		f.Kind == FaultStale || f.Kind == FaultShuffle
	if len(names) > 0 && len(names) < len(types) && !listing {
		names = append(names, "*")
	}
	if resourceType = strings.Join(types, "/"); resourceType == "*" {
		resourceType = ""
	}
	return resourceType, strings.Join(names, "/")
}
