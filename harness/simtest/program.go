package simtest

import (
	"context"
	"os"

	"github.com/azsim/azsim/internal/lockstep"
)

// Build builds a main package as `sim build` does, with any more flags for go
// build, and returns the file for [harness.Program] or [harness.Container]. The
// file is kept in the user's cache folder. A first build can take minutes.
func Build(t T, pkg string, flags ...string) string {
	t.Helper()
	file, err := lockstep.ForSource(".", pkg, flags, os.Stderr).Cached(context.Background())
	if err != nil {
		t.Fatalf("%v", err)
	}
	return file
}
