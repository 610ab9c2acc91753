package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/azsim/azsim/cmd/sim/internal/serve"
	"github.com/azsim/azsim/internal/input"
	"github.com/azsim/azsim/internal/output"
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
		Use:   "serve",
		Short: "Serve the fake Azure over HTTPS, to any client",
		Long: `Serve the fake Azure over HTTPS until interrupted. It forwards nothing.

Once it listens, it writes the shell lines that point a client at it: to
--env-file, or else to standard output. Routes under /_sim move its clock,
inject faults and show its state; docs/fakearm.md lists them.`,
		Example: `  sim serve --speed 100 --env-file sim.env &
  until [ -f sim.env ]; do sleep 1; done; . ./sim.env
  curl --cacert "$SIM_CA_FILE" -H "Authorization: Bearer $SIM_TOKEN" "$SIM_ARM_URL/_sim/state"`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			config.Manual = clock == "manual"
			if err := checkServeFlags(config); err != nil {
				return &input.Error{Cause: err}
			}
			return runServe(command, config, envFile)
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

func runServe(command *cobra.Command, config serve.Config, envFile string) error {
	// Every other command reads the file of this flag, so the slip is easily made.
	if output.Occupied(envFile) && !startsWith(envFile, []byte("export SIM_ARM_URL=")) {
		return input.Errorf(envFile, 0, "sim serve writes its --env-file, and did not write this one; name another")
	}
	server, err := serve.Listen(config)
	if err != nil {
		return err
	}
	if envFile != "" {
		err = output.WriteFile(envFile, server.Environment(), 0o600)
	} else {
		_, err = command.OutOrStdout().Write(server.Environment())
	}
	if err != nil {
		return errors.Join(err, server.Close())
	}
	command.PrintErrf("Serving a fake Azure at %s. Ctrl-C stops it.\n", server.URL)
	err = server.Serve(command.Context())
	// A file left behind would tell the next server's clients that it is ready. A
	// link, such as /dev/stdout, is not the server's to remove.
	if info, statErr := os.Lstat(envFile); statErr == nil && info.Mode().IsRegular() && holds(envFile, server.Environment()) {
		err = errors.Join(err, os.Remove(envFile))
	}
	return err
}

func startsWith(path string, prefix []byte) bool {
	data, err := os.ReadFile(path)
	return err == nil && bytes.HasPrefix(data, prefix)
}

func holds(path string, content []byte) bool {
	data, err := os.ReadFile(path)
	return err == nil && bytes.Equal(data, content)
}
