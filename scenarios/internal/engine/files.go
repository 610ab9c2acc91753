package engine

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/azsim/azsim/internal/input"
)

// libraryFiles are offered as hints.
var libraryFiles = []string{"cluster.yaml", "pool.yaml"}

// file is something that a line reads.
type file struct {
	name      string // as the script calls it
	origin    string // the file that errors name
	firstLine int    // where data starts in origin
	data      []byte
	library   bool
}

// file finds an attachment, a file beside the script, or one of the library.
// At a prompt the disk comes first, since the file may have been edited.
func (c *checker) file(name string) (file, error) {
	if name == "" || name != strings.TrimSpace(name) || strings.ContainsAny(name, "\r\n") {
		return file{}, fmt.Errorf("%q cannot be the name of a file", name)
	}
	attached := slices.IndexFunc(c.attached, func(f file) bool { return f.name == name })
	if c.sources.Dir != "" && (attached < 0 || c.live) {
		path := name
		if !filepath.IsAbs(path) {
			path = filepath.Join(c.sources.Dir, name)
		}
		data, err := input.Read(path)
		if err == nil {
			return c.keep(file{name: name, origin: path, firstLine: 1, data: data}), nil
		}
		if !errors.Is(err, fs.ErrNotExist) {
			return file{}, err
		}
	}
	var bundled []byte
	if c.sources.Library != nil {
		bundled = c.sources.Library(name)
	}
	if attached >= 0 && (bundled == nil || !bytes.Equal(c.attached[attached].data, bundled)) {
		return c.keep(c.attached[attached]), nil
	}
	if bundled != nil {
		return c.keep(file{name: name, origin: "library/" + name, firstLine: 1, data: bundled, library: true}), nil
	}
	names := slices.Clone(libraryFiles)
	for _, f := range c.attached {
		names = append(names, f.name)
	}
	return file{}, fmt.Errorf("no file %q in the archive, on disk or in the library%s", name, input.Suggest(name, names))
}

// Files returns where the files that the script reads came from, but for the library's.
func (p *Program) Files() []string {
	var paths []string
	for _, f := range p.files {
		if !f.library {
			paths = append(paths, f.origin)
		}
	}
	return paths
}

// keep adds f to the files of the self-contained script, under another name if
// an earlier line read something else under this one.
func (c *checker) keep(f file) file {
	asked := f.name
	for version := 2; ; version++ {
		i := slices.IndexFunc(c.files, func(kept file) bool { return kept.name == f.name })
		if i < 0 {
			c.files = append(c.files, f)
			break
		}
		if bytes.Equal(c.files[i].data, f.data) {
			break
		}
		f.name = fmt.Sprintf("%d-%s", version, filepath.Base(asked))
	}
	if i := slices.Index(c.portable.Args, asked); i >= 0 {
		c.portable.Args[i] = f.name
	}
	return f
}
