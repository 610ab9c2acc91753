package timeline

import (
	"fmt"
	"io"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/azsim/azsim/harness/report"
	"github.com/azsim/azsim/harness/report/internal/reporttest"
	"github.com/azsim/azsim/harness/report/redact"
	"github.com/azsim/azsim/harness/trace"
)

func drawn(run *report.Run, sections ...string) string {
	var text strings.Builder
	for _, l := range layOut(run, seconds(run.Virtual), redact.For(run.Trace)) {
		if !strings.Contains(strings.Join(sections, ","), l.Section) {
			continue
		}
		text.WriteString("\n" + l.Name + ":")
		for _, it := range l.Items {
			if fmt.Fprintf(&text, " %s@%v", it.Style, it.Start); it.End > 0 {
				fmt.Fprintf(&text, "-%v", it.End)
			}
		}
	}
	return text.String()
}

func TestLanes(t *testing.T) {
	want := `
lines: line@10-180
faults: fault@120
provider: reconcile@40-110 armRead@50 armRefused@60 armWrite@70 down@120-170 armWrite@180
capi: kubeWrite@20 kubeWrite@30 kubeWrite@150 kubeWrite@160
virtualMachineScaleSets/workers: operation@80-140
workers/0: changing@90-130 running@130-180
CreateVMScaleSet workers: level@60 level@70`
	if diff := cmp.Diff(want, drawn(reporttest.Run(), sections...)); diff != "" {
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
	if diff := cmp.Diff(want, drawn(run, sectionOperations, sectionInstances)); diff != "" {
		t.Error(diff)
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
	var page strings.Builder
	if err := Write(&page, hostile()); err != nil {
		t.Fatal(err)
	}
	for _, unwanted := range []string{reporttest.Password, reporttest.CustomData, "<img"} {
		if strings.Contains(page.String(), unwanted) {
			t.Errorf("the page holds %q", unwanted)
		}
	}
	if n := strings.Count(page.String(), "</script>"); n != 2 {
		t.Errorf("the page ends %d scripts; want the data and the code", n)
	}
	if link := regexp.MustCompile(`<[^>]* (src|href)=|url\(|@import`).FindString(page.String()); link != "" {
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
		if err := Write(io.Discard, run); err != nil {
			b.Fatal(err)
		}
	}
}
