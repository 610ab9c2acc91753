// Package batch runs a list of scenarios one after another, against the fake or
// a real subscription, and turns each result into a report.
package batch

import (
	"errors"
	"slices"
	"strings"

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
	jobs, problems := make([]Job, len(expanded)), make([]error, len(expanded))
	for i, source := range expanded {
		jobs[i].Source = source
		jobs[i].Scenario, problems[i] = loader.Load(source)
	}
	jobs, problems = joinManifests(jobs, problems, loader)
	var distinct []error
	for _, err := range problems {
		// A mistake in a --with script would be reported for every scenario.
		if err != nil && !slices.ContainsFunc(distinct, func(seen error) bool { return seen.Error() == err.Error() }) {
			distinct = append(distinct, err)
		}
	}
	if err := errors.Join(distinct...); err != nil {
		return nil, err
	}
	return jobs, nil
}

// joinManifests has the manifests that hold no Cluster, such as a ClusterClass
// or a pool, applied before each manifest that holds one.
func joinManifests(jobs []Job, problems []error, loader scenarios.Loader) (joined []Job, left []error) {
	var parts []string
	for i, job := range jobs {
		if errors.Is(problems[i], input.ErrNoCluster) {
			parts = append(parts, job.Source)
		}
	}
	isCluster := func(job Job) bool { return job.Scenario != nil && job.Scenario.IsManifest() }
	if parts == nil || !slices.ContainsFunc(jobs, isCluster) {
		return jobs, problems
	}
	for i, job := range jobs {
		err := problems[i]
		if isCluster(job) {
			job.Source = strings.Join(append(parts, job.Source), input.Together)
			job.Scenario, err = loader.Load(job.Source)
		}
		if !slices.Contains(parts, job.Source) {
			joined, left = append(joined, job), append(left, err)
		}
	}
	return joined, left
}
