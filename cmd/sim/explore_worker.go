package main

import (
	"context"
	"errors"
	"os"
	"os/exec"

	"github.com/spf13/cobra"

	"github.com/azsim/azsim/cmd/sim/internal/campaign"
	"github.com/azsim/azsim/cmd/sim/internal/worker"
	"github.com/azsim/azsim/harness"
	"github.com/azsim/azsim/internal/search"
	"github.com/azsim/azsim/scenarios"
)

const (
	workerName = "explore-worker"
	// Libraries keep a few kilobytes of every manager that ever ran. Starting a new
	// worker costs less than one run.
	workerLifetime = 50
)

func workerCommand(kube string) (func() *exec.Cmd, error) {
	self, err := os.Executable()
	return func() *exec.Cmd { return exec.Command(self, workerName, kube) }, err
}

// newWorkerCommand is the child process of sim explore. It pays no heed to Ctrl-C,
// which reaches it too, and leaves it to its parent to say when to stop.
func newWorkerCommand() *cobra.Command {
	return &cobra.Command{
		Use:    workerName + " KUBE",
		Hidden: true,
		Args:   cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			defer useOneThread()()
			simulator, err := scenarios.New(scenarios.Config{Kube: harness.Kube(args[0])})
			if err != nil {
				return worker.Serve(func(context.Context, campaign.Job) (campaign.Outcome, bool) { return campaign.Refusal(err), true })
			}
			err = worker.Serve(func(ctx context.Context, job campaign.Job) (campaign.Outcome, bool) {
				outcome := runJob(ctx, simulator, job)
				violation := outcome.Record.Violation
				return outcome, violation != nil && violation.Invariant == search.Hang // the stuck goroutines remain
			})
			return errors.Join(err, simulator.Close())
		},
	}
}

func runJob(ctx context.Context, simulator *scenarios.Simulator, job campaign.Job) campaign.Outcome {
	scenario, err := scenarios.Parse(job.Name, job.Script, nil)
	if err != nil {
		return campaign.Refusal(err)
	}
	seed, _ := scenario.Seed() // every job names one
	result := simulator.Run(ctx, scenario, scenarios.Options{Seed: seed})
	if result.Err != nil {
		return campaign.Refusal(result.Err)
	}
	return job.Answer(result.Report(), result.Faults, result.Line.Number)
}
