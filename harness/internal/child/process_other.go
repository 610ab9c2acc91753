//go:build !unix

package child

import "syscall"

// No program can be built for these systems.
func ownGroup() *syscall.SysProcAttr { return nil }
