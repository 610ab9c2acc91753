package harness_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/azsim/azsim/harness"
	"github.com/azsim/azsim/harness/trace"
	"github.com/azsim/azsim/internal/lockstep"
)

func buildTrial(flags ...string) func() (string, error) {
	return sync.OnceValues(func() (string, error) {
		return lockstep.Build{Package: "./testdata/trial", Flags: flags}.Cached(context.Background())
	})
}

var oldTrial, newTrial = buildTrial(), buildTrial("-ldflags=-X=main.version=new")

var bare = sync.OnceValues(func() (*harness.Harness, error) { return harness.New(harness.Config{}) })

func must[T any](t *testing.T, get func() (T, error)) T {
	t.Helper()
	value, err := get()
	if err != nil {
		t.Fatal(err)
	}
	return value
}

// runTrial starts the trial program as the process "trial", and then calls main.
func runTrial(t *testing.T, options harness.Options, program harness.Program, main func(*harness.World) error) *harness.Result {
	t.Helper()
	program.Path = must(t, oldTrial)
	result := must(t, bare).Run(t.Context(), options, func(w *harness.World) error {
		if err := w.StartProgram("trial", w.Kube(), program); err != nil {
			return err
		}
		return main(w)
	})
	if result.Err != nil {
		t.Fatal(result.Err)
	}
	return result
}

func mode(args ...string) harness.Program { return harness.Program{Args: args} }

func advance(d time.Duration) func(*harness.World) error {
	return func(w *harness.World) error { return w.Advance(d) }
}

// logOf returns what a process logged in a run that must have passed.
func logOf(t *testing.T, result *harness.Result, process string) (lines []string) {
	t.Helper()
	if result.Violation != nil {
		t.Fatal(result.Violation)
	}
	for _, e := range result.Trace {
		if e.Kind == trace.KindLog && e.Actor == process {
			lines = append(lines, e.Detail)
		}
	}
	return lines
}

// lifeOf returns the changes in a process's life, as "10s start".
func lifeOf(result *harness.Result, process string) (changes []string) {
	for _, e := range result.Trace {
		if e.Kind == trace.KindProcess && e.Actor == process {
			changes = append(changes, fmt.Sprint(e.At.Truncate(time.Second), " ", e.Verb))
		}
	}
	return changes
}

func TestProgramReplays(t *testing.T) {
	g := NewWithT(t)
	play := func(seed uint64) string {
		result := runTrial(t, harness.Options{Seed: seed}, mode("races"), advance(30*time.Minute))
		lines := logOf(t, result, "trial")
		g.Expect(lines).To(HaveLen(5))
		return result.Digest + "\n" + strings.Join(lines, "\n")
	}
	first := play(1)
	for i := range 5 {
		// Where the private root is must not matter.
		folder := filepath.Join(t.TempDir(), strings.Repeat("x", 1+20*i))
		g.Expect(os.Mkdir(folder, 0o700)).To(Succeed())
		t.Setenv("TMPDIR", folder)
		g.Expect(play(1)).To(Equal(first))
		g.Expect(os.ReadDir(folder)).To(BeEmpty())
	}
	g.Expect(play(2)).NotTo(Equal(first))
}

func TestProgramSeesOnlyWhatItIsGiven(t *testing.T) {
	t.Setenv("AZURE_CLIENT_ID", "the user's own")
	theirs := filepath.Join(t.TempDir(), "credentials")
	NewWithT(t).Expect(os.WriteFile(theirs, []byte("secret"), 0o600)).To(Succeed())
	result := runTrial(t, harness.Options{}, harness.Program{
		Args:  []string{"surroundings", theirs, "/etc/given", "etc/given", "/tmp/scratch", "$(HOME)"},
		Env:   []string{"COLOUR=$(HOME)", "AZURE_CLIENT_SECRET="},
		Files: map[string][]byte{"/etc/given": []byte("text")},
	}, advance(time.Second))
	NewWithT(t).Expect(logOf(t, result, "trial")).To(HaveExactElements(
		"identity trial / 1 65532 1 2030-01-01 00:00:00 UTC",
		HaveSuffix(" /tmp/scratch $(HOME)]"),
		"COLOUR=$(HOME)", "HOSTNAME=trial", "HOME=/",
		"KUBERNETES_SERVICE_HOST=management.azsim.test", "KUBERNETES_SERVICE_PORT=443", HavePrefix("KUBECONFIG=/"),
		HavePrefix("AZURE_SUBSCRIPTION_ID=0"), HavePrefix("AZURE_TENANT_ID="), HavePrefix("AZURE_CLIENT_ID=0"),
		"write <nil>", HaveSuffix("no such file or directory"),
		`read /etc/given "text" <nil>`, `read etc/given "text" <nil>`, `read /tmp/scratch "mine" <nil>`,
		HaveSuffix("no such file or directory"),
	))
}

func TestProgramReadsAPipeOfItsOwn(t *testing.T) {
	result := runTrial(t, harness.Options{}, mode("pipe"), advance(2*time.Second))
	NewWithT(t).Expect(logOf(t, result, "trial")).To(HaveExactElements("through a pipe"))
}

func TestProgramFindsMethodsByName(t *testing.T) {
	result := runTrial(t, harness.Options{}, mode("methods"), advance(time.Second))
	NewWithT(t).Expect(logOf(t, result, "trial")).To(HaveExactElements("1m0s false", "1h0m0s false", "1s false"))
}

func TestOnlyTheChoresOfLibrariesTickSlowly(t *testing.T) {
	result := runTrial(t, harness.Options{}, mode("ticks"), advance(2*time.Minute))
	NewWithT(t).Expect(logOf(t, result, "trial")).To(ConsistOf(
		"own 500ms", "own 10s", "own certificates 1s", "gauge 1m0s", "usual certificates 1m0s"))
}

func TestProgramCannotLeaveTheRun(t *testing.T) {
	g := NewWithT(t)
	result := runTrial(t, harness.Options{}, mode("escape"), advance(time.Second))
	lines := logOf(t, result, "trial")
	g.Expect(lines[:6]).To(HaveExactElements(
		HaveSuffix("only HTTP leaves a simulated program"), HaveSuffix("only HTTP leaves a simulated program"),
		ContainSubstring("no such host"), ContainSubstring("no such host"),
		ContainSubstring("lookup web.example: no such host"), HaveSuffix("cannot start another"),
	))
	if runtime.GOOS == "linux" {
		g.Expect(lines[6]).To(Equal("socket: operation not permitted"))
	}
	var refused []string
	for _, e := range result.Trace {
		if e.Kind == trace.KindRefused {
			refused = append(refused, e.Verb+" "+e.Object)
		}
	}
	g.Expect(refused).To(HaveExactElements("dial tcp.example:80", "dial 127.0.0.1:53",
		"dial name.example", "dial text.example", "GET web.example"))
}

func TestProgramRequestsAreRoutedByHost(t *testing.T) {
	result := runTrial(t, harness.Options{}, mode("get",
		"https://management.azsim.test/api/v1/namespaces/default",
		"https://management.azure.com/subscriptions?api-version=2022-12-01",
		"https://login.microsoftonline.com/common/v2.0/.well-known/openid-configuration",
		"http://169.254.169.254/metadata/instance",
		"http://localhost:8080/",
	), advance(time.Second))
	NewWithT(t).Expect(logOf(t, result, "trial")).To(HaveExactElements(
		MatchRegexp(`^200 .*"Namespace"`), MatchRegexp(`^401 .*AuthenticationFailed`), MatchRegexp(`^200 .*token_endpoint`),
		MatchRegexp(`^400 .*metadata header`), "refused",
	))
}

func TestProgramFailuresHaveTheirStacks(t *testing.T) {
	for _, test := range []struct{ mode, invariant, message string }{
		{"panic", "no-panic", `(?s)^trial panicked: assignment to entry in nil map.*main\.main\.func.*main\.go:\d+`},
		{"loop", "no-hang", `\[running\]:\nmain\.loop`},
		{"yield", "no-hang", `main\.yield`},
		{"volley", "no-hang", `main\.volley`},
		{"block", "no-hang", `(?s)\[syscall\].*main\.block`},
		{"spin", "no-spin", `woke more than`},
	} {
		t.Run(test.mode, func(t *testing.T) {
			g := NewWithT(t)
			before := runTrial(t, harness.Options{}, mode("races"), advance(time.Minute))
			options := harness.Options{}
			if test.invariant == "no-hang" {
				options.Stall = 3 * time.Second
			}
			result := runTrial(t, options, mode(test.mode), advance(time.Minute))
			g.Expect(result.Violation).To(And(HaveField("Invariant", test.invariant), HaveField("Message", MatchRegexp(test.message))))
			g.Expect(runTrial(t, harness.Options{}, mode("races"), advance(time.Minute)).Digest).To(Equal(before.Digest))
		})
	}
}

func TestProgramThatExitsIsRestartedWithBackOff(t *testing.T) {
	g := NewWithT(t)
	result := runTrial(t, harness.Options{}, mode("exit"), advance(16*time.Minute))
	var starts []string
	for _, change := range lifeOf(result, "trial") {
		if at, started := strings.CutSuffix(change, " start"); started {
			starts = append(starts, at)
		}
	}
	g.Expect(starts).To(HaveExactElements("0s", "10s", "30s", "1m10s", "2m30s", "5m10s", "10m10s", "15m10s"))

	result = runTrial(t, harness.Options{}, mode("exit"), func(w *harness.World) error { return w.Rest(time.Minute, 10*time.Minute) })
	g.Expect(result.Violation).To(MatchError(MatchRegexp("^stays-up: .*trial keeps exiting: exit status 1, after logging: bad flag")))
}

func TestTerminate(t *testing.T) {
	for program, want := range map[string][]string{
		"drain": {"0s start", "0s terminate", "5s exit"},
		"deaf":  {"0s start", "0s terminate", "30s crash"},
		"idle":  {"0s start", "0s terminate", "0s exit"},
	} {
		result := runTrial(t, harness.Options{}, mode(program), func(w *harness.World) error {
			if err := w.Terminate("trial"); err != nil {
				return err
			}
			return w.Advance(time.Hour)
		})
		NewWithT(t).Expect(result.Violation).To(BeNil())
		NewWithT(t).Expect(lifeOf(result, "trial")).To(Equal(want), program)
	}
}

func TestUpgradeOutlastsARestart(t *testing.T) {
	next := must(t, newTrial)
	result := runTrial(t, harness.Options{}, mode("idle"), func(w *harness.World) error {
		if err := w.Upgrade("trial", next); err != nil {
			return err
		}
		return w.Restart("trial")
	})
	NewWithT(t).Expect(logOf(t, result, "trial")).To(HaveExactElements("old", "new", "new"))
}

func TestOnlyAProgramIsStarted(t *testing.T) {
	for path, want := range map[string]string{
		must(t, os.Executable): "this is an ordinary binary",
		"program_test.go":      "this is not a Go program",
		"absent":               "absent",
	} {
		result := must(t, bare).Run(t.Context(), harness.Options{}, func(w *harness.World) error {
			return w.StartProgram("trial", w.Kube(), harness.Program{Path: path})
		})
		NewWithT(t).Expect(result.Violation).To(MatchError(ContainSubstring(want)))
		NewWithT(t).Expect(lifeOf(result, "trial")).To(BeEmpty())
	}
}

func TestProgramRunsOnlyForItsSimulator(t *testing.T) {
	for variable, want := range map[string]string{"HOME=/": "runs only inside azsim", "AZSIM_PROTOCOL=0": "and the simulator 0"} {
		command := exec.Command(must(t, oldTrial), "idle")
		command.Env = []string{variable}
		out, err := command.CombinedOutput()
		NewWithT(t).Expect(err).To(MatchError("exit status 2"))
		NewWithT(t).Expect(string(out)).To(ContainSubstring(want))
	}
}

func TestNoProgramOutlivesTheSimulator(t *testing.T) {
	const variable = "AZSIM_TEST_BE_KILLED"
	if os.Getenv(variable) != "" {
		// The program never takes another step, so only its lifeline can end it.
		runTrial(t, harness.Options{Stall: time.Hour}, mode("loop"), advance(time.Second))
	}
	if runtime.GOOS != "linux" {
		t.Skip("it looks for the program in /proc")
	}
	g, path, folder := NewWithT(t), must(t, oldTrial), t.TempDir()
	simulator := exec.Command(must(t, os.Executable), "-test.run=^"+t.Name()+"$")
	simulator.Env = append(os.Environ(), variable+"=1", "TMPDIR="+folder)
	programs := func() (pids []string) {
		links, _ := filepath.Glob("/proc/[0-9]*/cwd") // the pattern is sound
		for _, link := range links {
			cwd, _ := os.Readlink(link) // others' processes come and go
			exe, _ := os.Readlink(filepath.Join(filepath.Dir(link), "exe"))
			if strings.HasPrefix(cwd, folder) && exe == path {
				pids = append(pids, filepath.Dir(link))
			}
		}
		return pids
	}
	looping := func() string {
		log, _ := os.ReadFile(programs()[0] + "/fd/1")
		return string(log)
	}
	g.Expect(simulator.Start()).To(Succeed())
	t.Cleanup(func() { _ = simulator.Process.Kill() })
	g.Eventually(programs, 5*time.Minute).Should(HaveLen(1))
	g.Eventually(looping, time.Minute).Should(Equal("looping\n"))
	g.Expect(simulator.Process.Kill()).To(Succeed())
	g.Expect(simulator.Wait()).To(MatchError("signal: killed"))
	g.Eventually(programs, time.Minute).Should(BeEmpty())
}
