package main

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/azsim/azsim/cmd/sim/internal/shell"
	"github.com/azsim/azsim/harness"
	"github.com/azsim/azsim/internal/input"
	"github.com/azsim/azsim/scenarios"
)

type shellFlags struct {
	seed              uint64
	kube              string
	defects, envFiles []string
	with              []string
	logs              bool
}

func newShellCommand() *cobra.Command {
	var f shellFlags
	command := &cobra.Command{
		Use:   "shell [NAME | FILE]",
		Short: "Step through a run at a prompt",
		Long: `Take the script language at a prompt, or from a pipe. Time stands still between commands.

A scenario runs first, as far as it passes; undo then goes back through its lines.
A manifest is only applied.`,
		Example: `  sim shell
  sim shell cluster.yaml --env-file values.env
  sim shell out/failures/delete-pool.txtar
  printf 'apply cluster.yaml\nawait ready\nshow azure\n' | sim shell`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: completeScenario,
		RunE:              f.run,
	}
	flags := command.Flags()
	flags.SortFlags = false
	addSeedFlag(command, &f.seed)
	addKubeFlag(command, &f.kube)
	addDefectFlag(command, &f.defects)
	addEnvFileFlag(command, &f.envFiles)
	addWithFlag(command, &f.with)
	flags.BoolVar(&f.logs, "logs", false, "show the controllers' logs on virtual time")
	return command
}

func (f *shellFlags) run(cmd *cobra.Command, args []string) error {
	config, err := f.config(cmd, args)
	if err != nil {
		return err
	}
	if config.Simulator, err = scenarios.New(scenarios.Config{Kube: harness.Kube(f.kube), Progress: cmd.ErrOrStderr()}); err != nil {
		return err
	}
	// Here Ctrl-C ends a command, and not the program.
	interrupts := make(chan os.Signal, 1)
	signal.Notify(interrupts, os.Interrupt)
	defer signal.Stop(interrupts)
	config.Interrupts = interrupts
	ctx, stop := signal.NotifyContext(context.WithoutCancel(cmd.Context()), syscall.SIGTERM, syscall.SIGHUP)
	defer stop()

	err = cmd.Context().Err() // a signal may have come while the API server started
	if err == nil {
		err = shell.Run(ctx, config)
	}
	switch {
	case errors.Is(err, shell.ErrFailed):
		err = errFailed
	case errors.Is(err, shell.ErrRejected):
		err = &input.Error{Cause: err}
	}
	return errors.Join(err, config.Simulator.Close())
}

func (f *shellFlags) config(cmd *cobra.Command, args []string) (config shell.Config, err error) {
	config = shell.Config{Seed: f.seed, Logs: f.logs, In: cmd.InOrStdin(), Out: cmd.OutOrStdout()}
	if cache, err := os.UserCacheDir(); err == nil {
		config.HistoryFile = filepath.Join(cache, "azsim", "shell-history")
	}
	if config.Defects, err = parseDefects(f.defects); err != nil {
		return config, err
	}
	if config.Variables, err = input.Variables(f.envFiles...); err != nil || len(args)+len(f.with) == 0 {
		return config, err
	}
	with, source := f.with, ""
	if len(args) > 0 {
		source = args[0]
	} else { // the last of them stands for the scenario
		with, source = with[:len(with)-1], with[len(with)-1]
	}
	scenario, err := newLoader(cmd, config.Variables, with).Load(source)
	if err != nil {
		return config, err
	}
	printWarnings(cmd, scenario)
	if seed, saved := scenario.Seed(); saved && !cmd.Flags().Changed("seed") {
		config.Seed = seed
	}
	if config.Script = scenario.Script(); scenario.IsManifest() {
		config.Script, err = shell.ApplyOnly(config.Script)
	}
	return config, err
}
