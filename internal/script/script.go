// Package script parses and writes scenario files: a txtar archive whose first
// section is one command a line. It knows the syntax only, and no verb.
package script

import (
	"bytes"
	"regexp"
	"strings"

	"golang.org/x/tools/txtar"

	"github.com/azsim/azsim/internal/input"
)

// File is a parsed scenario file.
type File struct {
	Name    string // as given to Parse
	Summary string // the first paragraph of the opening comment, on one line
	Lines   []Line
	Files   []Attachment
}

// Line is one command.
type Line struct {
	Verb   string
	Args   []string
	Number int    // in the file, from 1
	Text   string // as written, less the space around it
}

// Attachment is a file that follows the commands.
type Attachment struct {
	Name      string
	Data      []byte
	FirstLine int // the line of the scenario file on which Data starts
}

// String gives the command in a form that SplitLine reads back.
func (l Line) String() string { return Join(append([]string{l.Verb}, l.Args...)) }

// Attachment finds an attachment by name.
func (f *File) Attachment(name string) (Attachment, bool) {
	for _, attachment := range f.Files {
		if attachment.Name == name {
			return attachment, true
		}
	}
	return Attachment{}, false
}

var (
	// looseMarker is a file marker with tabs or trailing space, which txtar would take for text.
	looseMarker = regexp.MustCompile(`(?m)^--[ \t]+(\S.*?)[ \t]+--[ \t]*$`)
	// brokenMarker is what is left: one that is indented or lacks its spaces.
	brokenMarker = regexp.MustCompile(`^--.*[^-].*--$`)
	// envStart is how an env file starts, and no command does.
	envStart = regexp.MustCompile(`^(\s*#.*\n)*\s*(export\s+)?\w+=`)
)

// Parse reads a scenario file in any encoding that input.Decode accepts. Every
// error is an *input.Error.
func Parse(name string, data []byte) (*File, error) {
	data, err := input.Decode(name, data)
	if err != nil {
		return nil, err
	}
	if envStart.Match(data) { // said once, and without quoting what may be secrets
		return nil, input.Errorf(name, 0, "this looks like an env file, not a scenario; give it to --env-file")
	}
	archive := txtar.Parse(looseMarker.ReplaceAll(data, []byte("-- $1 --")))
	file := &File{Name: name, Summary: summary(string(archive.Comment))}
	number := 0
	for text := range strings.Lines(string(archive.Comment)) {
		number++
		line, err := ParseLine(text)
		if err != nil {
			return nil, &input.Error{File: name, Line: number, Cause: err}
		}
		if brokenMarker.MatchString(line.Text) {
			return nil, input.Errorf(name, number, `a file marker starts its line and is written "-- NAME --"`)
		}
		if line.Number = number; line.Verb != "" {
			file.Lines = append(file.Lines, line)
		}
	}
	markers := map[string]int{}
	for _, attached := range archive.Files {
		number++
		if first, repeated := markers[attached.Name]; repeated {
			return nil, input.Errorf(name, number, "file %q is already given on line %d", attached.Name, first)
		}
		markers[attached.Name] = number
		file.Files = append(file.Files, Attachment{Name: attached.Name, Data: attached.Data, FirstLine: number + 1})
		number += bytes.Count(attached.Data, []byte("\n"))
	}
	return file, nil
}

func summary(commands string) string {
	var words []string
	for line := range strings.Lines(strings.TrimSpace(commands)) {
		text, isComment := strings.CutPrefix(strings.TrimSpace(line), "#")
		if !isComment || text == "" && len(words) > 0 {
			break
		}
		words = append(words, strings.Fields(text)...)
	}
	return strings.Join(words, " ")
}

// Format writes a file that Parse reads back with the same summary, commands
// and attachments. It takes each command from its Verb and Args.
func Format(file *File) []byte {
	var commands bytes.Buffer
	for line := range strings.Lines(file.Summary) {
		commands.WriteString(strings.TrimSpace("# "+line) + "\n")
	}
	for _, line := range file.Lines {
		commands.WriteString(line.String() + "\n")
	}
	archive := &txtar.Archive{Comment: commands.Bytes()}
	if len(file.Files) > 0 {
		archive.Comment = append(archive.Comment, '\n')
	}
	for _, attachment := range file.Files {
		archive.Files = append(archive.Files, txtar.File{Name: attachment.Name, Data: attachment.Data})
	}
	return txtar.Format(archive)
}
