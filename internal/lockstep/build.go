// Package lockstep builds a Go program so that it runs on the simulator's clock.
//
// The program's own source is not touched. An overlay, derived from the sources of
// its toolchain, changes the standard library: the simulator sets the clock and
// every source of chance, nothing is preempted, and HTTP travels by a pipe.
// docs/architecture.md has the design, and package wire the protocol.
package lockstep

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"go/version"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/azsim/azsim/internal/input"
	"github.com/azsim/azsim/internal/lockstep/wire"
)

// protocolTag, with the version after it, is the build tag that marks a program.
const protocolTag = "azsim_protocol_"

var (
	releases  = []string{"go1.26", "go1.27"}
	platforms = []string{"linux/amd64", "linux/arm64", "darwin/amd64", "darwin/arm64"}

	// The first tag selects the runtime's fake clock. The next two keep look-ups out of the C library.
	tags = []string{"faketime", "netgo", "osusergo", protocolTag + wire.Version}
	// refusedFlags would undo the overlay, or need cgo.
	refusedFlags = []string{"o", "overlay", "race", "msan", "asan", "buildmode", "linkshared"}
)

// A Build says what to build.
type Build struct {
	// Package is a main package, as go build takes it.
	Package string
	// Dir is where the go command runs. Empty means the working directory.
	Dir string
	// Flags are more flags for go build.
	Flags []string
	// Progress is told how a long build is going. Nil means silence.
	Progress io.Writer
}

// To builds the program as a file. A fault of the package, its flags or its
// toolchain is an *input.Error.
func (b Build) To(ctx context.Context, file string) error {
	file, err := filepath.Abs(file)
	if err != nil {
		return err
	}
	if info, err := os.Stat(file); err == nil && info.IsDir() {
		return input.Errorf(file, 0, "this is a folder; name the file to write")
	}
	t, err := b.toolchain(ctx)
	if err != nil {
		return err
	}
	flags, err := b.flags(t)
	if err != nil {
		return err
	}
	if err := b.checkMain(ctx, flags); err != nil {
		return err
	}
	scratch, err := os.MkdirTemp("", "azsim-build-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch) //nolint:errcheck // leftovers only take up room

	// The go command allows no overlay in the module cache, where it keeps the
	// toolchains that it downloads. By way of a link, they are elsewhere.
	goroot := filepath.Join(scratch, "goroot")
	if err := os.Symlink(t.Root, goroot); err != nil {
		return err
	}
	overlay, err := writeOverlay(goroot, scratch)
	if err != nil {
		return input.Errorf("", 0, "%s: %w", t.Version, err)
	}
	if err := addCoverHook(overlay, goroot); err != nil {
		return err
	}
	// With -trimpath neither Go's cache nor the program depends on any folder's name.
	arguments := slices.Concat([]string{"build"}, flags, []string{"-trimpath", "-v", "-overlay", overlay, "-o", file, b.Package})
	command := exec.CommandContext(ctx, filepath.Join(goroot, "bin", "go"), arguments...)
	command.Dir, command.Env = b.Dir, append(os.Environ(), "GOROOT="+goroot, "GOTOOLCHAIN=local", "CGO_ENABLED=0")
	command.Cancel = func() error { return command.Process.Signal(os.Interrupt) }
	meter := &meter{name: b.name(), out: cmp.Or(b.Progress, io.Discard)}
	command.Stderr = meter
	if err := command.Run(); err != nil {
		return cmp.Or(ctx.Err(), input.Errorf("", 0, "building %s: %w\n%s", b.name(), err, meter.messages()))
	}
	return nil
}

// name is what messages call the package.
func (b Build) name() string {
	if b.Package == "." && b.Dir != "" {
		return b.Dir
	}
	return b.Package
}

// Cached builds the program in the user's cache folder, and returns its file. Go
// itself decides whether that is up to date.
func (b Build) Cached(ctx context.Context) (string, error) {
	if CoverFolder() != "" {
		b.Flags = append([]string{"-cover"}, b.Flags...)
	}
	cache, cacheErr := os.UserCacheDir()
	dir, dirErr := filepath.Abs(b.Dir)
	if err := errors.Join(cacheErr, dirErr); err != nil {
		return "", err
	}
	key := sha256.Sum256(fmt.Appendf(nil, "%q %q %q %q", dir, b.Package, b.Flags, os.Getenv("GOFLAGS")))
	file := filepath.Join(cache, "azsim", "programs", fmt.Sprintf("%x", key[:8]))
	return file, b.To(ctx, file)
}

// toolchain is what `go env` says.
type toolchain struct {
	Root    string `json:"GOROOT"`
	Version string `json:"GOVERSION"`
	OS      string `json:"GOOS"`
	Arch    string `json:"GOARCH"`
	Flags   string `json:"GOFLAGS"`
}

// toolchain returns the one that the package's module selects, if it is supported.
func (b Build) toolchain(ctx context.Context) (t toolchain, err error) {
	out, err := b.ask(ctx, "env", "-json", "GOROOT", "GOVERSION", "GOOS", "GOARCH", "GOFLAGS")
	if err != nil {
		return t, err
	}
	if err := json.Unmarshal(out, &t); err != nil {
		return t, fmt.Errorf("reading go env: %w", err)
	}
	return t, t.check()
}

func (t toolchain) check() error {
	release, _, _ := strings.Cut(t.Version, " ") // experiments follow
	if !slices.Contains(releases, version.Lang(release)) {
		return input.Errorf("", 0, "%s is not supported: a program is built with changes to Go's runtime, which are made for %s. "+
			"Choose one with GOTOOLCHAIN", t.Version, strings.Join(releases, " and "))
	}
	if platform := t.OS + "/" + t.Arch; !slices.Contains(platforms, platform) {
		return input.Errorf("", 0, "programs cannot be built for %s, only for %s", platform, strings.Join(platforms, ", "))
	}
	return nil
}

// checkMain refuses a library, of which go build would write an archive.
func (b Build) checkMain(ctx context.Context, flags []string) error {
	names, err := b.ask(ctx, slices.Concat([]string{"list"}, flags, []string{"-find", "-f", "{{.Name}}", b.Package})...)
	if err == nil && string(names) != "main\n" {
		return input.Errorf("", 0, "%s is not one main package", b.name())
	}
	return err
}

// ask runs a go command that prints its answer.
func (b Build) ask(ctx context.Context, arguments ...string) ([]byte, error) {
	command := exec.CommandContext(ctx, "go", arguments...)
	command.Dir = b.Dir
	out, err := command.Output()
	if exit, failed := errors.AsType[*exec.ExitError](err); failed {
		return nil, cmp.Or(ctx.Err(), input.Errorf("", 0, "building %s: %s", b.name(), bytes.TrimSpace(exit.Stderr)))
	} else if err != nil {
		return nil, fmt.Errorf("building %s needs the go command: %w", b.name(), err)
	}
	return out, nil
}

// flags returns the user's flags, and their tags joined with those of a program.
// The go command would take only the last -tags.
func (b Build) flags(t toolchain) ([]string, error) {
	var theirs string
	words := slices.Concat(strings.Fields(t.Flags), b.Flags)
	for i, word := range words {
		name, value, inline := strings.Cut(strings.TrimLeft(word, "-"), "=")
		switch {
		case !strings.HasPrefix(word, "-"):
		case slices.Contains(refusedFlags, name):
			return nil, input.Errorf("", 0, "a program cannot be built with -%s", name)
		case name == "tags" && inline:
			theirs = value
		case name == "tags" && i+1 < len(words):
			theirs = words[i+1]
		}
	}
	all := slices.Concat(strings.Fields(strings.ReplaceAll(theirs, ",", " ")), tags)
	return append(slices.Clone(b.Flags), "-tags="+strings.Join(all, ",")), nil
}

// ForSource returns the build of a package that a file in dir names. A folder is
// built from within, so it may belong to any module. An import path is looked up
// in dir's module.
func ForSource(dir, pkg string, flags []string, progress io.Writer) Build {
	folder := pkg
	if !filepath.IsAbs(pkg) {
		folder = filepath.Join(dir, pkg)
	}
	if info, err := os.Stat(folder); err == nil && info.IsDir() {
		return Build{Package: ".", Dir: folder, Flags: flags, Progress: progress}
	}
	return Build{Package: pkg, Dir: dir, Flags: flags, Progress: progress}
}
