// Package batch runs a list of scenarios one after another, against the fake or
// a real subscription, and turns each result into a report.
package batch

import (
	"errors"
	"os"
	"path/filepath"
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
func Load(sources []string, all bool, variables input.Lookup) ([]Job, error) {
	var expanded []string
	if all {
		expanded = scenarios.Names()
	}
	for _, source := range sources {
		files, err := expand(source)
		if err != nil {
			return nil, err
		}
		expanded = append(expanded, files...)
	}
	var jobs []Job
	var problems []error
	for _, source := range expanded {
		scenario, err := scenarios.Load(source, variables)
		jobs, problems = append(jobs, Job{Source: source, Scenario: scenario}), append(problems, err)
	}
	if err := errors.Join(problems...); err != nil {
		return nil, err
	}
	return jobs, nil
}

func expand(source string) ([]string, error) {
	if info, err := os.Stat(source); err != nil || !info.IsDir() || slices.Contains(scenarios.Names(), source) {
		return []string{source}, nil
	}
	entries, err := os.ReadDir(source)
	if err != nil {
		return nil, input.FileError(source, err)
	}
	var files []string
	for _, entry := range entries {
		if name := entry.Name(); strings.EqualFold(filepath.Ext(name), ".txtar") && !strings.HasPrefix(name, ".") {
			files = append(files, filepath.Join(source, name))
		}
	}
	if len(files) == 0 {
		return nil, input.Errorf(source, 0, "this is a folder, and it holds no .txtar file")
	}
	return files, nil
}
