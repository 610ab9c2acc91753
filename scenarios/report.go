package scenarios

import (
	"fmt"

	"github.com/azsim/azsim/harness/report"
)

// Report returns the run in the form that package report prints.
func (r *Result) Report() *report.Run {
	run := &report.Run{
		Scenario: r.Scenario, Seed: r.Seed, Digest: r.Digest, WriteOrder: r.WriteOrder,
		Steps: r.Steps, Virtual: r.Virtual, Wall: r.Wall, Trace: r.Trace,
	}
	for _, name := range r.Defects {
		run.Defects = append(run.Defects, string(name))
	}
	if v := r.Violation; v != nil {
		run.Failure = &report.Failure{
			Invariant: v.Invariant, Message: v.Message, Event: v.Event,
			Where: r.Line.String(), Pending: r.Pending,
		}
	}
	return run
}

// String returns the line as FILE:NUMBER: TEXT, or its text alone if it is from no file.
func (l Line) String() string {
	if l.Number == 0 {
		return l.Text
	}
	return fmt.Sprintf("%s:%d: %s", l.File, l.Number, l.Text)
}
