package report

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/azsim/azsim/harness/internal/describe"
	"github.com/azsim/azsim/internal/format"
)

const mostPending = 12

// WriteFailure writes what failed and where, the events that led to it, the last
// log lines of the processes concerned, what was pending, and how to see it again.
// It writes nothing for a run that passed.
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
	causes := r.causes()
	for _, c := range causes {
		events = append(events, describe.Line(r.Trace[c.event], redactor)+repeated(c.times))
	}
	section("\nLast relevant events:", events)
	section("\nRBAC rules that were lacking:", describe.LackingRules(r.Trace))
	for _, log := range r.logsOfConcern(causes) {
		section("\nLast log lines of "+format.Printable(log.process)+":", log.tail(redactor))
	}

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

func repeated(times int) string {
	if times < 2 {
		return ""
	}
	return fmt.Sprintf(" [%d times]", times)
}
