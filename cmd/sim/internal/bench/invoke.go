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
	KubeRequests   int     `json:"kubeRequests"`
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

func median[T any](samples []T, value func(T) float64) float64 {
	values := make([]float64, len(samples))
	for i, sample := range samples {
		values[i] = value(sample)
	}
	slices.Sort(values)
	return values[len(values)/2]
}

func writeFile(path, text string) error { return os.WriteFile(path, []byte(text), 0o600) }
