package scenarios_test

import (
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/network/armnetwork/v8"

	"github.com/azsim/azsim/harness"
	"github.com/azsim/azsim/scenarios"
)

func TestGeneratedScriptsAreValid(t *testing.T) {
	generate, err := scenarios.Loader{}.Generator()
	if err != nil {
		t.Fatal(err)
	}
	for seed := range uint64(60) {
		if _, err := generate(seed); err != nil {
			t.Errorf("seed %d: %v", seed, err)
		}
	}
}

// A lost reply does no lasting harm, so the run must end as its twin does.
func TestTheTwinOfASoundRunAgrees(t *testing.T) {
	pass(t.Context(), t, embedded(t), parse(t, `
apply cluster.yaml
apply pool.yaml WORKERS=1
await ready
fault lost-reply WRITE caller=provider count=1
patch azuremachinepool '{spec: {additionalTags: {team: blue}}}'
await azure virtualMachineScaleSets 'self.tags.team == "blue"'
expect fault lost-reply
twin
`, nil), *seed)
}

// The script plays a careless operator, whose one write fails and is never repeated.
func TestTheTwinShowsWhatAFaultLeftUndone(t *testing.T) {
	loader := scenarios.Loader{Verbs: map[string]scenarios.Verb{"operate": func(w *harness.World, _ []string) error {
		return w.Start("operator", func(p *harness.Process) error {
			tables, err := armnetwork.NewRouteTablesClient("00000000-0000-0000-0000-000000000001", p.AzureCredential(), p.AzureOptions())
			go func() {
				for _, name := range []string{"a", "b"} {
					_, _ = tables.BeginCreateOrUpdate(p.Context(), "g", name, armnetwork.RouteTable{Location: new("eastus")}, nil)
				}
			}()
			return err
		})
	}}}
	scenario, err := loader.Parse("careless.txtar", []byte(`
world bare
outside put resourceGroups/g '{location: eastus}'
fault error PUT routeTables/b status=400
operate
advance 1m
twin
`))
	if err != nil {
		t.Fatal(err)
	}
	result := embedded(t).Run(t.Context(), scenario, scenarios.Options{Seed: 1})
	if want := "same-as-twin: Azure has 1 routeTables, but 2 without faults"; result.Violation == nil || result.Violation.Error() != want {
		t.Errorf("violation = %v, error = %v; want %q", result.Violation, result.Err, want)
	}
}
