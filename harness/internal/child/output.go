package child

import (
	"bytes"
	"os"
	"regexp"
	"strings"
)

// An output is a program's standard output and error. It is a file, which unlike
// a pipe never fills, and so never blocks a step.
type output struct {
	file    *os.File
	offset  int64
	partial []byte
	buffer  [32 << 10]byte
}

// newOutput returns an output, and the file for the program to write to.
func newOutput() (*output, *os.File, error) {
	file, err := os.CreateTemp("", "azsim-log-")
	if err != nil {
		return nil, nil, err
	}
	defer os.Remove(file.Name()) //nolint:errcheck // both ends keep it open, and it goes with them
	theirs, err := os.OpenFile(file.Name(), os.O_WRONLY|os.O_APPEND, 0)
	return &output{file: file}, theirs, err
}

// maxRead bounds what one step may log. A program that is stuck in a loop can
// write gigabytes, of which only the end matters.
const maxRead = 4 << 20

// lines returns the whole lines that have been written since it was last called.
// With last, it also returns one that has no end.
func (o *output) lines(last bool) []string {
	for {
		n, _ := o.file.ReadAt(o.buffer[:], o.offset) // the end of the file is the usual error
		o.offset += int64(n)
		o.partial = append(o.partial, o.buffer[:n]...)
		if len(o.partial) > 2*maxRead {
			o.partial = append(o.partial[:0], o.partial[len(o.partial)-maxRead:]...)
		}
		if n < len(o.buffer) {
			break
		}
	}
	end := bytes.LastIndexByte(o.partial, '\n') + 1
	if last {
		end = len(o.partial)
	}
	if end == 0 {
		return nil
	}
	text := strings.ToValidUTF8(string(o.partial[:end]), "\uFFFD")
	o.partial = append(o.partial[:0], o.partial[end:]...)
	return strings.Split(strings.TrimSuffix(text, "\n"), "\n")
}

var (
	// fatalLine starts what the runtime prints as a program dies.
	fatalLine = regexp.MustCompile(`^(panic: |fatal error: |SIG[A-Z]+: )`)
	// busyGoroutine is the header of one that has not blocked.
	busyGoroutine = regexp.MustCompile(`^goroutine \d+ .*\[(running|runnable|syscall)`)
	// frameAddresses differ between builds, and say nothing to a reader.
	frameAddresses = regexp.MustCompile(` (gp|m|mp|fp|sp|pc)=\S+| \+0x[0-9a-f]+`)
)

// splitFatal divides the last lines of a program into its own and the runtime's.
func splitFatal(lines []string) (own []string, fatal string) {
	for i, line := range lines {
		if fatalLine.MatchString(line) {
			return lines[:i], tidyStack(strings.Join(lines[i:], "\n"))
		}
	}
	return lines, ""
}

func tidyStack(stack string) string {
	return strings.TrimSpace(frameAddresses.ReplaceAllString(stack, ""))
}

// culprit picks from a dump the goroutine that keeps a step from ending. The one
// that was running comes first; if that is the agent, another keeps yielding to it.
func culprit(dump string) string {
	for stack := range strings.SplitSeq(dump, "\n\n") {
		if busyGoroutine.MatchString(stack) && !strings.Contains(stack, "internal/lockstep.serve") {
			return stack
		}
	}
	return dump
}
