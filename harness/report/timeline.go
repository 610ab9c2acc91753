package report

import (
	"io"

	"github.com/azsim/azsim/harness/report/internal/timeline"
)

// WriteTimeline writes the run as one HTML page that needs no network: a lane for
// each process, operation, instance and throttle bucket, above the events.
func (r *Run) WriteTimeline(w io.Writer) error {
	usage := Measure(r.Trace)
	run := &timeline.Run{
		Scenario: r.Scenario, Seed: r.Seed, Defects: r.Defects, Replay: r.Replay, RealAzure: r.RealAzure,
		Steps: r.Steps, ARMRequests: usage.ARMRequests, Throttled: usage.Throttled, Virtual: r.Virtual, Trace: r.Trace,
		Gaps: r.Gaps(), Failure: (*timeline.Failure)(r.Failure),
	}
	for _, cause := range r.causes() {
		run.Causes = append(run.Causes, cause.event)
	}
	return timeline.Write(w, run)
}
