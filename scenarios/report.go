package scenarios

import (
	"fmt"

	"github.com/azsim/azsim/harness/report"
)

// Report returns the run in the form that package report prints.
func (r *Result) Report() *report.Run {
	run := report.Of(r.Scenario, r.Result)
	run.Skipped = r.Skipped
	for _, name := range r.Defects {
		run.Defects = append(run.Defects, string(name))
	}
	if run.Failure != nil {
		run.Failure.Where, run.Failure.Pending = r.Line.String(), r.Pending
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
