package main

import (
	"errors"
	"fmt"
	"os/exec"

	"github.com/spf13/cobra"

	"github.com/azsim/azsim/cmd/sim/internal/serve"
	"github.com/azsim/azsim/internal/input"
)

// maxSpeed keeps a day of wall time within the range of Azure's clock.
const maxSpeed = 10_000

func newServeCommand() *cobra.Command {
	var (
		config  serve.Config
		clock   = "wall"
		envFile string
	)
	command := &cobra.Command{
		Use:   "serve [-- COMMAND [ARG...]]",
		Short: "Serve the fake Azure over HTTPS, to any client",
		Long: `Serve the fake Azure over HTTPS. It forwards nothing.

With a COMMAND, it runs that and exits with its status. The Azure CLI, OpenTofu and
the Azure SDKs are set up for the command alone, and can reach only the fake.

Otherwise it serves until interrupted. Once it listens, it writes the shell lines
that point a client at it: to --env-file, or else to standard output.

Routes under /_sim move its clock, inject faults and show its state; see docs/serve.md.`,
		Example: `  sim serve --speed 100 -- tofu apply

  sim serve --speed 100 --env-file sim.env &
  until [ -f sim.env ]; do sleep 1; done; . ./sim.env
  curl --cacert "$SIM_CA_FILE" -H "Authorization: Bearer $SIM_TOKEN" "$SIM_ARM_URL/_sim/state"`,
		Args: func(command *cobra.Command, args []string) error {
			switch dash := command.ArgsLenAtDash(); {
			case len(args) > 0 && dash != 0:
				return fmt.Errorf("unexpected argument %q; a command to run goes after --", args[0])
			case len(args) == 0 && dash == 0:
				return errors.New("the command after -- is missing")
			}
			return nil
		},
		RunE: func(command *cobra.Command, args []string) error {
			config.Manual = clock == "manual"
			if err := checkServeFlags(config); err != nil {
				return &input.Error{Cause: err}
			}
			return runServe(command, config, envFile, args)
		},
	}
	flags := command.Flags()
	flags.StringVar(&config.Listen, "listen", serve.DefaultListen, "listen on `ADDR`; port 0 is any free one")
	addChoiceFlag(command, &clock, "clock", "with manual, only POST /_sim/clock/advance moves time", "wall", "manual")
	flags.Float64Var(&config.Azure.Speed, "speed", 1, "make Azure's time pass `N` times faster")
	flags.BoolVar(&config.Azure.NoThrottle, "no-throttle", false, "never answer 429 for an empty token bucket")
	flags.StringVar(&envFile, "env-file", "", "write the client's variables to `FILE`")
	flags.Uint64Var(&config.Azure.Seed, "seed", 1, "`N` decides generated IDs and durations")
	flags.IntVar(&config.Azure.CoreQuota, "core-quota", 0, "allow `N` vCPUs per subscription and region (default no quota)")
	flags.IntVar(&config.Azure.PageSize, "page-size", 1000, "put at most `N` items in a page of a list")
	return command
}

func checkServeFlags(config serve.Config) error {
	if _, _, err := serve.SplitListen(config.Listen); err != nil {
		return fmt.Errorf("--listen: %w", err)
	}
	switch azure := config.Azure; {
	case !(azure.Speed > 0 && azure.Speed <= maxSpeed):
		return fmt.Errorf("--speed must be above 0 and at most %d", maxSpeed)
	case azure.CoreQuota < 0:
		return errors.New("--core-quota must not be negative")
	case azure.PageSize < 1:
		return errors.New("--page-size must be at least 1")
	}
	return nil
}

func runServe(command *cobra.Command, config serve.Config, envFile string, client []string) error {
	if len(client) > 0 {
		if _, err := exec.LookPath(client[0]); err != nil {
			return &input.Error{Cause: err}
		}
	}
	server, err := serve.Listen(config)
	if err != nil {
		return err
	}
	if envFile != "" {
		err = server.WriteEnvFile(envFile)
	} else if len(client) == 0 {
		_, err = command.OutOrStdout().Write(server.Environment())
	}
	if err != nil {
		return errors.Join(err, server.Close())
	}
	if len(client) == 0 {
		command.PrintErrf("Serving a fake Azure at %s. Ctrl-C stops it.\n", server.URL)
		return server.Serve(command.Context())
	}
	child := exec.Command(client[0], client[1:]...)
	child.Stdin, child.Stdout, child.Stderr = command.InOrStdin(), command.OutOrStdout(), command.ErrOrStderr()
	status, err := server.Run(command.Context(), child)
	if err == nil && status != 0 {
		return childStatus(status)
	}
	return err
}

// childStatus is what a command returns to make sim exit as its child did, without a word.
type childStatus int

func (s childStatus) Error() string { return fmt.Sprint("exit status ", int(s)) }
