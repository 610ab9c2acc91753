package child

import (
	"debug/elf"
	"os"
	"sync"

	"golang.org/x/sys/unix"
)

// askedFor holds each program that has been started, and whether Linux has been asked to cache it.
var askedFor sync.Map

// cacheInHugePages has Linux keep the part of a program's file that is loaded in huge pages. Each
// life then maps it with a few faults instead of hundreds. One life would not repay the copying,
// so this waits for the second. Not every kernel can do it, and errors do not matter.
func cacheInHugePages(path string) {
	if _, started := askedFor.LoadOrStore(path, false); !started || !askedFor.CompareAndSwap(path, false, true) {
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
