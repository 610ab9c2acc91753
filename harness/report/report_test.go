package report_test

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/azsim/azsim/fakearm"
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

Last log lines of provider:
    1:40.000  logged in with [redacted] [2J controller="pool" namespace="default" name="workers" `+reporttest.Markup+`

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

func TestCrashesAndFailedPollsAreCausesHoweverOld(t *testing.T) {
	const poll = "/subscriptions/s/providers/Microsoft.Compute/locations/eastus/operations/"
	run := reporttest.Run()
	reporttest.Extend(run,
		reporttest.Request("PUT", reporttest.ScaleSet, "", 201, "", "Azure-AsyncOperation", "https://host"+poll+"ours"),
		reporttest.Request("GET", poll+"ours", "", 200, `{"status":"Failed","error":{"code":"Capacity"}}`))
	for i := range 30 {
		reporttest.Extend(run,
			reporttest.Request("GET", fmt.Sprint(poll, i), "", 200, `{"status":"Failed"}`),
			reporttest.Request("DELETE", fmt.Sprint(reporttest.ScaleSet, "/virtualMachines/", i), "", 202, ""))
	}
	text := written(t, run.WriteFailure)
	if !strings.Contains(text, "GET operations/ours 200 Failed Capacity") ||
		!strings.Contains(text, "CRASHED") || strings.Count(text, "GET") != 2 {
		t.Error(text)
	}
}

func logLine(process, line string) trace.Event {
	return trace.Event{Kind: trace.KindLog, Actor: process, Verb: "info", Detail: line}
}

func TestFailureShowsTheLogsThatMatter(t *testing.T) {
	run := &report.Run{Failure: &report.Failure{Invariant: "no-panic", Message: "operator panicked"}}
	reporttest.Extend(run, logLine("bystander", "all is well"),
		logLine("helper", "level=error msg=lost"), logLine("operator", "panic: no map"))
	for i := range 9 {
		reporttest.Extend(run, logLine("operator", fmt.Sprint("frame ", i)))
	}
	reporttest.Extend(run, logLine("operator", "frame 8"), trace.Event{Kind: trace.KindProcess, Actor: "operator", Verb: trace.VerbExit})
	run.Trace = append(run.Trace, trace.Event{Kind: trace.KindLog, Actor: "operator", At: time.Hour, Detail: "long after"})
	_, logs, _ := strings.Cut(written(t, run.WriteFailure), "EXITED\n\n")
	same(t, logs, `
Last log lines of operator:
    0:30.000  panic: no map
         ...
    0:50.000  frame 1
    1:00.000  frame 2
    1:10.000  frame 3
    1:20.000  frame 4
    1:30.000  frame 5
    1:40.000  frame 6
    1:50.000  frame 7
    2:10.000  frame 8 [2 times]

Last log lines of helper:
    0:20.000  level=error msg=lost
`)
}

func TestStoryTellsErrorsWithoutAFlood(t *testing.T) {
	run := &report.Run{Failure: &report.Failure{}}
	reporttest.Extend(run, logLine("op", "I0101 00:00:01.000000 1 a.go:1] no error here"), logLine("op", `{"level":"info","error":null}`))
	for _, line := range []string{
		"E0101 00:00:01.000000 1 a.go:1] klog", "E0101 00:00:02.000000 1 a.go:1] klog", "2026-01-01T00:00:00Z\tERROR\tzap",
		`{"level":"error","msg":"json"}`, "time=now level=ERROR msg=slog", "panic: go", "flag provided but not defined: -x",
	} {
		reporttest.Extend(run, logLine("op", line))
	}
	for range 55 {
		reporttest.Extend(run, logLine("op", "error: again"))
	}
	same(t, narrate(run.Trace, report.Story), `
  0:30.000  op         log E0101 00:00:01.000000 1 a.go:1] klog
  0:50.000  op         log 2026-01-01T00:00:00Z ERROR zap
  1:00.000  op         log {"level":"error","msg":"json"}
  1:10.000  op         log time=now level=ERROR msg=slog
  1:20.000  op         log panic: go
  1:30.000  op         logs more errors, which are left out until 10:30.000
 10:30.000  op         log error: again
`)
}

func TestRedactKnowsWhatFillsASecretOrALogin(t *testing.T) {
	encode := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	run := reporttest.Run()
	reporttest.Extend(run,
		reporttest.Write("Secret", "secrets", "s", "", fmt.Sprintf(`{"data":{"a":%q,"pool":%q,"format":%q,"azure.json":%q}}`,
			encode("any-key"), encode("workers"), encode("cloud-config"), encode(`{"aadClientSecret":"in-a-file"}`))),
		reporttest.Request("POST", "/tenant/oauth2/v2.0/token", "client_id=me&client_secret=at~login%21", 200, "{}"))
	same(t, run.Redact("any-key, in-a-file, at~login!; workers, cloud-config"), "[redacted], [redacted], [redacted]; workers, cloud-config")
}

func TestGaps(t *testing.T) {
	gap := fakearm.Event{Kind: fakearm.StoredOnly, Gap: "Microsoft.Web/sites"}
	refusal := trace.Event{Kind: trace.KindRefused, Actor: "op", Verb: "GET", Object: "example.com"}
	run := reporttest.Run()
	reporttest.Extend(run, trace.Event{Kind: trace.KindAzure, Azure: &gap}, refusal, refusal)
	same(t, strings.Join(run.Gaps(), "\n"), gap.String()+"\nrefused, because the host is no part of the run: example.com [2 times]")
	if story := narrate(run.Trace, report.Story); !strings.Contains(story, gap.String()) || strings.Count(story, "example.com") != 1 {
		t.Error(story)
	}
	if hosts := run.Record().RefusedHosts; len(hosts) != 1 || hosts["example.com"] != 2 {
		t.Errorf("the record has %v", hosts)
	}
}

func TestRecord(t *testing.T) {
	got, _ := json.Marshal(reporttest.Run().Record())
	same(t, string(got), `{"scenario":"twice","seed":7,"passed":false,"digest":"d1","steps":19,"virtualSeconds":180,"wallSeconds":1,`+
		`"armRequests":4,"kubeRequests":4,"writeOrder":"w1",`+
		`"violation":{"invariant":"created-once","message":"virtualMachineScaleSets/workers was created twice"}}`)
}

func TestChanges(t *testing.T) {
	e := reporttest.Write("Machine", "machines", "m",
		`{"metadata":{"resourceVersion":"1","finalizers":["a"]},"status":{"conditions":[{"type":"Ready","status":"False"}],"old":1}}`,
		`{"metadata":{"resourceVersion":"2","finalizers":["a","b"]},`+
			`"status":{"conditions":[{"type":"Paused"},{"type":"Ready","status":"True"}]}}`)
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
	run.Trace = append(run.Trace, reporttest.Write("Secret", "secrets", "s",
		`{"data":{"a":"b2xkIHZhbHVl"}}`, `{"data":{"a":"bmV3IHZhbHVl"}}`))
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
		for _, unwanted := range []string{
			told, reporttest.Password, encoded, reporttest.CustomData, "b2xkIHZhbHVl", "bmV3IHZhbHVl", "\x1b",
		} {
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
	const want = `<testsuite name="suite" tests="4" failures="1" errors="1" skipped="1" time="1.500">`
	if !strings.Contains(document.String(), want) {
		t.Errorf("no %s in\n%s", want, &document)
	}
}
