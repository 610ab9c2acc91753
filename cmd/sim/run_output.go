package main

import (
	"bytes"
	"cmp"
	"compress/flate"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/azsim/azsim/cmd/sim/internal/batch"
	"github.com/azsim/azsim/harness/report"
	"github.com/azsim/azsim/harness/trace"
	"github.com/azsim/azsim/internal/input"
	"github.com/azsim/azsim/internal/output"
)

type outputFlags struct {
	json, quiet, logs  bool
	verbose            int
	junit, html, trace string
}

func (f *outputFlags) add(command *cobra.Command) {
	flags := command.Flags()
	flags.CountVarP(&f.verbose, "verbose", "v", "show every write and error; -vv shows every event")
	flags.BoolVar(&f.logs, "logs", false, "show the controllers' logs on virtual time, and put them in --trace and --html")
	flags.BoolVarP(&f.quiet, "quiet", "q", false, "show only verdicts and failures")
	flags.BoolVar(&f.json, "json", false, "print one JSON object a run, and nothing else, on standard output")
	flags.StringVar(&f.junit, "junit", "", "write a JUnit report to `FILE`")
	flags.StringVar(&f.html, "html", "", "write a timeline to `FILE`: of the first run that fails, or else of the last")
	flags.StringVar(&f.trace, "trace", "", "write every event to `FILE`, as JSON Lines")
	command.MarkFlagsMutuallyExclusive("quiet", "verbose")
	command.PreRun = outlastReaders
}

// checkPaths refuses an output that cannot be written, or that would replace an
// input or another output.
func (f *runFlags) checkPaths(cmd *cobra.Command, inputs []string) error {
	uses := map[string]string{}
	for _, path := range inputs {
		uses[fileKey(path)] = "an input"
	}
	for _, name := range []string{"baseline", "junit", "html", "trace"} {
		flag := cmd.Flags().Lookup(name)
		path := flag.Value.String()
		key := fileKey(path)
		switch {
		case !flag.Changed:
			continue
		case path == "" || strings.HasPrefix(path, "-"):
			return input.Errorf("", 0, "--%s needs the name of a file, and got %q", name, path)
		case key != "" && uses[key] != "":
			return input.Errorf(path, 0, "--%s would replace this file, which is also %s", name, uses[key])
		}
		if uses[key] = "given to --" + name; name != "baseline" || f.updateBaseline {
			if err := output.Check(path); err != nil {
				return err
			}
		}
	}
	return nil
}

// fileKey is the same for all paths to one file, and empty for a device or pipe.
func fileKey(path string) string {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return ""
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	key, _ := filepath.Abs(path) // without a working directory, nothing will open
	return key
}

// printer shows each run as it ends, and writes the files after the last.
type printer struct {
	*outputFlags
	out, errOut io.Writer
	single      bool
	realAzure   bool

	passed, failed, skipped int
	cases                   []report.Case
	shown                   *report.Run // in the timeline
	// The traces wait here, compressed, so that the file appears whole.
	traces     bytes.Buffer
	compressor *flate.Writer
	traced     bool
}

func (f *outputFlags) newPrinter(cmd *cobra.Command, jobs []batch.Job, realAzure bool) (p *printer, err error) {
	p = &printer{outputFlags: f, out: cmd.OutOrStdout(), errOut: cmd.ErrOrStderr(), single: len(jobs) == 1, realAzure: realAzure}
	p.compressor, err = flate.NewWriter(&p.traces, flate.BestSpeed)
	return p, err
}

// text is where words go: with --json, standard output is taken.
func (p *printer) text() io.Writer {
	if p.json {
		return p.errOut
	}
	return p.out
}

func (p *printer) tellsStory() bool { return (p.single || p.realAzure) && !p.json && !p.quiet }

func (p *printer) observer() func(trace.Event) {
	detail := report.Nothing
	switch {
	case p.verbose > 1:
		detail = report.Everything
	case p.verbose == 1:
		detail = report.Writes
	case p.tellsStory():
		detail = report.Story
	case !p.logs || p.quiet:
		return nil
	}
	narrator := report.NewNarrator(p.text(), detail, p.realAzure)
	narrator.Logs = p.logs
	return narrator.Observe
}

// print is given an error for a run that has no verdict.
func (p *printer) print(run *report.Run, runErr error) error {
	var failure strings.Builder
	_ = run.WriteFailure(&failure) // a strings.Builder does not fail
	entry := report.Case{Record: run.Record(), Detail: failure.String()}
	if runErr != nil {
		entry.Error = run.Redact(runErr.Error())
	}
	p.cases = append(p.cases, entry)
	if p.html != "" && len(run.Trace) > 0 && (p.shown == nil || p.shown.Failure == nil) {
		p.shown = run
	}
	if p.trace != "" && len(run.Trace) > 0 {
		if err := run.WriteTrace(p.compressor); err != nil {
			return err
		}
		p.traced = true
	}
	switch {
	case runErr != nil && entry.Error != runErr.Error():
		return redactedError{runErr, entry.Error}
	case runErr != nil:
		return nil
	case run.Skipped != "":
		p.skipped++
	case run.Failure != nil:
		p.failed++
	default:
		p.passed++
	}
	return p.verdict(run, entry)
}

// redactedError is an error whose own text holds a secret.
type redactedError struct {
	cause error
	text  string
}

func (e redactedError) Error() string { return e.text }
func (e redactedError) Unwrap() error { return e.cause }

func (p *printer) verdict(run *report.Run, entry report.Case) error {
	var notes strings.Builder
	for _, gap := range run.Gaps() {
		notes.WriteString("note: " + gap + "\n")
	}
	if p.json {
		_, _ = io.WriteString(p.errOut, entry.Detail+notes.String())
		encoder := json.NewEncoder(p.out)
		encoder.SetEscapeHTML(false)
		return encoder.Encode(entry.Record)
	}
	var text bytes.Buffer
	if p.tellsStory() && run.Skipped == "" {
		text.WriteString("\n")
		_ = run.WriteSummary(&text)
		text.WriteString("\n")
	}
	text.WriteString(cmp.Or(entry.Detail, run.Headline()+"\n") + notes.String())
	if run.Failure != nil && !p.single {
		text.WriteString("\n")
	}
	_, err := text.WriteTo(p.out)
	return err
}

func (p *printer) finish() error {
	if len(p.cases) == 0 {
		return nil
	}
	var errs []error
	write := func(path, what string, content func(io.Writer) error) {
		if path == "" {
			return
		}
		err := output.Write(path, 0o666, content)
		if errs = append(errs, err); err == nil && !p.quiet && !p.json {
			_, _ = fmt.Fprintf(p.errOut, "wrote %s to %s\n", what, path)
		}
	}
	write(p.junit, "the JUnit report", func(w io.Writer) error { return report.JUnit(w, "sim run", p.cases) })
	if p.traced { // or a run that never began would leave an empty file in place of an older trace
		write(p.trace, "the trace", func(w io.Writer) error {
			if err := p.compressor.Close(); err != nil {
				return err
			}
			_, err := io.Copy(w, flate.NewReader(&p.traces))
			return err
		})
	}
	if p.shown != nil {
		write(p.html, "the timeline of "+p.shown.Scenario, p.shown.WriteTimeline)
	}
	if !p.single && !p.json {
		_, err := fmt.Fprintf(p.out, "\n%d passed, %d failed, %d skipped\n", p.passed, p.failed, p.skipped)
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}
