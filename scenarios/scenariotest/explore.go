package scenariotest

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/azsim/azsim/harness"
	"github.com/azsim/azsim/harness/explore"
	"github.com/azsim/azsim/harness/trace"
	"github.com/azsim/azsim/internal/format"
	"github.com/azsim/azsim/internal/gotest"
	"github.com/azsim/azsim/internal/search"
	"github.com/azsim/azsim/scenarios"
)

const scriptVariable = "AZSIM_SCRIPT"

// Explore runs each script under many seeds, each with random faults, until one
// fails. That failure is confirmed, shrunk, and saved as a script. The sources are
// as for [Suite.Run]. A nil Spare in the options spares the stand-ins for kubeadm
// and the kubelets, so that a seed has the faults that it has in `sim explore`.
func (s Suite) Explore(t *testing.T, options explore.Options, sources ...string) {
	t.Helper()
	s.explore(t, "explore-", options, sources, explore.Seeds)
}

// ExploreCrashes is like [Suite.Explore], but crashes a process just before, and
// then just after, each of its writes.
func (s Suite) ExploreCrashes(t *testing.T, process string, options explore.Options, sources ...string) {
	t.Helper()
	crashes := func(ctx context.Context, run explore.Func, options explore.Options) (*explore.Report, error) {
		return explore.Crashes(ctx, run, process, options)
	}
	s.explore(t, "crash-"+process+"-", options, sources, crashes)
}

// A finder is [explore.Seeds], or like it.
type finder func(context.Context, explore.Func, explore.Options) (*explore.Report, error)

// An attempt is one run of a script.
type attempt = search.Attempt[*scenarios.Result]

func (s Suite) explore(t *testing.T, prefix string, options explore.Options, sources []string, find finder) {
	t.Helper()
	if options.Spare == nil {
		options.Spare = search.StandIns()
	}
	s.forEach(t, prefix, sources, func(t *testing.T, simulator *scenarios.Simulator, scenario *scenarios.Scenario) {
		e := &exploration{Suite: s, t: t, simulator: simulator, path: scenario.Name() + ".txtar"}
		e.Loader.With = nil // a case holds those lines, and so does a saved failure
		if saved := os.Getenv(scriptVariable); saved != "" {
			e.replay(saved)
		} else if pursuit := e.find(scenario, options, find); pursuit != nil {
			e.shrink(pursuit, options.ShrinkRuns)
		}
	})
}

// An exploration is that of one script.
type exploration struct {
	Suite
	t         *testing.T
	simulator *scenarios.Simulator
	// path is what reports call the script: its own name, and later the saved file's.
	path string
}

// run runs a case. Its text names its defects, so that shrinking can try it without them.
func (e *exploration) run(c search.Case) (attempt, error) {
	scenario, err := e.Loader.Parse(e.path, c.Text())
	if err != nil {
		return attempt{}, err
	}
	options := e.Options
	options.Seed, options.Defects = c.Seed, nil
	result := e.simulator.Run(e.t.Context(), scenario, options)
	a := attempt{Case: c, Line: result.Line.Number, Fired: search.Fired(result.Faults), Result: result}
	if v := result.Violation; v != nil {
		a.Invariant, a.Message = v.Invariant, v.Message
	}
	return a, result.Err
}

// find returns the first failure, or nil.
func (e *exploration) find(scenario *scenarios.Scenario, options explore.Options, find finder) *search.Pursuit[*scenarios.Result] {
	var defects []string
	for _, name := range e.Options.Defects {
		defects = append(defects, string(name))
	}
	base, err := search.NewCase(scenario.Name(), scenario.Script(), defects)
	must(e.t, err)

	// Package explore knows only of faults. It is stopped at the first failure, which
	// is then pursued here, where the script's lines can be shrunk too.
	var failed attempt
	found, err := find(e.t.Context(), func(_ context.Context, seed uint64, faults []harness.Fault) *harness.Result {
		a, err := search.Runner[*scenarios.Result](e.run).Try(base.With(seed, search.Faults(faults)))
		if err == nil && a.Failed() {
			failed, err = a, a.Result.Violation
		}
		if err != nil {
			return &harness.Result{Seed: seed, Err: err}
		}
		return a.Result.Result
	}, options)
	if failed.Failed() {
		return search.Pursue(failed)
	}
	must(e.t, err)
	e.t.Logf("%d runs passed, with %d different orders of writes", found.Runs, found.WriteOrders)
	return nil
}

// shrink confirms, shrinks, saves and reports a failure.
func (e *exploration) shrink(pursuit *search.Pursuit[*scenarios.Result], runs int) {
	t := e.t
	must(t, pursuit.Confirm(e.run, diverge))
	folder, err := gotest.Out(e.Out), error(nil)
	if folder == "" {
		folder, err = os.MkdirTemp("", "azsim-") // t.TempDir would not outlive the test
		must(t, err)
	}
	e.path, err = filepath.Abs(filepath.Join(folder, pursuit.Best.FileName()))
	must(t, err)
	save := func() error { return pursuit.Best.Case.Save(e.path) }
	must(t, save())
	if err := pursuit.Shrink(e.run, runs, save); err != nil {
		t.Errorf("shrinking: %v", err)
	}

	best := pursuit.Best
	if best.Invariant == search.Nondeterminism {
		t.Logf("The failure below does not replay: %s", best.Message)
	}
	e.judge(t, best.Result, gotest.Variable(scriptVariable, e.path))
	saved := "Saved as " + e.path
	if pursuit.Unfinished != "" {
		saved += " (shrinking is unfinished: " + pursuit.Unfinished + ")"
	}
	for _, line := range best.Case.Commands(e.path) {
		saved += "\n" + format.Printable(line.String())
	}
	t.Log(best.Result.Report().Redact(saved))
}

func diverge(first, second *scenarios.Result) string {
	if divergence := trace.Diverge(first.Trace, second.Trace); divergence != nil {
		return divergence.String()
	}
	return ""
}

// replay runs a saved failure, which names its seed and defects.
func (e *exploration) replay(path string) {
	scenario, err := e.Loader.Load(path)
	must(e.t, err)
	options := e.Options
	options.Seed, _ = scenario.Seed()
	e.judge(e.t, e.simulator.Run(e.t.Context(), scenario, options), gotest.Variable(scriptVariable, path))
}
