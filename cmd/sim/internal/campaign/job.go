package campaign

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/azsim/azsim/cmd/sim/internal/worker"
	"github.com/azsim/azsim/harness"
	"github.com/azsim/azsim/harness/report"
	"github.com/azsim/azsim/harness/trace"
	"github.com/azsim/azsim/internal/input"
	"github.com/azsim/azsim/internal/search"
)

// A Job asks a worker process to run one self-contained scenario file.
type Job struct {
	// Name is what reports call the file, and Script is its text.
	Name   string
	Script []byte
	// Trace asks for the trace even if the run passes.
	Trace bool
}

// An Outcome is a worker's answer to a [Job].
type Outcome struct {
	Record report.Record
	// Detail is the report of a failure, or what a lost worker printed.
	Detail string
	// Line is the number of the line that was running at a failure, or zero.
	Line int
	// Fired holds the text of each fault that fired.
	Fired []string
	// Met is what happened to the processes in the run.
	Met   Met
	Trace []trace.Event
	// Err says why the run has no verdict. BadInput blames the file for it.
	Err      string
	BadInput bool
}

// Refusal is the outcome of a job that could not be run.
func Refusal(err error) Outcome { return Outcome{Err: err.Error(), BadInput: input.IsError(err)} }

// Answer is the outcome of a job that ran. Line is the number of the line that failed.
func (j Job) Answer(run *report.Run, faults []*harness.Injected, line int) Outcome {
	o := Outcome{Record: run.Record(), Line: line, Fired: search.Fired(faults), Met: metIn(run.Trace)}
	if run.Failure != nil {
		var detail strings.Builder
		_ = run.WriteFailure(&detail) // a Builder never fails
		o.Detail = detail.String()
	}
	if run.Failure != nil || j.Trace {
		o.Trace = lighten(run.Trace)
	}
	return o
}

// lighten copies a trace less what neither planning nor comparing reads.
func lighten(events []trace.Event) []trace.Event {
	light := slices.Clone(events)
	for i, e := range events {
		light[i].Detail, light[i].Kube, light[i].ARM = "", nil, nil
		switch e.Kind {
		case trace.KindKube, trace.KindWatch:
			light[i].Kube = &trace.Kube{Resource: e.Kube.Resource, Changes: make([]trace.Change, len(e.Kube.Changes))}
		case trace.KindARM:
			light[i].ARM = &trace.ARM{URL: e.ARM.URL, Status: e.ARM.Status, ReplyBody: e.ARM.ReplyBody}
		}
	}
	return light
}

// A runner is a worker process, or a stand-in for one.
type runner interface {
	Do(context.Context, Job) (Outcome, error)
	Release()
}

// An attempt is one run of a case on a worker.
type attempt = search.Attempt[Outcome]

// execute runs a case as a job, whose Name it fills in if that is empty. A lost
// worker is a failure of that run, not an error.
func execute(ctx context.Context, r runner, c search.Case, job Job) (attempt, error) {
	job.Name, job.Script = cmp.Or(job.Name, c.Name+".txtar"), c.Text()
	o, err := r.Do(ctx, job)
	switch lost, isLost := errors.AsType[*worker.LostError](err); {
	case isLost:
		o, err = lostOutcome(lost), nil
	case err != nil:
	case o.BadInput:
		err = &input.Error{Cause: errors.New(o.Err)}
	case o.Err != "":
		err = errors.New(o.Err)
	}
	a := attempt{Case: c, Line: o.Line, Fired: o.Fired, Result: o}
	if v := o.Record.Violation; v != nil {
		a.Invariant, a.Message = v.Invariant, v.Message
	}
	return a, err
}

func lostOutcome(lost *worker.LostError) Outcome {
	violation := &report.Violation{Invariant: search.WorkerCrashed, Message: lost.Error()}
	if lost.Hung {
		violation.Invariant = search.WorkerHung
	}
	for line := range strings.Lines(lost.Output) {
		if strings.HasPrefix(line, "panic: ") || strings.HasPrefix(line, "fatal error: ") {
			violation.Message = fmt.Sprintf("%s (%s)", strings.TrimSpace(line), lost)
			break
		}
	}
	return Outcome{Record: report.Record{Violation: violation}, Detail: lost.Output}
}
