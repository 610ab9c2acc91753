//go:build unix

package serve

import (
	"os/exec"
	"syscall"
)

// detach keeps a command out of reach of the signals that this process's group gets.
func detach(command *exec.Cmd) { command.SysProcAttr = &syscall.SysProcAttr{Setsid: true} }
