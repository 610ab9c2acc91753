// Package report tells what a run did: as a story while it happens, and then as
// a summary, a failure report, JSON, JUnit or a trace file. All of it is derived
// from the trace, and has been through package redact.
package report

import (
	"regexp"
	"strings"
	"time"

	"github.com/azsim/azsim/harness/report/redact"
	"github.com/azsim/azsim/harness/trace"
)

// Run is one finished run of a scenario.
type Run struct {
	Scenario           string
	Seed               uint64
	Defects            []string
	Digest, WriteOrder string
	Steps              int
	Virtual, Wall      time.Duration
	Trace              []trace.Event
	// RealAzure says that the run was on the wall clock, and cannot be replayed.
	RealAzure bool
	// Failure is nil if the run passed or was skipped.
	Failure *Failure
	// Skipped is the reason why the scenario was not run.
	Skipped string
	// Replay is the command that runs it again.
	Replay string
}

// Failure is why a run failed.
type Failure struct {
	Invariant, Message string
	// Event is the index in the trace of the last event before the failure. It is
	// negative if the failure is about the run as a whole.
	Event int
	// Where is the script line that was running, as "file:line: text".
	Where string
	// Pending lists what had not finished, one thing a line.
	Pending []string
}

// Record is what --json prints for a run.
type Record struct {
	Scenario       string     `json:"scenario"`
	Seed           uint64     `json:"seed"`
	Passed         bool       `json:"passed"`
	Digest         string     `json:"digest"`
	Steps          int        `json:"steps"`
	VirtualSeconds float64    `json:"virtualSeconds"`
	WallSeconds    float64    `json:"wallSeconds"`
	ARMRequests    int        `json:"armRequests"`
	KubeRequests   int        `json:"kubeRequests"`
	WriteOrder     string     `json:"writeOrder"`
	Violation      *Violation `json:"violation,omitempty"`
	// Skipped is the reason why the scenario was not run. It has not passed.
	Skipped string `json:"skipped,omitempty"`
	// Saved is the path of the shrunk scenario, for a failure found by exploring.
	Saved string `json:"saved,omitempty"`
}

// Violation names what failed in a [Record].
type Violation struct {
	Invariant string `json:"invariant"`
	Message   string `json:"message"`
}

// Record returns the run's figures.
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
		Skipped:        r.Skipped,
	}
	if r.Failure != nil {
		record.Violation = &Violation{Invariant: r.Failure.Invariant, Message: redact.For(r.Trace).Text(r.Failure.Message)}
	}
	return record
}

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// Command joins words into a line that a POSIX shell splits into those words.
func Command(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		if quoted[i] = word; !plainWord.MatchString(word) {
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}
