// Package overlay derives, from a Go toolchain's own sources, a build overlay
// under which maps iterate in the same order in every run.
//
// It fixes the random numbers behind map order: each map's hash seed, each
// iteration's starting point, and the process's hash key. A map of more than
// eight entries still varies if its keys are pointers, or if the compiler put it
// on the stack.
package overlay

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/azsim/azsim/internal/output"
)

// Toolchain is what `go env` says about a Go installation.
type Toolchain struct {
	Root        string `json:"GOROOT"`
	Version     string `json:"GOVERSION"`
	ModuleCache string `json:"GOMODCACHE"`
}

// Current returns the toolchain that `go test` would use in the working directory.
func Current(ctx context.Context) (Toolchain, error) {
	var t Toolchain
	out, err := exec.CommandContext(ctx, "go", "env", "-json", "GOROOT", "GOVERSION", "GOMODCACHE").Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("%w: %s", err, bytes.TrimSpace(exit.Stderr))
	}
	if err == nil {
		err = json.Unmarshal(out, &t)
	}
	if err != nil {
		return t, fmt.Errorf("asking the go command for its toolchain: %w", err)
	}
	return t, nil
}

// edits lists the changes to package runtime. Each must match exactly as often
// as it does in Go 1.26, or the toolchain is refused.
var edits = []struct {
	file, old, new string
	count          int
}{
	{"rand.go", "func maps_rand() uint64 {\n\treturn rand()\n}", "func maps_rand() uint64 {\n\treturn 0x9e3779b97f4a7c10\n}", 1},
	{"alg.go", "bootstrapRand()", "(0x9e3779b97f4a7c15 * uint64(i+1))", 2},
}

// Write puts the toolchain's overlay into a folder below parent, and returns the
// file to give to `go build -overlay`.
func Write(t Toolchain, parent string) (string, error) {
	if within, err := filepath.Rel(t.ModuleCache, t.Root); err == nil && filepath.IsLocal(within) {
		return "", fmt.Errorf("%s was downloaded into the module cache, where the go command allows no overlay: "+
			"install that release of Go elsewhere and put it first on PATH", t.Version)
	}
	key := sha256.Sum256([]byte(t.Root + "\n" + t.Version))
	folder, err := filepath.Abs(filepath.Join(parent, fmt.Sprintf("%x", key[:8])))
	if err != nil {
		return "", err
	}
	replace := map[string]string{}
	for _, edit := range edits {
		original := filepath.Join(t.Root, "src", "runtime", edit.file)
		source, err := os.ReadFile(original)
		if err != nil {
			return "", fmt.Errorf("reading the sources of %s: %w", t.Version, err)
		}
		if strings.Count(string(source), edit.old) != edit.count {
			return "", fmt.Errorf("%s is not supported: %s does not draw the randomness of maps as Go 1.26 does", t.Version, original)
		}
		replace[original] = filepath.Join(folder, edit.file)
		if err := output.WriteFile(replace[original], []byte(strings.ReplaceAll(string(source), edit.old, edit.new)), 0o644); err != nil {
			return "", err
		}
	}
	index, err := json.Marshal(struct{ Replace map[string]string }{replace})
	if err != nil {
		return "", err
	}
	path := filepath.Join(folder, "overlay.json")
	return path, output.WriteFile(path, index, 0o644)
}
