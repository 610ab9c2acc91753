package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/azsim/azsim/internal/input"
)

// The exit statuses.
const (
	exitPassed      = 0
	exitFailed      = 1
	exitBadInput    = 2
	exitEnvironment = 3
	exitInterrupted = 130 // what a shell reports for Ctrl-C
)

// errFailed is what a command returns once it has reported a failed scenario.
var errFailed = errors.New("a scenario failed")

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "sim",
		Short: "Run Kubernetes controllers against a fake Azure, on one virtual clock",
		Long: `sim runs Kubernetes controllers against a fake Azure Resource Manager and a real
Kubernetes API server, on one virtual clock. A seed fixes the order of everything,
so a race that appears once replays for ever.

Exit status: 0 passed, 1 a scenario or invariant failed, 2 bad input,
3 the environment failed, 130 interrupted.`,
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetVersionTemplate("sim {{.Version}}\n")
	root.AddCommand(
		newRunCommand(),
		newExploreCommand(),
		newWorkerCommand(),
		newShellCommand(),
		newServeCommand(),
		newBuildCommand(),
		newListCommand(),
		newCleanupCommand(),
		newOverlayCommand(),
		newVersionCommand(),
	)
	return root
}

// execute runs one command line and returns its exit status.
func execute(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	root := newRootCommand()
	root.SetArgs(append([]string{}, args...)) // cobra reads os.Args when given nil
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	addCompletion(root)

	started := false
	noteStart(root, &started)
	command, err := root.ExecuteContextC(ctx)
	if status, ok := errors.AsType[childStatus](err); ok {
		return int(status)
	}
	switch {
	case err == nil:
		return exitPassed
	case !started: // cobra refused the command, its flags or its arguments
		_, _ = fmt.Fprintf(stderr, "sim: %s\nRun '%s --help' for usage.\n", strings.TrimSpace(err.Error()), command.CommandPath())
		return exitBadInput
	case ctx.Err() != nil && errors.Is(err, context.Canceled):
		_, _ = fmt.Fprintln(stderr, "sim: interrupted")
		return exitInterrupted
	case errors.Is(err, errFailed):
		return exitFailed
	}
	for line := range strings.Lines(strings.TrimSpace(err.Error()) + "\n") {
		_, _ = fmt.Fprint(stderr, "sim: ", line)
	}
	if input.IsError(err) {
		return exitBadInput
	}
	return exitEnvironment
}

// addCompletion adds cobra's own command, which would take an unknown shell for a
// request for help. It has to follow SetOut, as cobra keeps the writer.
func addCompletion(root *cobra.Command) {
	root.InitDefaultCompletionCmd()
	if command, _, err := root.Find([]string{"completion"}); err == nil {
		command.RunE = func(command *cobra.Command, _ []string) error { return command.Help() }
	}
}

// noteStart sets started when any command's own code begins. Cobra's errors have
// no type, so this is what tells a usage error from the others.
func noteStart(command *cobra.Command, started *bool) {
	if run := command.RunE; run != nil {
		command.RunE = func(command *cobra.Command, args []string) error {
			*started = true
			return run(command, args)
		}
	}
	for _, child := range command.Commands() {
		noteStart(child, started)
	}
}
