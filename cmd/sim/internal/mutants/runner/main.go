// Command runner is the worker process of the command mutants, which builds it from
// rewritten controllers. It makes the runs that `sim explore --generate` makes.
package main

import (
	"context"
	"errors"
	"log"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/azsim/azsim/cmd/sim/internal/mutants/trial"
	"github.com/azsim/azsim/cmd/sim/internal/worker"
	"github.com/azsim/azsim/harness/trace"
	"github.com/azsim/azsim/internal/mutant"
	"github.com/azsim/azsim/internal/search"
	"github.com/azsim/azsim/scenarios"
)

// mutated names the processes that run rewritten code. After a move they have a suffix.
var mutated = []string{"provider", "aso", "autoscaler"}

func main() {
	debug.SetGCPercent(400) // a run makes far more garbage than it keeps
	generate, err := scenarios.Loader{}.Generator()
	if err != nil {
		log.Fatal(err)
	}
	simulator, err := scenarios.New(scenarios.Config{})
	if err != nil {
		log.Fatal(err)
	}
	err = worker.Serve(func(ctx context.Context, job trial.Job) (trial.Outcome, bool) {
		scenario, err := generate(job.Seed)
		if err != nil {
			return trial.Outcome{Err: err.Error()}, false
		}
		outcome := run(ctx, simulator, scenario, job)
		return outcome, outcome.Invariant == search.Hang // the stuck goroutines remain
	})
	if err := errors.Join(err, simulator.Close()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, simulator *scenarios.Simulator, scenario *scenarios.Scenario, job trial.Job) trial.Outcome {
	var result *scenarios.Result
	reached := mutant.Run(job.Mutant, func() { result = simulator.Run(ctx, scenario, scenarios.Options{Seed: job.Seed}) })
	if result.Err != nil {
		return trial.Outcome{Err: result.Err.Error()}
	}
	outcome := trial.Outcome{Steps: result.Steps, Digest: result.Digest, Requests: requestsIn(result.Trace).String()}
	if v := result.Violation; v != nil {
		outcome.Invariant, outcome.Message = v.Invariant, v.Message
	}
	if job.Mutant == mutant.None {
		outcome.Reached = reached
	}
	return outcome
}

func requestsIn(events []trace.Event) trial.Requests {
	requests := trial.Requests{}
	for _, e := range events {
		switch process, _, _ := strings.Cut(e.Actor, "-"); {
		case !slices.Contains(mutated, process):
		case e.Kind == trace.KindKube:
			requests.Add(e.Actor, e.Verb, e.Object, e.Kube.Body)
		case e.Kind == trace.KindARM:
			_, query, _ := strings.Cut(e.ARM.URL, "?")
			if e.Target().Poll {
				query = "" // it is signed
			}
			conditional := e.ARM.Header.Get("If-Match")+e.ARM.Header.Get("If-None-Match") != ""
			if conditional {
				query += " conditional"
			}
			requests.Add(e.Actor, e.Verb, e.Object+"?"+query, e.ARM.Body)
		}
	}
	return requests
}
