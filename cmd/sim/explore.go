package main

import (
	"cmp"
	"errors"
	"io"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/azsim/azsim/cmd/sim/internal/batch"
	"github.com/azsim/azsim/cmd/sim/internal/campaign"
	"github.com/azsim/azsim/harness"
	"github.com/azsim/azsim/harness/explore"
	"github.com/azsim/azsim/harness/report"
	"github.com/azsim/azsim/internal/format"
	"github.com/azsim/azsim/internal/input"
	"github.com/azsim/azsim/internal/output"
	"github.com/azsim/azsim/internal/search"
	"github.com/azsim/azsim/scenarios"
)

// maxJobs is far beyond any machine's cores. Each job is a process.
const maxJobs = 4096

type exploreFlags struct {
	campaign.Options
	all, generate, json   bool
	kube, junit           string
	kinds, envFiles, with []string
}

func newExploreCommand() *cobra.Command {
	var f exploreFlags
	f.Seeds = campaign.Seeds{First: 1, Last: 100}
	f.Plans.Spare = search.StandIns()
	command := &cobra.Command{
		Use:   "explore NAME | FILE.txtar | FILE.yaml | FOLDER ... | --all | --generate",
		Short: "Search for faults and interleavings that break a scenario, and shrink them",
		Long: `Run scenarios or manifests on many seeds, each with a random plan of faults, and hold
every run to the standing invariants. Seed 1 has no faults: the other plans are aimed
at what it did.

With --generate, each seed makes its own scenario: a world, what users do to it, and
faults in between.

Failures are grouped by cause. The first of each cause is run again, shrunk, and saved
as a scenario file that sim run reproduces. Ctrl-C keeps what has been found.`,
		Example: `  sim explore machinepool-lifecycle --defect retry-after-ignored --fail-fast
  sim explore cluster.yaml --env-file values.env --time 10m
  sim explore machinepool-lifecycle --crash provider
  sim explore --generate --time 10m
  sim explore --all --seeds 1..400 --shard 3/8 --junit results.xml`,
		ValidArgsFunction: completeScenario,
		PreRun:            outlastReaders,
		RunE:              f.run,
	}
	flags := command.Flags()
	flags.SortFlags = false
	flags.BoolVar(&f.all, "all", false, "explore the whole catalog")
	flags.BoolVar(&f.generate, "generate", false, "let each seed make its own scenario")
	flags.Var(&f.Seeds, "seeds", "the seeds to run in each scenario; with --time the default has no end, and with --crash it is 1")
	flags.DurationVar(&f.Time, "time", 0, "start no new run after `DURATION`")
	flags.Var(&f.Shard, "shard", "run only part I of N; count from 0 or from 1")
	flags.IntVar(&f.Workers.Size, "jobs", runtime.GOMAXPROCS(0), "use `N` worker processes")
	flags.BoolVar(&f.FailFast, "fail-fast", false, "stop at the first failure, once it is shrunk")
	flags.StringSliceVar(&f.kinds, "faults", nil, "draw only these `KINDS` of fault, with commas between them")
	flags.StringVar(&f.Crash, "crash", "", "in place of random faults, crash `PROCESS` before and after each of its writes")
	addDefectFlag(command, &f.Defects)
	addEnvFileFlag(command, &f.envFiles)
	addWithFlag(command, &f.with)
	addKubeFlag(command, &f.kube)
	flags.IntVar(&f.Plans.ShrinkRuns, "shrink-runs", search.DefaultShrinkRuns, "spend at most `N` runs on shrinking one failure")
	flags.DurationVar(&f.Workers.Timeout, "run-timeout", 10*time.Minute, "report a worker as hung when one run takes `DURATION`")
	flags.StringVar(&f.Out, "out", filepath.Join("out", "failures"), "save failures in `DIR`")
	flags.BoolVar(&f.json, "json", false, "print one JSON object a run, and nothing else, on standard output")
	flags.StringVar(&f.junit, "junit", "", "write a JUnit report to `FILE`")
	addCoverFlag(command)
	command.MarkFlagsMutuallyExclusive("faults", "crash")
	return command
}

func (f *exploreFlags) run(cmd *cobra.Command, args []string) error {
	if err := f.check(cmd, args); err != nil {
		return &input.Error{Cause: err}
	}
	if err := f.prepare(cmd, args); err != nil {
		return err
	}
	printer := f.newPrinter(cmd)
	f.Watcher = printer
	summary, err := campaign.Explore(cmd.Context(), f.Options)
	if err == nil || summary.Runs > 0 {
		err = errors.Join(err, printer.Finish(summary))
		if f.junit != "" {
			err = errors.Join(err, output.Write(f.junit, 0o666, func(w io.Writer) error {
				return report.JUnit(w, "sim explore", printer.Cases)
			}))
		}
	}
	if err == nil && summary.Failed > 0 {
		return errFailed
	}
	return err
}

// check refuses flags that make no sense, and settles those that depend on others.
func (f *exploreFlags) check(cmd *cobra.Command, args []string) error {
	changed := cmd.Flags().Changed
	switch {
	case f.generate && (len(args) > 0 || f.all || f.Crash != ""):
		return errors.New("--generate makes its own scenarios and faults, so it takes no scenario, --all or --crash")
	case len(args) == 0 && !f.all && !f.generate:
		return errors.New("name a scenario or a file to explore, or give --all or --generate; sim list shows the catalog")
	case f.Workers.Size < 1 || f.Workers.Size > maxJobs:
		return errors.New("--jobs must be from 1 to 4096")
	case changed("time") && f.Time <= 0, f.Workers.Timeout <= 0:
		return errors.New("--time and --run-timeout must be more than zero")
	case f.Plans.ShrinkRuns < 0:
		return errors.New("--shrink-runs must not be negative")
	case f.Out == "" || strings.HasPrefix(f.Out, "-"):
		return errors.New("--out needs the name of a folder")
	case changed("junit") && (f.junit == "" || strings.HasPrefix(f.junit, "-")):
		return errors.New("--junit needs the name of a file")
	case changed("seeds"):
	case f.Time > 0:
		f.Seeds.Last = math.MaxUint64
	case f.Crash != "":
		f.Seeds.Last = explore.CalmSeed
	}
	f.Plans.ShrinkRuns = cmp.Or(f.Plans.ShrinkRuns, -1) // to the library, zero is the default
	for _, kind := range f.kinds {
		f.Plans.Kinds = append(f.Plans.Kinds, harness.FaultKind(kind))
	}
	_, err := parseDefects(f.Defects)
	return errors.Join(err, f.Plans.Validate())
}

// prepare loads the scenarios, and makes sure that what is found can be kept.
func (f *exploreFlags) prepare(cmd *cobra.Command, args []string) error {
	variables, err := input.Variables(f.envFiles...)
	if err != nil {
		return err
	}
	loader := newLoader(cmd, variables, f.with)
	jobs, err := batch.Load(args, f.all, loader)
	if err != nil {
		return err
	}
	for _, job := range jobs {
		if why := job.Scenario.Skipped(scenarios.Config{}); why != "" {
			cmd.PrintErrf("SKIP %s: %s\n", job.Scenario.Name(), why)
			continue
		}
		printWarnings(cmd, job.Scenario)
		f.Scenarios = append(f.Scenarios, campaign.Scenario{Name: job.Scenario.Name(), Script: job.Scenario.Script()})
	}
	if len(f.Scenarios) == 0 && len(jobs) > 0 {
		return input.Errorf("", 0, "no scenario is left to explore")
	}
	if f.generate {
		if f.Generate, err = generator(cmd, loader, f.Plans.Kinds); err != nil {
			return err
		}
	}
	if f.junit != "" {
		for _, path := range append(f.envFiles, args...) {
			if key := fileKey(f.junit); key != "" && key == fileKey(path) {
				return input.Errorf(f.junit, 0, "--junit would replace this file, which is also an input")
			}
		}
		if err := output.Check(f.junit); err != nil {
			return err
		}
	}
	if err := checkFolder(f.Out, "failure.txtar"); err != nil {
		return err
	}
	f.Workers.Lifetime = workerLifetime
	f.Workers.Command, err = workerCommand(f.kube)
	return err
}

// generator returns the function that makes each seed's scenario. It makes one at
// once, so that a mistake in a --with script is reported before anything runs.
func generator(cmd *cobra.Command, loader scenarios.Loader, kinds []harness.FaultKind) (campaign.Generator, error) {
	generate, err := loader.Generator(kinds...)
	if err != nil {
		return nil, err
	}
	first, err := generate(explore.CalmSeed)
	if err != nil {
		return nil, err
	}
	printWarnings(cmd, first)
	return func(seed uint64) (campaign.Scenario, error) {
		scenario, err := generate(seed)
		if err != nil {
			return campaign.Scenario{}, err
		}
		return campaign.Scenario{Name: scenario.Name(), Script: scenario.Script()}, nil
	}, nil
}

// checkFolder reports whether a file can be saved in a folder, and leaves no new one behind.
func checkFolder(folder, file string) error {
	for {
		if _, err := os.Stat(folder); !errors.Is(err, os.ErrNotExist) || folder == filepath.Dir(folder) {
			return output.Check(filepath.Join(folder, file))
		}
		folder = filepath.Dir(folder)
	}
}

func (f *exploreFlags) newPrinter(cmd *cobra.Command) *campaign.Printer {
	p := &campaign.Printer{Text: cmd.OutOrStdout(), Progress: cmd.ErrOrStderr(), Total: f.Runs(), KeepCases: f.junit != ""}
	p.Replay = func(path string) string { return format.Command(append(program(), "run", path)...) }
	if f.json {
		p.JSON, p.Text = cmd.OutOrStdout(), cmd.ErrOrStderr()
	}
	if file, ok := p.Progress.(*os.File); ok && os.Getenv("TERM") != "dumb" {
		if columns, _, err := term.GetSize(int(file.Fd())); err == nil {
			p.Columns = columns
		}
	}
	return p
}
