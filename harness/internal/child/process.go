package child

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"time"

	"github.com/azsim/azsim/internal/lockstep/wire"
)

// A process is the operating system's side of a Child. Waiting for its pipes is
// not durable, so a bubble's clock stands still meanwhile.
type process struct {
	command                  *exec.Cmd
	steps, reports, lifeline *os.File
	reader                   *bufio.Reader
	buffer                   []byte
	output                   *output
	handoff                  *handoff
}

// An impatientReader gives up on a pipe that stays silent for a length of wall time.
type impatientReader struct {
	pipe  *os.File
	limit time.Duration
}

func (r impatientReader) Read(p []byte) (int, error) {
	if !awaitBriefly(r.pipe) {
		if err := awaitInput(r.pipe, r.limit); err != nil {
			return 0, err
		}
	}
	return r.pipe.Read(p)
}

func startProcess(o Options) (p *process, err error) {
	p = &process{}
	theirSteps, steps, stepsErr := blockingPipe()
	reports, theirReports, reportsErr := blockingPipe()
	theirLifeline, lifeline, lifelineErr := os.Pipe()
	output, theirOutput, outputErr := newOutput()
	p.steps, p.reports, p.lifeline, p.output = steps, reports, lifeline, output
	defer closeAll(theirSteps, theirReports, theirLifeline, theirOutput)

	if err = errors.Join(stepsErr, reportsErr, lifelineErr, outputErr); err == nil {
		p.reader = bufio.NewReaderSize(impatientReader{reports, o.Stall}, 64<<10)
		p.command = &exec.Cmd{
			Path: o.Path, Args: o.Args, Dir: o.Root, Stdout: theirOutput, Stderr: theirOutput,
			Env: append([]string{
				wire.VersionVariable + "=" + wire.Version,
				fmt.Sprint(wire.ClockVariable, "=", time.Now().UnixNano()),
			}, o.Env...),
			ExtraFiles:  []*os.File{theirSteps, theirReports, theirLifeline}, // in the order of package wire
			SysProcAttr: ownGroup(),
		}
		err = p.command.Start()
	}
	if err != nil {
		p.close()
		return nil, err
	}
	p.handoff = newHandoff(p.command.Process.Pid)
	return p, nil
}

// step has the program take one step. The error is os.ErrDeadlineExceeded if it
// has not come to rest in time, and any other if it has exited.
func (p *process) step(step wire.Frame) (report wire.Frame, err error) {
	p.buffer = step.Append(p.buffer[:0])
	p.handoff.during(func() {
		if _, err = p.steps.Write(p.buffer); err == nil {
			report, err = wire.Read(p.reader)
		}
	})
	return report, err
}

// dump has a program that is stuck print its goroutines and exit.
func (p *process) dump() {
	const patience = 10 * time.Second
	_, _ = p.lifeline.Write([]byte{0}) // if either fails, the report goes without a stack
	_ = awaitInput(p.reports, patience)
}

// kill ends the process if it still runs, and returns how it ended.
func (p *process) kill() *os.ProcessState {
	_ = p.command.Process.Kill() // it may have exited
	_ = p.command.Wait()         // the state says more
	return p.command.ProcessState
}

func (p *process) close() {
	closeAll(p.steps, p.reports, p.lifeline)
	if p.output != nil {
		closeAll(p.output.file)
	}
}

func closeAll(files ...*os.File) {
	for _, file := range files {
		_ = file.Close() // nothing was written that is still wanted, and a nil File is an error too
	}
}
