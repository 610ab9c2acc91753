package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/azsim/azsim/internal/output"
)

// mutatedFolders hold the controllers' logic. The API's types, defaults and validation
// are left out, since admission and the invariants use them too.
var mutatedFolders = []string{"controllers/aso", "controllers/autoscaler", "controllers/internal"}

const runnerPackage = "./cmd/sim/internal/mutants/runner"

// writeOverlay puts the rewritten controllers in a folder, and returns the file that tells the go command of them.
func writeOverlay(folder string) (overlay string, sites []site, err error) {
	replace := map[string]string{}
	for _, root := range mutatedFolders {
		err := filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
			if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
				return err
			}
			text, err := os.ReadFile(path)
			if err == nil {
				text, sites, err = rewrite(filepath.ToSlash(path), text, sites)
			}
			if err != nil {
				return err
			}
			replace[path] = filepath.Join(folder, "overlay", path+".txt") // the go command must not take it for a package
			return output.WriteFile(replace[path], text, 0o666)
		})
		if errors.Is(err, fs.ErrNotExist) {
			return "", nil, fmt.Errorf("%w; run this at the top of the checkout", err)
		} else if err != nil {
			return "", nil, err
		}
	}
	index, err := json.Marshal(struct{ Replace map[string]string }{replace})
	overlay = filepath.Join(folder, "overlay.json")
	return overlay, sites, errors.Join(err, output.WriteFile(overlay, index, 0o666))
}

// build makes the runner beside an overlay, with every mutant in it.
func build(ctx context.Context, overlay string) (runner string, err error) {
	runner = filepath.Join(filepath.Dir(overlay), "runner")
	// Without a commit's name in it, the runner changes only with the code.
	command := exec.CommandContext(ctx, "go", "build", "-buildvcs=false", "-ldflags=-w", "-overlay", overlay, "-o", runner, runnerPackage)
	if text, err := command.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building the mutants: %w\n%s", err, text)
	}
	return filepath.Abs(runner)
}
