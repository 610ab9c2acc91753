// Package batch runs a list of scenarios one after another, against the fake or
// a real subscription, and turns each result into a report.
package batch

import (
	"errors"
	"slices"

	"github.com/azsim/azsim/internal/input"
	"github.com/azsim/azsim/scenarios"
)

// A Job is a scenario, and the name or path that loads it again.
type Job struct {
	Source   string
	Scenario *scenarios.Scenario
}

// Load checks every scenario before any runs. A source is a name in the catalog,
// a file, or a folder, which stands for its .txtar files. With all, the whole
// catalog comes first. Every error is or wraps an *input.Error.
func Load(sources []string, all bool, loader scenarios.Loader) ([]Job, error) {
	expanded, err := input.Scripts(sources, scenarios.Names())
	if err != nil {
		return nil, err
	}
	if all {
		expanded = append(scenarios.Names(), expanded...)
	}
	var jobs []Job
	var problems []error
	for _, source := range expanded {
		scenario, err := loader.Load(source)
		jobs = append(jobs, Job{Source: source, Scenario: scenario})
		// A mistake in a --with script would be reported for every scenario.
		if err != nil && !slices.ContainsFunc(problems, func(seen error) bool { return seen.Error() == err.Error() }) {
			problems = append(problems, err)
		}
	}
	if err := errors.Join(problems...); err != nil {
		return nil, err
	}
	return jobs, nil
}
