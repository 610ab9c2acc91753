//go:build browser

package timeline_test

import (
	"flag"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/azsim/azsim/harness/report"
	"github.com/azsim/azsim/harness/report/internal/reporttest"
	"github.com/azsim/azsim/internal/output"
)

var (
	sim     = flag.String("sim", "sim", "the sim binary")
	picture = flag.String("picture", "", "save a picture of the block-move failure to this `file`")
)

func contains(t *testing.T, what, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("%s lacks %q:\n%.2000s", what, want, text)
		}
	}
}

// failure opens the timeline of a run of sim that fails, and returns its violation too.
func failure(t *testing.T, args ...string) (*browser, gjson.Result) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "timeline.html")
	run := exec.Command(*sim, append([]string{"run", "--html", path, "--json"}, args...)...)
	record, err := run.Output()
	violation := gjson.GetBytes(record, "violation")
	if !violation.Exists() {
		t.Fatalf("%s did not fail: %v, %s", run, err, record)
	}
	return open(t, path), violation
}

// listed gives the sentences of the events in the list, in sight or not.
func (b *browser) listed() string {
	b.t.Helper()
	return b.eval(`listed.map(i => texts[events[i].s]).join("\n")`).Str
}

func TestBrowserBlockMoveFailure(t *testing.T) {
	b, violation := failure(t, "move-provider-down", "--defect", "no-block-move")
	contains(t, "the violation", b.text("#violation"), violation.Get("invariant").Str,
		violation.Get("message").Str, "--defect no-block-move")
	contains(t, "the chart", b.eval("chart.rows.map(row => row.heading ?? row.lane.name).join()").Str,
		append(sections[1:], "provider-2")...)
	contains(t, "the causes", b.text("#causes"), "CRASHED")
	contains(t, "the page", b.text("nav"), "no logs", "--logs")
	if *picture != "" {
		b.setHeight(900)
		b.load("Page.reload", params{})
		b.savePicture(*picture)
	}

	before, lanesBefore := b.eval("listed.length").Int(), b.eval("chart.rows.length").Int()
	b.typeInto("#filter", "resourcegroups aso put")
	if after := b.eval("listed.length").Int(); after == 0 || after >= before || b.eval("chart.rows.length").Int() >= lanesBefore {
		t.Fatalf("the filter left %d of %d events, or every lane", after, before)
	}
	b.eval("list.scrollTop = 0")
	b.click("#rows .row.arm")
	contains(t, "the detail", b.text("#detail"), "PUT resourceGroups/", "Request", `"location": "eastus"`, "Reply", "This reconcile")
}

// An engineer's way from a violation to its cause.
func TestBrowserFailedOperation(t *testing.T) {
	b, violation := failure(t, "failed-operations", "--defect", "failed-future-kept", "--logs")
	const pool = "azuremachinepool/demo-mp-0"
	contains(t, "the violation", violation.Raw, pool)
	if strings.Contains(b.text("nav"), "no logs") {
		t.Error("a page with logs says that it has none")
	}
	poll := b.eval(`[...document.querySelectorAll("#causes .arm.failed span")]
		.findLast(s => s.innerText.startsWith("GET operations/"))?.innerText`).Str
	told := regexp.MustCompile(`^GET operations/(\S+) 200 Failed (\w+)$`).FindStringSubmatch(poll)
	if told == nil {
		t.Fatalf("the causes lack the poll that told of the failure:\n%s", b.text("#causes"))
	}

	b.typeInto("#filter", pool+",")
	contains(t, "the list", b.listed(), "patch "+pool+" status", "reconciled "+pool, "PUT virtualMachineScaleSets/demo-mp-0", "log ", poll)
	b.typeInto("#filter", "machinepool/demo-mp-0")
	if list := b.listed(); !strings.Contains(list, "reconciled machinepool/demo-mp-0") || strings.Contains(list, "reconciled "+pool) {
		t.Errorf("the name of the MachinePool finds:\n%.2000s", list)
	}
	for word, wanted := range map[string][]string{
		told[1]:                      {poll, "PUT virtualMachineScaleSets/demo-mp-0 201", "PUT virtualMachineScaleSets/demo-mp-0 started"},
		told[2]:                      {poll, "PUT virtualMachineScaleSets/demo-mp-0 Failed"},
		"longRunningOperationStates": {"patch " + pool + " status"},
	} {
		b.typeInto("#filter", word)
		contains(t, "the list for "+word, b.listed(), wanted...)
	}

	b.typeInto("#filter", pool+" log")
	b.eval(`pick(listed.find(i => kindOf(i) === "log"))`)
	contains(t, "the detail of a log line", b.text("#detail"), "reconciling azuremachinepool", "This reconcile", "reconciled "+pool)
}

func openRun(t *testing.T, run *report.Run) *browser {
	t.Helper()
	path := filepath.Join(t.TempDir(), "timeline.html")
	if err := output.Write(path, 0o600, run.WriteTimeline); err != nil {
		t.Fatal(err)
	}
	return open(t, path)
}

func TestBrowserChartClickAndZoom(t *testing.T) {
	b := openRun(t, reporttest.Run())
	b.clickAt(`[chart.x(160), chart.box.offsetTop + chart.rows.find(row => row.lane?.name === "capi").top + 15]`)
	contains(t, "the detail", b.text("#detail"), "machine/workers-0", "status.phase", `"Provisioned"`, `"Running"`)

	whole := b.text("#count")
	b.click("#zoom-in")
	b.click("#zoom-in")
	if zoomed := b.text("#count"); zoomed == whole || !b.eval("chart.from > 100 && chart.from < 160 && chart.to > 160").Bool() {
		t.Errorf("zooming in on 2:40 shows %s", zoomed)
	}
	b.click("#zoom-fit")
	contains(t, "the count", b.text("#count"), whole)
}

func TestBrowserTextStaysText(t *testing.T) {
	b := openRun(t, hostile())
	b.typeInto("#filter", "configmaps")
	b.click("#rows .row")
	contains(t, "the page", b.text("body"), reporttest.Markup+"[redacted]")
	contains(t, "the detail", b.text("#detail"), "</script><img src=x")
	if b.eval(`document.images.length > 0 || document.title === "owned"`).Bool() {
		t.Error("text from the run became markup")
	}
}

// The page stays quick because its size does not depend on the run's.
func TestBrowserLongRun(t *testing.T) {
	b := openRun(t, long(50_000))
	b.click("#all")
	contains(t, "the count", b.text("#count"), "50000 of 50000 events")
	b.eval("list.scrollTop = list.scrollHeight")
	if last := b.eval(`byId("rows").lastChild.dataset.event`).Str; last != "49999" {
		t.Errorf("the list ends at event %s", last)
	}
	if elements := b.eval(`document.querySelectorAll("*").length`).Int(); elements > 500 {
		t.Errorf("the page has %d elements", elements)
	}
	for _, action := range []string{"chart.draw()", `byId("filter").value = "workers", applyFilter()`, "pick(40000)"} {
		t.Logf("%s took %.0f ms", action, b.eval("(began => ("+action+", performance.now() - began))(performance.now())").Num)
	}
}
