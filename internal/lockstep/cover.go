package lockstep

import (
	"debug/buildinfo"
	_ "embed"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
)

// CoverVariable names the folder that gets the coverage data of every program. While
// it is set, packages are built with -cover. It is a variable, like Go's own
// GOCOVERDIR, so that it reaches worker processes and test binaries alike.
const CoverVariable = "AZSIM_COVER"

// CoverFolder is empty unless coverage is wanted.
func CoverFolder() string { return os.Getenv(CoverVariable) }

// IsCovered reports whether a program was built with -cover.
func IsCovered(file string) bool {
	info, err := buildinfo.ReadFile(file)
	return err == nil && slices.Contains(info.Settings, debug.BuildSetting{Key: "-cover", Value: "true"})
}

// coverHook goes into runtime/coverage, which -cover links in and no library imports.
// So a build with coverage shares all its dependencies with one without.
//
//go:embed cover/lockstep.go.txt
var coverHook []byte

// addCoverHook adds to an overlay what lets a program that is killed write its counters.
func addCoverHook(overlay, goroot string) error {
	var index struct{ Replace map[string]string }
	text, err := os.ReadFile(overlay)
	if err := errors.Join(err, json.Unmarshal(text, &index)); err != nil {
		return err
	}
	hook := filepath.Join(filepath.Dir(overlay), "cover.go")
	index.Replace[filepath.Join(goroot, "src", "runtime", "coverage", "lockstep.go")] = hook
	text, err = json.Marshal(index)
	return errors.Join(err, os.WriteFile(hook, coverHook, 0o600), os.WriteFile(overlay, text, 0o600))
}
