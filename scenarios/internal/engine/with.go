package engine

import (
	"path/filepath"

	"github.com/azsim/azsim/internal/input"
	"github.com/azsim/azsim/internal/script"
)

// A part is the lines of one file, with what they may read.
type part struct {
	name     string
	lines    []script.Line
	attached []file
	sources  Sources
	// finish, if set, adds the lines that depend on what the others apply.
	finish func(*checker) error
}

func parsePart(name string, data []byte, sources Sources) (p part, summary string, err error) {
	parsed, err := script.Parse(name, data)
	if err != nil {
		return p, "", err
	}
	p = part{name: name, lines: parsed.Lines, sources: sources}
	for _, attached := range parsed.Files {
		p.attached = append(p.attached, file{name: attached.Name, origin: name, firstLine: attached.FirstLine, data: attached.Data})
	}
	return p, parsed.Summary, nil
}

// With are the scripts whose lines come before a scenario's own.
type With struct {
	Paths []string
	// Variables are theirs, even if the scenario takes none.
	Variables input.Lookup
}

// readWith reads the scripts of sources.With. Each finds its files beside itself.
func readWith(sources Sources) ([]part, error) {
	var parts []part
	for _, path := range sources.With.Paths {
		if input.IsManifest(path) {
			return nil, input.Errorf(path, 0, "this is a manifest; give a script that says: apply %s", filepath.Base(path))
		}
		data, err := input.Read(path)
		if err != nil {
			return nil, err
		}
		sources.Dir, sources.Variables = filepath.Dir(path), sources.With.Variables
		p, _, err := parsePart(path, data, sources)
		if err != nil {
			return nil, err
		}
		parts = append(parts, p)
	}
	return parts, nil
}
