// Package simtest runs a [harness.World] from `go test`, with package testing or
// with Ginkgo.
//
//	sim := simtest.New(t, harness.Config{CRDs: simtest.CRDs(t, "config/crd"), Scheme: scheme})
//	sim.Explore(t, explore.Options{Last: 200}, func(w *simtest.World) {
//		w.Must(w.Start("operator", start))
//		...
//	})
//
// A failure shows the report that `sim run` gives, with the controllers' logs,
// and the command that replays it. These environment variables are read:
//
//	AZSIM_SEED    run this seed only, and print its whole story
//	AZSIM_FAULTS  the faults of an explored run, one after another with " ; " between
//	AZSIM_KUBE    embedded or envtest, for a Config that names neither
//	AZSIM_OUT     a folder for timelines and traces, in place of Sim.Out
//
// docs/go-library.md is the guide.
package simtest

import (
	"cmp"
	"context"
	"os"
	"slices"

	"github.com/azsim/azsim/harness"
	"github.com/azsim/azsim/harness/explore"
	"github.com/azsim/azsim/harness/trace"
	"github.com/azsim/azsim/internal/gotest"
	"github.com/azsim/azsim/internal/search"
)

// T is the test that a run belongs to: a [testing.TB], or Ginkgo's GinkgoT().
type T interface {
	Name() string
	Helper()
	Cleanup(func())
	Logf(format string, args ...any)
	Fatalf(format string, args ...any)
}

// A Sim runs tests on one set of API servers. Runs take turns.
type Sim struct {
	// Options are those of every run. A Seed of zero means 1. Logs are kept for
	// any run that is reported, whatever Logs says.
	Options harness.Options
	// Out, if set, is a folder. Each run that is reported leaves its timeline and
	// trace there, as TEST.html and TEST.jsonl. A search reports only its failure.
	Out string

	harness *harness.Harness
}

// New starts the API servers, and stops them when t ends.
func New(t T, config harness.Config) *Sim {
	t.Helper()
	config.Kube = cmp.Or(config.Kube, harness.Kube(os.Getenv(gotest.KubeVariable)))
	h, err := harness.New(config)
	if err != nil {
		t.Fatalf("starting the API server: %v", err)
	}
	t.Cleanup(func() {
		if err := h.Close(); err != nil {
			t.Fatalf("stopping the API server: %v", err)
		}
	})
	return &Sim{harness: h}
}

// Run runs test once, in a fresh world, and ends t if it fails.
func (s *Sim) Run(t T, test func(*World)) *harness.Result {
	t.Helper()
	seed, replaying := s.seed(t)
	return s.judge(t, s.run(test, seed, nil, true), nil, replaying)
}

// Explore runs test under many seeds, each with random faults. It shrinks the
// faults of the first failure and ends t with it.
func (s *Sim) Explore(t T, options explore.Options, test func(*World)) *explore.Report {
	t.Helper()
	return s.explore(t, test, func(run explore.Func) (*explore.Report, error) {
		return explore.Seeds(context.Background(), run, options)
	})
}

// ExploreCrashes runs test with a crash of process just before, and then just
// after, each of its writes. It ends t with the first failure.
func (s *Sim) ExploreCrashes(t T, process string, options explore.Options, test func(*World)) *explore.Report {
	t.Helper()
	return s.explore(t, test, func(run explore.Func) (*explore.Report, error) {
		return explore.Crashes(context.Background(), run, process, options)
	})
}

func (s *Sim) explore(t T, test func(*World), find func(explore.Func) (*explore.Report, error)) *explore.Report {
	t.Helper()
	if seed, replaying := s.seed(t); replaying {
		faults, err := parseFaults(os.Getenv(faultsVariable))
		if err != nil {
			t.Fatalf("%s: %v", faultsVariable, err)
		}
		s.judge(t, s.run(test, seed, faults, true), faults, true)
		return &explore.Report{Runs: 1, WriteOrders: 1}
	}
	found, err := find(func(_ context.Context, seed uint64, faults []harness.Fault) *harness.Result {
		return s.run(test, seed, faults, s.Options.Logs)
	})
	if err != nil {
		t.Fatalf("exploring: %v", err)
	}
	if failure := found.Failure; failure != nil {
		result, divergence := failure.Result, failure.Divergence
		if divergence == nil && !hung(result) {
			logged := s.run(test, failure.Seed, failure.Faults, true)
			switch divergence = trace.Diverge(result.Trace, logged.Trace); {
			case divergence != nil:
			case logged.Violation != nil:
				result = logged
			default:
				t.Logf("The failure below may not replay: another run took the same steps, and passed.")
			}
		}
		if divergence != nil {
			t.Logf("The failure below may not replay: %s", explainDivergence(divergence))
		}
		s.judge(t, result, failure.Faults, false)
	}
	t.Logf("%d runs passed, with %d different orders of writes", found.Runs, found.WriteOrders)
	return found
}

// determinismRuns is more than two because a small map comes out in the same
// order more often than not.
const determinismRuns = 10

// CheckDeterminism runs test several times with one seed. If two runs differ, it
// ends t with the first step at which they part, and the likely causes.
func (s *Sim) CheckDeterminism(t T, test func(*World)) {
	t.Helper()
	seed, _ := s.seed(t)
	first := s.run(test, seed, nil, true)
	for i := 1; i < determinismRuns && first.Err == nil && !hung(first); i++ {
		again := s.run(test, seed, nil, true)
		if again.Err != nil {
			s.judge(t, again, nil, false)
		}
		if divergence := trace.Diverge(first.Trace, again.Trace); divergence != nil {
			t.Fatalf("seed %d does not replay: %s", seed, explainDivergence(divergence))
		}
	}
	s.judge(t, first, nil, false)
}

func (s *Sim) run(test func(*World), seed uint64, faults []harness.Fault, logs bool) *harness.Result {
	options := s.Options
	options.Seed, options.Logs, options.Faults = seed, logs, slices.Concat(faults, options.Faults)
	return s.harness.Run(context.Background(), options, func(w *harness.World) error { return play(w, test) })
}

// hung reports whether a run has left goroutines stuck. Running it again would only hang
// again.
func hung(result *harness.Result) bool {
	return result.Violation != nil && result.Violation.Invariant == search.Hang
}
