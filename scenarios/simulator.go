package scenarios

import (
	"context"
	"io"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/azsim/azsim/controllers"
	"github.com/azsim/azsim/controllers/defect"
	"github.com/azsim/azsim/harness"
	"github.com/azsim/azsim/harness/trace"
	"github.com/azsim/azsim/scenarios/internal/engine"
)

// Config describes a [Simulator]. The zero value runs the bundled provider on
// the embedded API server.
type Config struct {
	// Kube is the API server of management clusters.
	Kube harness.Kube
	// Progress is told of slow set-up, such as a download. Nil means silence.
	Progress io.Writer
	// Provider takes the place of the bundled one.
	Provider *Provider
}

// A Provider is a Cluster API infrastructure provider for Azure. It runs as the
// process "provider", and is held to the same invariants as the bundled one.
type Provider struct {
	// Setup adds its controllers to a manager, at every start of the process.
	// The options hold its way to Azure and to workload clusters.
	// [controllers.Setup] is the bundled provider's.
	Setup func(context.Context, manager.Manager, controllers.Options) error
	// AddToScheme registers its Go types, beside Cluster API's and the built-in
	// ones. Nil means [controllers.AddToScheme].
	AddToScheme func(*runtime.Scheme) error
	// CRDs are served too, and replace the bundled ones of the same name. Those of
	// the kinds that Cluster API refers to need its contract label.
	CRDs []*apiextensionsv1.CustomResourceDefinition
	// WithoutASO leaves out the stand-in for the Azure Service Operator.
	WithoutASO bool
	// ManagerOptions returns the options of its manager, at every start of the
	// process. A nil Scheme in them means the one that AddToScheme fills. Nil means
	// controller-runtime's defaults.
	ManagerOptions func() manager.Options
}

// A Simulator runs scenarios, one at a time, each in a fresh world. Making one
// starts an API server, so keep it for many runs.
type Simulator struct{ engine *engine.Engine }

// New starts a simulator. Close it when done.
func New(config Config) (*Simulator, error) {
	e, err := engine.New(config.Kube, config.Progress, (*engine.Provider)(config.Provider))
	if err != nil {
		return nil, err
	}
	return &Simulator{e}, nil
}

// Close stops the API server.
func (s *Simulator) Close() error { return s.engine.Close() }

// Options describe one run.
type Options struct {
	// Seed is used as it is, even if the scenario names another.
	Seed uint64
	// Defects are switched on beside the scenario's own.
	Defects []defect.Name
	// Settings are NAME=VALUE, as for the command set, and override the
	// scenario's opening ones.
	Settings []string
	// Observe is told of each event as it happens. It must not block. Each line
	// of the script is a note that starts with "> ".
	Observe func(trace.Event)
	// Logs adds what controllers log to the trace.
	Logs bool
	// Real, if set, runs the scenario against real Azure on the wall clock.
	// Nothing here guards or cleans up a subscription, as sim run does.
	Real *harness.RealAzure
	// Subscription and Location, if set, replace those of every object applied.
	Subscription, Location string
	// Invariants returns further invariants. It is called as each run begins, so
	// whatever they remember can live inside it.
	Invariants func(*harness.World) []harness.Invariant
	// WithoutInvariants names standing invariants that the run is not held to.
	WithoutInvariants []string
}

// Result is what came of a run. It passed if Violation and Err are both nil. A
// line that failed is a violation of "expectation".
type Result struct {
	*harness.Result
	// Scenario is the scenario's name.
	Scenario string
	// Defects were switched on, by the scenario or by the options.
	Defects []defect.Name
	// Line was running when the run failed. It is zero if the script had ended.
	Line Line
	// Pending lists what had yet to happen when the run failed.
	Pending []string
	// Machines are those at the end or, if none was left, when last all were ready.
	Machines []Machine
	// Skipped is why the scenario was not run, as [Scenario.Skipped] gives it.
	Skipped string
}

// A Machine is one of Cluster API's, or a Node of an AKS pool.
type Machine struct {
	// Cluster is the name of its Cluster, and Name its own.
	Cluster, Name string
	// Owner is its control plane, pool or machine set.
	Owner string
	// Node is the name of its Node, if it has one. Phase is its status.phase.
	Node, Phase string
	// Ready says whether its Node is.
	Ready bool
}

// Run runs a scenario. After its last line faults stop, and the world must come to rest.
func (s *Simulator) Run(ctx context.Context, scenario *Scenario, options Options) *Result {
	return newResult(scenario, s.engine.Run(ctx, scenario.program, engine.Options(options)))
}

func newResult(scenario *Scenario, outcome *engine.Outcome) *Result {
	result := &Result{
		Result: outcome.Result, Scenario: scenario.name, Defects: outcome.Defects, Line: Line(outcome.Line), Pending: outcome.Pending,
		Skipped: outcome.Skipped,
	}
	for _, m := range outcome.Machines {
		result.Machines = append(result.Machines, Machine{
			Cluster: m.Cluster, Name: m.Name, Owner: m.Owner, Node: m.Node, Phase: m.Phase, Ready: m.Ready,
		})
	}
	return result
}
