package simtest

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/azsim/azsim/harness"
	"github.com/azsim/azsim/harness/internal/describe"
	"github.com/azsim/azsim/harness/report"
	"github.com/azsim/azsim/harness/trace"
	"github.com/azsim/azsim/internal/gotest"
)

// judge ends t if the run failed. The faults are those that a search added.
func (s *Sim) judge(t T, result *harness.Result, faults []harness.Fault, replaying bool) *harness.Result {
	t.Helper()
	if result.Err != nil {
		t.Fatalf("seed %d has no verdict: %v", result.Seed, result.Err)
	}
	run := report.Of(t.Name(), result)
	if out := gotest.Out(s.Out); out != "" {
		wrote, err := gotest.WriteFiles(out, t.Name(), run)
		if err != nil {
			defer t.Fatalf("%v", err) // after the run's own verdict
		} else {
			t.Logf("%s", wrote)
		}
	}
	if replaying {
		t.Logf("%s\n\n%s", run.Headline(), story(result))
	}
	if result.Violation == nil {
		return result
	}
	var text strings.Builder
	_ = run.WriteFailure(&text) // a Builder never fails
	fmt.Fprintf(&text, "\nseed %d, digest %s\n", result.Seed, result.Digest)
	for _, fault := range faults {
		fmt.Fprintf(&text, "with fault: %v\n", fault)
	}
	t.Fatalf("%sreplay: %s", &text, replayCommand(t, result.Seed, faults))
	return result
}

// lifecycleLog matches what every manager says as it starts and stops.
var lifecycleLog = regexp.MustCompile(`^"msg"="(Starting (EventSource|Controller|workers)|Stopping and waiting for [^"]*|Wait completed, [^"]*)"`)

// story returns a line for each event up to the verdict that a person would want to see.
func story(result *harness.Result) string {
	events, redactor := result.Trace, describe.Redactor(result.Trace)
	if v := result.Violation; v != nil {
		events = events[:min(v.Event+1, len(events))]
	}
	var lines []string
	for _, e := range events {
		logged := e.Kind == trace.KindLog && !lifecycleLog.MatchString(e.Detail)
		if logged || describe.Notable(e) || e.Kind == trace.KindNote || e.Kind == trace.KindWebhook {
			lines = append(lines, describe.Line(e, redactor))
		}
	}
	return strings.Join(lines, "\n")
}

// The causes of a run that does not replay.
const (
	causeMap    = `ranging over a map decides the order of requests: sort the keys, or run go test -overlay="$(sim overlay)"`
	causeRandom = "a name or a delay comes from math/rand/v2, crypto/rand or the operating system: " +
		"use math/rand or k8s.io/apimachinery/pkg/util/rand, which are seeded"
	causeState = "a variable outside the start function keeps its value from one run to the next"
	causeRace  = "goroutines race with no request between them, or a select has two cases ready"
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
	return fmt.Sprintf("%v\nLikely causes:\n  - %s\nNone of these affects a controller that runs as a program (sim build), "+
		"which is also the way for one that uses client-go's own informers and queues.", d, strings.Join(causes, "\n  - "))
}
