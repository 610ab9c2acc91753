// Package engine checks and runs scripts in the Cluster API world or the bare one.
//
// A script is compiled whole before it runs: each verb's parse function checks
// its arguments and returns an action, so a mistake on the last line is reported
// before the first has taken any time. docs/script.md describes the language.
package engine

import (
	"errors"
	"fmt"
	"io"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/azsim/azsim/controllers/defect"
	"github.com/azsim/azsim/harness"
	"github.com/azsim/azsim/internal/input"
	"github.com/azsim/azsim/internal/redact"
	"github.com/azsim/azsim/internal/script"
)

// maxErrors bounds the report on a file that is no script at all.
const maxErrors = 10

// Line is a line of a script. Number is zero for one that no file holds.
type Line struct {
	File   string
	Number int
	Text   string
}

// Program is a checked script. Running it does not change it.
type Program struct {
	Summary  string
	Manifest bool    // it was made by CompileManifest
	Seed     *uint64 // nil if the script names none
	Defects  []defect.Name
	Warnings []string
	// Objects are those that the script applies, as they would be stored.
	Objects []*unstructured.Unstructured
	// NeedsFake is the first line that cannot run against real Azure, or nil.
	NeedsFake *Line

	// Bare says that it runs without Cluster API.
	Bare bool
	// Bundled says that only the bundled provider is held to it.
	Bundled bool
	// Programs names the processes that its program and install lines start.
	Programs []string
	// CRDs are those that it applies or installs.
	CRDs []*apiextensionsv1.CustomResourceDefinition

	known    vocabulary
	verbs    []Verb // the user's own
	explored bool
	// tolerated holds the known failures that its runs go past.
	tolerated []knownFailure

	settings []setting
	header   []script.Line
	steps    []step
	files    []file   // every file that a line reads
	scaling  bool     // a line has started the autoscaler
	marks    []string // the names that lines have given
	faults   []string

	placeholders redact.Placeholders // for the secrets of its lines and files
	literals     []literal
}

// step is one command, ready to run.
type step struct {
	line Line
	// portable means the same without the environment or any file but Program.files.
	portable script.Line
	run      action
}

// action carries out a command.
type action func(*Run) error

// Sources says where a script's manifests and variables come from, beyond its
// own attachments and lines. The zero value offers nothing.
type Sources struct {
	Dir       string // empty for none
	Variables input.Lookup
	// Library returns a manifest that every script may use, or nil.
	Library func(name string) []byte
	// Verbs are the user's own commands. They come before the built-in ones.
	Verbs map[string]func(*harness.World, []string) error
	With  With
	// Progress is told how the build of a program is going. Nil means silence.
	Progress io.Writer
}

// Compile checks a scenario file. Every error is or wraps an *input.Error.
func Compile(name string, data []byte, sources Sources) (*Program, error) {
	own, summary, err := parsePart(name, data, sources)
	if err != nil {
		return nil, err
	}
	return compile(Program{Summary: summary}, own)
}

func command(verb string, args ...string) script.Line {
	line := script.Line{Verb: verb, Args: args}
	line.Text = line.String()
	return line
}

// Script returns a scenario file that means the same anywhere.
func (p *Program) Script() []byte {
	out := &script.File{Summary: p.Summary, Lines: slices.Concat([]script.Line{command("format", formatVersion)}, p.header)}
	for _, step := range p.steps {
		out.Lines = append(out.Lines, step.portable)
	}
	for _, f := range p.files {
		out.Files = append(out.Files, script.Attachment{Name: f.name, Data: p.saved(f)})
	}
	return script.Format(out)
}

// checker builds a Program line by line. Its slices are only ever appended to,
// so a copy of it is a snapshot.
type checker struct {
	Program
	name     string
	sources  Sources
	attached []file

	started bool // a command has been seen, so the header is over
	live    bool // lines come from a prompt, and the world is already running

	line     Line
	portable script.Line
	secrets  lineSecrets
}

// compile checks the lines of sources.With, and then a scenario's own.
func compile(program Program, own part) (*Program, error) {
	parts, err := readWith(own.sources)
	if err != nil {
		return nil, err
	}
	parts = append(parts, own)
	c := &checker{Program: program}
	c.verbs = ownVerbs(own.sources.Verbs)
	c.known.anyProcess = len(c.verbs) > 0
	for _, p := range parts {
		for _, line := range p.lines {
			c.known.preview(line)
		}
	}
	c.Bare = c.known.bare
	for _, p := range parts {
		// Each file has a header of its own.
		c.name, c.sources, c.attached, c.started = p.name, p.sources, p.attached, false
		if err := c.addAll(p.lines); err != nil {
			return nil, err
		}
	}
	if own.finish != nil {
		if err := own.finish(c); err != nil {
			return nil, err
		}
	}
	return &c.Program, nil
}

func (c *checker) addAll(lines []script.Line) error {
	var errs []error
	for _, line := range lines {
		if err := c.add(line); err != nil {
			// Two lines that apply one bad manifest would report it twice.
			if !slices.ContainsFunc(errs, func(seen error) bool { return seen.Error() == err.Error() }) {
				errs = append(errs, err)
			}
		}
		// Later lines would only complain of the kinds and processes that this one failed to bring.
		if len(errs) == maxErrors || len(errs) > 0 && line.Verb == "install" {
			break
		}
	}
	if len(lines) == 0 {
		errs = append(errs, input.Errorf(c.name, 1, "the scenario holds no commands"))
	}
	return errors.Join(errs...)
}

// add checks one line and appends it to the header or to the steps.
func (c *checker) add(line script.Line) error {
	c.line = Line{File: c.name, Number: line.Number, Text: line.Text}
	c.portable = script.Line{Verb: line.Verb, Args: slices.Clone(line.Args)}
	run, err := c.parse(line.Verb, line.Args)
	c.conceal(line, err != nil)
	switch {
	case input.IsError(err):
		return err
	case err != nil:
		return &input.Error{File: c.name, Line: line.Number, Cause: err}
	case run != nil:
		c.steps = append(c.steps, step{c.line, c.portable, c.tellingSecrets(run)})
		c.started = c.started || line.Verb != "fault"
	case line.Verb != "format":
		c.header = append(c.header, c.portable)
	}
	return nil
}

// parse checks one command. The action is nil for a line of the header.
func (c *checker) parse(name string, words []string) (action, error) {
	all := slices.Concat(c.verbs, Verbs())
	i := slices.IndexFunc(all, func(v Verb) bool { return v.Name == name })
	if i < 0 {
		names := make([]string, len(all))
		for i, v := range all {
			names[i] = v.Name
		}
		return nil, fmt.Errorf("unknown command %.40q%s", name, input.Suggest(name, names))
	}
	a := &arguments{known: &c.known, words: slices.Clone(words)}
	run, err := all[i].parse(c, a)
	if a.err == nil && err == nil {
		a.refuseLeftovers()
	}
	if a.err != nil {
		return nil, fmt.Errorf("%w; usage: %s", a.err, all[i].Usage)
	}
	return run, err
}

// needsFake records that the current line cannot run against real Azure.
func (c *checker) needsFake() {
	if c.NeedsFake == nil {
		c.NeedsFake = new(c.line)
	}
}

func (c *checker) warn(text string) {
	if !slices.Contains(c.Warnings, text) {
		c.Warnings = append(c.Warnings, text)
	}
}
