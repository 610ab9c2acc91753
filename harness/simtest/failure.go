package simtest

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/azsim/azsim/harness"
	"github.com/azsim/azsim/harness/internal/describe"
	"github.com/azsim/azsim/harness/trace"
	"github.com/azsim/azsim/internal/format"
)

// A failure shows this much of its story, unless it is a replay.
const (
	mostLines   = 40
	mostColumns = 200
)

// judge ends t if the run failed. The faults are those that a search added.
func (s *Sim) judge(t T, result *harness.Result, faults []harness.Fault, replaying bool) *harness.Result {
	t.Helper()
	violation := result.Violation
	switch {
	case result.Err != nil:
		t.Fatalf("seed %d has no verdict: %v", result.Seed, result.Err)
	case violation == nil && replaying:
		t.Logf("seed %d passed, digest %s\n\n%s", result.Seed, result.Digest, strings.Join(story(result.Trace), "\n"))
	case violation != nil:
		lines := story(result.Trace[:min(violation.Event+1, len(result.Trace))])
		if !replaying {
			lines = abridge(lines)
		}
		var text strings.Builder
		fmt.Fprintf(&text, "seed %d failed after %s, digest %s\n%s\n", result.Seed, format.Span(result.Virtual), result.Digest, describe.Redactor(result.Trace).Text(violation.Error()))
		for _, fault := range faults {
			fmt.Fprintf(&text, "with fault: %v\n", fault)
		}
		t.Fatalf("%s\n%s\n\nreplay: %s", &text, strings.Join(lines, "\n"), s.replayCommand(t, result.Seed, faults))
	}
	return result
}

func abridge(lines []string) []string {
	if left := len(lines) - mostLines; left > 0 {
		lines = append([]string{fmt.Sprintf("(the replay shows %d earlier lines)", left)}, lines[left:]...)
	}
	for i, line := range lines {
		if runes := []rune(line); len(runes) > mostColumns {
			lines[i] = string(runes[:mostColumns]) + "..."
		}
	}
	return lines
}

// lifecycleLog matches what every manager says as it starts and stops.
var lifecycleLog = regexp.MustCompile(`^"msg"="(Starting (EventSource|Controller|workers)|Stopping and waiting for [^"]*|Wait completed, [^"]*)"`)

// story returns a line for each event that a person would want to see.
func story(events []trace.Event) (lines []string) {
	redactor := describe.Redactor(events)
	for _, e := range events {
		if e.Kind == trace.KindLog && lifecycleLog.MatchString(e.Detail) {
			continue
		}
		if describe.Notable(e) || slices.Contains([]trace.Kind{trace.KindLog, trace.KindNote, trace.KindWebhook}, e.Kind) {
			lines = append(lines, describe.Line(e, redactor))
		}
	}
	return lines
}

// The causes of a run that does not replay.
const (
	causeMap    = `ranging over a map decides the order of requests: sort the keys, or run go test -overlay="$(sim overlay)"`
	causeRandom = "a name or a delay comes from math/rand/v2, crypto/rand or the operating system: use math/rand or k8s.io/apimachinery/pkg/util/rand, which are seeded"
	causeState  = "a variable outside the start function keeps its value from one run to the next"
	causeRace   = "goroutines race with no request between them, or a select has two cases ready"
)

// explainDivergence shows where two runs part, and why they might, likeliest first.
func explainDivergence(d *trace.Divergence) string {
	causes := []string{causeState, causeMap, causeRandom, causeRace}
	switch a, b := d.A, d.B; {
	case a == nil || b == nil:
	case a.Kind == b.Kind && a.Actor == b.Actor && a.Verb == b.Verb && a.Object != b.Object:
		causes = []string{causeMap, causeRandom, causeState, causeRace}
	case a.Verb == b.Verb && a.Object == b.Object: // the same step, at another time or with another outcome
		causes = []string{causeRandom, causeState, causeRace, causeMap}
	}
	return fmt.Sprintf("%v\nLikely causes:\n  - %s", d, strings.Join(causes, "\n  - "))
}
