package campaign

import (
	"slices"
	"strconv"
	"strings"

	"github.com/azsim/azsim/harness"
	"github.com/azsim/azsim/internal/script"
)

// A draft is a scenario file in parts. Every run of a campaign is made from the
// text of one, so what is saved is exactly what was run. Drafts share their
// slices: a change replaces a slice and never edits it.
type draft struct {
	name    string
	summary string // always one line, so that replacing it moves no command
	format  []script.Line
	seed    uint64
	defects []string
	// explored leaves the verdict to the standing invariants and `require` lines.
	explored bool
	faults   []harness.Fault // those that were added
	lines    []script.Line
	files    []script.Attachment
}

func newDraft(s Scenario, defects []string) (draft, error) {
	file, err := script.Parse(s.Name, s.Script)
	if err != nil {
		return draft{}, err
	}
	d := draft{name: s.Name, summary: "An explored run.", defects: slices.Clone(defects), files: file.Files}
	for _, line := range file.Lines {
		switch line.Verb {
		case "format":
			d.format = append(d.format, line)
		case "seed":
		case "defect":
			d.defects = append(d.defects, line.Args...)
		case "explored":
			d.explored = true
		default:
			d.lines = append(d.lines, line)
		}
	}
	slices.Sort(d.defects)
	d.defects = slices.Compact(d.defects)
	return d, nil
}

// with returns the draft of one run. An added fault may rightly change a count,
// a time or an order, so the scenario's expectations then no longer hold.
func (d draft) with(seed uint64, faults []harness.Fault) draft {
	d.seed, d.faults, d.explored = seed, faults, d.explored || len(faults) > 0
	return d
}

// control returns d without what is held to blame for its failure: its defects, or
// else its added faults. It reports false if d has neither.
func (d draft) control() (draft, bool) {
	switch {
	case len(d.defects) > 0:
		d.defects = nil
	case len(d.faults) > 0:
		d.faults = nil
	default:
		return d, false
	}
	return d, true
}

func (d draft) header() []script.Line {
	lines := append(slices.Clone(d.format), script.Line{Verb: "seed", Args: []string{strconv.FormatUint(d.seed, 10)}})
	for _, name := range d.defects {
		lines = append(lines, script.Line{Verb: "defect", Args: []string{name}})
	}
	if d.explored {
		lines = append(lines, script.Line{Verb: "explored"})
	}
	for _, fault := range d.faults {
		lines = append(lines, script.Line{Verb: "fault", Args: fault.Words()})
	}
	return lines
}

func (d draft) commands() []script.Line { return append(d.header(), d.lines...) }

// text leaves out the files that no line names, as a word or in an option.
func (d draft) text() []byte {
	unused := func(file script.Attachment) bool {
		return !slices.ContainsFunc(d.lines, func(line script.Line) bool {
			return slices.ContainsFunc(line.Args, func(word string) bool { return word == file.Name || strings.HasSuffix(word, "="+file.Name) })
		})
	}
	return script.Format(&script.File{Summary: d.summary, Lines: d.commands(), Files: slices.DeleteFunc(slices.Clone(d.files), unused)})
}

func (d draft) job() Job { return Job{Name: d.name + ".txtar", Script: d.text()} }

// upTo returns d.lines as far as the given line of the text, or all if that is none of them.
func (d draft) upTo(number int) []script.Line {
	file, err := script.Parse(d.name, d.text())
	if err != nil {
		return d.lines
	}
	index := slices.IndexFunc(file.Lines, func(line script.Line) bool { return line.Number == number }) - len(d.header())
	if index < 0 {
		return d.lines
	}
	return d.lines[:index+1]
}
