//go:build browser

package timeline_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/azsim/azsim/harness/report/internal/reporttest"
)

// view is all that an address must restore.
const view = `JSON.stringify([picked, filter.value, all.checked, chart.from.toFixed(3), chart.to.toFixed(3),
	listed, byId("detail").innerText])`

func TestBrowserAddressHoldsTheView(t *testing.T) {
	b := openRun(t, reporttest.Run())
	views := []string{b.eval(view).Str}
	for _, change := range []func(){
		func() { b.typeInto("#filter", "workers") },
		func() { b.click("#all") },
		func() { b.eval("list.scrollTop = 0"); b.click("#rows .row.failed") },
		func() { b.click("#zoom-in") },
		func() { b.drag("canvas", -100, 0) },
		func() { b.press("ArrowDown"); b.press("ArrowDown") },
		func() { b.typeInto("#goto", "12"); b.press("Enter") },
	} {
		change()
		if now := b.eval(view).Str; now == views[len(views)-1] {
			t.Fatalf("change %d did nothing", len(views))
		}
		views = append(views, b.eval(view).Str)
	}
	same := func(after, want string) {
		t.Helper()
		if got := b.eval(view).Str; got != want {
			t.Errorf("after %s:\n got %s\nwant %s", after, got, want)
		}
	}
	b.load("Page.reload", params{})
	same("a reload", views[len(views)-1])
	link := b.eval("location.href").Str
	for _, earlier := range slices.Backward(views[:len(views)-1]) {
		b.eval(`new Promise(done => { addEventListener("popstate", done, { once: true }); history.back(); })`)
		same("Back", earlier)
	}
	b.load("Page.navigate", params{"url": "about:blank"})
	b.load("Page.navigate", params{"url": link})
	same("following the link", views[len(views)-1])

	b.eval(`location.hash = "step=x.y&from=9e99&to=-1&filter=(%5B"`)
	contains(t, "the page of a broken link", b.text("#count"), "0:00.000 to 3:00.000")
}

func TestBrowserGoTo(t *testing.T) {
	b := openRun(t, reporttest.Run())
	for typed, want := range map[string]string{
		"6": "step 6 ", "1:10": "step 8 ", "2m": "step 13 ", "0:02:39.5": "step 17 ",
		"20": "The last step is 19.", "1h": "The run ends at 3:00.000.", "soon": "Type a step",
	} {
		b.typeInto("#filter", " ")
		if typed == "6" { // a read, which the filter hides too
			b.typeInto("#filter", "nodes")
		}
		b.typeInto("#goto", typed)
		b.press("Enter")
		contains(t, "the page after "+typed, b.text("#detail")+b.text("#refusal"), want)
		if strings.HasPrefix(want, "step") && !b.eval(`!!document.querySelector("#rows .picked")`).Bool() {
			t.Errorf("the list does not show %s", typed)
		}
	}
}

func TestBrowserEmptyListSaysWhy(t *testing.T) {
	b := openRun(t, reporttest.Run())
	b.click("#zoom-in") // on the end of the run
	b.typeInto("#filter", "ResourceNotFound")
	for _, reason := range []string{"1 match is outside this range of time", "1 match is among the reads"} {
		contains(t, "the empty list", b.text("#empty"), reason)
		b.click("#empty button")
	}
	contains(t, "the list", b.listed(), "GET virtualMachineScaleSets/workers 404")
	b.typeInto("#filter", "workers zebra")
	contains(t, "the empty list", b.text("#empty"), "No event holds “zebra”")
	b.typeInto("#filter", "crashed node")
	contains(t, "the empty list", b.text("#empty"), "all of those words")
}

func TestBrowserArrowKeysWorkAfterAnyClick(t *testing.T) {
	b := openRun(t, long(400))
	for _, selector := range []string{
		"#causes .row.picked", "#rows .row:nth-child(3)", "canvas", "#detail h2", "#filter", "#goto",
		"#all", "#zoom-out", "#list-bar", "#detail-bar", "h1",
	} {
		b.click(selector)
		next := b.eval("listed.find(i => i > picked)").Int()
		b.press("ArrowDown")
		down := b.eval("picked").Int()
		b.press("ArrowUp")
		if up := b.eval("picked").Int(); down != next || up >= down {
			t.Errorf("after a click on %s, the arrows pick %d and %d; want %d and less", selector, down, up, next)
		}
	}
}

func TestBrowserListKeepsItsPlace(t *testing.T) {
	b := openRun(t, long(2000))
	keeps := func(what, selector string) {
		t.Helper()
		top := fmt.Sprintf("document.querySelector(%q)?.getBoundingClientRect().top", selector)
		want := b.eval(top).Num
		for name, change := range map[string]func(){
			"listing reads":         func() { b.click("#all") },
			"a filter, and its end": func() { b.typeInto("#filter", "zebra"); b.typeInto("#filter", " ") },
			"zooming in and out":    func() { b.click("#zoom-in"); b.click("#zoom-fit") },
		} {
			if change(); want == 0 || b.eval(top).Num != want {
				t.Errorf("after %s, %s moved from %v to %v", name, what, want, b.eval(top))
			}
		}
	}
	b.eval("list.scrollTop = 9005")
	keeps("the top row", fmt.Sprintf(`#rows [data-event="%s"]`, b.eval(`byId("rows").firstChild.dataset.event`).Str))
	scrolled := b.eval("list.scrollTop").Num
	b.click(fmt.Sprintf(`#rows [data-event="%s"]`,
		b.eval(`[...byId("rows").children].slice(2).find(row => events[row.dataset.event].w).dataset.event`).Str))
	if now := b.eval("list.scrollTop").Num; now != scrolled {
		t.Errorf("a click on a row scrolled the list from %v to %v", scrolled, now)
	}
	keeps("the picked row", "#rows .picked")
}

func TestBrowserPanesFitASmallScreenAndResize(t *testing.T) {
	b := openRun(t, reporttest.Run())
	size := func(id, side string) float64 {
		return b.eval(fmt.Sprintf("byId(%q).getBoundingClientRect().%s", id, side)).Num
	}
	if b.eval("document.documentElement.scrollHeight > innerHeight || document.documentElement.scrollWidth > innerWidth").Bool() {
		t.Error("the page is larger than the window")
	}
	width, rows := size("detail", "width"), size("list", "height")
	if height := size("detail", "height"); width < 400 || height < 380 || rows < 6*20 || size("chart", "height") < 200 {
		t.Errorf("the detail is %v by %v, the list %v high and the chart %v", width, height, rows, size("chart", "height"))
	}
	b.drag("#detail-bar", -300, 0)
	b.drag("#list-bar", 0, -100)
	if size("detail", "width") < width+290 || size("list", "height") < rows+90 {
		t.Errorf("dragging made the detail %v wide and the list %v high", size("detail", "width"), size("list", "height"))
	}
	width = size("detail", "width")
	b.eval(`byId("detail-bar").focus()`)
	if b.press("ArrowRight"); size("detail", "width") >= width {
		t.Error("the keyboard does not resize the detail")
	}
}

// leastContrast gives the lowest ratio, as WCAG defines it, of the text in the page's rows.
const leastContrast = `{
	const light = color => color.match(/[\d.]+/g).slice(0, 3).map(c => (c /= 255) <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4)
		.reduce((sum, c, i) => sum + c * [0.2126, 0.7152, 0.0722][i], 0.05);
	const behind = node => (color => color === "rgba(0, 0, 0, 0)" ? behind(node.parentElement) : color)(
		getComputedStyle(node).backgroundColor);
	return Math.min(...[...document.querySelectorAll(".row > *, #legend span, h2")].map(node => {
		const ratio = light(getComputedStyle(node).color) / light(behind(node));
		return Math.max(ratio, 1 / ratio);
	}));
}`

func TestBrowserFailuresLookLikeFailures(t *testing.T) {
	b := openRun(t, troubled())
	b.setHeight(1400)
	failed := b.eval(`[...document.querySelectorAll("#rows .failed")].map(row => row.title).join("\n")`).Str
	contains(t, "the rows marked as failures", failed, "429 Retry-After", "configmap/notes 409", "Failed Capacity", "cannot list")
	if strings.Contains(failed, " 201") {
		t.Errorf("a success is marked as a failure:\n%s", failed)
	}
	for _, scheme := range []string{"light", "dark"} {
		b.call("Emulation.setEmulatedMedia", params{"features": []params{{"name": "prefers-color-scheme", "value": scheme}}})
		for _, index := range b.eval("listed").Array() {
			if ratio := b.eval(fmt.Sprintf("pick(%s), (() => %s)()", index, leastContrast)).Num; ratio < 4.5 {
				t.Errorf("%s, with event %s picked: a contrast of %.2f", scheme, index, ratio)
			}
		}
		b.eval("pick(-1)")
		for _, style := range []string{"kubeRefused", "armThrottled", "armRefused", "failed", "logError"} {
			pixel := b.eval(fmt.Sprintf(`(row => {
				const item = row.items.find(item => item.c === %[1]q), [top, bottom] = STYLES[item.c].band;
				const copy = new OffscreenCanvas(1, 1).getContext("2d");
				copy.drawImage(chart.canvas, -Math.round(chart.x(item.t) + 2), -Math.round(row.top + row.height * (top + bottom) / 2));
				const [r, g, b] = copy.getImageData(0, 0, 1, 1).data;
				return "#" + [r, g, b].map(c => c.toString(16).padStart(2, "0")).join("");
			})(chart.rows.find(row => row.items?.some(item => item.c === %[1]q)))`, style)).Str
			if red := b.eval(`chart.color("red")`).Str; pixel != red {
				t.Errorf("%s: %s is drawn in %s, and not in %s", scheme, style, pixel, red)
			}
		}
	}
	legend := b.text("#legend")
	for _, name := range b.eval("data.lanes.flatMap(lane => lane.items.map(item => STYLES[item.c].legend))").Array() {
		contains(t, "the legend", legend, name.Str)
	}
	if strings.Contains(legend, "not running") {
		t.Errorf("the legend names what the chart lacks:\n%s", legend)
	}
}

func TestBrowserProcessWithoutReconciles(t *testing.T) {
	b := openRun(t, troubled())
	b.setHeight(1400)
	b.clickAt(`(row => [chart.x(row.items.find(item => item.c === "logError").t) + 1, chart.box.offsetTop + row.top + 6])(
		chart.rows.find(row => row.lane?.name === "operator"))`)
	contains(t, "the detail", b.text("#detail"), "cannot list", "Before and after, in operator", "starting up", "configmap/notes 409")
}
