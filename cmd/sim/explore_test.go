package main

import (
	"bufio"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/azsim/azsim/cmd/sim/internal/campaign"
)

// networkOnly is as short as a scenario can be and still call Azure.
const networkOnly = `apply cluster.yaml
await arm PUT networkSecurityGroups
advance 1m
expect cluster count=1
stop
`

func exploredRuns(t *testing.T, r result) []campaign.Run {
	t.Helper()
	var runs []campaign.Run
	for line := range strings.Lines(r.stdout) {
		var run campaign.Run
		if err := json.Unmarshal([]byte(line), &run); err != nil {
			t.Fatalf("%q: %v", line, err)
		}
		runs = append(runs, run)
	}
	return runs
}

func TestExploreFindsAnUnscriptedBugAndSavesAFileThatReplays(t *testing.T) {
	file := save(t, "network.txtar", networkOnly)
	found := sim(t, "explore", file, "--defect", "retry-after-ignored", "--faults", "throttle", "--fail-fast",
		"--out", beside(file, "found"), "--junit", beside(file, "junit.xml"), "--json").want(t, exitFailed, "1 failed, from 1 cause")
	runs := exploredRuns(t, found)
	last := runs[len(runs)-1]
	if !runs[0].Passed || last.Passed || last.Violation.Invariant != "retry-after" {
		t.Fatalf("want seed 1 to pass, and the last to fail retry-after:\n%s", found.stdout)
	}
	if text := load(t, last.Saved); strings.Count(text, "\nfault ") != 1 || strings.Contains(text, "\nexpect ") {
		t.Errorf("want one fault and no expectation:\n%s", text)
	}
	if report := load(t, beside(file, "junit.xml")); !strings.Contains(report, `type="retry-after"`) {
		t.Errorf("the JUnit report lacks the failure:\n%s", report)
	}
	sim(t, "run", last.Saved).want(t, exitFailed, "retry-after")
}

func TestExploreShardsAddUpToTheWhole(t *testing.T) {
	file := save(t, "network.txtar", networkOnly)
	explore := func(args ...string) (lines []string) {
		r := sim(t, append([]string{"explore", file, "--seeds", "1..4", "--json", "--out", beside(file, "found")}, args...)...)
		for _, run := range exploredRuns(t, r.want(t, exitPassed)) {
			run.WallSeconds = 0
			line, err := json.Marshal(run)
			if err != nil {
				t.Fatal(err)
			}
			lines = append(lines, string(line))
		}
		return lines
	}
	whole, parts := explore("--jobs", "2"),
		slices.Concat(explore("--jobs", "1", "--shard", "1/2"), explore("--jobs", "1", "--shard", "2/2"))
	if diff := cmp.Diff(slices.Sorted(slices.Values(whole)), slices.Sorted(slices.Values(parts))); diff != "" || len(whole) != 4 {
		t.Errorf("%d runs; want 4, and the same from the shards:\n%s", len(whole), diff)
	}
	if _, err := os.Stat(beside(file, "found")); err == nil {
		t.Error("a folder was made though nothing failed")
	}
}

func TestExploreSumsUpWhenInterrupted(t *testing.T) {
	file := save(t, "network.txtar", networkOnly)
	command := simCommand(t, "explore", file, "--time", "1h", "--jobs", "1", "--json", "--out", beside(file, "found"))
	var stderr strings.Builder
	command.Stderr = &stderr
	stdout, err := command.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	records := bufio.NewScanner(stdout)
	records.Scan()
	if err := command.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	for records.Scan() {
		t.Log(records.Text())
	}
	_ = command.Wait() // the status is checked below
	result{status: command.ProcessState.ExitCode(), stderr: stderr.String()}.want(t, exitInterrupted, "no failures", "distinct write order")
}

func TestExploreRefusesBadInputBeforeAnyRun(t *testing.T) {
	file := save(t, "network.txtar", networkOnly)
	sim(t, "explore").want(t, exitBadInput, "--all")
	for text, args := range map[string][]string{
		"ends before it begins": {"--seeds", "9..1"},
		"no shard 3":            {"--shard", "3/2"},
		"--jobs must":           {"--jobs", "0"},
		"unknown fault kind":    {"--faults", "flood"},
		"unknown defect":        {"--defect", "flood"},
		"also an input":         {"--junit", file},
	} {
		sim(t, append([]string{"explore", file}, args...)...).want(t, exitBadInput, text)
	}
	sim(t, "explore", file, "--out", filepath.Join(file, "found")).want(t, exitEnvironment, "cannot write")
}
