package timeline

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/azsim/azsim/fakearm"
	"github.com/azsim/azsim/harness/internal/describe"
	"github.com/azsim/azsim/harness/trace"
	"github.com/azsim/azsim/internal/redact"
)

// The sections of the chart, from the top.
const (
	sectionScript     = "Script"
	sectionProcesses  = "Processes"
	sectionOperations = "Azure operations"
	sectionInstances  = "Instances"
	sectionBuckets    = "Throttle buckets"
)

var sections = []string{sectionScript, sectionProcesses, sectionOperations, sectionInstances, sectionBuckets}

// Most buckets are never near empty. Only the emptiest are drawn.
const mostBuckets = 6

type lane struct {
	Section string  `json:"section"`
	Name    string  `json:"name"`
	Items   []*item `json:"items"`
	// Capacity is a bucket's highest level.
	Capacity int `json:"capacity,omitempty"`
}

// An item is a span, or an instant if it has no end.
type item struct {
	Start float64 `json:"t"`
	End   float64 `json:"u,omitempty"`
	Style string  `json:"c"` // a key of STYLES in chart.js
	Event int     `json:"e"`
	Label string  `json:"l,omitempty"`
	Level int     `json:"v,omitempty"` // of a bucket
}

type layout struct {
	end      float64
	redactor *redact.Redactor
	lanes    []*lane
	byName   map[[2]string]*lane
	// reconciling holds the processes that report reconciles, which programs do not.
	reconciling map[string]bool

	// The event in hand.
	index int
	now   float64

	// Spans that have not ended.
	reconciles map[*trace.Reconcile]*item
	operations map[string]*item
	current    map[*lane]*item // a script line, an instance's state, or a process being down
}

func layOut(run *Run, end float64, redactor *redact.Redactor) []*lane {
	l := &layout{
		end: end, redactor: redactor, lanes: []*lane{}, byName: map[[2]string]*lane{}, reconciling: map[string]bool{},
		reconciles: map[*trace.Reconcile]*item{}, operations: map[string]*item{}, current: map[*lane]*item{},
	}
	for _, e := range run.Trace {
		if e.Kind == trace.KindReconcile {
			l.reconciling[e.Actor] = true
		}
	}
	var inferred describe.Inference
	for i, e := range run.Trace {
		l.index, l.now = i, seconds(e.At)
		l.add(e)
		if run.RealAzure {
			for _, change := range inferred.Changes(e) {
				l.azure(change)
			}
		}
	}
	slices.SortStableFunc(l.lanes, func(a, b *lane) int {
		return cmp.Or(slices.Index(sections, a.Section)-slices.Index(sections, b.Section), cmp.Compare(a.lowest(), b.lowest()), a.byName(b))
	})
	if first := slices.IndexFunc(l.lanes, func(l *lane) bool { return l.Section == sectionBuckets }); first >= 0 {
		return l.lanes[:min(len(l.lanes), first+mostBuckets)]
	}
	return l.lanes
}

// byName keeps the lanes of one resource together. Other sections stay in order of appearance.
func (l *lane) byName(other *lane) int {
	if l.Section != sectionOperations {
		return 0
	}
	return cmp.Compare(l.Name, other.Name)
}

// lowest is how near a bucket came to empty, from 0 to 1.
func (l *lane) lowest() float64 {
	if l.Capacity == 0 {
		return 0
	}
	return float64(slices.MinFunc(l.Items, func(a, b *item) int { return a.Level - b.Level }).Level) / float64(l.Capacity)
}

func (l *layout) lane(section, name string) *lane {
	key := [2]string{section, name}
	if l.byName[key] == nil {
		l.byName[key] = &lane{Section: section, Name: name, Items: []*item{}}
		l.lanes = append(l.lanes, l.byName[key])
	}
	return l.byName[key]
}

func (l *layout) instant(in *lane, style string) *item {
	it := &item{Start: l.now, Style: style, Event: l.index}
	in.Items = append(in.Items, it)
	return it
}

// span starts a span that lasts to the end of the run, unless it is ended.
func (l *layout) span(in *lane, style, label string) *item {
	it := l.instant(in, style)
	it.End, it.Label = l.end, label
	return it
}

// become ends a lane's current span, and starts another unless style is empty.
func (l *layout) become(in *lane, style, label string) {
	if last := l.current[in]; last != nil {
		last.End = l.now
	}
	if delete(l.current, in); style != "" {
		l.current[in] = l.span(in, style, label)
	}
}

func (l *layout) add(e trace.Event) {
	process := func() *lane { return l.lane(sectionProcesses, describe.Actor(e)) }
	switch e.Kind {
	case trace.KindNote:
		l.become(l.lane(sectionScript, "lines"), "line", strings.TrimPrefix(l.redactor.Text(e.Detail), "> "))
	case trace.KindFault:
		l.instant(l.lane(sectionScript, "faults"), "fault")
	case trace.KindProcess:
		switch {
		case describe.Ends(e):
			l.instant(l.lane(sectionScript, "faults"), "fault")
			l.become(process(), "down", "down")
		case e.Verb == trace.VerbUnready || e.Verb == trace.VerbTerminate:
			l.become(process(), "unready", describe.Sentence(e, l.redactor))
		default:
			l.become(process(), "", "")
		}
	case trace.KindRefused:
		l.instant(process(), "hostRefused")
	case trace.KindReconcile:
		// One that a crash cuts short has no end, and stays an instant.
		l.reconciles[e.Reconcile] = l.instant(process(), "reconcile")
	case trace.KindReconciled:
		if it := l.reconciles[e.Reconcile]; it != nil {
			if it.End, it.Label, it.Event = l.now, e.Verb+"/"+e.Reconcile.Name, l.index; describe.Failed(e) {
				it.Style = "reconcileError"
			}
			delete(l.reconciles, e.Reconcile)
		}
	case trace.KindKube:
		switch {
		case describe.Refused(e) && e.IsWriteRequest():
			l.instant(process(), "kubeRefused")
		case e.IsWrite():
			l.instant(process(), "kubeWrite")
		}
	case trace.KindLog:
		switch {
		case l.reconciling[e.Actor]: // its reconciles take that part of the lane
		case describe.Failed(e):
			l.instant(process(), "logError")
		default:
			l.instant(process(), "log")
		}
	case trace.KindARM:
		switch {
		case describe.Throttled(e):
			l.instant(process(), "armThrottled")
		case describe.Failed(e):
			l.instant(process(), "armRefused")
		case e.IsWrite():
			l.instant(process(), "armWrite")
		default:
			l.instant(process(), "armRead")
		}
		l.buckets(e)
	case trace.KindAzure:
		if e.Azure != nil {
			l.azure(*e.Azure)
		}
	}
}

func (l *layout) azure(change fakearm.Event) {
	switch change.Kind {
	case fakearm.OperationStarted:
		style := "operation"
		if change.Method == http.MethodDelete || change.Action == "delete" {
			style = "deleting"
		}
		label := change.Method + " " + fakearm.Target{Type: change.Type, Name: change.Name, Action: change.Action}.String()
		l.operations[change.OperationID] = l.span(l.freeLane(change), style, label)
	case fakearm.OperationEnded:
		if it := l.operations[change.OperationID]; it != nil {
			if it.End = l.now; change.Status != "Succeeded" {
				it.Style, it.Label, it.Event = "failed", cmp.Or(change.ErrorCode, change.Status)+": "+it.Label, l.index
			}
			delete(l.operations, change.OperationID)
		}
	case fakearm.InstanceChanged:
		l.become(l.lane(sectionInstances, change.Name), instanceStyle(change), describe.Words(change.ProvisioningState, change.PowerState))
	case fakearm.ResourceDeleted:
		if in := l.byName[[2]string{sectionInstances, change.Name}]; in != nil && strings.HasSuffix(change.Type, "virtualMachines") {
			l.become(in, "", "")
		}
	}
}

// freeLane finds room for an operation. Each scale set, machine and cluster has
// lanes of its own; the many short operations on other resources share theirs.
func (l *layout) freeLane(change fakearm.Event) *lane {
	name := "other resources"
	if describe.IsSlow(change.Type) {
		kind, _, _ := strings.Cut(change.Type, "/")
		owner, _, _ := strings.Cut(change.Name, "/")
		name = kind + "/" + owner
	}
	for row := 1; ; row++ {
		in := l.lane(sectionOperations, name)
		if row > 1 {
			in = l.lane(sectionOperations, fmt.Sprintf("%s (%d)", name, row))
		}
		if len(in.Items) == 0 || in.Items[len(in.Items)-1].End <= l.now {
			return in
		}
	}
}

func instanceStyle(change fakearm.Event) string {
	switch {
	case change.ProvisioningState == "Failed":
		return "instanceFailed"
	case change.ProvisioningState == "Deleting":
		return "instanceDeleting"
	case change.ProvisioningState != "Succeeded":
		return "changing"
	case change.PowerState == "running" || change.PowerState == "":
		return "running"
	default:
		return "stopped"
	}
}

// buckets reads levels from a reply's headers, which real Azure sends too.
func (l *layout) buckets(e trace.Event) {
	if e.ARM == nil {
		return
	}
	record := func(name, level string) {
		remaining, err := strconv.Atoi(strings.TrimSpace(level))
		if err != nil {
			return
		}
		in, style := l.lane(sectionBuckets, name), "level"
		if remaining == 0 {
			style = "empty"
		}
		l.instant(in, style).Level, in.Capacity = remaining, max(in.Capacity, remaining+1)
	}
	for _, kind := range []string{"reads", "writes", "deletes"} {
		record(kind+" by "+e.Actor, e.ARM.ReplyHeader.Get("X-Ms-Ratelimit-Remaining-Subscription-"+kind))
	}
	// Microsoft.Compute/GetVMScaleSetSubscriptionMaximum;2399,Microsoft.Compute/GetVMScaleSetResource;35
	for entry := range strings.SplitSeq(strings.Join(e.ARM.ReplyHeader.Values("X-Ms-Ratelimit-Remaining-Resource"), ","), ",") {
		name, level, _ := strings.Cut(strings.TrimSpace(entry), ";")
		name = strings.TrimPrefix(name, "Microsoft.Compute/")
		if policy, perResource := strings.CutSuffix(name, "Resource"); perResource {
			if e.Target().Poll && level != "0" { // every operation has a bucket
				continue
			}
			owner, _, _ := strings.Cut(e.Target().Name, "/")
			name = policy + " " + owner
		}
		record(name, level)
	}
}
