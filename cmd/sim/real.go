package main

import (
	"bufio"
	"fmt"
	"os"
	"os/signal"
	"regexp"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/azsim/azsim/cmd/sim/internal/batch"
	"github.com/azsim/azsim/internal/input"
	"github.com/azsim/azsim/scenarios/realazure"
)

const (
	azureFake = "fake"
	azureReal = "real"
)

type realFlags struct {
	azure, location string
	yes             bool
	config          realazure.Config
}

func (f *realFlags) add(command *cobra.Command) {
	f.azure = azureFake
	addChoiceFlag(command, &f.azure, "azure", "real spends money: see docs/real-azure.md", azureFake, azureReal)
	f.addLogin(command, "with --azure real: ")
	flags := command.Flags()
	flags.StringVar(&f.location, "location", "", "with --azure real: the region `NAME`, such as eastus")
	flags.IntVar(&f.config.MaxInstances, "max-instances", realazure.DefaultMaxInstances,
		"with --azure real: refuse to have more than `N` virtual machines")
	flags.DurationVar(&f.config.MaxTime, "max-time", realazure.DefaultMaxTime,
		"with --azure real: end a scenario, and clean up, after this long")
}

func (f *realFlags) addLogin(command *cobra.Command, when string) {
	command.Flags().StringVar(&f.config.Subscription, "subscription", "", when+"the subscription's `ID`")
	addChoiceFlag(command, &f.config.Credential, "credential", when+"log in by `KIND`: "+strings.Join(realazure.Credentials(), ", "),
		realazure.Credentials()...)
	command.Flags().BoolVar(&f.yes, "yes", false, when+"do not ask for confirmation")
}

var regionName = regexp.MustCompile(`^[a-z][a-z0-9]*$`)

// configure points a batch at real Azure if the flags say so. It returns the
// variables for manifests, in which the flags outrank the environment.
func (f *realFlags) configure(cmd *cobra.Command, b *batch.Batch, variables input.Lookup) (input.Lookup, error) {
	if f.azure != azureReal {
		for _, name := range []string{"subscription", "location", "credential", "max-instances", "max-time"} {
			if cmd.Flags().Changed(name) {
				return nil, input.Errorf("", 0, "--%s means nothing without --azure real", name)
			}
		}
		return variables, nil
	}
	switch {
	case f.config.Subscription == "" || f.location == "":
		return nil, input.Errorf("", 0, "--azure real needs --subscription and --location; they are never taken from the environment")
	case !regionName.MatchString(f.location):
		return nil, input.Errorf("", 0, "--location takes a region's short name, such as westeurope, and not %q", f.location)
	case f.config.MaxInstances < 1 || f.config.MaxTime <= 0:
		return nil, input.Errorf("", 0, "--max-instances and --max-time must be above zero")
	}
	f.config.Variables, f.config.Progress = variables, b.Progress
	subscription, err := realazure.Open(f.config)
	if err != nil {
		return nil, err
	}
	// A closed pipe, as after `| head`, must not end the program before cleanup.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	b.Options.Location = f.location
	b.Real = &batch.Real{Subscription: subscription, Confirm: func(plan string) error {
		cmd.PrintErrf("\n%s\n\n", plan)
		return f.confirm(cmd, "Create these resources?", "created")
	}}
	return input.Overlay(map[string]string{"AZURE_SUBSCRIPTION_ID": f.config.Subscription, "AZURE_LOCATION": f.location}, variables), nil
}

// confirm takes a yes only from --yes or from a person: piped input may have
// been meant for something else.
func (f *realFlags) confirm(cmd *cobra.Command, question, undone string) error {
	if f.yes {
		return nil
	}
	if file, ok := cmd.InOrStdin().(*os.File); !ok || !term.IsTerminal(int(file.Fd())) {
		return input.Errorf("", 0, "nothing was %s: there is no terminal to confirm at, so --yes is needed", undone)
	}
	cmd.PrintErrf("%s Type yes to go on: ", question)
	answer := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(cmd.InOrStdin()).ReadString('\n')
		answer <- strings.TrimSpace(line)
	}()
	select {
	case <-cmd.Context().Done():
		return fmt.Errorf("nothing was %s: %w", undone, cmd.Context().Err())
	case line := <-answer:
		if !strings.EqualFold(line, "yes") {
			return input.Errorf("", 0, "not confirmed, so nothing was %s", undone)
		}
		return nil
	}
}
