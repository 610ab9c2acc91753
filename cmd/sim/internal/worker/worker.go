package worker

import (
	"cmp"
	"context"
	"encoding/gob"
	"fmt"
	"io"
	"os/exec"
	"syscall"
	"time"
)

const (
	// A child that is told to stop has servers of its own to shut down.
	stopGrace = 15 * time.Second
	// A hung child gets this long to print its goroutines.
	dumpGrace = 2 * time.Second
)

// A Worker runs one child process at a time, and starts a new one when that has ended.
type Worker[Q, A any] struct {
	options Options
	idle    chan<- *Worker[Q, A]
	child   *child // nil until the next request
}

// A LostError reports a child that gave no answer.
type LostError struct {
	Hung bool
	// Reason is the time waited, or how the process ended.
	Reason string
	// Output is the end of what the child printed during the request.
	Output string
}

func (e *LostError) Error() string {
	if e.Hung {
		return "the worker process gave no answer in " + e.Reason
	}
	return "the worker process ended: " + e.Reason
}

// Release returns the worker to its pool.
func (w *Worker[Q, A]) Release() { w.idle <- w }

// Do sends one request and waits for the answer. If the child crashes or hangs
// the error is a *LostError, and the next request gets a new child.
func (w *Worker[Q, A]) Do(ctx context.Context, request Q) (A, error) {
	var none A
	if err := ctx.Err(); err != nil {
		return none, err
	}
	if w.child == nil {
		started, err := start(w.options.Command())
		if err != nil {
			return none, fmt.Errorf("cannot start a worker process: %w", err)
		}
		w.child = started
	}
	c := w.child
	c.output.reset()

	var got reply[A]
	exchanged := make(chan error, 1)
	go func() {
		err := c.requests.Encode(request)
		if err == nil {
			err = c.replies.Decode(&got)
		}
		exchanged <- err
	}()
	timeout := time.NewTimer(w.options.Timeout)
	defer timeout.Stop()

	select {
	case <-ctx.Done():
		w.retire()
		return none, ctx.Err()
	case <-timeout.C:
		_ = c.command.Process.Signal(syscall.SIGQUIT) // where there is no such signal, it is killed without a dump
		c.wait(dumpGrace)
		w.child = nil
		return none, &LostError{Hung: true, Reason: w.options.Timeout.String(), Output: c.output.String()}
	case err := <-exchanged:
		if err != nil {
			w.retire()
			// Ctrl-C reaches the child too, and may have ended it first.
			return none, cmp.Or[error](ctx.Err(), &LostError{Reason: c.command.ProcessState.String(), Output: c.output.String()})
		}
	}
	if c.served++; got.Spent || c.served >= w.options.Lifetime {
		w.retire()
	}
	return got.Answer, nil
}

// retire ends the child, if there is one, by closing its input.
func (w *Worker[Q, A]) retire() {
	if w.child != nil {
		_ = w.child.input.Close() // it fails only if the child has gone already
		w.child.wait(stopGrace)
		w.child = nil
	}
}

type child struct {
	command  *exec.Cmd
	input    io.Closer
	requests *gob.Encoder
	replies  *gob.Decoder
	output   tail
	served   int
}

func start(command *exec.Cmd) (*child, error) {
	stdin, err := command.StdinPipe()
	if err != nil {
		return nil, err
	}
	stdout, err := command.StdoutPipe()
	if err != nil {
		return nil, err
	}
	c := &child{command: command, input: stdin, requests: gob.NewEncoder(stdin), replies: gob.NewDecoder(stdout)}
	command.Stderr = &c.output
	command.WaitDelay = time.Second // its own children may hold the pipes open
	return c, command.Start()
}

// wait returns when the child has ended, and kills it if that takes longer than grace.
func (c *child) wait(grace time.Duration) {
	kill := time.AfterFunc(grace, func() { _ = c.command.Process.Kill() })
	defer kill.Stop()
	_ = c.command.Wait() // ProcessState tells how it ended
}
