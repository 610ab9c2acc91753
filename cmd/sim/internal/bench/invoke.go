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

// A method says how many turns a comparison takes, and what stands for each side's costs.
type method struct {
	turns   int
	typical func(costs []float64) float64
}

var (
	fewMedians = method{samples, func(costs []float64) float64 { return median(costs, func(c float64) float64 { return c }) }}
	// manyMeans is for short costs, which on a shared machine scatter so widely that their medians do too.
	manyMeans = method{41, mean}
)

// compare measures two costs by turns, so that a machine whose speed drifts slows both alike.
func (m method) compare(name, goal string, of, to cost) (figure, error) {
	tops, bottoms := make([]float64, m.turns), make([]float64, m.turns)
	for i := range m.turns {
		var ofErr, toErr error
		tops[i], ofErr = of()
		bottoms[i], toErr = to()
		if err := errors.Join(ofErr, toErr); err != nil {
			return figure{}, err
		}
	}
	top, bottom := m.typical(tops), m.typical(bottoms)
	return figure{name, top / bottom, goal, fmt.Sprintf("%.0f ms and %.0f ms", 1000*top, 1000*bottom)}, nil
}

func mean(values []float64) (total float64) {
	for _, value := range values {
		total += value
	}
	return total / float64(len(values))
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
