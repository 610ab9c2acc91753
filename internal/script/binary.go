package script

import (
	"path/filepath"
	"slices"
	"strings"
)

// BinaryVerb starts the line of a saved file that gives a program's source, by its
// absolute path, and the fingerprint of its binary.
const BinaryVerb = "binary"

// SavedAt returns the lines of a self-contained script as a file at path should hold
// them: with its programs' sources relative to that, so that it works in any checkout.
func SavedAt(path string, lines []Line) []Line {
	folder, _ := filepath.Abs(filepath.Dir(path)) // without one, Rel fails and the sources stay as they are
	relative := map[string]string{}
	for _, line := range lines {
		if line.Verb != BinaryVerb || len(line.Args) == 0 {
			continue
		}
		place, _, _ := strings.Cut(line.Args[0], ":")
		if near, err := filepath.Rel(folder, place); err == nil {
			if filepath.IsLocal(near) && near != "." {
				near = "./" + near // or it could pass for an import path
			}
			relative[line.Args[0]] = near + line.Args[0][len(place):]
		}
	}
	lines = slices.Clone(lines)
	for i, line := range lines {
		lines[i].Args = slices.Clone(line.Args)
		for j, word := range line.Args {
			if word == "--" { // the rest are the program's
				break
			}
			start := strings.Index(word, "=/") + 1
			if near, isSource := relative[word[start:]]; isSource {
				lines[i].Args[j] = word[:start] + near
			}
		}
	}
	return lines
}
