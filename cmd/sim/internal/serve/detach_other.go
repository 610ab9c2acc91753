//go:build !unix

package serve

import "os/exec"

func detach(*exec.Cmd) {}
