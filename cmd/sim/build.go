package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/azsim/azsim/internal/lockstep"
)

func newBuildCommand() *cobra.Command {
	var file string
	command := &cobra.Command{
		Use:   "build -o FILE PACKAGE [-- GO-BUILD-FLAG...]",
		Short: "Build a controller's own main package to run in the simulation",
		Long: `Builds a main package, in any Go module, as a program that runs on the virtual
clock. Neither its source nor its go.mod is touched. A script runs the result with
a program or an install line; it does not run by itself.

The module's own toolchain is used, which must be Go 1.26 or 1.27. The first build
compiles every package that the program imports, and can take minutes. Go's build
cache keeps them for the next.`,
		Example: `  sim build -o bin/manager ./cmd
  sim build -o bin/manager ./cmd -- -tags=enterprise -ldflags='-X main.version=1.2'`,
		Args: func(command *cobra.Command, args []string) error {
			if dash := command.ArgsLenAtDash(); dash != 1 && (dash >= 0 || len(args) != 1) {
				return errors.New("name one package; flags for go build go after --")
			}
			if file == "" {
				return errors.New("name the file to write, with -o")
			}
			return nil
		},
		RunE: func(command *cobra.Command, args []string) error {
			return lockstep.Build{Package: args[0], Flags: args[1:], Progress: command.ErrOrStderr()}.To(command.Context(), file)
		},
	}
	command.Flags().StringVarP(&file, "output", "o", "", "write the program to `FILE`")
	return command
}
