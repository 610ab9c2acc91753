package report_test

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"encoding/xml"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/azsim/azsim/harness/internal/describe"
	"github.com/azsim/azsim/harness/report"
	"github.com/azsim/azsim/harness/report/internal/reporttest"
	"github.com/azsim/azsim/harness/trace"
	"github.com/azsim/azsim/internal/redact"
)

func written(t *testing.T, write func(io.Writer) error) string {
	t.Helper()
	var text strings.Builder
	if err := write(&text); err != nil {
		t.Fatal(err)
	}
	return text.String()
}

func same(t *testing.T, got, want string) {
	t.Helper()
	if diff := cmp.Diff(strings.TrimPrefix(want, "\n"), got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func narrate(events []trace.Event, detail report.Detail) string {
	var text strings.Builder
	narrator := report.NewNarrator(&text, detail, false)
	for _, e := range events {
		narrator.Observe(e)
	}
	return text.String()
}

func TestStory(t *testing.T) {
	events := slices.DeleteFunc(reporttest.Run().Trace, func(e trace.Event) bool { return e.Kind == trace.KindLog })
	same(t, narrate(events, report.Story), `
  0:10.000  script     > apply pool.yaml
  1:00.000  provider   PUT virtualMachineScaleSets/workers 429 Retry-After 40
  1:20.000  azure      PUT virtualMachineScaleSets/workers started
  1:30.000  azure      virtualMachineScaleSets/workers/virtualMachines/0 Creating starting
  2:00.000  provider   CRASHED
  2:10.000  azure      virtualMachineScaleSets/workers/virtualMachines/0 Succeeded running
  2:20.000  azure      PUT virtualMachineScaleSets/workers Succeeded after 1m0s
  2:30.000  capi       Node workers000000 is Ready
  2:40.000  capi       Machine workers-0 is Running on Node workers000000
  2:50.000  provider   started
`)
	if lines := strings.Count(narrate(events, report.Everything), "\n"); lines != len(events) {
		t.Errorf("%d events were told in %d lines", len(events), lines)
	}
}

func TestSummary(t *testing.T) {
	same(t, written(t, reporttest.Run().WriteSummary), `
MACHINE    NODE           NODE STATUS     DELETED AT
workers-0  workers000000  Ready at 2m30s  -

ARM requests     4: 3 PUT, 1 GET
Throttled (429)  1
Kubernetes       4 requests, 1 reconciles
Virtual time     3m0s, in 19 steps
Wall time        1s (180 times faster)
Digest           d1
`)
}

func TestFailureShowsOnlyWhatBearsOnIt(t *testing.T) {
	same(t, written(t, reporttest.Run().WriteFailure), `
FAIL twice (seed 7): created-once, after 3m0s
  virtualMachineScaleSets/workers was created twice
  at twice.txtar:2: apply pool.yaml

Last relevant events:
    0:10.000  script     > apply pool.yaml
    1:00.000  provider   PUT virtualMachineScaleSets/workers 429 Retry-After 40
    1:10.000  provider   PUT virtualMachineScaleSets/workers 201
    1:20.000  azure      PUT virtualMachineScaleSets/workers started
    1:30.000  azure      virtualMachineScaleSets/workers/virtualMachines/0 Creating starting
    2:00.000  provider   CRASHED
    2:10.000  azure      virtualMachineScaleSets/workers/virtualMachines/0 Succeeded running
    2:20.000  azure      PUT virtualMachineScaleSets/workers Succeeded
    2:50.000  provider   started
    3:00.000  provider   PUT virtualMachineScaleSets/workers 200

Still pending:
  machinepool/workers: 1 of 2 ready

replay: sim run twice --seed 7
`)
}

func TestARetryLoopDoesNotCrowdOutItsCause(t *testing.T) {
	run := reporttest.Run()
	for range 500 {
		run.Trace = append(run.Trace, reporttest.Request("PUT", reporttest.ScaleSet, "", 409, ""))
	}
	run.Failure.Event = len(run.Trace) - 1
	if text := written(t, run.WriteFailure); !strings.Contains(text, "409 [500 times]") || !strings.Contains(text, "CRASHED") {
		t.Error(text)
	}
}

func TestRecord(t *testing.T) {
	got, _ := json.Marshal(reporttest.Run().Record())
	same(t, string(got), `{"scenario":"twice","seed":7,"passed":false,"digest":"d1","steps":19,"virtualSeconds":180,"wallSeconds":1,`+
		`"armRequests":4,"kubeRequests":4,"writeOrder":"w1","violation":{"invariant":"created-once","message":"virtualMachineScaleSets/workers was created twice"}}`)
}

func TestChanges(t *testing.T) {
	e := reporttest.Write("Machine", "machines", "m",
		`{"metadata":{"resourceVersion":"1","finalizers":["a"]},"status":{"conditions":[{"type":"Ready","status":"False"}],"old":1}}`,
		`{"metadata":{"resourceVersion":"2","finalizers":["a","b"]},"status":{"conditions":[{"type":"Paused"},{"type":"Ready","status":"True"}]}}`)
	var got []string
	for _, change := range describe.Changes(e, new(redact.Redactor)) {
		got = append(got, change.Path+" "+string(change.Before)+" -> "+string(change.After)+"\n")
	}
	same(t, strings.Join(got, ""), `
metadata.finalizers ["a"] -> ["a","b"]
status.conditions[Ready].status "False" -> "True"
status.conditions[Paused]  -> {"type":"Paused"}
status.old 1 -> 
`)
}

func TestNoOutputHoldsASecretOrAControlCharacter(t *testing.T) {
	run := reporttest.Run()
	run.Trace = append(run.Trace, reporttest.Write("Secret", "secrets", "s", `{"data":{"a":"b2xkIHZhbHVl"}}`, `{"data":{"a":"bmV3IHZhbHVl"}}`))
	told := "held-by-no-Secret"
	run.Trace = append(run.Trace, trace.Event{Kind: trace.KindSecret, Secret: &told}, trace.Event{Kind: trace.KindLog, Detail: told})
	run.Failure.Message += "; it read " + told + " and " + reporttest.Password + "\x1b[2J"
	outputs := map[string]string{
		"narration": narrate(run.Trace, report.Everything),
		"failure":   written(t, run.WriteFailure),
		"timeline":  written(t, run.WriteTimeline),
		"trace":     written(t, run.WriteTrace),
		"JUnit":     written(t, func(w io.Writer) error { return report.JUnit(w, "s", []report.Case{{Record: run.Record()}}) }),
	}
	encoded := base64.StdEncoding.EncodeToString([]byte(reporttest.Password))
	for name, text := range outputs {
		for _, unwanted := range []string{told, reporttest.Password, encoded, reporttest.CustomData, "b2xkIHZhbHVl", "bmV3IHZhbHVl", "\x1b"} {
			if strings.Contains(text, unwanted) {
				t.Errorf("the %s holds %q", name, unwanted)
			}
		}
		if !strings.Contains(text, redact.Mark) {
			t.Errorf("the %s shows no sign of what was taken out", name)
		}
	}
}

func TestTraceFile(t *testing.T) {
	run := reporttest.Run()
	lines := slices.Collect(strings.Lines(written(t, run.WriteTrace)))
	if len(lines) != 1+len(run.Trace) || !strings.HasPrefix(lines[0], `{"format":"azsim-trace","version":1,"scenario":"twice"`) {
		t.Fatalf("%d lines, starting with %s", len(lines), lines[0])
	}
	for _, line := range lines {
		if !json.Valid([]byte(line)) {
			t.Errorf("not JSON: %s", line)
		}
	}
	same(t, strings.ReplaceAll(lines[6], reporttest.ScaleSet, "/ID"),
		`{"step":6,"seconds":50,"kind":"arm","actor":"provider","verb":"GET","object":"/ID","outcome":"404",`+
			`"url":"https://management.azure.com/ID","reply":{"error":{"code":"ResourceNotFound"}}}`+"\n")
}

func TestJUnit(t *testing.T) {
	var document bytes.Buffer
	err := report.JUnit(&document, "suite", []report.Case{
		{Record: report.Record{Scenario: "a", Seed: 1, Passed: true, WallSeconds: 1.5}},
		{Record: report.Record{Scenario: "b", Violation: &report.Violation{Invariant: "i", Message: "m"}}, Detail: reporttest.Markup},
		{Record: report.Record{Scenario: "c", Skipped: "needs the fake"}},
		{Record: report.Record{Scenario: "d"}, Error: "etcd died"},
	})
	var parsed struct {
		Failures []string `xml:"testsuite>testcase>failure"`
	}
	if err != nil || xml.Unmarshal(document.Bytes(), &parsed) != nil || !slices.Equal(parsed.Failures, []string{reporttest.Markup}) {
		t.Errorf("error %v, failures %q", err, parsed.Failures)
	}
	if want := `<testsuite name="suite" tests="4" failures="1" errors="1" skipped="1" time="1.500">`; !strings.Contains(document.String(), want) {
		t.Errorf("no %s in\n%s", want, &document)
	}
}
