package main

import (
	"fmt"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/azsim/azsim/internal/input"
	"github.com/azsim/azsim/scenarios/realazure"
)

type cleanupFlags struct {
	realFlags
	envFiles []string
	runID    string
}

func newCleanupCommand() *cobra.Command {
	var f cleanupFlags
	command := &cobra.Command{
		Use:   "cleanup --subscription ID",
		Short: "Delete the resource groups that a killed run left in real Azure",
		Long: `List the resource groups that runs with --azure real have created, and on
confirmation delete those whose run has ended. No other group is touched.`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              f.run,
	}
	f.addLogin(command, "")
	command.Flags().StringArrayVar(&f.envFiles, "env-file", nil, "read the login's variables from `FILE`; may be repeated")
	command.Flags().StringVar(&f.runID, "run", "", "delete the groups of the run with this `ID` alone, even if it may not have ended")
	_ = command.MarkFlagRequired("subscription") // the flag exists
	return command
}

func (f *cleanupFlags) run(cmd *cobra.Command, _ []string) (err error) {
	if f.config.Variables, err = input.Variables(f.envFiles...); err != nil {
		return err
	}
	f.config.Progress = cmd.OutOrStdout()
	subscription, err := realazure.Open(f.config)
	if err != nil {
		return err
	}
	groups, err := subscription.Groups(cmd.Context())
	if err != nil {
		return err
	}

	var doomed []realazure.Group
	table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
	for i, group := range groups {
		if i == 0 {
			_, _ = fmt.Fprintln(table, "ACTION\tRESOURCE GROUP\tLOCATION\tRUN\tSTATE") // Flush reports errors
		}
		action := "keep"
		if f.runID == group.RunID || f.runID == "" && group.Abandoned {
			action, doomed = "delete", append(doomed, group)
		}
		_, _ = fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n", action, group.Name, group.Location, group.RunID, group.State)
	}
	if len(doomed) == 0 {
		_, _ = fmt.Fprintf(table, "Nothing to delete in %s.\n", subscription)
	}
	if err := table.Flush(); err != nil || len(doomed) == 0 {
		return err
	}
	if err := f.confirm(cmd, "Delete these groups, and all that they hold?", "deleted"); err != nil {
		return err
	}
	return subscription.Delete(cmd.Context(), doomed...)
}
