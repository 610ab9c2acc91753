//go:build unix

package envtest

import (
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
)

// A lifeline ties other processes to this one. It is a named pipe that only
// this process holds open for writing, so the kernel closes it however this
// process ends, SIGKILL included.
type lifeline struct {
	folder string
	pipe   *os.File
}

// tied becomes the program, after forking a shell that waits for the pipe to
// close. That shell stays in the program's process group, which keeps the
// program's ID from being given to another process. Opening the pipe both ways
// first keeps the open from blocking if the line is already cut.
const tied = `folder=$1; shift
exec 3<>"$folder/lifeline" 4<"$folder/lifeline" 3>&-
(trap '' TERM; read -r _ <&4; kill -s KILL $$; rm -rf "$folder") >/dev/null 2>&1 &
exec "$@" 4<&-
`

// newLifeline makes a lifeline in folder, which is removed once the line is cut.
func newLifeline(folder string) (*lifeline, error) {
	name := filepath.Join(folder, "lifeline")
	if err := syscall.Mkfifo(name, 0o600); err != nil {
		return nil, &os.PathError{Op: "mkfifo", Path: name, Err: err}
	}
	pipe, err := os.OpenFile(name, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	return &lifeline{folder: folder, pipe: pipe}, nil
}

// command returns a command that runs program for as long as the line holds.
func (l *lifeline) command(program string, args []string) *exec.Cmd {
	command := exec.Command("/bin/sh", append([]string{"-c", tied, "sh", l.folder, program}, args...)...)
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // Ctrl-C is for this process, which may yet need it
	return command
}

func (l *lifeline) cut() error { return l.pipe.Close() }
