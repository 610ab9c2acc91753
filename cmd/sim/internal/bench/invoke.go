package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"time"
)

// An outcome is what `sim run --json` prints of one run.
type outcome struct {
	Steps          int     `json:"steps"`
	VirtualSeconds float64 `json:"virtualSeconds"`
	WallSeconds    float64 `json:"wallSeconds"`
}

// An invocation is one command and what it cost. Its children count too.
type invocation struct {
	runs []outcome
	// firstRun is the time until the first outcome was printed.
	firstRun, wall, cpu time.Duration
	peakMiB             float64 // of the largest process
}

// cpuPerRun is in seconds, and holds each run's share of the start-up.
func (in invocation) cpuPerRun() float64 { return in.cpu.Seconds() / float64(len(in.runs)) }

func invoke(sim string, args ...string) (invocation, error) {
	command := exec.Command(sim, append(args, "--json")...)
	var stderr bytes.Buffer
	command.Stderr = &stderr
	stdout, err := command.StdoutPipe()
	if err != nil {
		return invocation{}, err
	}
	began := time.Now()
	if err := command.Start(); err != nil {
		return invocation{}, err
	}
	var in invocation
	for decoder := json.NewDecoder(stdout); ; {
		var run outcome
		if decoder.Decode(&run) != nil {
			break
		}
		in.runs, in.firstRun = append(in.runs, run), cmp.Or(in.firstRun, time.Since(began))
	}
	_, err = io.Copy(io.Discard, stdout)
	if err = errors.Join(err, command.Wait()); err != nil || len(in.runs) == 0 {
		return in, errors.Join(fmt.Errorf("%v failed after %d runs: %s", command.Args, len(in.runs), &stderr), err)
	}
	state := command.ProcessState
	in.wall, in.cpu, in.peakMiB = time.Since(began), state.UserTime()+state.SystemTime(), peakMiB(state)
	return in, nil
}

// A cost measures something once, in seconds of CPU.
type cost func() (float64, error)

// compare measures two costs by turns, so that a machine whose speed drifts slows
// both alike. The figure is the ratio of their medians.
func compare(name, goal string, turns int, of, to cost) (figure, error) {
	pairs := make([][2]float64, turns)
	for i := range pairs {
		var ofErr, toErr error
		pairs[i][0], ofErr = of()
		pairs[i][1], toErr = to()
		if err := errors.Join(ofErr, toErr); err != nil {
			return figure{}, err
		}
	}
	top := median(pairs, func(pair [2]float64) float64 { return pair[0] })
	bottom := median(pairs, func(pair [2]float64) float64 { return pair[1] })
	return figure{name, top / bottom, goal, fmt.Sprintf("%.0f ms and %.0f ms", 1000*top, 1000*bottom)}, nil
}

func median[T any](samples []T, value func(T) float64) float64 {
	values := make([]float64, len(samples))
	for i, sample := range samples {
		values[i] = value(sample)
	}
	slices.Sort(values)
	return values[len(values)/2]
}

func writeFile(path, text string) error { return os.WriteFile(path, []byte(text), 0o600) }
