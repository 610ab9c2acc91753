package main

import (
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/azsim/azsim/cmd/sim/internal/baseline"
	"github.com/azsim/azsim/cmd/sim/internal/batch"
	"github.com/azsim/azsim/harness"
	"github.com/azsim/azsim/internal/input"
	"github.com/azsim/azsim/scenarios"
)

const defaultScenario = "machinepool-lifecycle"

type runFlags struct {
	all                         bool
	seed                        uint64
	kube                        string
	defects, settings, envFiles []string
	with                        []string
	baseline                    string
	updateBaseline              bool
	output                      outputFlags
	real                        realFlags
}

func newRunCommand() *cobra.Command {
	var f runFlags
	command := &cobra.Command{
		Use:   "run [NAME | FILE.txtar | FILE.yaml | FOLDER]...",
		Short: "Run scenarios, or bring a cluster manifest up and down",
		Long: `Run scenarios from the catalog or from files. With no argument, run ` + defaultScenario + `.

A manifest (.yaml, .yml, .json) is applied, left until all its Nodes are Ready, and
deleted; nothing may then be left in Azure. Its variables come from --env-file, and
then from the environment.`,
		Example: `  sim run
  sim run cluster.yaml --env-file values.env
  sim run throttled-create --seed 7 --defect retry-after-ignored --html timeline.html
  sim run --all --junit results.xml --baseline baseline.json`,
		ValidArgsFunction: completeScenario,
		RunE:              f.run,
	}
	flags := command.Flags()
	flags.SortFlags = false
	flags.BoolVar(&f.all, "all", false, "run the whole catalog")
	addSeedFlag(command, &f.seed)
	addKubeFlag(command, &f.kube)
	addDefectFlag(command, &f.defects)
	flags.StringArrayVar(&f.settings, "set", nil, "change a setting, as the script's set does: `NAME=VALUE`; may be repeated")
	addEnvFileFlag(command, &f.envFiles)
	addWithFlag(command, &f.with)
	f.output.add(command)
	flags.StringVar(&f.baseline, "baseline", "", "fail if requests, reconciles or time have grown beyond those in `FILE`")
	flags.BoolVar(&f.updateBaseline, "update-baseline", false, "write the baseline instead of checking it")
	addCoverFlag(command)
	f.real.add(command)
	return command
}

func (f *runFlags) run(cmd *cobra.Command, args []string) (err error) {
	if len(args) == 0 && !f.all {
		args = []string{defaultScenario}
	}
	b, jobs, err := f.prepare(cmd, args)
	if err != nil {
		return err
	}
	printer, err := f.output.newPrinter(cmd, jobs, b.Real != nil)
	if err != nil {
		return err
	}
	b.Observer = printer.observer

	defer useOneThread()()
	if b.Simulator, err = scenarios.New(scenarios.Config{Kube: harness.Kube(f.kube), Progress: cmd.ErrOrStderr()}); err != nil {
		return err
	}
	err = errors.Join(b.Run(cmd.Context(), jobs, printer.print), b.Simulator.Close())
	err = errors.Join(err, printer.finish()) // what did run is worth keeping
	switch {
	case err != nil:
		return err
	case printer.failed > 0:
		return errFailed
	case f.updateBaseline:
		return b.Baseline.Write(f.baseline)
	default:
		return nil
	}
}

// prepare finds every fault in the input before anything runs.
func (f *runFlags) prepare(cmd *cobra.Command, args []string) (*batch.Batch, []batch.Job, error) {
	b := &batch.Batch{Update: f.updateBaseline, Replay: f.replay, Progress: cmd.ErrOrStderr()}
	if cmd.Flags().Changed("seed") {
		b.Seed = &f.seed
	}
	defects, err := parseDefects(f.defects)
	if err != nil {
		return nil, nil, err
	}
	b.Options = scenarios.Options{Defects: defects, Settings: f.settings, Logs: f.output.logs}
	variables, err := input.Variables(f.envFiles...)
	if err != nil {
		return nil, nil, err
	}
	if variables, err = f.real.configure(cmd, b, variables); err != nil {
		return nil, nil, err
	}
	jobs, err := batch.Load(args, f.all, newLoader(cmd, variables, f.with))
	if err != nil {
		return nil, nil, err
	}
	inputs := slices.Concat(args, f.envFiles, f.with)
	for _, job := range jobs {
		printWarnings(cmd, job.Scenario)
		inputs = append(inputs, job.Scenario.Files()...)
	}
	if err := f.checkPaths(cmd, inputs); err != nil {
		return nil, nil, err
	}
	if b.Baseline, err = f.readBaseline(b, jobs); err != nil {
		return nil, nil, err
	}
	return b, jobs, nil
}

func (f *runFlags) readBaseline(b *batch.Batch, jobs []batch.Job) (*baseline.File, error) {
	switch {
	case f.baseline == "" && f.updateBaseline:
		return nil, input.Errorf("", 0, "--update-baseline needs --baseline FILE")
	case f.baseline == "":
		return nil, nil
	case b.Real != nil:
		return nil, input.Errorf("", 0, "--baseline is for the fake: real Azure's timing is its own")
	}
	file, err := baseline.Read(f.baseline)
	switch {
	case errors.Is(err, fs.ErrNotExist) && f.updateBaseline:
		file = baseline.New()
	case errors.Is(err, fs.ErrNotExist):
		return nil, input.Errorf(f.baseline, 0, "no such file; --update-baseline writes it")
	case err != nil:
		return nil, err
	}
	return file, batch.CheckBaseline(f.baseline, file, jobs, f.updateBaseline)
}

// replay gives the flags that decide a run's outcome, and no others.
func (f *runFlags) replay(job batch.Job) []string {
	source := job.Source
	if strings.HasPrefix(source, "-") {
		source = "./" + source
	}
	words := append(program(), "run", source)
	add := func(flag string, values ...string) {
		for _, value := range values {
			if value != "" {
				words = append(words, flag, value)
			}
		}
	}
	add("--env-file", f.envFiles...)
	add("--with", f.with...)
	add("--defect", f.defects...)
	add("--set", f.settings...)
	if f.kube != string(harness.Embedded) {
		add("--kube", f.kube)
	}
	if !f.updateBaseline {
		add("--baseline", f.baseline)
	}
	if f.real.azure == azureReal { // and never --yes
		add("--azure", azureReal)
		add("--subscription", f.real.config.Subscription)
		add("--location", f.real.location)
		add("--credential", f.real.config.Credential)
	}
	return words
}
