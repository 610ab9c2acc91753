package report

import (
	"regexp"
	"slices"
	"strings"

	"github.com/azsim/azsim/harness/internal/describe"
	"github.com/azsim/azsim/harness/trace"
)

// mostCauses bounds the causes that are neither crashes nor failed polls.
const mostCauses = 16

// A cause is an event that may explain a failure.
type cause struct {
	event int // an index in the trace
	times int // it and the earlier ones just like it
}

// The classes of cause that are not simply a kind of event.
const (
	classStatus    = "status write"
	classCrash     = "crash"
	classPoll      = "failed poll"
	classOtherPoll = "failed poll of another object"
)

// mostOfClass keeps the frequent kinds of event from crowding out what was done to Azure.
var mostOfClass = map[string]int{
	classStatus: 3, classCrash: 6, classPoll: 2, classOtherPoll: 1, string(trace.KindRefused): 2,
	string(trace.KindKube): 6, string(trace.KindReconciled): 2, string(trace.KindNote): 3, string(trace.KindFault): 3,
}

// causes picks, oldest first, the last events that bear on the failure: those
// about the objects that its message names, the faults, the script's lines, and
// the very last one. Crashes and polls that told of a failure are picked however
// long ago they were.
func (r *Run) causes() []cause {
	if r.Failure == nil || r.Failure.Event < 0 || len(r.Trace) == 0 {
		return nil
	}
	events := r.Trace[:min(r.Failure.Event+1, len(r.Trace))]
	concerns := r.concern(events)

	var causes []cause
	seen, picked, room := map[string]int{}, map[string]int{}, mostCauses
	for i, e := range slices.Backward(events) {
		class := classOf(e, concerns)
		always := class == classCrash || class == classPoll || class == classOtherPoll
		general := e.Kind == trace.KindFault || e.Kind == trace.KindNote || e.Kind == trace.KindRefused ||
			e.Kind == trace.KindProcess && e.At > 0
		bears := room > 0 && (i == len(events)-1 || general || describe.Notable(e) && concerns(e))
		if !always && !bears {
			continue
		}
		key := describe.Words(class, e.Actor, e.Cluster, e.Verb, e.Object, e.Outcome, e.Detail)
		if later, ok := seen[key]; ok {
			causes[later].times++
			continue
		}
		if most, limited := mostOfClass[class]; limited && picked[class] == most {
			continue
		}
		if picked[class]++; !always {
			room--
		}
		seen[key], causes = len(causes), append(causes, cause{event: i, times: 1})
	}
	slices.Reverse(causes)
	return causes
}

func classOf(e trace.Event, concerns func(trace.Event) bool) string {
	switch failedPoll := describe.FailedPoll(e); {
	case failedPoll && concerns(e):
		return classPoll
	case failedPoll:
		return classOtherPoll
	case describe.Ends(e):
		return classCrash
	case e.Kind == trace.KindKube && e.Kube.Subresource == "status":
		return classStatus
	default:
		return string(e.Kind)
	}
}

// concern returns a test of whether an event is about an object that the failure
// names. If it names none, every event is of concern.
func (r *Run) concern(events []trace.Event) func(trace.Event) bool {
	named, links := r.Failure.words(), describe.Link(events)
	if last := events[len(events)-1]; last.IsWrite() && last.Reconcile != nil { // an invariant caught this write in the act
		named[last.Reconcile.Name] = true
	}
	concerns := func(e trace.Event) bool {
		name := describe.Name(e)
		if e.ARM != nil && e.Target().Poll {
			name = links.Polled(e).Name
		}
		name, _, _ = strings.Cut(strings.ToLower(name), "/")
		return named[name]
	}
	if slices.ContainsFunc(events, func(e trace.Event) bool { return describe.Notable(e) && concerns(e) }) {
		return concerns
	}
	return func(trace.Event) bool { return true }
}

var nameShape = regexp.MustCompile(`[a-z0-9](?:[a-z0-9._-]*[a-z0-9])?`)

// words returns the words of a failure's message and line, in lower case.
func (f *Failure) words() map[string]bool {
	found := map[string]bool{}
	for _, word := range nameShape.FindAllString(strings.ToLower(f.Message+" "+f.Where), -1) {
		found[word] = true
	}
	return found
}
