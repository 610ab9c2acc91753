package timeline_test

import (
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"

	"github.com/azsim/azsim/fakearm"
	"github.com/azsim/azsim/harness/report"
	"github.com/azsim/azsim/harness/report/internal/reporttest"
	"github.com/azsim/azsim/harness/trace"
)

var sections = []string{"Script", "Processes", "Azure operations", "Instances", "Throttle buckets"}

func page(t *testing.T, run *report.Run) string {
	t.Helper()
	var text strings.Builder
	if err := run.WriteTimeline(&text); err != nil {
		t.Fatal(err)
	}
	return text.String()
}

// drawn lists the lanes of some sections, from the data in a run's page.
func drawn(t *testing.T, run *report.Run, sections ...string) string {
	t.Helper()
	_, data, _ := strings.Cut(page(t, run), `type="application/json">`)
	var text strings.Builder
	for _, lane := range gjson.Get(data, "lanes").Array() {
		if !slices.Contains(sections, lane.Get("section").Str) {
			continue
		}
		text.WriteString("\n" + lane.Get("name").Str + ":")
		for _, item := range lane.Get("items").Array() {
			if fmt.Fprintf(&text, " %s@%s", item.Get("c"), item.Get("t")); item.Get("u").Exists() {
				fmt.Fprintf(&text, "-%s", item.Get("u"))
			}
		}
	}
	return text.String()
}

func TestLanes(t *testing.T) {
	want := `
lines: line@10-180
faults: fault@120
provider: reconcile@40-110 armRead@50 armThrottled@60 armWrite@70 down@120-170 armWrite@180
capi: kubeWrite@20 kubeWrite@30 kubeWrite@150 kubeWrite@160
virtualMachineScaleSets/workers: operation@80-140
workers/0: changing@90-130 running@130-180
CreateVMScaleSet workers: empty@60 level@70`
	if diff := cmp.Diff(want, drawn(t, reporttest.Run(), sections...)); diff != "" {
		t.Error(diff)
	}
}

func TestLanesOfRealAzureComeFromReplies(t *testing.T) {
	const set, poll = reporttest.ScaleSet, "/subscriptions/s/providers/Microsoft.Compute/locations/eastus/operations/1"
	instances := func(state string) string {
		return `{"value":[{"id":"` + set + `/virtualMachines/0","instanceId":"0","properties":{"provisioningState":"` + state + `"}}]}`
	}
	run := &report.Run{RealAzure: true, Virtual: time.Minute, Trace: []trace.Event{
		reporttest.Request("PUT", set, "{}", 201, "", "Azure-AsyncOperation", "https://host"+poll+"?api-version=1"),
		reporttest.Request("GET", poll, "", 200, `{"status":"InProgress"}`),
		reporttest.Request("GET", set+"/virtualMachines", "", 200, instances("Creating")),
		reporttest.Request("GET", poll, "", 200, `{"status":"Succeeded"}`),
		reporttest.Request("GET", set+"/virtualMachines", "", 200, instances("Succeeded")),
		reporttest.Request("GET", set+"/virtualMachines", "", 200, instances("Succeeded")),
		reporttest.Request("GET", set+"/virtualMachines", "", 200, `{"value":[]}`),
	}}
	for i := range run.Trace {
		run.Trace[i].At = time.Duration(i) * time.Second
	}
	want := "\nvirtualMachineScaleSets/workers: operation@0-3\nworkers/0: changing@2-4 running@4-6"
	if diff := cmp.Diff(want, drawn(t, run, "Azure operations", "Instances")); diff != "" {
		t.Error(diff)
	}
}

// troubled adds to the made-up run a program, and each sort of failure.
func troubled() *report.Run {
	const poll = "/subscriptions/s/providers/Microsoft.Compute/locations/eastus/operations/2"
	refused := reporttest.Write("ConfigMap", "configmaps", "notes", "", "{}")
	refused.Actor, refused.Outcome, refused.Kube.Changes = "operator", "409", nil
	started := fakearm.Event{
		Kind: fakearm.OperationStarted, Type: "virtualMachineScaleSets", Name: "workers", Method: "PUT", OperationID: "2",
	}
	ended := started
	ended.Kind, ended.Status, ended.ErrorCode = fakearm.OperationEnded, "Failed", "Capacity"
	run := reporttest.Run()
	reporttest.Extend(run,
		trace.Event{Kind: trace.KindLog, Actor: "operator", Verb: "info", Detail: "I0101 00:03:10.000000 1 main.go:9] starting up"},
		refused,
		trace.Event{Kind: trace.KindLog, Actor: "operator", Verb: "info", Detail: "E0101 00:03:30.000000 1 main.go:9] cannot list"},
		trace.Event{Kind: trace.KindAzure, Azure: &started},
		trace.Event{Kind: trace.KindAzure, Azure: &ended},
		reporttest.Request("GET", poll, "", 200, `{"status":"Failed","error":{"code":"Capacity"}}`),
		trace.Event{Kind: trace.KindProcess, Actor: "helper", Verb: trace.VerbUnready},
		trace.Event{Kind: trace.KindRefused, Actor: "helper", Verb: "GET", Object: "example.com"},
		trace.Event{Kind: trace.KindProcess, Actor: "helper", Verb: trace.VerbReady},
	)
	return run
}

func TestLanesShowRefusalsAndAProgramsLog(t *testing.T) {
	got := drawn(t, troubled(), sections...)
	for _, want := range []string{
		"operator: log@190 kubeRefused@200 logError@210\n", "armRefused@240", "failed@220-230",
		"helper: unready@250-270 hostRefused@260\n",
	} {
		if !strings.Contains(got, want) {
			t.Errorf("no %q in:%s", want, got)
		}
	}
}

// hostile puts markup and a secret in every place where a run holds text.
func hostile() *report.Run {
	run, text := reporttest.Run(), reporttest.Markup+reporttest.Password
	run.Scenario, run.Replay, run.Defects = reporttest.Markup, reporttest.Markup, []string{reporttest.Markup}
	run.Failure.Message, run.Failure.Where, run.Failure.Pending = text, text, []string{text}
	run.Trace[1].Detail = text
	return run
}

func TestPageHoldsNoSecretMarkupOrLink(t *testing.T) {
	page := page(t, hostile())
	for _, unwanted := range []string{reporttest.Password, reporttest.CustomData, "<img"} {
		if strings.Contains(page, unwanted) {
			t.Errorf("the page holds %q", unwanted)
		}
	}
	if n := strings.Count(page, "</script>"); n != 2 {
		t.Errorf("the page ends %d scripts; want the data and the code", n)
	}
	if link := regexp.MustCompile(`<[^>]* (src|href)=|url\(|@import`).FindString(page); link != "" {
		t.Errorf("the page is not self-contained: %s", link)
	}
}

// long repeats a run until it has so many events.
func long(events int) *report.Run {
	run := reporttest.Run()
	for len(run.Trace) < events {
		run.Trace = append(run.Trace, reporttest.Run().Trace...)
	}
	run.Trace = run.Trace[:events]
	for i := range run.Trace {
		e := &run.Trace[i]
		e.Step, e.At, e.Detail = i+1, time.Duration(i)*100*time.Millisecond, fmt.Sprint("event ", i)
	}
	run.Steps, run.Virtual = events, run.Trace[events-1].At
	return run
}

func BenchmarkWrite(b *testing.B) {
	run := long(50_000)
	for b.Loop() {
		if err := run.WriteTimeline(io.Discard); err != nil {
			b.Fatal(err)
		}
	}
}
