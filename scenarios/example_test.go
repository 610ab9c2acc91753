package scenarios_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/azsim/azsim/controllers"
	"github.com/azsim/azsim/harness"
	"github.com/azsim/azsim/harness/trace"
	"github.com/azsim/azsim/scenarios"
)

// runScript runs a script once.
func runScript(config scenarios.Config, loader scenarios.Loader, options scenarios.Options, script string) *scenarios.Result {
	scenario, err := loader.Parse("example.txtar", []byte(script))
	if err != nil {
		log.Fatal(err)
	}
	simulator, err := scenarios.New(config)
	if err != nil {
		log.Fatal(err)
	}
	result := simulator.Run(context.Background(), scenario, options)
	if err := errors.Join(result.Err, simulator.Close()); err != nil {
		log.Fatal(err)
	}
	return result
}

// A script can use verbs of your own.
func ExampleLoader() {
	loader := scenarios.Loader{Verbs: map[string]scenarios.Verb{
		"running": func(w *harness.World, names []string) error {
			for _, name := range names {
				if !w.Running(name) {
					return fmt.Errorf("%s is down", name)
				}
			}
			return nil
		},
	}}
	result := runScript(scenarios.Config{}, loader, scenarios.Options{}, "running capi aso\ncrash aso\nrunning capi aso")
	fmt.Println(result.Line, "-", result.Violation)
	// Output: example.txtar:3: running capi aso - expectation: aso is down
}

// A run can be held to invariants of your own, and freed from standing ones.
func ExampleOptions_invariants() {
	options := scenarios.Options{Invariants: func(*harness.World) []harness.Invariant {
		crashes := 0
		return []harness.Invariant{{Name: "one-crash", Step: func(e trace.Event) error {
			if e.Kind == trace.KindProcess && e.Verb == trace.VerbCrash {
				crashes++
			}
			if crashes > 1 {
				return fmt.Errorf("%s is the second to crash", e.Actor)
			}
			return nil
		}}}
	}}
	const script = "crash aso\ncrash provider"
	fmt.Println(runScript(scenarios.Config{}, scenarios.Loader{}, options, script).Violation)

	options.WithoutInvariants = []string{"one-crash", "debounced"}
	fmt.Println(runScript(scenarios.Config{}, scenarios.Loader{}, options, script).Violation)
	// Output:
	// one-crash: provider is the second to crash
	// <nil>
}

// A provider's manager takes the options that its main function would give it.
func ExampleProvider() {
	config := scenarios.Config{Provider: &scenarios.Provider{
		Setup: controllers.Setup, // yours goes here
		ManagerOptions: func() manager.Options {
			return manager.Options{LeaderElection: true, LeaderElectionID: "my-provider"}
		},
	}}
	result := runScript(config, scenarios.Loader{}, scenarios.Options{}, "await kube create lease/my-provider within=1m\nstop")
	fmt.Println(result.Violation)
	// Output: <nil>
}

// A result gives the report, the timeline and the trace file that `sim run` gives.
func ExampleResult_Report() {
	run := runScript(scenarios.Config{}, scenarios.Loader{}, scenarios.Options{Seed: 1}, "expect cluster").Report()
	var failure, timeline, events strings.Builder
	if err := errors.Join(run.WriteFailure(&failure), run.WriteTimeline(&timeline), run.WriteTrace(&events)); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.34s\n%.15s\n%.23s\n", &failure, strings.ToLower(timeline.String()), &events)
	// Output:
	// FAIL example (seed 1): expectation
	// <!doctype html>
	// {"format":"azsim-trace"
}
