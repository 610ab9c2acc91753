package report

import (
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/azsim/azsim/harness/internal/describe"
	"github.com/azsim/azsim/harness/trace"
	"github.com/azsim/azsim/internal/format"
)

const (
	mostEvents  = 16
	mostPending = 12
)

// WriteFailure writes what failed and where, the events that led to it, what
// was pending, and how to see it again. It writes nothing for a run that passed.
func (r *Run) WriteFailure(w io.Writer) error {
	failure := r.Failure
	if failure == nil {
		return nil
	}
	redactor := describe.Redactor(r.Trace)
	var text strings.Builder
	section := func(title string, lines []string) {
		if len(lines) > 0 {
			text.WriteString(title + "\n")
		}
		for _, line := range lines {
			text.WriteString(strings.TrimRight("  "+format.Printable(redactor.Text(line)), " ") + "\n")
		}
	}
	what := strings.Split(strings.TrimSpace(redactor.Text(failure.Message)), "\n")
	if failure.Where != "" {
		what = append(what, "at "+failure.Where)
	}
	section(r.Headline(), what)

	var events []string
	for _, cause := range r.causes() {
		line := describe.Line(r.Trace[cause.Event], redactor)
		if cause.Times > 1 {
			line += fmt.Sprintf(" [%d times]", cause.Times)
		}
		events = append(events, line)
	}
	section("\nLast relevant events:", events)
	section("\nRBAC rules that were lacking:", describe.LackingRules(r.Trace))

	pending := failure.Pending
	if len(pending) > mostPending {
		pending = append(slices.Clone(pending[:mostPending]), fmt.Sprintf("and %d more", len(pending)-mostPending))
	}
	section("\nStill pending:", pending)
	if r.Replay != "" {
		text.WriteString("\nreplay: " + r.Replay + "\n")
	}
	_, err := io.WriteString(w, text.String())
	return err
}

// A cause is an event that may explain a failure.
type cause struct {
	// Event is an index in the trace.
	Event int
	// Times counts the event and the earlier ones just like it.
	Times int
}

// causes picks, oldest first, the last events that bear on the failure: those
// about the objects that its message names, the faults and crashes, the script's
// lines, and the very last one.
func (r *Run) causes() []cause {
	if r.Failure == nil || r.Failure.Event < 0 {
		return nil
	}
	events := r.Trace[:min(r.Failure.Event+1, len(r.Trace))]
	if len(events) == 0 {
		return nil
	}
	last := events[len(events)-1]
	named := namedIn(r.Failure.Message + " " + r.Failure.Where)
	if last.IsWrite() && last.Reconcile != nil { // an invariant caught this write in the act
		named[last.Reconcile.Name] = true
	}
	if !slices.ContainsFunc(events, func(e trace.Event) bool { return describe.Notable(e) && named.concern(e) }) {
		named = nil
	}

	var causes []cause
	seen := map[string]int{}
	// These outnumber all else, and would crowd out what was done to Azure.
	room := map[string]int{"status": 3, string(trace.KindKube): 6, string(trace.KindReconciled): 2, string(trace.KindNote): 3, string(trace.KindFault): 3}
	for i, e := range slices.Backward(events) {
		plot := e.Kind == trace.KindFault || e.Kind == trace.KindNote || e.Kind == trace.KindProcess && e.At > 0
		if i < len(events)-1 && !plot && (!describe.Notable(e) || named != nil && !named.concern(e)) {
			continue
		}
		class := string(e.Kind)
		if e.Kind == trace.KindKube && e.Kube.Subresource == "status" {
			class = "status"
		}
		key := describe.Words(string(e.Kind), e.Actor, e.Cluster, e.Verb, e.Object, e.Outcome, e.Detail)
		if earlier, ok := seen[key]; ok {
			causes[earlier].Times++
			continue
		}
		if left, limited := room[class]; limited && left == 0 {
			continue
		} else if limited {
			room[class]--
		}
		seen[key], causes = len(causes), append(causes, cause{Event: i, Times: 1})
		if len(causes) == mostEvents {
			break
		}
	}
	slices.Reverse(causes)
	return causes
}

// names holds the words of a message, in lower case.
type names map[string]bool

var nameShape = regexp.MustCompile(`[a-z0-9](?:[a-z0-9._-]*[a-z0-9])?`)

func namedIn(message string) names {
	found := names{}
	for _, word := range nameShape.FindAllString(strings.ToLower(message), -1) {
		found[word] = true
	}
	return found
}

func (n names) concern(e trace.Event) bool {
	name, _, _ := strings.Cut(strings.ToLower(describe.Name(e)), "/")
	return name != "" && n[name]
}
