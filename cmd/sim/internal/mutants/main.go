// Command mutants measures how many mechanical bugs in the bundled controllers
// `sim explore --generate` catches. docs/mutants.md has the method.
//
//	go run ./cmd/sim/internal/mutants [-sample SEED] [-size N] [-seeds N] [-runs N]
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/azsim/azsim/cmd/sim/internal/mutants/trial"
	"github.com/azsim/azsim/cmd/sim/internal/worker"
	"github.com/azsim/azsim/internal/lockstep"
	"github.com/azsim/azsim/internal/search"
)

func main() {
	var m measurement
	flag.Uint64Var(&m.sample, "sample", 1, "the `seed` that draws the mutants")
	flag.IntVar(&m.size, "size", 60, "draw mutants until so many are reached")
	flag.IntVar(&m.seeds, "seeds", 100, "use the generated runs of the seeds from 1 to this")
	flag.IntVar(&m.runs, "runs", 10, "the most runs to spend on one mutant")
	flag.IntVar(&m.jobs, "jobs", runtime.GOMAXPROCS(0), "runs to make at a time")
	only := flag.String("only", "", "draw only mutants whose FILE:LINE:COLUMN has this `text` in it")
	out := flag.String("out", filepath.Join("out", "mutants"), "the `folder` for the build and the outcomes of its runs")
	list := flag.Bool("list", false, "print every mutant in the order drawn, and run none")
	flag.Parse()
	if flag.NArg() > 0 || min(m.size, m.seeds, m.runs, m.jobs) < 1 {
		fmt.Fprintln(os.Stderr, "usage: mutants [flags]; every count must be at least 1")
		flag.PrintDefaults()
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, m, *only, *out, *list)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(ctx context.Context, m measurement, only, out string, list bool) error {
	overlay, sites, err := writeOverlay(out)
	if err != nil {
		return err
	}
	if sites = slices.DeleteFunc(sites, func(s site) bool { return !strings.Contains(s.String(), only) }); len(sites) == 0 {
		return fmt.Errorf("no mutant has %q in its position", only)
	}
	if list {
		for _, s := range shuffled(sites, m.sample) {
			fmt.Printf("%s: `%s`\n", s, s.source)
		}
		return nil
	}
	runner, err := build(ctx, overlay)
	if err != nil {
		return err
	}
	fingerprint, err := lockstep.Fingerprint(runner)
	if err != nil {
		return err
	}
	pool := worker.NewPool[trial.Job, trial.Outcome](worker.Options{
		Size: m.jobs, Lifetime: 50, Timeout: 10 * time.Minute, // as in sim explore
		Command: func() *exec.Cmd {
			command := exec.Command(runner)
			command.Env = append([]string{"GOMAXPROCS=1"}, os.Environ()...)
			return command
		},
	})
	defer pool.Close()
	outcomes, err := openJournal(filepath.Join(out, fingerprint+".jsonl"), runOn(pool))
	if err != nil {
		return err
	}
	m.run, m.progress = outcomes.run, func(v verdict) { fmt.Fprintln(os.Stderr, v) }
	result, err := m.measure(ctx, sites)
	if result.sites > 0 {
		fmt.Print(result)
	}
	if ctx.Err() != nil {
		err = errors.New("interrupted; the same command goes on from here")
	}
	return errors.Join(err, outcomes.file.Close())
}

// runOn takes the loss of a worker for a failure of its run, as sim explore does.
func runOn(pool *worker.Pool[trial.Job, trial.Outcome]) runFunc {
	return func(ctx context.Context, job trial.Job) (trial.Outcome, error) {
		w, err := pool.Take(ctx)
		if err != nil {
			return trial.Outcome{}, err
		}
		defer w.Release()
		outcome, err := w.Do(ctx, job)
		switch lost, isLost := errors.AsType[*worker.LostError](err); {
		case isLost && lost.Hung:
			return trial.Outcome{Invariant: search.WorkerHung, Message: lost.Error()}, nil
		// A worker that was killed, as for want of memory, says nothing of the mutant.
		case isLost && (strings.Contains(lost.Output, "panic: ") || strings.Contains(lost.Output, "fatal error: ")):
			return trial.Outcome{Invariant: search.WorkerCrashed, Message: lost.Error()}, nil
		case isLost:
			return outcome, fmt.Errorf("%w\n%s", lost, lost.Output)
		case outcome.Err != "":
			return outcome, errors.New(outcome.Err)
		default:
			return outcome, err
		}
	}
}
