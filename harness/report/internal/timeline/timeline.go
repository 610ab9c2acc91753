// Package timeline writes a run as one HTML page that needs no network: a lane
// for each process, operation, instance and throttle bucket, above the events.
package timeline

import (
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html/template"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/azsim/azsim/harness/internal/describe"
	"github.com/azsim/azsim/harness/trace"
	"github.com/azsim/azsim/internal/format"
)

var (
	//go:embed page.html
	pageHTML string
	//go:embed page.css
	pageCSS string
	//go:embed chart.js
	chartJS string
	//go:embed filter.js
	filterJS string
	//go:embed detail.js
	detailJS string
	//go:embed panes.js
	panesJS string
	//go:embed page.js
	pageJS string

	pageTemplate = template.Must(template.New("page").Parse(pageHTML))
)

// Run is what the page shows. The fields mean what they do in report.Run and report.Usage.
type Run struct {
	Scenario, Replay              string
	Seed                          uint64
	Defects, Gaps                 []string
	RealAzure                     bool
	Steps, ARMRequests, Throttled int
	Virtual                       time.Duration
	Trace                         []trace.Event
	Failure                       *Failure
	// Causes are the events that led to the failure, as indexes in Trace.
	Causes []int
}

// Failure has the fields of report.Failure.
type Failure struct {
	Invariant, Message string
	Event              int
	Where              string
	Pending            []string
}

// data is what the page's script reads. Text that recurs is kept once, in Texts.
type data struct {
	End     float64  `json:"end"`
	Texts   []string `json:"texts"`
	Events  []event  `json:"events"`
	Lanes   []*lane  `json:"lanes"`
	Causes  []int    `json:"causes"`
	Failure int      `json:"failure"` // the last event before it, or -1

	textIndex map[string]int
}

// event has short keys because there may be a hundred thousand. Its ints, but
// for Step and Reconcile, are indexes in Texts.
type event struct {
	At          float64 `json:"t"`
	Step        int     `json:"n"`
	Kind        int     `json:"k"`
	Actor       int     `json:"a"`
	Sentence    int     `json:"s"`
	Names       int     `json:"o"` // by which the filter finds it, besides its sentence
	Particulars int     `json:"p"` // JSON, parsed when the event is clicked
	Reconcile   int     `json:"r,omitempty"`
	Notable     bool    `json:"w,omitempty"`
	Failed      bool    `json:"f,omitempty"`
}

// Write writes the page.
func Write(w io.Writer, run *Run) error {
	redactor, links := describe.Redactor(run.Trace), describe.Link(run.Trace)
	d := &data{End: seconds(run.Virtual), Events: []event{}, Causes: []int{}, Failure: -1, textIndex: map[string]int{}}
	reconciles := map[*trace.Reconcile]int{}
	for i := range run.Trace {
		e := links.Event(i)
		particulars, err := json.Marshal(describe.ParticularsOf(e, redactor))
		if err != nil {
			return fmt.Errorf("step %d: %w", e.Step, err)
		}
		if e.Reconcile != nil && reconciles[e.Reconcile] == 0 {
			reconciles[e.Reconcile] = len(reconciles) + 1
		}
		d.End = max(d.End, seconds(e.At))
		failed := describe.Failed(e)
		d.Events = append(d.Events, event{
			At: seconds(e.At), Step: e.Step, Kind: d.text(string(e.Kind)), Actor: d.text(describe.Actor(e)),
			Sentence: d.text(describe.Sentence(e, redactor)), Particulars: d.text(string(particulars)),
			Names: d.text(describe.Words(e.Object, links.Reconciled(e), links.Polled(e).String())), Reconcile: reconciles[e.Reconcile],
			Notable: describe.Notable(e) || failed || e.Kind == trace.KindLog, Failed: failed,
		})
	}
	d.Lanes = layOut(run, d.End, redactor)

	script := chartJS + filterJS + detailJS + panesJS + pageJS
	page := struct {
		Run          *Run
		Failure      *Failure
		HasLogs      bool
		Time, Policy string
		Data         *data
		Style        template.CSS
		Script       template.JS
	}{
		Run: run, Time: format.Span(run.Virtual), Data: d,
		HasLogs: slices.ContainsFunc(run.Trace, func(e trace.Event) bool { return e.Kind == trace.KindLog }),
		Style:   template.CSS(pageCSS), Script: template.JS(script),
		// Even if text from a run were ever taken for markup, it could neither run nor call home.
		Policy: fmt.Sprintf("default-src 'none'; style-src %s; script-src %s", sourceHash(pageCSS), sourceHash(script)),
	}
	if f := run.Failure; f != nil {
		clean := func(text string) string { return format.PrintableLines(redactor.Text(text)) }
		page.Failure = &Failure{Invariant: f.Invariant, Message: clean(f.Message), Where: clean(f.Where)}
		for _, line := range f.Pending {
			page.Failure.Pending = append(page.Failure.Pending, clean(line))
		}
		d.Failure = min(f.Event, len(run.Trace)-1)
		d.Causes = append(d.Causes, run.Causes...)
	}
	return pageTemplate.Execute(w, page)
}

func (d *data) text(text string) int {
	index, ok := d.textIndex[text]
	if !ok {
		index = len(d.Texts)
		d.textIndex[text], d.Texts = index, append(d.Texts, text)
	}
	return index
}

func seconds(d time.Duration) float64 { return float64(d.Microseconds()) / 1e6 }

// sourceHash hashes text as a browser does, which is after it has made line
// endings alike. A checkout on Windows may have changed them.
func sourceHash(text string) string {
	sum := sha256.Sum256([]byte(strings.ReplaceAll(text, "\r\n", "\n")))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}
