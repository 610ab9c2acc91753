package serve

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"

	"golang.org/x/term"
)

// Run serves for as long as a command runs, and then closes the server. It gives the command
// an environment that leads only to the server, and returns its exit status as a shell would.
//
// Ctx counts only until the command starts. From then on signals are the command's to act on,
// and the server stays while it cleans up.
func (s *Server) Run(ctx context.Context, command *exec.Cmd) (status int, err error) {
	if s.proxy, err = newProxy(command.Stderr); err != nil {
		return 0, errors.Join(err, s.Close())
	}
	serving, stop := context.WithCancel(context.WithoutCancel(ctx))
	served := make(chan error, 1)
	go func() { served <- s.Serve(serving) }()
	defer func() {
		stop()
		err = errors.Join(err, <-served)
	}()

	azConfig := filepath.Join(s.folder(), "az")
	command.Env = s.commandEnvironment(command.Environ(), azConfig)
	if err := s.configureAz(ctx, azConfig, command.Env); err != nil {
		return 0, fmt.Errorf("configuring the Azure CLI: %w", err)
	}
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer signal.Stop(signals)
	if err := ctx.Err(); err != nil {
		return 0, err
	}
	if status, err = wait(command, signals); err != nil {
		return 0, err
	}
	for _, gap := range s.azure.Gaps() {
		if gap.Stored {
			s.proxy.notes.Printf("stored as sent, because the fake does not model it: %q", gap.What)
		} else {
			s.proxy.notes.Printf("refused, because the fake does not model it: %q", gap.What)
		}
	}
	return status, nil
}

// wait starts a command and passes signals on to it until it ends.
func wait(command *exec.Cmd, signals <-chan os.Signal) (status int, err error) {
	if err := command.Start(); err != nil {
		return 0, err
	}
	ended := make(chan error, 1)
	go func() { ended <- command.Wait() }()
	for {
		select {
		case received := <-signals:
			// A terminal sends Ctrl-C to the command too, and OpenTofu takes a second for "abort".
			if received != os.Interrupt || !term.IsTerminal(int(os.Stdin.Fd())) && !term.IsTerminal(int(os.Stderr.Fd())) {
				_ = command.Process.Signal(received) // it may just have ended
			}
		case err := <-ended:
			if command.ProcessState == nil {
				return 0, err
			}
			if how, ok := command.ProcessState.Sys().(syscall.WaitStatus); ok && how.Signaled() {
				return 128 + int(how.Signal()), nil
			}
			return command.ProcessState.ExitCode(), nil
		}
	}
}
