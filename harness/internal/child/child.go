// Package child keeps one life of a program, made by package lockstep, in step
// with a run.
//
// The program runs only when a gate opens: for one of its timers, or for one
// message. It is then told the time and a seed, runs until all its goroutines are
// blocked, and reports its new requests and its next timer.
package child

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/azsim/azsim/harness/internal/scheduler"
	"github.com/azsim/azsim/internal/lockstep/wire"
)

// Options describe a [Child].
type Options struct {
	// Name is the identity of its gates, and what its randomness is drawn from.
	Name string
	// Path is the program's file, and Root the folder that it takes for "/".
	Path, Root string
	// Args start with the program's own name. Env is its whole environment.
	Args, Env []string
	// Covered says that it has coverage counters, which it is to write before it is killed.
	Covered bool

	Scheduler *scheduler.Scheduler
	// Life drops its gates when it ends. The caller must then call Kill.
	Life context.Context
	// Network carries its HTTP requests, whatever their host.
	Network http.RoundTripper
	// Stall is the wall time that a step may take.
	Stall time.Duration
	// Pause runs a function that the run's own watchdog is not to time.
	Pause func(func())

	// Log is given each line that the program writes.
	Log func(line string)
	// Refused is given each address that it tried to reach other than by HTTP.
	Refused func(address string)
	// Ended is called if it ends before Life does, with an *Exit, a *Panic, a *Hang or a *Spin.
	Ended func(error)
}

// A Child is one life of a program.
type Child struct {
	Options

	// mu is held for the length of a step. Gates keep steps apart, so only the end
	// of Life ever waits for it.
	mu        sync.Mutex
	process   *process // nil once it has ended
	lastLine  string
	heapLimit uint64

	timer     int64 // when the gate for its next timer is due
	stopTimer context.CancelFunc

	instant, atInstant int64 // the time of the last step, and how many there were then
	minute, inMinute   int64 // the same, by the minute

	outgoing map[int]context.CancelFunc // its requests
	incoming map[int]chan wire.Message  // requests to it
	lastID   int
	idle     chan func() // to the goroutines that have carried a request
}

// The garbage is collected when the heap has tripled, but not below this size.
const heapFloor = 64 << 20

// Start starts a program, and runs it until it first blocks.
func Start(options Options) (*Child, error) {
	options.Pause(func() { cacheInHugePages(options.Path) })
	p, err := startProcess(options)
	if err != nil {
		return nil, err
	}
	c := &Child{
		Options: options, process: p, heapLimit: heapFloor, stopTimer: func() {},
		outgoing: map[int]context.CancelFunc{}, incoming: map[int]chan wire.Message{}, idle: make(chan func()),
	}
	c.step()
	return c, nil
}

// Kill ends the program at once, and waits until it has gone.
func (c *Child) Kill() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.process != nil {
		if c.Covered { // it exits instead of reporting
			_, _ = c.process.step(wire.Frame{Time: c.instant, Messages: []wire.Message{{Kind: wire.Signal, Code: int(syscall.SIGKILL)}}})
		}
		c.process.kill()
		c.release()
	}
}

func (c *Child) release() {
	c.process.close()
	c.process = nil
	c.stopTimer()
}

// Terminate sends the program SIGTERM.
func (c *Child) Terminate() {
	c.post("signal", 0, func() { c.step(wire.Message{Kind: wire.Signal, Code: int(syscall.SIGTERM)}) })
}

// gate returns one that opens at once. Those of one instant open in the order of their numbers.
func (c *Child) gate(what string, number int) scheduler.Gate {
	return scheduler.Gate{ID: "program " + c.Name + " " + what, Tie: fmt.Sprintf("%09d", number), Life: c.Life}
}

func (c *Child) post(what string, number int, open func()) {
	gate := c.gate(what, number)
	gate.Open = open
	c.Scheduler.Post(&gate)
}

// step lets the program run. The caller has just come through a gate.
func (c *Child) step(messages ...wire.Message) {
	c.mu.Lock()
	var err error
	if c.process != nil && c.Life.Err() == nil {
		err = c.takeStep(messages)
	}
	c.mu.Unlock()
	if err != nil {
		c.Ended(err)
	}
}

func (c *Child) takeStep(messages []wire.Message) error {
	report, err := c.roundTrip(messages)
	if err == nil && report.Heap > c.heapLimit {
		first := report.Messages
		report, err = c.roundTrip([]wire.Message{{Kind: wire.Collect}})
		report.Messages, c.heapLimit = append(first, report.Messages...), max(heapFloor, 3*report.Heap)
	}
	if err != nil {
		return c.explainEnd(errors.Is(err, os.ErrDeadlineExceeded))
	}
	c.log(c.process.output.lines(false))
	for i, m := range report.Messages {
		switch m.Kind {
		case wire.Refused:
			c.Refused(m.Text)
		case wire.Recovered:
			if hidesBugs(m.Method) {
				return &Panic{Stack: m.Text + "\n\n" + belowPanic(tidyStack(string(m.Body)))}
			}
		default:
			c.handle(i, m)
		}
	}
	c.setTimer(report.Time)
	return c.checkPace()
}

func (c *Child) roundTrip(messages []wire.Message) (report wire.Frame, err error) {
	// A step's seed depends on its time, not on how many steps came before. When
	// the garbage is collected must not matter, so that step takes no number.
	now := time.Now().UnixNano()
	if now != c.instant {
		c.instant, c.atInstant = now, 0
	} else if len(messages) == 0 || messages[0].Kind != wire.Collect {
		c.atInstant++
	}
	seed := c.Scheduler.Hash(c.Name + " " + strconv.FormatInt(now, 36) + " " + strconv.FormatInt(c.atInstant, 36))
	c.Pause(func() { report, err = c.process.step(wire.Frame{Time: now, Seed: seed, Messages: messages}) })
	return report, err
}

func (c *Child) log(lines []string) {
	for _, line := range lines {
		if strings.TrimSpace(line) != "" {
			c.lastLine = line
			c.Log(line)
		}
	}
}

func (c *Child) setTimer(due int64) {
	if due == c.timer {
		return
	}
	c.stopTimer()
	if c.timer = due; due == 0 {
		return
	}
	gate := scheduler.Gate{ID: "timer " + c.Name, Open: func() { c.step() }}
	gate.Delay.Fixed = time.Duration(due - c.instant)
	gate.Life, c.stopTimer = context.WithCancel(c.Life)
	c.Scheduler.Post(&gate)
}
