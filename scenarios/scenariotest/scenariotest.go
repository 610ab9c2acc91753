// Package scenariotest runs and explores scripts from `go test`, as `sim run` and
// `sim explore` do, with your own provider, verbs and invariants.
//
//	func TestScripts(t *testing.T) { scenariotest.Suite{}.Run(t, "testdata") }
//
// Each script is a subtest. A failure shows the command's report, and the command
// that replays it. These environment variables are read:
//
//	AZSIM_SEED    Run uses this seed for every script
//	AZSIM_SCRIPT  a saved failure, which the explorations run in place of searching
//	AZSIM_KUBE    embedded or envtest, for a Config that names neither
//	AZSIM_OUT     a folder, in place of Suite.Out
//
// docs/go-library.md is the guide.
package scenariotest

import (
	"cmp"
	"errors"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/azsim/azsim/harness"
	"github.com/azsim/azsim/internal/gotest"
	"github.com/azsim/azsim/internal/input"
	"github.com/azsim/azsim/scenarios"
)

// A Suite says how scripts are read and run. The zero value runs the bundled
// provider on the embedded API server.
type Suite struct {
	// Config chooses the API server and the provider.
	Config scenarios.Config
	// Loader gives scripts their variables, and verbs of your own.
	Loader scenarios.Loader
	// Options are those of every run, such as invariants to add and to drop. A Seed
	// of zero means each script's own, or else 1.
	Options scenarios.Options
	// Out, if set, is a folder. Each run that is reported leaves its timeline and
	// trace there, as TEST-SCRIPT.html and TEST-SCRIPT.jsonl. An exploration reports
	// only its failure, and saves the shrunk script there too, or else in a new
	// temporary folder.
	Out string
}

// Run runs each script once. A source is a name in the catalog, a file, or a folder,
// which stands for its .txtar files. All are checked before any runs, and having
// none is a failure.
func (s Suite) Run(t *testing.T, sources ...string) {
	t.Helper()
	seed, chosen, err := gotest.Seed()
	must(t, err)
	s.forEach(t, "", sources, func(t *testing.T, simulator *scenarios.Simulator, scenario *scenarios.Scenario) {
		options := s.Options
		own, named := scenario.Seed()
		switch {
		case chosen:
			options.Seed = seed
		case options.Seed == 0 && named:
			options.Seed = own
		case options.Seed == 0:
			options.Seed = 1
		}
		replay := gotest.Variable(gotest.SeedVariable, strconv.FormatUint(options.Seed, 10))
		s.judge(t, simulator.Run(t.Context(), scenario, options), replay)
	})
}

// forEach loads the sources, starts a simulator, and gives each scenario a subtest.
func (s Suite) forEach(
	t *testing.T, prefix string, sources []string, test func(*testing.T, *scenarios.Simulator, *scenarios.Scenario),
) {
	t.Helper()
	files, err := input.Scripts(sources, scenarios.Names())
	must(t, err)
	if len(files) == 0 {
		t.Fatal("name a script, or a folder of them")
	}
	all := make([]*scenarios.Scenario, len(files))
	mistakes := make([]error, len(files))
	for i, file := range files {
		all[i], mistakes[i] = s.Loader.Load(file)
	}
	must(t, errors.Join(mistakes...))
	s.Config.Kube = cmp.Or(s.Config.Kube, harness.Kube(os.Getenv(gotest.KubeVariable)))
	simulator, err := scenarios.New(s.Config)
	must(t, err)
	defer func() { must(t, simulator.Close()) }()
	for _, scenario := range all {
		t.Run(prefix+scenario.Name(), func(t *testing.T) {
			if why := scenario.Skipped(s.Config); why != "" {
				t.Skip(why)
			}
			for _, warning := range scenario.Warnings() {
				t.Log("warning:", warning)
			}
			test(t, simulator, scenario)
		})
	}
}

// judge reports a run, and fails t if it failed. Replay is the variable that selects the run.
func (s Suite) judge(t *testing.T, result *scenarios.Result, replay string) {
	t.Helper()
	must(t, result.Err)
	run := result.Report()
	run.Replay = gotest.Command(t.Name(), replay)
	if run.Failure == nil {
		t.Log(run.Headline())
	} else {
		var text strings.Builder
		_ = run.WriteFailure(&text) // a Builder never fails
		t.Error(text.String())
	}
	if out := gotest.Out(s.Out); out != "" {
		wrote, err := gotest.WriteFiles(out, t.Name(), run)
		must(t, err)
		t.Log(wrote)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
