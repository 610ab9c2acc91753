//go:build programs

package acceptance

import (
	"bytes"
	"errors"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/tidwall/gjson"
)

const root = "../../../.."

var (
	simPath = flag.String("sim", "sim", "the sim binary")
	runs    = flag.Int("runs", 3, "how many runs must give one digest")
)

// A ran is what came of a command.
type ran struct {
	status       int
	out, errText string
}

func command(t *testing.T, dir string, words ...string) ran {
	t.Helper()
	var out, errText bytes.Buffer
	c := exec.CommandContext(t.Context(), words[0], words[1:]...)
	c.Dir, c.Stdout, c.Stderr = dir, &out, &errText
	err := c.Run()
	if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited {
		t.Fatal(err)
	}
	return ran{c.ProcessState.ExitCode(), out.String(), errText.String()}
}

func sim(t *testing.T, dir string, args ...string) ran {
	t.Helper()
	return command(t, dir, append([]string{*simPath}, args...)...)
}

// exits requires a status, and returns the standard output.
func (r ran) exits(t *testing.T, status int) string {
	t.Helper()
	if r.status != status {
		t.Fatalf("exit status %d; want %d\n%s\n%s", r.status, status, r.out, r.errText)
	}
	return r.out
}

// write puts a file in a folder of the test's own, and returns its path.
func write(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	NewWithT(t).Expect(os.WriteFile(path, []byte(text), 0o600)).To(Succeed())
	return path
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return string(data)
}

func absolute(t *testing.T, path string) string {
	t.Helper()
	path, err := filepath.Abs(path)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return path
}

// verdicts runs a scenario n times, and returns the different ends that it came to, as "DIGEST INVARIANT".
func verdicts(t *testing.T, dir, scenario string, n int, flags ...string) []string {
	t.Helper()
	r := sim(t, dir, slices.Concat([]string{"run", "--json"}, flags, slices.Repeat([]string{scenario}, n))...)
	var ends []string
	for line := range strings.Lines(r.out) {
		ends = append(ends, strings.TrimSpace(gjson.Get(line, "digest").Str+" "+gjson.Get(line, "violation.invariant").Str))
	}
	NewWithT(t).Expect(ends).To(HaveLen(n), r.errText)
	slices.Sort(ends)
	return slices.Compact(ends)
}

// passes matches the verdicts of runs that all passed with one digest.
var passes = ConsistOf(MatchRegexp(`^\w{16}$`))
