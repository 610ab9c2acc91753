//go:build unix

package main

import (
	"errors"
	"os"
	"strings"
	"testing"
)

const idle = "advance 1s\nstop\n"

// No folder can be made below a file, even by root.
func TestNoFolderNeedsToBeWritable(t *testing.T) {
	scenario := save(t, "idle.txtar", idle)
	for _, args := range [][]string{{"version"}, {"explore", scenario, "--seeds=1", "--jobs=1", "--out", t.TempDir()}} {
		command := simCommand(t, args...)
		command.Env = append(os.Environ(), "HOME=/dev/null", "XDG_CACHE_HOME=/dev/null", "TMPDIR=/dev/null")
		finish(t, command).want(t, 0)
	}
}

func TestFilesAreWrittenThoughTheReaderHasLeft(t *testing.T) {
	scenario := save(t, "idle.txtar", idle)
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	command := simCommand(t, "run", scenario, scenario, "--junit", beside(scenario, "junit"), "--trace", beside(scenario, "trace"))
	command.Stdout, command.Stderr = writer, writer
	if err := errors.Join(reader.Close(), command.Run(), writer.Close()); err != nil {
		t.Fatal(err)
	}
	if !strings.Contains(load(t, beside(scenario, "junit")), `tests="2"`) ||
		strings.Count(load(t, beside(scenario, "trace")), "azsim-trace") != 2 {
		t.Error("the files do not hold both runs")
	}
}
