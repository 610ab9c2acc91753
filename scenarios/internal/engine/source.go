package engine

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/azsim/azsim/internal/input"
	"github.com/azsim/azsim/internal/lockstep"
	"github.com/azsim/azsim/internal/script"
)

// A binary is what a SOURCE stands for.
type binary struct {
	// source means the same from any folder: a file, a folder, or FOLDER:PACKAGE.
	source      string
	file        string
	fingerprint string
	version     string // the size and time of the file when it was read
}

// binaries holds each binary by its source. An exploration checks its script for
// every run, and even a build that is up to date takes seconds.
var binaries = struct {
	sync.Mutex
	bySource map[string]binary
}{bySource: map[string]binary{}}

// binary finds or builds a SOURCE. It puts the source's portable form in the line,
// and its fingerprint in the header.
func (c *checker) binary(source string) (file string, err error) {
	b, err := c.findBinary(source)
	if err != nil {
		return "", err
	}
	if lockstep.CoverFolder() != "" && !lockstep.IsCovered(b.file) {
		c.warn(fmt.Sprintf("%s:%d: %s will write no coverage data; build it with `sim build -o FILE PACKAGE -- -cover`",
			c.name, c.line.Number, source))
	}
	for i, word := range c.portable.Args {
		if prefix, is := strings.CutSuffix(word, source); is && (prefix == "" || strings.HasSuffix(prefix, "=")) && i > 0 {
			c.portable.Args[i] = prefix + b.source
			break
		}
	}
	recorded := func(line script.Line) bool { return line.Verb == script.BinaryVerb && line.Args[0] == b.source }
	if !slices.ContainsFunc(c.header, recorded) {
		c.header = append(c.header, command(script.BinaryVerb, b.source, b.fingerprint))
	}
	return b.file, nil
}

// parseBinary reads the line that says which build a saved file was made with.
func parseBinary(c *checker, a *arguments) (action, error) {
	if len(a.words) != 2 {
		a.failf("want a source and its fingerprint")
		return nil, a.err
	}
	source, saved := a.take(0), a.take(0)
	b, err := c.findBinary(source)
	if err != nil {
		return nil, err
	}
	if b.fingerprint != saved {
		c.warn(fmt.Sprintf("%s:%d: %s is no longer the binary that this file was saved with, so the run may differ",
			c.name, c.line.Number, source))
	}
	c.portable.Args = []string{b.source, b.fingerprint}
	return nil, c.inHeader()
}

func (c *checker) findBinary(source string) (b binary, err error) {
	build, isPackage, err := c.locate(source)
	if err != nil {
		return b, err
	}
	if b.source = build.Dir; build.Package != "." {
		b.source += ":" + build.Package
	}

	binaries.Lock()
	defer binaries.Unlock()
	// The time of a package's file says nothing: the go command touches it at another worker's build too.
	if known, found := binaries.bySource[b.source]; found && (isPackage || known.version == versionOf(known.file)) {
		return known, nil
	}
	if b.file = b.source; isPackage {
		b.file, err = build.Cached(context.Background())
	}
	if err == nil {
		err = lockstep.Check(b.file)
	}
	if err == nil {
		b.fingerprint, err = lockstep.Fingerprint(b.file)
	}
	if err != nil {
		return b, &input.Error{File: c.name, Line: c.line.Number, Cause: err}
	}
	b.version = versionOf(b.file)
	binaries.bySource[b.source] = b
	return b, nil
}

// locate says where a source is. For a file, that is the build's Dir.
func (c *checker) locate(source string) (build lockstep.Build, isPackage bool, err error) {
	path, pkg, inModule := strings.Cut(source, ":")
	if !filepath.IsAbs(path) {
		path = filepath.Join(c.sources.Dir, path)
	}
	build = lockstep.Build{Package: ".", Progress: c.sources.Progress}
	host, _, _ := strings.Cut(source, "/")
	switch info, statErr := os.Stat(path); {
	case statErr == nil && inModule:
		build.Package, isPackage = pkg, true
	case statErr == nil:
		isPackage = info.IsDir()
	case strings.Contains(source, "/") && strings.Contains(strings.Trim(host, "."), "."): // an import path
		build.Package, path, isPackage = source, c.sources.Dir, true
	default:
		return build, false, fmt.Errorf("no file or folder %s; a source is a file that sim build made, or a Go package", path)
	}
	build.Dir, err = filepath.Abs(path)
	return build, isPackage, err
}

func versionOf(file string) string {
	info, err := os.Stat(file)
	if err != nil {
		return ""
	}
	return fmt.Sprint(info.Size(), info.ModTime())
}
