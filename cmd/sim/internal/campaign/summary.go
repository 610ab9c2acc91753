package campaign

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/azsim/azsim/harness"
	"github.com/azsim/azsim/harness/report"
	"github.com/azsim/azsim/internal/format"
)

// A Run is what --json prints for one run.
type Run struct {
	report.Record
	// Faults are the added faults, as script lines less their verb.
	Faults []string `json:"faults,omitempty"`
	// Fired lists the kinds of the added faults that fired.
	Fired []harness.FaultKind `json:"fired,omitempty"`
	// Script holds the commands of a generated scenario.
	Script []string `json:"script,omitempty"`
	// Detail is the report of the saved failure.
	Detail string `json:"-"`

	planned []harness.FaultKind
	met     Met
}

func newRun(t trial, generated bool) Run {
	run := Run{Record: t.Result.Record, met: t.Result.Met}
	run.Scenario, run.Seed = t.Case.Name, t.Case.Seed
	for _, fault := range t.Case.Faults {
		kind := harness.FaultKind(fault.Kind())
		run.Faults = append(run.Faults, fault.String())
		run.plan(kind, slices.Contains(t.Fired, fault.String()))
	}
	if generated { // its faults are lines of its script
		for _, line := range t.Case.Commands("") {
			if run.Script = append(run.Script, line.String()); line.Verb == "fault" {
				run.plan(harness.FaultKind(line.Args[0]), t.FiredKind(line.Args[0]))
			}
		}
	}
	return run
}

func (r *Run) plan(kind harness.FaultKind, fired bool) {
	if !slices.Contains(r.planned, kind) {
		r.planned = append(r.planned, kind)
	}
	if fired && !slices.Contains(r.Fired, kind) {
		r.Fired = append(r.Fired, kind)
	}
}

// A Summary adds up a campaign. It leaves out the runs spent on shrinking.
type Summary struct {
	Runs, Failed  int
	Virtual, Wall time.Duration
	Findings      []*Finding

	orders         map[string]bool
	planned, fired map[harness.FaultKind]int // in how many runs
	met            tally
}

func newSummary() *Summary {
	return &Summary{orders: map[string]bool{}, planned: map[harness.FaultKind]int{}, fired: map[harness.FaultKind]int{}}
}

func (s *Summary) add(run Run) {
	s.Runs++
	s.met.add(run.met)
	if !run.Passed {
		s.Failed++
	}
	s.Virtual += time.Duration(run.VirtualSeconds * float64(time.Second))
	if run.WriteOrder != "" {
		s.orders[run.WriteOrder] = true
	}
	for _, kind := range run.planned {
		s.planned[kind]++
	}
	for _, kind := range run.Fired {
		s.fired[kind]++
	}
}

// write prints the faults that fired, what the processes met, the causes of failure, and the totals.
func (s *Summary) write(w io.Writer) error {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	row := func(format string, args ...any) { _, _ = fmt.Fprintf(table, format+"\n", args...) } // a Builder never fails
	if len(s.planned) > 0 {
		row("FAULT\tPLANNED IN\tFIRED IN")
		var absent []string
		for _, kind := range harness.FaultKinds() {
			if s.planned[kind] == 0 {
				absent = append(absent, string(kind))
			} else {
				row("%s\t%s\t%d", kind, count(s.planned[kind], "run"), s.fired[kind])
			}
		}
		if len(absent) > 0 {
			row("never planned: %s", strings.Join(absent, ", "))
		}
		row("")
	}
	s.met.write(row)
	if len(s.Findings) > 0 {
		row("CAUSE\tRUNS\tFIRST\tSAVED")
		for _, f := range s.Findings {
			row("%s\t%d\t%s seed %d\t%s", f.Invariant, len(f.Runs), f.Runs[0].Scenario, f.Runs[0].Seed, f.Saved)
		}
		row("")
	}
	verdict := "no failures"
	if s.Failed > 0 {
		verdict = fmt.Sprintf("%d failed, from %s", s.Failed, count(len(s.Findings), "cause"))
	}
	row("%s, %s; %s; %s of virtual time in %s", count(s.Runs, "run"), verdict,
		count(len(s.orders), "distinct write order"), format.Span(s.Virtual), format.Span(s.Wall))
	_ = table.Flush() // as above
	_, err := io.WriteString(w, text.String())
	return err
}

// write prints a finding's failure and its script.
func (f *Finding) write(w io.Writer, replay string) error {
	var text strings.Builder
	text.WriteString(strings.TrimSpace(f.Detail) + "\n\n")
	fmt.Fprintf(&text, "Saved as %s, after %s", f.Saved, count(f.Spent, "further run"))
	if f.Unfinished != "" {
		fmt.Fprintf(&text, " (shrinking is unfinished: %s)", f.Unfinished)
	}
	text.WriteString(":\n")
	for _, line := range f.Commands {
		fmt.Fprintf(&text, "    %s\n", line)
	}
	fmt.Fprintf(&text, "replay: %s\n\n", replay)
	_, err := io.WriteString(w, text.String())
	return err
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}
