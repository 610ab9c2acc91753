package campaign

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/azsim/azsim/harness/report"
	"github.com/azsim/azsim/harness/trace"
	"github.com/azsim/azsim/internal/output"
	"github.com/azsim/azsim/internal/script"
	"github.com/azsim/azsim/internal/search"
)

// A Finding is one cause of failure, shown by the first run that met it.
type Finding struct {
	// Violation is what the saved file fails with.
	report.Violation
	// Detail is the full report of that failure.
	Detail string
	// Saved is the path of the file.
	Saved string
	// Commands are the lines of the saved file.
	Commands []script.Line
	// Runs are all that failed in this way.
	Runs []RunID
	// Spent is the number of runs that confirming and shrinking took.
	Spent int
	// Unfinished says why shrinking stopped early, if it did.
	Unfinished string
}

// RunID names a run.
type RunID struct {
	Scenario string
	Seed     uint64
}

// pursue returns the finding that a failed run belongs to. If the cause is new, the run is
// confirmed, shrunk and saved. If that work is interrupted, the smallest file so far is
// kept.
func (c *campaign) pursue(ctx context.Context, failed attempt) (*Finding, error) {
	join := func(f *Finding) *Finding {
		f.Runs = append(f.Runs, RunID{failed.Case.Name, failed.Case.Seed})
		return f
	}
	if known := c.findings[failed.Cause()]; known != nil {
		return join(known), nil
	}
	pursuit := search.Pursue(failed)
	finding := &Finding{Violation: *failed.Result.Record.Violation}
	var worker runner
	var stopped error
	if failed.Repeatable() {
		if worker, stopped = c.take(ctx); stopped == nil {
			defer worker.Release()
		}
	}
	// Once the failure has a file, candidates run under its name, which their reports then show.
	run := func(candidate search.Case) (attempt, error) {
		finding.Spent = pursuit.Spent
		c.Watcher.Shrinking(finding)
		return execute(ctx, worker, candidate, Job{Name: finding.Saved, Trace: finding.Saved == ""})
	}
	if stopped == nil {
		stopped = pursuit.Confirm(run, diverge)
	}
	cause := pursuit.Best.Cause()
	if known := c.findings[cause]; known != nil {
		return join(known), nil // it was nondeterminism again
	}

	finding.Saved = filepath.Join(c.Out, pursuit.Best.FileName())
	save := func() error { return finding.save(pursuit.Best) }
	if err := save(); err != nil {
		return nil, err
	}
	if stopped == nil {
		stopped = pursuit.Shrink(run, c.Plans.ShrinkRuns, save)
	}
	finding.Spent, finding.Unfinished = pursuit.Spent, pursuit.Unfinished
	if ctx.Err() != nil && stopped != nil {
		finding.Unfinished, stopped = "it was interrupted", nil
	}
	c.findings[cause] = join(finding)
	c.summary.Findings = append(c.summary.Findings, finding)
	if stopped != nil {
		return nil, stopped
	}
	return finding, c.Watcher.Found(finding)
}

func diverge(first, second Outcome) string {
	if divergence := trace.Diverge(first.Trace, second.Trace); divergence != nil {
		return divergence.String()
	}
	return ""
}

// save makes an attempt the one that shows the finding, and writes its file.
func (f *Finding) save(best attempt) error {
	f.Violation = report.Violation{Invariant: best.Invariant, Message: best.Message}
	f.Detail, f.Commands = best.Result.Detail, best.Case.Commands(f.Saved)
	var err error
	switch best.Invariant {
	case search.Nondeterminism:
		f.Detail = fmt.Sprintf("%s\n\nThe first run:\n%s", f.Message, f.Detail)
	case search.WorkerCrashed, search.WorkerHung:
		log := strings.TrimSuffix(f.Saved, ".txtar") + ".log"
		err = output.WriteFile(log, []byte(f.Detail), 0o666)
		f.Detail = fmt.Sprintf("%s\nWhat the worker printed is in %s.\n", f.Message, log)
	}
	return cmp.Or(best.Case.Save(f.Saved), err)
}
