package main

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/azsim/azsim/controllers/defect"
	"github.com/azsim/azsim/harness"
	"github.com/azsim/azsim/internal/input"
	"github.com/azsim/azsim/scenarios"
)

// choice is a flag that takes one of a few words.
type choice struct {
	value   *string
	allowed []string
}

func (c choice) String() string { return *c.value }
func (c choice) Type() string   { return strings.Join(c.allowed, "|") }

func (c choice) Set(value string) error {
	if !slices.Contains(c.allowed, value) {
		return fmt.Errorf("choose one of %s", strings.Join(c.allowed, ", "))
	}
	*c.value = value
	return nil
}

// addChoiceFlag adds a flag whose default is what value holds.
func addChoiceFlag(command *cobra.Command, value *string, name, usage string, allowed ...string) {
	command.Flags().Var(choice{value, allowed}, name, usage)
	_ = command.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(allowed, cobra.ShellCompDirectiveNoFileComp)) // the flag exists
}

func addKubeFlag(command *cobra.Command, kube *string) {
	*kube = string(harness.Embedded)
	addChoiceFlag(command, kube, "kube", "the API server of management clusters", string(harness.Embedded), string(harness.Envtest))
}

func addSeedFlag(command *cobra.Command, seed *uint64) {
	command.Flags().Uint64Var(seed, "seed", 1, "the seed `N`, which fixes the order of everything; a saved failure brings its own")
}

func addEnvFileFlag(command *cobra.Command, files *[]string) {
	command.Flags().StringArrayVar(files, "env-file", nil, "read variables from `FILE`; may be repeated")
}

func addWithFlag(command *cobra.Command, files *[]string) {
	command.Flags().StringArrayVar(files, "with", nil, "put the lines of the script `FILE` before each scenario's own; may be repeated")
}

func newLoader(command *cobra.Command, variables input.Lookup, with []string) scenarios.Loader {
	return scenarios.Loader{Variables: variables, With: with, Progress: command.ErrOrStderr()}
}

func addDefectFlag(command *cobra.Command, names *[]string) {
	command.Flags().StringSliceVar(names, "defect", nil, "switch on the historical bug `NAME` (see sim list); may be repeated")
	var completions []cobra.Completion
	for _, d := range defect.All() {
		completions = append(completions, cobra.CompletionWithDesc(string(d.Name), d.Summary))
	}
	_ = command.RegisterFlagCompletionFunc("defect", cobra.FixedCompletions(completions, cobra.ShellCompDirectiveNoFileComp))
}

func parseDefects(names []string) ([]defect.Name, error) {
	var known []string
	for _, d := range defect.All() {
		known = append(known, string(d.Name))
	}
	var defects []defect.Name
	for _, name := range names {
		if !slices.Contains(known, name) {
			return nil, input.Errorf("", 0, "unknown defect %q (sim list shows them all)%s", name, input.Suggest(name, known))
		}
		defects = append(defects, defect.Name(name))
	}
	return defects, nil
}

func printWarnings(cmd *cobra.Command, scenario *scenarios.Scenario) {
	for _, warning := range scenario.Warnings() {
		cmd.PrintErrln("warning:", warning)
	}
}

// completeScenario offers the catalog, and files when nothing in it fits.
func completeScenario(_ *cobra.Command, _ []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	var completions []cobra.Completion
	for _, name := range scenarios.Names() {
		if strings.HasPrefix(name, typed) {
			completions = append(completions, cobra.CompletionWithDesc(name, scenarios.Summary(name)))
		}
	}
	return completions, cobra.ShellCompDirectiveDefault
}

// program gives the words that start this program, for commands that it prints.
// Under `go run` in a checkout there is no sim on the path.
func program() []string {
	if _, err := os.Stat("cmd/sim/main.go"); err == nil && strings.Contains(os.Args[0], "go-build") {
		return []string{"go", "run", "./cmd/sim"}
	}
	return []string{"sim"}
}
