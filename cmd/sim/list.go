package main

import (
	"encoding/json"
	"fmt"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/azsim/azsim/controllers/defect"
	"github.com/azsim/azsim/scenarios"
)

type listing struct {
	Scenarios []listedScenario `json:"scenarios"`
	Defects   []defect.Defect  `json:"defects"`
}

type listedScenario struct {
	Name    string `json:"name"`
	Summary string `json:"summary"`
}

func newListCommand() *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use:               "list",
		Short:             "List the catalog's scenarios, and the defects that can be switched on",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			list := listing{Defects: defect.All()}
			for _, name := range scenarios.Names() {
				list.Scenarios = append(list.Scenarios, listedScenario{Name: name, Summary: scenarios.Summary(name)})
			}
			if asJSON {
				encoder := json.NewEncoder(cmd.OutOrStdout())
				encoder.SetEscapeHTML(false)
				return encoder.Encode(list)
			}
			table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
			_, _ = fmt.Fprintln(table, "SCENARIO\tSUMMARY") // Flush reports errors
			for _, s := range list.Scenarios {
				_, _ = fmt.Fprintf(table, "%s\t%s\n", s.Name, s.Summary)
			}
			_, _ = fmt.Fprintln(table, "\nDEFECT\tEXPOSED BY\tSUMMARY")
			for _, d := range list.Defects {
				_, _ = fmt.Fprintf(table, "%s\t%s\t%s\n", d.Name, d.Scenario, d.Summary)
			}
			return table.Flush()
		},
	}
	command.Flags().BoolVar(&asJSON, "json", false, "print one JSON object")
	return command
}
