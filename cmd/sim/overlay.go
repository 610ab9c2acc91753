package main

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/azsim/azsim/internal/overlay"
)

func newOverlayCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "overlay",
		Short: "Print the path of a build overlay that pins the order of maps",
		Long: `A controller that ranges over a map to send requests does not replay. Built with
this overlay, maps iterate in the same order every time. It is derived from the Go
toolchain of the working directory and kept in the user's cache folder.

The first build with it compiles every package again. Use it for tests only: it
removes the runtime's defence against hash collisions.`,
		Example: `  go test -overlay="$(sim overlay)" ./...`,
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			toolchain, err := overlay.Current(command.Context())
			if err != nil {
				return err
			}
			cache, err := os.UserCacheDir()
			if err != nil {
				return err
			}
			path, err := overlay.Write(toolchain, filepath.Join(cache, "azsim", "overlay"))
			if err != nil {
				return err
			}
			_, err = fmt.Fprintln(command.OutOrStdout(), path)
			return err
		},
	}
}
