package scenarios_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/azsim/azsim/controllers"
	"github.com/azsim/azsim/harness"
	"github.com/azsim/azsim/internal/input"
	"github.com/azsim/azsim/scenarios"
	"github.com/azsim/azsim/scenarios/scenariotest"
)

// TestVerbs runs the scripts with which the language tests itself.
func TestVerbs(t *testing.T) {
	scenariotest.Suite{Options: scenarios.Options{Seed: *seed}}.Run(t, "testdata")
}

func run(t *testing.T, text string) *scenarios.Result {
	t.Helper()
	return embedded(t).Run(t.Context(), parse(t, text, nil), scenarios.Options{Seed: *seed})
}

func TestAFailureSaysWhatIsSo(t *testing.T) {
	result := embedded(t).Interact(t.Context(), parse(t, "apply cluster.yaml\napply pool.yaml\nawait azure resourceGroups", nil),
		scenarios.Options{Seed: *seed}, nil, func(s *scenarios.Session) error {
			for _, test := range [][2]string{
				{"expect machinepool 'self.spec.replicas == 3'", "machinepool/demo-mp-0 (spec.replicas is 2)"},
				{"expect machinepool count=0", "found 1; want 0: machinepool/demo-mp-0"},
				{"expect machinepool/other", "nothing matches; want at least 1"},
				{"expect machinepool 'self.spec.replicas > \"two\"'", "no such overload"},
				{"expect azure resourceGroups 'self.location == \"mars\"'", `resourceGroups/demo (location is "eastus")`},
				{"expect arm PUT resourceGroups count>=2", "requests that match: 1, at "},
				{"expect node in=elsewhere", `no cluster "elsewhere" is running`},
				{"expect ready", "cluster/demo"},
				{"expect gone", "cluster/demo still exists"},
				{"await arm DELETE within=2s", "timed out after 2s: requests that match: 0"},
				{"await ready within=1s", "timed out after 1s"},
				{"settle within=1s", "timed out after 1s"},
				{"delete machine/other", "nothing matches machine/other"},
				{"scale azurecluster 3", "it has no spec.replicas"},
				{"patch azurecluster '{spec: {location: westus}}'", "spec.location"},
				{"patch azurecluster '{status: {ready: true}}'", "subresource=status"},
				{"start provider", "provider is already running"},
				{"outside put Microsoft.Network/routeTables/a '{location: eastus}' group=none", "404 ResourceGroupNotFound"},
			} {
				if _, err := s.Do(test[0]); err == nil || !strings.Contains(err.Error(), test[1]) {
					t.Errorf("%s gave %v; want an error with %q", test[0], err, test[1])
				}
			}
			return s.Failure()
		})
	if result.Violation != nil || result.Err != nil {
		t.Error(result.Violation, result.Err)
	}
}

func TestAFailedRunNamesTheWritesThatKeepFailing(t *testing.T) {
	for fault, want := range map[string]string{
		"error PUT virtualNetworks status=400": "writes in a row were refused, the last with 400 Lasting",
		"fail PUT virtualNetworks":             "operations in a row have failed, the last with Lasting",
	} {
		result := run(t, "fault error PUT resourceGroups status=400 code=Passing count=2\nfault "+
			fault+" code=Lasting\napply cluster.yaml\nawait ready within=5m")
		got := slices.DeleteFunc(result.Pending, func(line string) bool { return !strings.Contains(line, " in a row ") })
		if len(got) != 1 || !strings.HasPrefix(got[0], "virtualNetworks/") || !strings.Contains(got[0], want) {
			t.Errorf("%s gave %q; want the virtual network alone, with %q", fault, got, want)
		}
	}
}

func TestAFailedRunNamesItsLineAndWhatWasPending(t *testing.T) {
	result := run(t, "crash aso\napply cluster.yaml\n\nawait ready within=1m\nadvance 1h")
	if want := (scenarios.Line{File: "test.txtar", Number: 4, Text: "await ready within=1m"}); result.Line != want {
		t.Errorf("Line = %v; want %v", result.Line, want)
	}
	if !errors.Is(result.Violation, harness.ErrTimeout) ||
		!strings.HasSuffix(result.Violation.Message, "(down: aso)") || !slices.Contains(result.Pending, "aso: down") {
		t.Errorf("Violation = %v, Pending = %q; want a time-out with aso down", result.Violation, result.Pending)
	}
}

func TestOnlyRequireIsHeldAgainstAnExploredRun(t *testing.T) {
	for text, wantLine := range map[string]int{
		"explored\nexpect cluster\nrequire cluster count=0":  0,
		"explored\nexpect cluster\nrequire cluster":          3,
		"explored\nawait cluster within=1s\nrequire cluster": 0,
		"expect cluster\nrequire cluster":                    1,
	} {
		if result := run(t, text); result.Err != nil || result.Line.Number != wantLine || (result.Violation != nil) != (wantLine != 0) {
			t.Errorf("%q failed at line %d with %v, %v; want line %d", text, result.Line.Number, result.Violation, result.Err, wantLine)
		}
	}
}

func TestTheWorldMustComeToRestAfterTheLastLine(t *testing.T) {
	// A pool whose Cluster has no infrastructure can never be ready.
	const text = "apply cluster.yaml\npatch cluster '{spec: {paused: true}}'\ndelete azurecluster\npatch cluster '{spec: {paused: false}}'\n"
	if result := run(t, text); result.Violation == nil || result.Violation.Invariant != "converges" || result.Line != (scenarios.Line{}) {
		t.Errorf("Violation = %v at %v; want converges, after the script", result.Violation, result.Line)
	}
	if result := run(t, text+"stop"); result.Violation != nil {
		t.Errorf("with stop, Violation = %v", result.Violation)
	}
}

func TestAManifestThatOnlyTheServerRefusesIsBadInput(t *testing.T) {
	result := run(t, "apply a.yaml NAME=Not_A_Name\n-- a.yaml --\n"+configMap)
	if !input.IsError(result.Err) || !strings.HasPrefix(result.Err.Error(), "test.txtar:6: ") || result.Violation != nil {
		t.Errorf("Err = %v, Violation = %v; want an input error at line 6", result.Err, result.Violation)
	}
}

func TestAProviderOfOnesOwn(t *testing.T) {
	var starts atomic.Int32
	for _, test := range []struct {
		name   string
		setup  func(context.Context, manager.Manager, controllers.Options) error
		passes bool
	}{
		{"one that works passes", func(ctx context.Context, mgr manager.Manager, options controllers.Options) error {
			starts.Add(1)
			options.Intervals.Debounce = -1 // only the bundled provider is held to debouncing
			return controllers.Setup(ctx, mgr, options)
		}, true},
		{"one that does nothing fails", func(context.Context, manager.Manager, controllers.Options) error { return nil }, false},
	} {
		t.Run(test.name, func(t *testing.T) {
			simulator, err := scenarios.New(scenarios.Config{
				Provider: &scenarios.Provider{Setup: test.setup, AddToScheme: controllers.AddToScheme},
			})
			if err != nil {
				t.Fatal(err)
			}
			defer func() { _ = simulator.Close() }()
			if test.passes {
				pass(t.Context(), t, simulator, load(t, lifecycle, nil), *seed)
			} else if result := simulator.Run(t.Context(), load(t, lifecycle, nil),
				scenarios.Options{}); result.Line.Text != "await ready" {
				t.Errorf("it failed at %v with %v; want await ready", result.Line, result.Violation)
			}
		})
	}
	if starts.Load() != 1 {
		t.Errorf("Setup was called %d times; want 1", starts.Load())
	}
}
