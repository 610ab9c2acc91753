package input

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Scripts returns sources with each folder replaced by its .txtar files, of which it
// must hold some. A source that is one of names is never taken for a folder.
func Scripts(sources, names []string) ([]string, error) {
	var files []string
	for _, source := range sources {
		if info, err := os.Stat(source); err != nil || !info.IsDir() || slices.Contains(names, source) {
			files = append(files, source)
			continue
		}
		entries, err := os.ReadDir(source)
		if err != nil {
			return nil, FileError(source, err)
		}
		before := len(files)
		for _, entry := range entries {
			if name := entry.Name(); strings.EqualFold(filepath.Ext(name), ".txtar") && !strings.HasPrefix(name, ".") {
				files = append(files, filepath.Join(source, name))
			}
		}
		if len(files) == before {
			return nil, Errorf(source, 0, "this is a folder, and it holds no .txtar file")
		}
	}
	return files, nil
}
