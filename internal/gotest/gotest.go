// Package gotest is what simtest and scenariotest share: the variables that
// select a run, the command that replays one, and the files that it leaves.
package gotest

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"

	"github.com/azsim/azsim/internal/format"
	"github.com/azsim/azsim/internal/output"
)

// The environment variables that both packages read.
const (
	SeedVariable = "AZSIM_SEED"
	KubeVariable = "AZSIM_KUBE"
	OutVariable  = "AZSIM_OUT"
)

// Seed returns the seed that the environment chooses, if it chooses one.
func Seed() (seed uint64, chosen bool, err error) {
	text := os.Getenv(SeedVariable)
	if text == "" {
		return 0, false, nil
	}
	if seed, err = strconv.ParseUint(text, 10, 64); err != nil {
		return 0, false, fmt.Errorf("%s=%s: want a whole number", SeedVariable, text)
	}
	return seed, true, nil
}

// Variable returns a shell's assignment of a value to an environment variable.
func Variable(name, value string) string { return name + "=" + format.Command(value) }

// Command returns the shell command that runs one test alone, with these assignments.
func Command(test string, assignments ...string) string {
	if kube := os.Getenv(KubeVariable); kube != "" {
		assignments = append(slices.Clip(assignments), Variable(KubeVariable, kube))
	}
	command := format.Command(slices.Concat([]string{"go", "test"}, thisPackage(), []string{selectTest(test)})...)
	return strings.Join(assignments, " ") + " " + command
}

// thisPackage returns the arguments of `go test` that build the running binary.
func thisPackage() (arguments []string) {
	build, ok := debug.ReadBuildInfo()
	if !ok {
		return []string{"."}
	}
	for _, setting := range build.Settings {
		if setting.Key == "-tags" {
			arguments = append(arguments, "-tags="+setting.Value)
		}
	}
	return append(arguments, cmp.Or(strings.TrimSuffix(build.Path, ".test"), "."))
}

// selectTest returns the flag that runs a test alone.
func selectTest(name string) string {
	const focus = "ginkgo.focus"
	// Under Ginkgo the name is the text of the spec. Package testing allows no space in one.
	if flag.Lookup(focus) != nil && (strings.Contains(name, " ") || !strings.HasPrefix(name, "Test")) {
		return "-" + focus + "=" + regexp.QuoteMeta(name) + "$"
	}
	levels := strings.Split(name, "/")
	for i, level := range levels {
		levels[i] = "^" + regexp.QuoteMeta(level) + "$"
	}
	return "-run=" + strings.Join(levels, "/")
}

// Out returns the folder for a test's files: the environment's, or else the test's own.
func Out(own string) string { return cmp.Or(os.Getenv(OutVariable), own) }

// A Run is a report.Run.
type Run interface {
	WriteTimeline(io.Writer) error
	WriteTrace(io.Writer) error
}

var notInFileName = regexp.MustCompile(`[^\pL\pN_.-]+`)

// WriteFiles puts a run's timeline and trace in a folder, as NAME.html and
// NAME.jsonl, and returns a line that says so.
func WriteFiles(folder, name string, run Run) (string, error) {
	base, err := filepath.Abs(filepath.Join(folder, notInFileName.ReplaceAllString(name, "-")))
	if err != nil {
		return "", err
	}
	err = errors.Join(output.Write(base+".html", 0o666, run.WriteTimeline), output.Write(base+".jsonl", 0o666, run.WriteTrace))
	return fmt.Sprintf("wrote the timeline to %s.html, and the trace to %s.jsonl", base, base), err
}
