package main

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/azsim/azsim/internal/format"
	"github.com/azsim/azsim/internal/input"
	"github.com/azsim/azsim/internal/lockstep"
)

// addCoverFlag adds --cover to a command whose RunE is set.
func addCoverFlag(command *cobra.Command) {
	folder, run := command.Flags().String("cover", "", "add the Go coverage data of every program to `DIR`"), command.RunE
	command.RunE = func(cmd *cobra.Command, args []string) error {
		if !cmd.Flags().Changed("cover") {
			return run(cmd, args)
		}
		if *folder == "" || strings.HasPrefix(*folder, "-") {
			return input.Errorf("", 0, "--cover needs the name of a folder")
		}
		if err := checkFolder(*folder, "covmeta"); err != nil {
			return err
		}
		absolute, err := filepath.Abs(*folder)
		if err != nil {
			return err
		}
		defer os.Setenv(lockstep.CoverVariable, lockstep.CoverFolder()) //nolint:errcheck // the value was there before
		if err := os.Setenv(lockstep.CoverVariable, absolute); err != nil {
			return err
		}
		before := countLives(absolute)
		err = run(cmd, args)
		if lives := countLives(absolute) - before; lives > 0 {
			cmd.PrintErrln("coverage:", format.Command("go", "tool", "covdata", "func", "-i", *folder))
		} else if err == nil || errors.Is(err, errFailed) {
			cmd.PrintErrln("warning: no program wrote coverage data; the bundled controllers are linked in, and write none")
		}
		return err
	}
}

// countLives returns the number of programs' lives whose counters are in a folder.
func countLives(folder string) int {
	entries, _ := os.ReadDir(folder) // it need not exist yet
	return len(slices.DeleteFunc(entries, func(entry os.DirEntry) bool { return !strings.HasPrefix(entry.Name(), "covcounters.") }))
}
