//go:build !unix

package envtest

import (
	"fmt"
	"os/exec"
	"runtime"
)

// A lifeline needs named pipes and a shell. Without one, a killed command would
// leave etcd and kube-apiserver running.
type lifeline struct{}

func newLifeline(string) (*lifeline, error) {
	return nil, fmt.Errorf("envtest is not supported on %s: use the embedded server", runtime.GOOS)
}

func (*lifeline) command(program string, args []string) *exec.Cmd {
	return exec.Command(program, args...)
}
func (*lifeline) cut() error { return nil }
