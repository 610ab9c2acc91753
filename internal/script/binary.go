package script

import (
	"path/filepath"
	"slices"
	"strings"
)

// BinaryVerb starts the line of a saved file that gives a program's source, by its
// absolute path, and the fingerprint of its binary.
const BinaryVerb = "binary"

// ForSaving returns a self-contained script as it should be stored at a path: with
// its programs' sources relative to that, so that the file works in any checkout.
func ForSaving(text []byte, path string) ([]byte, error) {
	file, err := Parse(path, text)
	if err != nil {
		return nil, err
	}
	folder, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	relative := map[string]string{}
	for _, line := range file.Lines {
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
	if len(relative) == 0 {
		return text, nil
	}
	for _, line := range file.Lines {
		own := line.Args
		if dashes := slices.Index(own, "--"); dashes >= 0 {
			own = own[:dashes]
		}
		for i, word := range own {
			start := max(0, strings.Index(word, "=/")+1)
			if near, isSource := relative[word[start:]]; isSource {
				own[i] = word[:start] + near
			}
		}
	}
	return Format(file), nil
}
