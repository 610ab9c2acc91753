package scenarios

import (
	"fmt"
	"strings"

	"github.com/azsim/azsim/harness"
	"github.com/azsim/azsim/internal/faultspec"
	"github.com/azsim/azsim/internal/input"
	"github.com/azsim/azsim/internal/script"
	"github.com/azsim/azsim/scenarios/internal/engine"
	"github.com/azsim/azsim/scenarios/internal/workload"
)

const generatedName = "generated"

// Generator returns the function that makes a seed's scenario: a world, what users
// do to it, and faults of the given kinds in between. No kinds means all. If the
// scripts of l.With say `world bare`, the scenario acts on the objects that they
// apply. docs/generating.md says more.
//
// Like a digest, a seed's scenario is stable for one build.
func (l Loader) Generator(kinds ...harness.FaultKind) (func(seed uint64) (*Scenario, error), error) {
	var options workload.Options
	for _, name := range kinds {
		kind, err := faultspec.Lookup(string(name))
		if err != nil {
			return nil, &input.Error{Cause: err}
		}
		options.Faults = append(options.Faults, kind.Name)
	}
	// With one harmless line of its own, a script holds just what l.With brings.
	with, err := engine.Compile(generatedName+extension, []byte("explored\n"), l.sources())
	if err != nil {
		return nil, err
	}
	if with.Bare {
		options.Own = &workload.Own{Processes: with.Programs, CRDs: with.CRDs, Objects: with.Objects}
	}
	return func(seed uint64) (*Scenario, error) {
		file, err := workload.Generate(seed, options)
		if err != nil {
			return nil, input.Errorf(strings.Join(l.With, ", "), 0, "%w", err)
		}
		file.Summary = fmt.Sprintf("The workload of seed %d.", seed)
		program, err := engine.Compile(generatedName+extension, script.Format(file), l.sources())
		return named(generatedName, program, err)
	}, nil
}
