package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"sync"

	"github.com/azsim/azsim/cmd/sim/internal/mutants/trial"
)

// A runFunc makes one run.
type runFunc func(context.Context, trial.Job) (trial.Outcome, error)

// A journal keeps the outcomes of one build in a file, a line each, so that no run is made twice.
type journal struct {
	file *os.File
	make runFunc

	mu    sync.Mutex
	known map[trial.Job]trial.Outcome
}

type entry struct {
	trial.Job
	trial.Outcome
}

func openJournal(path string, run runFunc) (*journal, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		return nil, err
	}
	j := &journal{file: file, make: run, known: map[trial.Job]trial.Outcome{}}
	if err := j.read(); err != nil {
		_ = file.Close() // nothing was written
		return nil, err
	}
	return j, nil
}

// read drops a last line that was cut short.
func (j *journal) read() error {
	text, err := io.ReadAll(j.file)
	if err != nil {
		return err
	}
	text = text[:bytes.LastIndexByte(text, '\n')+1]
	number := 0
	for line := range bytes.Lines(text) {
		var e entry
		if number++; json.Unmarshal(line, &e) != nil {
			return fmt.Errorf("%s:%d: this is not the outcome of a run; remove the file to start afresh", j.file.Name(), number)
		}
		j.known[e.Job] = e.Outcome
	}
	return j.file.Truncate(int64(len(text)))
}

func (j *journal) run(ctx context.Context, job trial.Job) (trial.Outcome, error) {
	j.mu.Lock()
	outcome, known := j.known[job]
	j.mu.Unlock()
	if known {
		return outcome, nil
	}
	outcome, err := j.make(ctx, job)
	if err != nil {
		return outcome, err
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	j.known[job] = outcome
	return outcome, json.NewEncoder(j.file).Encode(entry{job, outcome})
}
