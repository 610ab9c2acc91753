//go:build unix

package child

import (
	"errors"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// ownGroup keeps a terminal's Ctrl-C from reaching the program before the simulator.
func ownGroup() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

// blockingPipe is os.Pipe without Go's poller, which would wake two more threads
// at every step of a program.
func blockingPipe() (r, w *os.File, err error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	var ends [2]int
	if err := syscall.Pipe(ends[:]); err != nil {
		return nil, nil, os.NewSyscallError("pipe", err)
	}
	syscall.CloseOnExec(ends[0])
	syscall.CloseOnExec(ends[1])
	return os.NewFile(uintptr(ends[0]), "|0"), os.NewFile(uintptr(ends[1]), "|1"), nil
}

// awaitInput waits until a pipe has something to read, or has been closed. A bubble
// cannot read the wall clock, so this counts the slices of limit that pass in silence.
func awaitInput(pipe *os.File, limit time.Duration) error {
	const slice = 50 * time.Millisecond
	for watched := []unix.PollFd{{Fd: int32(pipe.Fd()), Events: unix.POLLIN}}; limit > 0; {
		switch ready, err := unix.Poll(watched, int(slice.Milliseconds())); {
		case errors.Is(err, unix.EINTR):
		case err != nil || ready > 0:
			return err
		default:
			limit -= slice
		}
	}
	return os.ErrDeadlineExceeded
}
