package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var (
	shellBlock = regexp.MustCompile("(?ms)^```(?:sh|bash|shell)\n(.*?)^```")
	// A command that is shown failing says so in its comment.
	saysItFails = regexp.MustCompile(`#.*\b(fails|finds|replays the failure)\b`)
)

// TestReadmeCommands runs the README's sim commands in order, in a folder that
// looks like a checkout. Its make commands are only checked to exist, since they
// would run this test.
func TestReadmeCommands(t *testing.T) {
	t.Parallel()
	root, err := filepath.Abs("../..")
	if err != nil {
		t.Fatal(err)
	}
	checkout := t.TempDir()
	for _, name := range []string{"Makefile", "docs", "examples", "scenarios", "testdata"} {
		if err := os.Symlink(filepath.Join(root, name), filepath.Join(checkout, name)); err != nil {
			t.Fatal(err)
		}
	}
	ran := 0
	for _, block := range shellBlock.FindAllStringSubmatch(load(t, filepath.Join(root, "README.md")), -1) {
		if strings.HasPrefix(block[1], "cd examples/") {
			continue // it takes minutes to build, so make test-programs runs it
		}
		for line := range strings.Lines(strings.ReplaceAll(block[1], "\\\n", " ")) {
			line = strings.Replace(strings.TrimSpace(line), "go run ./cmd/sim", "sim", 1)
			status, dir := exitPassed, checkout
			switch {
			case strings.Contains(line, "--azure") || strings.HasPrefix(line, "sim cleanup") || strings.HasPrefix(line, "sim serve"):
				// These would spend money or never end. With --help, their flags are still parsed.
				command, _, _ := strings.Cut(line, " #")
				line = strings.TrimRight(command, " &") + " --help"
			case strings.HasPrefix(line, "make "):
				line, dir = "make --dry-run "+strings.TrimPrefix(line, "make "), root
			case !strings.HasPrefix(line, "sim "):
				t.Logf("not run: %s", line)
				continue
			case saysItFails.MatchString(line):
				status = exitFailed
			}
			t.Log(line)
			command := shellLine(t, line)
			command.Dir = dir
			finish(t, command).want(t, status)
			ran++
		}
	}
	if ran == 0 {
		t.Error("found no commands in the README")
	}
}
