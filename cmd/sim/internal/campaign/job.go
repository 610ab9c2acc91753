package campaign

import (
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
)

// Names that stand in a violation in place of an invariant's.
const (
	expectation    = "expectation"
	nondeterminism = "nondeterminism"
	workerCrashed  = "worker-crashed"
	workerHung     = "worker-hung"
)

// A Job asks a worker process to run one self-contained scenario file.
type Job struct {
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
	Trace []trace.Event
	// Err says why the run has no verdict. BadInput blames the file for it.
	Err      string
	BadInput bool
}

// Refusal is the outcome of a job that could not be run.
func Refusal(err error) Outcome { return Outcome{Err: err.Error(), BadInput: input.IsError(err)} }

// Answer is the outcome of a job that ran. Line is the number of the line that failed.
func (j Job) Answer(run *report.Run, faults []*harness.Injected, line int) Outcome {
	o := Outcome{Record: run.Record(), Line: line}
	for _, injected := range faults {
		if injected.Hits() > 0 {
			o.Fired = append(o.Fired, injected.Fault().String())
		}
	}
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

// execute runs a job. A lost worker is a failure of that run, not an error.
func execute(ctx context.Context, r runner, job Job) (Outcome, error) {
	o, err := r.Do(ctx, job)
	if lost, ok := errors.AsType[*worker.LostError](err); ok {
		return lostOutcome(lost), nil
	}
	switch {
	case err != nil:
		return o, err
	case o.BadInput:
		return o, &input.Error{Cause: errors.New(o.Err)}
	case o.Err != "":
		return o, errors.New(o.Err)
	}
	return o, nil
}

func lostOutcome(lost *worker.LostError) Outcome {
	violation := &report.Violation{Invariant: workerCrashed, Message: lost.Error()}
	if lost.Hung {
		violation.Invariant = workerHung
	}
	for line := range strings.Lines(lost.Output) {
		if strings.HasPrefix(line, "panic: ") || strings.HasPrefix(line, "fatal error: ") {
			violation.Message = fmt.Sprintf("%s (%s)", strings.TrimSpace(line), lost)
			break
		}
	}
	return Outcome{Record: report.Record{Violation: violation}, Detail: lost.Output}
}

// broke returns the invariant that failed, or "" if the run passed.
func (o Outcome) broke() string {
	if o.Record.Violation == nil {
		return ""
	}
	return o.Record.Violation.Invariant
}

func (o Outcome) lost() bool { return o.broke() == workerCrashed || o.broke() == workerHung }
