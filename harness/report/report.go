// Package report tells what a run did. A [Narrator] tells the story while it
// happens. Afterwards a [Run] writes a summary, a failure report, a timeline or a
// trace file, and [JUnit] writes the verdicts of many runs.
//
//	run := result.Report() // of a scenarios.Result
//	fmt.Println(run.Headline())
//	err := run.WriteTimeline(file)
//
// All of it is derived from the trace, and has its secrets taken out as
// [Run.Redact] describes. Text and pages are for people, and their wording may
// change; [Record] and the trace file are for programs, and only gain fields.
package report

import (
	"time"

	"github.com/tidwall/gjson"

	"github.com/azsim/azsim/harness"
	"github.com/azsim/azsim/harness/internal/describe"
	"github.com/azsim/azsim/harness/trace"
)

// Run is one finished run of a scenario.
type Run struct {
	// Scenario is the name of the scenario or test.
	Scenario string
	// Seed fixed the order of the run.
	Seed uint64
	// Defects names the bugs that were switched on.
	Defects []string
	// Digest and WriteOrder are [trace.Digest] and [trace.WriteOrder] of Trace.
	Digest, WriteOrder string
	// Steps is the number of the last step.
	Steps int
	// Virtual is the time that the run took on its own clock, and Wall on the machine's.
	Virtual, Wall time.Duration
	// Trace is every event, secrets included.
	Trace []trace.Event
	// RealAzure says that the run was on the wall clock, and cannot be replayed.
	RealAzure bool
	// Failure is nil if the run passed or was skipped.
	Failure *Failure
	// Skipped is the reason why the scenario was not run.
	Skipped string
	// Replay is the command that runs it again, or empty if there is none.
	Replay string
}

// Of returns the report of a run of the harness, under the name of its scenario or test.
func Of(name string, result *harness.Result) *Run {
	run := &Run{
		Scenario: name, Seed: result.Seed, Digest: result.Digest, WriteOrder: result.WriteOrder,
		Steps: result.Steps, Virtual: result.Virtual, Wall: result.Wall, Trace: result.Trace,
	}
	if v := result.Violation; v != nil {
		run.Failure = &Failure{Invariant: v.Invariant, Message: v.Message, Event: v.Event}
	}
	return run
}

// Failure is why a run failed.
type Failure struct {
	// Invariant is the name of the rule that was broken.
	Invariant string
	// Message says how. It may be several lines long.
	Message string
	// Event is the index in the trace of the last event before the failure. It is
	// negative if the failure is about the run as a whole.
	Event int
	// Where is the script line that was running, as "file:line: text".
	Where string
	// Pending lists what had not finished, one thing a line.
	Pending []string
}

// Record is the verdict and figures of a run, as sim run --json prints them.
type Record struct {
	// Scenario is the name of the scenario or test.
	Scenario string `json:"scenario"`
	// Seed fixed the order of the run.
	Seed uint64 `json:"seed"`
	// Passed is false for a run that failed or was skipped.
	Passed bool `json:"passed"`
	// Digest is the same for two runs that took the same steps at the same times.
	Digest string `json:"digest"`
	// Steps is the number of the last step.
	Steps int `json:"steps"`
	// VirtualSeconds is the time that the run took on its own clock.
	VirtualSeconds float64 `json:"virtualSeconds"`
	// WallSeconds is the time that it took on the machine's.
	WallSeconds float64 `json:"wallSeconds"`
	// ARMRequests counts requests to Resource Manager.
	ARMRequests int `json:"armRequests"`
	// KubeRequests counts requests to every cluster.
	KubeRequests int `json:"kubeRequests"`
	// WriteOrder is the same for two runs that made their writes in the same order.
	WriteOrder string `json:"writeOrder"`
	// RefusedHosts counts the tries to reach each host that is no part of the run.
	RefusedHosts map[string]int `json:"refusedHosts,omitempty"`
	// Violation is nil unless the run failed.
	Violation *Violation `json:"violation,omitempty"`
	// Skipped is the reason why the scenario was not run.
	Skipped string `json:"skipped,omitempty"`
	// Saved is the path of the shrunk scenario, for a failure found by exploring.
	Saved string `json:"saved,omitempty"`
}

// Violation names what failed in a [Record].
type Violation struct {
	// Invariant is the name of the rule that was broken.
	Invariant string `json:"invariant"`
	// Message says how, redacted.
	Message string `json:"message"`
}

// Record returns the run's verdict and figures.
func (r *Run) Record() Record {
	usage := Measure(r.Trace)
	record := Record{
		Scenario:       r.Scenario,
		Seed:           r.Seed,
		Passed:         r.Failure == nil && r.Skipped == "",
		Digest:         r.Digest,
		Steps:          r.Steps,
		VirtualSeconds: float64(r.Virtual.Microseconds()) / 1e6,
		WallSeconds:    float64(r.Wall.Microseconds()) / 1e6,
		ARMRequests:    usage.ARMRequests,
		KubeRequests:   usage.KubeRequests,
		WriteOrder:     r.WriteOrder,
		RefusedHosts:   refusedHosts(r.Trace),
		Skipped:        r.Skipped,
	}
	if r.Failure != nil {
		record.Violation = &Violation{Invariant: r.Failure.Invariant, Message: r.Redact(r.Failure.Message)}
	}
	return record
}

// Redact returns text with "[redacted]" in place of each secret: a value that a
// Secret of the run held, that a process logged in with, or that was given to
// harness.World.Redact, and anything in the shape of a token or a private key.
// Each call reads the whole trace.
func (r *Run) Redact(text string) string { return describe.Redactor(r.Trace).Text(text) }

// RedactJSON is [Run.Redact] for a Kubernetes object or an Azure resource. It also
// replaces the data of a Secret, and fields with names such as "password".
func (r *Run) RedactJSON(document []byte) []byte {
	return describe.Redactor(r.Trace).Document(document, gjson.GetBytes(document, "kind").Str == "Secret")
}
