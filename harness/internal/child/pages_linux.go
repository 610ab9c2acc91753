package child

import (
	"debug/elf"
	"os"
	"sync"

	"golang.org/x/sys/unix"
)

var inHugePages sync.Map // of paths

// cacheInHugePages asks Linux, once, to keep the part of a program's file that is loaded in huge
// pages. Each life then maps it with a few faults instead of hundreds. That only saves time,
// and not every kernel can do it, so errors do not matter.
func cacheInHugePages(path string) {
	if _, asked := inHugePages.LoadOrStore(path, true); asked {
		return
	}
	file, err := os.Open(path)
	if err != nil {
		return
	}
	defer closeAll(file)
	program, err := elf.NewFile(file)
	if err != nil {
		return
	}
	var loaded uint64
	for _, segment := range program.Progs {
		loaded = max(loaded, segment.Off+segment.Filesz)
	}
	if pages, err := unix.Mmap(int(file.Fd()), 0, int(loaded), unix.PROT_READ|unix.PROT_EXEC, unix.MAP_PRIVATE); err == nil {
		_ = unix.Madvise(pages, unix.MADV_COLLAPSE)
		_ = unix.Munmap(pages)
	}
}
