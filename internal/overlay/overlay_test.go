package overlay_test

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/azsim/azsim/internal/output"
	"github.com/azsim/azsim/internal/overlay"
)

// orders returns how many different outputs ten runs of the program give.
func orders(t *testing.T, overlayFile string) int {
	t.Helper()
	program := filepath.Join(t.TempDir(), "maporder")
	if out, err := exec.Command("go", "build", "-overlay="+overlayFile, "-o", program, "./testdata/maporder").CombinedOutput(); err != nil {
		t.Fatalf("go build: %v\n%s", err, out)
	}
	seen := map[string]bool{}
	for range 10 {
		out, err := exec.Command(program).CombinedOutput()
		if err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
		seen[string(out)] = true
	}
	return len(seen)
}

func TestOverlayPinsMapOrder(t *testing.T) {
	toolchain, err := overlay.Current(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	file, err := overlay.Write(toolchain, t.TempDir())
	if err != nil && strings.Contains(err.Error(), "module cache") {
		t.Skip(err)
	} else if err != nil {
		t.Fatal(err)
	}
	if with, without := orders(t, file), orders(t, ""); with != 1 || without == 1 {
		t.Errorf("ten runs gave %d orders with the overlay and %d without; want 1 and several", with, without)
	}
}

func TestUnusableToolchainsAreRefused(t *testing.T) {
	changed := t.TempDir()
	if err := output.WriteFile(filepath.Join(changed, "src", "runtime", "rand.go"), []byte("package runtime\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	for want, toolchain := range map[string]overlay.Toolchain{
		"go1.26.9 was downloaded into the module cache": {Version: "go1.26.9", Root: "/go/mod/toolchain", ModuleCache: "/go/mod"},
		"go1.99 is not supported":                       {Version: "go1.99", Root: changed, ModuleCache: "/go/mod"},
		"reading the sources of go1.26.9":               {Version: "go1.26.9", Root: t.TempDir(), ModuleCache: "/go/mod"},
	} {
		if _, err := overlay.Write(toolchain, t.TempDir()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error = %v; want %q", err, want)
		}
	}
}
