package main

import (
	"errors"
	"io"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/spf13/cobra"
)

// outlastReaders lets a command that has files to write go on to its end when the
// reader of its output leaves, as head does. What it prints after that is dropped.
func outlastReaders(cmd *cobra.Command, _ []string) {
	if !slices.ContainsFunc([]string{"junit", "html", "trace", "update-baseline"}, cmd.Flags().Changed) {
		return
	}
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // not Ignore, which children would inherit
	cmd.SetOut(forgivingPipe(cmd.OutOrStdout()))
	cmd.SetErr(forgivingPipe(cmd.ErrOrStderr()))
}

// forgivingPipe leaves a terminal as it is, so that it is still known for one.
func forgivingPipe(w io.Writer) io.Writer {
	if file, ok := w.(*os.File); ok {
		if info, err := file.Stat(); err == nil && info.Mode()&(os.ModeNamedPipe|os.ModeSocket) != 0 {
			return pipe{file}
		}
	}
	return w
}

type pipe struct{ file *os.File }

func (p pipe) Write(data []byte) (int, error) {
	n, err := p.file.Write(data)
	if errors.Is(err, syscall.EPIPE) {
		return len(data), nil
	}
	return n, err
}
