package main

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// asSim makes the test binary behave as sim, which saves linking it again.
const asSim = "SIM_TEST_MAIN"

func TestMain(m *testing.M) {
	if os.Getenv(asSim) != "" {
		main()
	}
	// No test may find a real login, or a variable that fills a manifest.
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "AZURE_") || strings.HasPrefix(name, "SIM_") {
			_ = os.Unsetenv(name)
		}
	}
	_ = os.Setenv(asSim, "1")
	os.Exit(m.Run())
}

type result struct {
	status         int
	stdout, stderr string
}

func simCommand(t *testing.T, args ...string) *exec.Cmd {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	return exec.CommandContext(t.Context(), self, args...)
}

// sim runs the command in a process of its own.
func sim(t *testing.T, args ...string) result {
	t.Helper()
	return finish(t, simCommand(t, args...))
}

func finish(t *testing.T, command *exec.Cmd) result {
	t.Helper()
	var stdout, stderr strings.Builder
	command.Stdout, command.Stderr = &stdout, &stderr
	if err := command.Run(); err != nil && !errors.As(err, new(*exec.ExitError)) {
		t.Fatal(err)
	}
	return result{command.ProcessState.ExitCode(), stdout.String(), stderr.String()}
}

// want checks the exit status, and that each text is in one stream or the other.
func (r result) want(t *testing.T, status int, texts ...string) result {
	t.Helper()
	missing := slices.DeleteFunc(slices.Clone(texts), func(text string) bool { return strings.Contains(r.stdout+r.stderr, text) })
	if r.status != status || len(missing) > 0 {
		t.Fatalf("exit status %d, want %d; missing %q\nstdout:\n%s\nstderr:\n%s", r.status, status, missing, r.stdout, r.stderr)
	}
	return r
}

// save writes a file into a new folder whose name is awkward, and returns its path.
func save(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "l'été dernier", name)
	if err := errors.Join(os.Mkdir(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
		t.Fatal(err)
	}
	return path
}

func beside(path, name string) string { return filepath.Join(filepath.Dir(path), name) }

func load(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// shellLine runs a line in which sim is this build.
func shellLine(t *testing.T, line string) *exec.Cmd {
	t.Helper()
	bin := t.TempDir()
	if err := os.Symlink(simCommand(t).Path, filepath.Join(bin, "sim")); err != nil {
		t.Fatal(err)
	}
	command := exec.CommandContext(t.Context(), "sh", "-c", line)
	command.Env = append(os.Environ(), "PATH="+bin+string(os.PathListSeparator)+os.Getenv("PATH"))
	return command
}
