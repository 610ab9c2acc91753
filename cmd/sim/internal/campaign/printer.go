package campaign

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/azsim/azsim/harness/report"
	"github.com/azsim/azsim/internal/format"
)

// heartbeat is how often progress is printed when the output is not a terminal.
const heartbeat = 30 * time.Second

// A Printer is the [Watcher] of a command line.
type Printer struct {
	// JSON, if set, gets one object for each run.
	JSON io.Writer
	// Text gets findings, and the summary.
	Text io.Writer
	// Progress gets a line that says how far the campaign is.
	Progress io.Writer
	// Columns is the width of Progress if that is a terminal, and else zero.
	Columns int
	// Replay gives the command that runs a saved file.
	Replay func(path string) string
	// Total is the number of runs to come, or zero if that is not known.
	Total uint64
	// KeepCases fills Cases, for a JUnit report.
	KeepCases bool
	Cases     []report.Case

	runs, failed int
	spoke        time.Time
}

// Ran prints a run's record.
func (p *Printer) Ran(run Run) error {
	if p.runs++; !run.Passed {
		p.failed++
	}
	if p.KeepCases {
		p.Cases = append(p.Cases, p.newCase(run))
	}
	defer p.progress(fmt.Sprintf("%s seed %d", run.Scenario, run.Seed))
	if p.JSON == nil {
		return nil
	}
	p.erase()
	encoder := json.NewEncoder(p.JSON)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(run)
}

func (p *Printer) newCase(run Run) report.Case {
	c := report.Case{Record: run.Record}
	if len(run.Faults) == 1 { // the runs of --crash share a seed
		c.Scenario += " with " + run.Faults[0]
	}
	if !run.Passed {
		c.Detail = fmt.Sprintf("%s\nreplay: %s\n", run.Detail, p.Replay(run.Saved))
	}
	return c
}

// Shrinking shows that the campaign is busy with a failure.
func (p *Printer) Shrinking(f *Finding) {
	p.progress(fmt.Sprintf("shrinking %s, run %d", f.Invariant, f.Spent+1))
}

// Found prints a finding.
func (p *Printer) Found(f *Finding) error {
	p.erase()
	var text strings.Builder
	_ = f.write(&text, p.Replay(f.Saved))                                  // a Builder never fails
	_, err := io.WriteString(p.Text, format.PrintableLines(text.String())) // the script may hold anything
	return err
}

// Finish prints the summary.
func (p *Printer) Finish(s *Summary) error {
	p.erase()
	return s.write(p.Text)
}

// progress ignores errors: nothing is lost with the line.
func (p *Printer) progress(doing string) {
	line := count(p.runs, "run")
	if p.Total > 0 {
		line = fmt.Sprintf("%d of %d runs", p.runs, p.Total)
	}
	line += fmt.Sprintf(", %d failed; %s", p.failed, doing)
	switch {
	case p.Columns > 0:
		letters := []rune(strings.ToValidUTF8(line, "?"))
		_, _ = fmt.Fprintf(p.Progress, "\r\x1b[K%s", string(letters[:min(len(letters), p.Columns-1)]))
	case p.spoke.IsZero():
		p.spoke = time.Now()
	case time.Since(p.spoke) >= heartbeat:
		p.spoke = time.Now()
		_, _ = fmt.Fprintln(p.Progress, line)
	}
}

func (p *Printer) erase() {
	if p.Columns > 0 {
		_, _ = io.WriteString(p.Progress, "\r\x1b[K")
	}
}
