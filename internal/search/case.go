// Package search does what every exploration does with a failure: it names the
// cause, so that failures can be grouped, runs it again to confirm it, and shrinks
// it. `sim explore`, package explore and package scenariotest differ only in how
// they carry out a run, so that is a parameter, and so is the type of its result.
package search

import (
	"slices"
	"strconv"
	"strings"

	"github.com/azsim/azsim/internal/output"
	"github.com/azsim/azsim/internal/script"
)

// StandIns are the processes that explorations of scenarios spare. A bug in a
// stand-in would say nothing of the provider.
func StandIns() []string { return []string{"kubeadm*", "kubelet"} }

// A Fault is the words of a fault, which follow "fault" in a script.
type Fault []string

// Faults returns the words of each of a plan's faults.
func Faults[F interface{ Words() []string }](plan []F) []Fault {
	var faults []Fault
	for _, fault := range plan {
		faults = append(faults, fault.Words())
	}
	return faults
}

// Kind returns the first word.
func (f Fault) Kind() string { return f[0] }

// String returns the words on one line, as harness.Fault does.
func (f Fault) String() string { return strings.Join(f, " ") }

// A Case is everything that decides one run: a seed, added faults and, unless a Go
// function is being explored, a script. A script is run from the case's text, so
// what is saved is exactly what was run.
//
// Cases share their slices: a change replaces a slice and never edits it.
type Case struct {
	// Name is that of the scenario.
	Name string
	// Summary is always one line, so that replacing it moves no command.
	Summary string
	Seed    uint64
	Defects []string
	// Explored leaves the verdict to the standing invariants and `require` lines.
	Explored bool
	// Faults are those that the search added.
	Faults []Fault

	format []script.Line // with the other lines that shrinking must keep
	lines  []script.Line
	files  []script.Attachment
}

// NewCase takes a self-contained scenario file apart, and switches on further defects.
func NewCase(name string, text []byte, defects []string) (Case, error) {
	file, err := script.Parse(name, text)
	if err != nil {
		return Case{}, err
	}
	c := Case{Name: name, Summary: "An explored run.", Defects: slices.Clone(defects), files: file.Files}
	for _, line := range file.Lines {
		switch line.Verb {
		case "format", "world", "tolerate", script.BinaryVerb:
			c.format = append(c.format, line)
		case "seed":
		case "defect":
			c.Defects = append(c.Defects, line.Args...)
		case "explored":
			c.Explored = true
		default:
			c.lines = append(c.lines, line)
		}
	}
	slices.Sort(c.Defects)
	c.Defects = slices.Compact(c.Defects)
	return c, nil
}

// With returns the case of one run. An added fault may rightly change a count,
// a time or an order, so the scenario's expectations then no longer hold.
func (c Case) With(seed uint64, faults []Fault) Case {
	c.Seed, c.Faults, c.Explored = seed, faults, c.Explored || len(faults) > 0
	return c
}

// control returns c without what is held to blame for its failure: its defects, or
// else its added faults. It reports false if c has neither.
func (c Case) control() (Case, bool) {
	switch {
	case len(c.Defects) > 0:
		c.Defects = nil
	case len(c.Faults) > 0:
		c.Faults = nil
	default:
		return c, false
	}
	return c, true
}

func (c Case) header() []script.Line {
	lines := append(slices.Clone(c.format), script.Line{Verb: "seed", Args: []string{strconv.FormatUint(c.Seed, 10)}})
	for _, name := range c.Defects {
		lines = append(lines, script.Line{Verb: "defect", Args: []string{name}})
	}
	if c.Explored {
		lines = append(lines, script.Line{Verb: "explored"})
	}
	for _, fault := range c.Faults {
		lines = append(lines, script.Line{Verb: "fault", Args: fault})
	}
	return lines
}

func (c Case) commands() []script.Line { return append(c.header(), c.lines...) }

// Commands returns every line of the file that Save writes at path.
func (c Case) Commands(path string) []script.Line { return script.SavedAt(path, c.commands()) }

// Save writes the case as a file that finds its programs from where it lies.
func (c Case) Save(path string) error { return output.WriteFile(path, c.text(c.Commands(path)), 0o666) }

// Text returns the case as a scenario file that means the same in any folder.
func (c Case) Text() []byte { return c.text(c.commands()) }

// text leaves out the attachments that no line names, as a word or in an option.
func (c Case) text(lines []script.Line) []byte {
	unused := func(file script.Attachment) bool {
		names := func(word string) bool { return word == file.Name || strings.HasSuffix(word, "="+file.Name) }
		return !slices.ContainsFunc(c.lines, func(line script.Line) bool { return slices.ContainsFunc(line.Args, names) })
	}
	files := slices.DeleteFunc(slices.Clone(c.files), unused)
	return script.Format(&script.File{Summary: c.Summary, Lines: lines, Files: files})
}

// upTo returns c.lines as far as the given line of the text, or all if that is none of them.
func (c Case) upTo(number int) []script.Line {
	file, err := script.Parse(c.Name, c.Text())
	if err != nil {
		return c.lines
	}
	index := slices.IndexFunc(file.Lines, func(line script.Line) bool { return line.Number == number }) - len(c.header())
	if index < 0 {
		return c.lines
	}
	return c.lines[:index+1]
}
