//go:build unix

package main

import (
	"os"
	"runtime"
	"syscall"
)

func peakMiB(state *os.ProcessState) float64 {
	peak := float64(state.SysUsage().(*syscall.Rusage).Maxrss)
	if runtime.GOOS == "darwin" { // which counts bytes, where the others count KiB
		peak /= 1024
	}
	return peak / 1024
}
