package simtest

import (
	"cmp"
	"flag"
	"os"
	"regexp"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"

	"github.com/azsim/azsim/harness"
	"github.com/azsim/azsim/internal/format"
	"github.com/azsim/azsim/internal/script"
)

const (
	seedVariable   = "AZSIM_SEED"
	faultsVariable = "AZSIM_FAULTS"
	kubeVariable   = "AZSIM_KUBE"

	faultSeparator = ";"
)

// seed returns the seed of a single run, and whether the environment chose it.
func (s *Sim) seed(t T) (seed uint64, replaying bool) {
	t.Helper()
	text := os.Getenv(seedVariable)
	if text == "" {
		return cmp.Or(s.Options.Seed, 1), false
	}
	seed, err := strconv.ParseUint(text, 10, 64)
	if err != nil {
		t.Fatalf("%s=%s: want a whole number", seedVariable, text)
	}
	return seed, true
}

func formatFaults(faults []harness.Fault) string {
	lines := make([]string, len(faults))
	for i, fault := range faults {
		lines[i] = script.Join(fault.Words())
	}
	return strings.Join(lines, " "+faultSeparator+" ")
}

func parseFaults(text string) (faults []harness.Fault, err error) {
	words, err := script.SplitLine(text)
	for err == nil && len(words) > 0 {
		end := slices.Index(append(words, faultSeparator), faultSeparator)
		var fault harness.Fault
		fault, err = harness.ParseFault(words[:end])
		faults, words = append(faults, fault), words[min(end+1, len(words)):]
	}
	return faults, err
}

// replayCommand returns the shell command that runs one seed of one test again.
func (s *Sim) replayCommand(t T, seed uint64, faults []harness.Fault) string {
	variables := seedVariable + "=" + strconv.FormatUint(seed, 10)
	if len(faults) > 0 {
		variables += " " + faultsVariable + "=" + format.Command(formatFaults(faults))
	}
	if s.kube != "" && os.Getenv(kubeVariable) != "" {
		variables += " " + kubeVariable + "=" + string(s.kube)
	}
	return variables + " " + format.Command(slices.Concat([]string{"go", "test"}, thisPackage(), selectTest(t))...)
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

// selectTest returns the flag that runs t alone.
func selectTest(t T) []string {
	const focus = "ginkgo.focus"
	// Under Ginkgo the name is the text of the spec. Package testing allows no space in one.
	if flag.Lookup(focus) != nil && (strings.Contains(t.Name(), " ") || !strings.HasPrefix(t.Name(), "Test")) {
		return []string{"-" + focus + "=" + regexp.QuoteMeta(t.Name()) + "$"}
	}
	levels := strings.Split(t.Name(), "/")
	for i, level := range levels {
		levels[i] = "^" + regexp.QuoteMeta(level) + "$"
	}
	return []string{"-run=" + strings.Join(levels, "/")}
}
