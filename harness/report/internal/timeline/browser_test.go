//go:build browser

package timeline_test

import (
	"encoding/base64"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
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

func TestBrowserBlockMoveFailure(t *testing.T) {
	path := filepath.Join(t.TempDir(), "timeline.html")
	run := exec.Command(*sim, "run", "move-provider-down", "--defect", "no-block-move", "--html", path, "--json")
	record, err := run.Output()
	violation := gjson.GetBytes(record, "violation")
	if !violation.Exists() {
		t.Fatalf("%s did not fail: %v, %s", run, err, record)
	}

	b := open(t, path)
	contains(t, "the violation", b.text("#violation"), violation.Get("invariant").Str, violation.Get("message").Str, "--defect no-block-move")
	contains(t, "the chart", b.eval("chart.rows.map(row => row.heading ?? row.lane.name).join()").Str, append(sections[1:], "provider-2")...)
	if b.eval(`document.querySelectorAll("#causes .row").length`).Int() < 2 {
		t.Error("no events are shown as leading to the violation")
	}
	if *picture != "" {
		png, _ := base64.StdEncoding.DecodeString(b.call("Page.captureScreenshot", params{}).Get("data").Str)
		if err := os.WriteFile(*picture, png, 0o666); err != nil {
			t.Error(err)
		}
	}

	before, lanesBefore := b.eval("listed.length").Int(), b.eval("chart.rows.length").Int()
	b.typeInto("#filter", "resourcegroups aso put")
	if after := b.eval("listed.length").Int(); after == 0 || after >= before || b.eval("chart.rows.length").Int() >= lanesBefore {
		t.Fatalf("the filter left %d of %d events, or every lane", after, before)
	}
	b.click("#rows .row.arm")
	contains(t, "the detail", b.text("#detail"), "PUT resourceGroups/", "Request", `"location": "eastus"`, "Reply", "This reconcile")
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
	b.clickAt(`[chart.x(160), chart.box.offsetTop + chart.rows.find(row => row.lane?.name === "capi").top + 14]`)
	contains(t, "the detail", b.text("#detail"), "machines/workers-0", "status.phase", `"Provisioned"`, `"Running"`)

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
