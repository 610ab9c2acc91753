package main

import (
	"context"
	"fmt"
	"os/exec"
	"slices"
	"sync"

	"github.com/azsim/azsim/controllers/defect"
)

const generatedHeader = "| Defect | Seed | Invariant | Seconds to find | CPU-seconds in all | Lines saved |\n|---|---|---|---|---|---|"

// A tally holds what each defect that was found took.
type tally struct {
	mu                         sync.Mutex
	tried                      int
	seeds, finding, cpu, lines []float64
}

func (t *tally) String() string {
	if len(t.seeds) == 0 {
		return fmt.Sprintf("Found none of %d.", t.tried)
	}
	return fmt.Sprintf("Found %d of %d. Their medians: seed %g, %.0f seconds to find, %.0f CPU-seconds in all, %g lines.",
		len(t.seeds), t.tried, median(t.seeds), median(t.finding), median(t.cpu), median(t.lines))
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// generate finds a defect with no scenario. The time to find it is the wall time of the runs
// up to the first failure, on one thread. The CPU time is that of the whole command, confirming
// and shrinking included. The saved file must pass without the defect.
func (c *checker) generate(ctx context.Context, d defect.Defect, costs *tally) (string, error) {
	costs.mu.Lock()
	costs.tried++
	costs.mu.Unlock()
	command := exec.CommandContext(ctx, c.sim, "explore", "--generate", "--defect", string(d.Name),
		"--seeds", fmt.Sprint("1..", c.seeds), "--fail-fast", "--jobs", "1", "--out", c.out, "--json")
	records, err := recordsOf(command)
	if err != nil {
		return "", err
	}
	found, runs, finding := records[len(records)-1], len(records), 0.0
	for _, record := range records {
		finding += record.WallSeconds
	}
	if found.Passed {
		return "", fmt.Errorf("%d seeds passed", runs)
	}
	file, err := readScript(found.Saved)
	if err != nil {
		return "", err
	}
	if err := c.control(ctx, file); err != nil {
		return "", err
	}
	cpu := (command.ProcessState.UserTime() + command.ProcessState.SystemTime()).Seconds()
	costs.mu.Lock()
	defer costs.mu.Unlock()
	costs.seeds, costs.finding = append(costs.seeds, float64(runs)), append(costs.finding, finding)
	costs.cpu, costs.lines = append(costs.cpu, cpu), append(costs.lines, float64(len(file.Lines)))
	return fmt.Sprintf("| `%s` | %d | `%s` | %.0f | %.0f | %d |",
		d.Name, runs, found.Violation.Invariant, finding, cpu, len(file.Lines)), nil
}
