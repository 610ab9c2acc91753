package main

import (
	"compress/gzip"
	"io"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

// released holds files that the last release wrote.
const released = "testdata/f0da15a/"

func TestAReleasedFailureStillFails(t *testing.T) {
	sim(t, "run", "-q", released+"saved-failure.txtar").want(t, exitFailed, "FAIL saved-failure (seed 1): retry-after")
}

func TestAReleasedShellSaveStillRuns(t *testing.T) {
	sim(t, "run", released+"shell-save.txtar").want(t, 0, "resourceGroups/blue created", "PASS shell-save")
}

func TestAReleasedBaselineStillJudges(t *testing.T) {
	// The same scenario for three clusters costs more than the baseline allows.
	more := "apply cluster.yaml CLUSTER=red\napply cluster.yaml CLUSTER=green\nadvance 1m\nstop\n"
	grown := save(t, "shell-save.txtar", strings.Replace(load(t, released+"shell-save.txtar"), "stop\n", more, 1))
	sim(t, "run", "-q", grown, "--baseline", released+"baseline.json").want(t, exitFailed, "(seed 1): baseline", "ARM requests")
}

func TestATraceStillHasEveryFieldOfAReleasedOne(t *testing.T) {
	unzipped, err := gzip.NewReader(strings.NewReader(load(t, released+"trace.jsonl.gz")))
	if err != nil {
		t.Fatal(err)
	}
	old, err := io.ReadAll(unzipped)
	if err != nil {
		t.Fatal(err)
	}
	path := save(t, "trace.jsonl", "")
	sim(t, "run", "-q", released+"shell-save.txtar", "--trace", path).want(t, 0)
	now := load(t, path)
	if got, want := gjson.Get(now, "[format,version]").Raw, gjson.GetBytes(old, "[format,version]").Raw; got != want {
		t.Errorf("the header has %s; want %s", got, want)
	}
	got, want := traceFields(now), traceFields(string(old))
	for field := range want {
		if !got[field] {
			t.Errorf("no line has %s any more", field)
		}
	}
	if !want["arm: url: String"] || !want["fault: azure.effect: String"] {
		t.Errorf("the released trace was not read whole: %v", want)
	}
}

// traceFields returns "KIND: FIELD: TYPE" for each field that the format defines. Bodies are not its own.
func traceFields(trace string) map[string]bool {
	fields := map[string]bool{}
	gjson.ForEachLine(trace, func(line gjson.Result) bool {
		for prefix, object := range map[string]gjson.Result{"": line, "azure.": line.Get("azure")} {
			for name, value := range object.Map() {
				fields[line.Get("kind").Str+": "+prefix+name+": "+value.Type.String()] = true
			}
		}
		return true
	})
	return fields
}
