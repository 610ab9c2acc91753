package simtest

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/azsim/azsim/harness"
	"github.com/azsim/azsim/internal/gotest"
	"github.com/azsim/azsim/internal/script"
)

const (
	faultsVariable = "AZSIM_FAULTS"
	faultSeparator = ";"
)

// seed returns the seed of a single run, and whether the environment chose it.
func (s *Sim) seed(t T) (seed uint64, replaying bool) {
	t.Helper()
	seed, replaying, err := gotest.Seed()
	if err != nil {
		t.Fatalf("%v", err)
	}
	if !replaying {
		seed = cmp.Or(s.Options.Seed, 1)
	}
	return seed, replaying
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
func replayCommand(t T, seed uint64, faults []harness.Fault) string {
	variables := []string{gotest.Variable(gotest.SeedVariable, strconv.FormatUint(seed, 10))}
	if len(faults) > 0 {
		variables = append(variables, gotest.Variable(faultsVariable, formatFaults(faults)))
	}
	return gotest.Command(t.Name(), variables...)
}
