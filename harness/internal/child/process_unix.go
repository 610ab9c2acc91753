//go:build unix

package child

import "syscall"

// ownGroup keeps a terminal's Ctrl-C from reaching the program before the simulator.
func ownGroup() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }
