package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"

	"github.com/azsim/azsim/controllers/defect"
	"github.com/azsim/azsim/harness/report"
	"github.com/azsim/azsim/internal/format"
	"github.com/azsim/azsim/internal/input"
	"github.com/azsim/azsim/internal/script"
)

// mostFaults is the most fault lines that a saved failure may keep.
const mostFaults = 5

type checker struct {
	sim, scenario, out string
	seeds, replays     int
	envtest            bool
	reasons            map[defect.Name]reason
}

// A reason is the way in which a defect makes its scenario fail.
type reason struct {
	invariant string
	message   *regexp.Regexp
}

func (r reason) explains(v *report.Violation) bool {
	return v.Invariant == r.invariant && r.message.MatchString(v.Message)
}

func (c *checker) readReasons(path string) error {
	file, err := readScript(path)
	if err != nil {
		return err
	}
	c.reasons = map[defect.Name]reason{}
	for _, line := range file.Lines {
		if len(line.Args) != 2 {
			return input.Errorf(path, line.Number, "want DEFECT INVARIANT PATTERN")
		}
		if _, err := defect.Parse(line.Verb); err != nil {
			return &input.Error{File: path, Line: line.Number, Cause: err}
		}
		message, err := regexp.Compile(line.Args[1])
		if err != nil {
			return &input.Error{File: path, Line: line.Number, Cause: err}
		}
		c.reasons[defect.Name(line.Verb)] = reason{line.Args[0], message}
	}
	for _, d := range defect.All() {
		if _, stated := c.reasons[d.Name]; !stated {
			return input.Errorf(path, 0, "no reason is stated for %s", d.Name)
		}
	}
	return nil
}

func readScript(path string) (*script.File, error) {
	data, err := input.Read(path)
	if err != nil {
		return nil, err
	}
	return script.Parse(path, data)
}

// search finds a seed on which the defect alone makes its scenario fail.
func (c *checker) search(ctx context.Context, d defect.Defect) (string, error) {
	want, other := c.reasons[d.Name], ""
	for seed := 1; seed <= c.seeds; seed++ {
		run := []string{"run", d.Scenario, "--seed", strconv.Itoa(seed)}
		with, _, err := c.last(ctx, append(run, "--defect", string(d.Name))...)
		if err != nil {
			return "", err
		}
		if with.Passed {
			continue
		}
		if !want.explains(with.Violation) {
			other = cmp.Or(other, fmt.Sprintf("; seed %d failed with %s", seed, describe(with)))
			continue
		}
		without, _, err := c.last(ctx, run...)
		if err != nil {
			return "", err
		}
		if !without.Passed {
			return "", fmt.Errorf("%s fails on seed %d without the defect too: %s", d.Scenario, seed, describe(without))
		}
		return fmt.Sprintf("ok   %-27s %s on seed %d: %s", d.Name, d.Scenario, seed, want.invariant), nil
	}
	return "", fmt.Errorf("none of %d seeds of %s failed with %s: %s%s", c.seeds, d.Scenario, want.invariant, want.message, other)
}

const tableHeader = "| Defect | Scenario | Invariant | Seeds needed | Fault lines |\n|---|---|---|---|---|"

// explore finds the defect with `sim explore`, and holds the saved file to its
// promises: it is short, it replays, and it passes once the defect is gone.
func (c *checker) explore(ctx context.Context, d defect.Defect) (string, error) {
	scenario := cmp.Or(c.scenario, d.Scenario)
	found, runs, err := c.last(ctx, "explore", scenario, "--defect", string(d.Name),
		"--seeds", fmt.Sprint("1..", c.seeds), "--fail-fast", "--jobs", "1", "--out", c.out)
	if err != nil {
		return "", err
	}
	if found.Passed {
		return "", fmt.Errorf("%d seeds of %s passed", runs, scenario)
	}
	file, err := readScript(found.Saved)
	if err != nil {
		return "", err
	}
	faults := 0
	for _, line := range file.Lines {
		if line.Verb == "fault" {
			faults++
		}
	}
	if faults > mostFaults {
		return "", fmt.Errorf("%s has %d fault lines", found.Saved, faults)
	}
	if err := c.replay(ctx, found); err != nil {
		return "", err
	}
	if err := c.control(ctx, file); err != nil {
		return "", err
	}
	return fmt.Sprintf("| `%s` | `%s` | `%s` | %d | %d |", d.Name, scenario, found.Violation.Invariant, runs, faults), nil
}

// replay checks that a saved failure fails in one way every time.
func (c *checker) replay(ctx context.Context, found report.Record) error {
	var servers []string
	for range c.replays {
		servers = append(servers, "embedded")
	}
	if c.envtest {
		servers = append(servers, "envtest")
	}
	digest := ""
	for _, server := range servers {
		got, _, err := c.last(ctx, "run", found.Saved, "--kube", server)
		if err != nil {
			return err
		}
		if digest = cmp.Or(digest, got.Digest); got.Passed || got.Violation.Invariant != found.Violation.Invariant || got.Digest != digest {
			return fmt.Errorf("%s on %s gave digest %s and %s; want %s and %s", found.Saved,
				server, got.Digest, describe(got), digest, found.Violation.Invariant)
		}
	}
	return nil
}

// control checks that a saved failure passes without its defect.
func (c *checker) control(ctx context.Context, file *script.File) error {
	fixed := script.File{Files: file.Files}
	for _, line := range file.Lines {
		if line.Verb != "defect" {
			fixed.Lines = append(fixed.Lines, line)
		}
	}
	path := strings.TrimSuffix(file.Name, ".txtar") + "-fixed.txtar"
	if err := os.WriteFile(path, script.Format(&fixed), 0o666); err != nil {
		return err
	}
	got, _, err := c.last(ctx, "run", path)
	if err == nil && !got.Passed {
		return fmt.Errorf("%s fails without the defect too: %s", path, describe(got))
	}
	return err
}

// last runs sim with --json, and returns its last record and how many it printed.
func (c *checker) last(ctx context.Context, args ...string) (record report.Record, count int, err error) {
	records, err := recordsOf(exec.CommandContext(ctx, c.sim, append(args, "--json")...))
	if err != nil {
		return record, 0, err
	}
	return records[len(records)-1], len(records), nil
}

// recordsOf runs a command that prints at least one record.
func recordsOf(command *exec.Cmd) (records []report.Record, err error) {
	var complaints bytes.Buffer
	command.Stderr = &complaints
	printed, err := command.Output()
	if err != nil && command.ProcessState.ExitCode() != 1 { // 1 is a verdict
		return nil, fmt.Errorf("%s: %w\n%s", format.Command(command.Args...), err, &complaints)
	}
	for decoder := json.NewDecoder(bytes.NewReader(printed)); len(records) == 0 || decoder.More(); {
		var record report.Record
		if err := decoder.Decode(&record); err != nil {
			return nil, fmt.Errorf("the output of %s: %w", format.Command(command.Args...), err)
		}
		records = append(records, record)
	}
	return records, nil
}

func describe(r report.Record) string {
	if r.Violation == nil {
		return "no failure"
	}
	message, _, _ := strings.Cut(r.Violation.Message, "\n")
	return r.Violation.Invariant + ": " + message
}
