package scenarios_test

import (
	"context"
	"flag"
	"os"
	"runtime/debug"
	"strconv"
	"strings"
	"sync"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/azsim/azsim/harness"
	"github.com/azsim/azsim/harness/report"
	"github.com/azsim/azsim/internal/format"
	"github.com/azsim/azsim/scenarios"
)

var seed = flag.Uint64("seed", 1, "the seed of every scenario")

func TestMain(m *testing.M) {
	flag.Parse()
	// A run keeps little of what it allocates, so the default collects far too often.
	debug.SetGCPercent(400)
	if os.Getenv(digestVariable) != "" {
		os.Exit(printDigest())
	}
	status := m.Run()
	for _, simulator := range started {
		if err := simulator.Close(); err != nil {
			status = 1
		}
	}
	os.Exit(status)
}

func TestScenarios(t *testing.T) {
	RegisterFailHandler(Fail)
	suite, reporter := GinkgoConfiguration()
	if *azure != fakeAzure {
		prepareRealAzure(t, &suite)
	}
	RunSpecs(t, "Scenarios", suite, reporter)
}

// The simulators start when first wanted, and last for all the tests.
var (
	started  []*scenarios.Simulator
	embedded = lazySimulator(harness.Embedded)
	envtest  = lazySimulator(harness.Envtest)
)

// fataler is what testing.T and GinkgoT have in common.
type fataler interface {
	Helper()
	Fatalf(format string, args ...any)
}

func lazySimulator(kube harness.Kube) func(fataler) *scenarios.Simulator {
	start := sync.OnceValues(func() (*scenarios.Simulator, error) {
		simulator, err := scenarios.New(scenarios.Config{Kube: kube, Progress: os.Stderr})
		if err == nil {
			started = append(started, simulator)
		}
		return simulator, err
	})
	return func(t fataler) *scenarios.Simulator {
		t.Helper()
		simulator, err := start()
		if err != nil {
			t.Fatalf("starting the %s API server: %v", kube, err)
		}
		return simulator
	}
}

func load(t fataler, source string, variables scenarios.Variables) *scenarios.Scenario {
	t.Helper()
	scenario, err := scenarios.Load(source, variables)
	if err != nil {
		t.Fatalf("%v", err)
	}
	return scenario
}

// pass runs a scenario that must pass. Replay is the arguments of sim run that repeat it.
func pass(
	ctx context.Context, t fataler, simulator *scenarios.Simulator, scenario *scenarios.Scenario, seed uint64, replay ...string,
) *scenarios.Result {
	t.Helper()
	result := simulator.Run(ctx, scenario, scenarios.Options{Seed: seed})
	if result.Err != nil {
		t.Fatalf("%v", result.Err)
	}
	if run := result.Report(); run.Failure != nil {
		if len(replay) > 0 {
			run.Replay = format.Command(append([]string{
				"go", "run", "./cmd/sim", "run", "--seed", strconv.FormatUint(seed, 10),
			}, replay...)...)
		}
		t.Fatalf("%s", failure(run))
	}
	return result
}

func failure(run *report.Run) string {
	var text strings.Builder
	_ = run.WriteFailure(&text) // a Builder does not fail
	return text.String()
}
