package child

import (
	"os"
	"runtime"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A handoff lends the simulator's processor to a program for one step. The two never run
// at once, yet Linux would wake each on an idle processor, which is slow to start and has cold
// caches. Every call here only saves time, so its errors do not matter.
type handoff struct {
	pid   int
	last  unix.CPUSet // where the program is allowed to run
	usual unix.CPUSet // and where the simulator is, between steps
}

func newHandoff(pid int) *handoff {
	// A batch process waits for the simulator to block, where another would interrupt its write.
	_ = unix.SchedSetAttr(pid, &unix.SchedAttr{Policy: unix.SCHED_BATCH}, 0)
	h := &handoff{pid: pid}
	_ = unix.SchedGetaffinity(0, &h.usual)
	return h
}

// during keeps the caller and the program on the caller's processor while f runs.
func (h *handoff) during(f func()) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var here unix.CPUSet
	var processor uint32
	_, _, _ = unix.RawSyscall(unix.SYS_GETCPU, uintptr(unsafe.Pointer(&processor)), 0, 0)
	here.Set(int(processor))
	if here != h.last && unix.SchedSetaffinity(h.pid, &here) == nil {
		h.last = here
	}
	if h.usual.Count() > 1 && unix.SchedSetaffinity(0, &here) == nil {
		defer unix.SchedSetaffinity(0, &h.usual) //nolint:errcheck // see above
	}
	f()
}

// awaitBriefly reports whether input comes as soon as it usually does. It does not tell Go that
// the thread is blocked, which would hand the simulator to another thread at every step.
func awaitBriefly(pipe *os.File) bool {
	watched, limit := unix.PollFd{Fd: int32(pipe.Fd()), Events: unix.POLLIN}, unix.NsecToTimespec(int64(5*time.Millisecond))
	ready, _, errno := unix.RawSyscall6(unix.SYS_PPOLL, uintptr(unsafe.Pointer(&watched)), 1, uintptr(unsafe.Pointer(&limit)), 0, 0, 0)
	return errno == 0 && ready > 0
}
