package mine

import (
	"context"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/azsim/azsim/controllers"
	"github.com/azsim/azsim/scenarios"
)

// The bundled controllers stand in for a provider, set up with exported names only.
func TestProvider(t *testing.T) {
	started := false
	simulator, err := scenarios.New(scenarios.Config{Provider: &scenarios.Provider{
		AddToScheme: controllers.AddToScheme,
		Setup: func(ctx context.Context, mgr manager.Manager, options controllers.Options) error {
			started = true
			return controllers.Setup(ctx, mgr, options)
		},
	}})
	if err != nil {
		t.Fatal(err)
	}
	defer simulator.Close()
	scenario, err := scenarios.Load("machinepool-lifecycle", nil)
	if err != nil {
		t.Fatal(err)
	}
	if result := simulator.Run(t.Context(), scenario, scenarios.Options{Seed: 1}); result.Violation != nil || result.Err != nil || !started {
		t.Errorf("violation %v, error %v, started %t", result.Violation, result.Err, started)
	}
}
