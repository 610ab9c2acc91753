package shell

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/azsim/azsim/internal/input"
	"github.com/azsim/azsim/scenarios"
)

var (
	update    = flag.Bool("update", false, "rewrite the transcripts")
	simulator *scenarios.Simulator
)

func TestMain(m *testing.M) {
	debug.SetGCPercent(400)
	var err error
	if simulator, err = scenarios.New(scenarios.Config{}); err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
	status := m.Run()
	if err := simulator.Close(); err != nil {
		fmt.Println(err)
		status = 1
	}
	os.Exit(status)
}

// pipe runs the shell on piped lines.
func pipe(ctx context.Context, config Config, lines ...string) (string, error) {
	var out strings.Builder
	config.Simulator, config.Seed, config.In, config.Out = simulator, 1, strings.NewReader(strings.Join(lines, "\n")), &out
	err := Run(ctx, config)
	return out.String(), err
}

var (
	promptText = regexp.MustCompile(`(?m)^sim \d+:\d\d\.\d+> `)
	digestText = regexp.MustCompile(`\b[0-9a-f]{16}\b`)
	typedText  = regexp.MustCompile(`(?m)^sim> (.*)$`)
)

// TestTranscripts types the lines of each file that follow a prompt, and expects
// the whole file back. Times and digests hold for one build only, so they are masked.
func TestTranscripts(t *testing.T) {
	paths, err := filepath.Glob("testdata/*.txt")
	if len(paths) == 0 {
		t.Fatalf("no transcripts: %v", err)
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			want, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			var lines []string
			for _, match := range typedText.FindAllStringSubmatch(string(want), -1) {
				lines = append(lines, match[1])
			}
			got, err := pipe(t.Context(), Config{}, lines...)
			if err != nil && !errors.Is(err, ErrFailed) && !errors.Is(err, ErrRejected) {
				t.Fatal(err)
			}
			got = digestText.ReplaceAllString(promptText.ReplaceAllString(got, "sim> "), "DIGEST")
			if *update {
				if err := os.WriteFile(path, []byte(got), 0o666); err != nil {
					t.Fatal(err)
				}
			} else if diff := cmp.Diff(string(want), got); diff != "" {
				t.Errorf("the transcript differs; if that is meant, use -update\n%s", diff)
			}
		})
	}
}

// digests returns every digest that the shell printed.
func digests(t *testing.T, config Config, lines ...string) []string {
	t.Helper()
	out, err := pipe(t.Context(), config, lines...)
	if err != nil && !errors.Is(err, ErrFailed) && !errors.Is(err, ErrRejected) {
		t.Fatalf("%v\n%s", err, out)
	}
	return digestText.FindAllString(out, -1)
}

func TestSaveSparesAFileThatIsNoScenario(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.WriteFile("values.env", []byte("A=1"), 0o600); err != nil {
		t.Fatal(err)
	}
	out, _ := pipe(t.Context(), Config{}, "advance 1s", "save values.env")
	if kept, _ := os.ReadFile("values.env"); string(kept) != "A=1" || !strings.Contains(out, "the file exists") {
		t.Errorf("the file holds %q after:\n%s", kept, out)
	}
}

func TestAPathMayStartAtHome(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Chdir(t.TempDir())
	var out strings.Builder
	_ = Run(t.Context(), Config{Simulator: simulator, In: strings.NewReader("save ~/t.txtar\nsave ~bob/t.txtar\n"), Out: &out})
	made, _ := os.ReadDir(".")
	if _, err := os.Stat(filepath.Join(home, "t.txtar")); err != nil || len(made) > 0 || !strings.Contains(out.String(), "only your own") {
		t.Errorf("%v, with %v in the current folder:\n%s", err, made, &out)
	}
}

func TestTyposLooksAndUndoneCommandsLeaveNoMark(t *testing.T) {
	got := digests(t, Config{},
		"apply cluster.yaml", "advance 30s", "digest",
		"aply pool.yaml", "apply pool.yaml WORKER=1", "mark", "show azure", "show cluster as=yaml", "expect cluster count=2", "digest",
		"apply pool.yaml", "crash aso", "step 5", "digest",
		"undo 3", "digest",
		"seed 2", "digest",
		"undo", "digest",
	)
	if len(got) != 6 || got[1] != got[0] || got[2] == got[0] || got[3] != got[0] || got[4] == got[0] || got[5] != got[0] {
		t.Errorf("digests = %q; want the pattern A A B A C A", got)
	}
}

func savedDigest(t *testing.T, path string) string {
	t.Helper()
	scenario, err := scenarios.Load(path, nil)
	if err != nil {
		t.Fatal(err)
	}
	seed, _ := scenario.Seed()
	result := simulator.Run(t.Context(), scenario, scenarios.Options{Seed: seed})
	if result.Violation != nil || result.Err != nil {
		t.Errorf("the saved file fails at %v: %v %v", result.Line, result.Violation, result.Err)
	}
	return result.Digest
}

func TestASavedSessionGivesTheSameDigest(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.WriteFile("note.yaml", []byte("{apiVersion: v1, kind: ConfigMap, metadata: {name: '${NAME}'}}"), 0o666); err != nil {
		t.Fatal(err)
	}
	// Saving straight after each kind of command shows that none leaves a step half done.
	var lines []string
	for i, command := range []string{
		"seed 5", "fault throttle PUT count=2", "apply cluster.yaml", "step 7",
		"apply note.yaml", "await ready within=20s", "step 2 reconcile",
		"await arm PUT virtualNetworks", "await operation status=Succeeded", "crash provider", "start provider", "step",
	} {
		lines = append(lines, command, fmt.Sprintf("save %d.txtar", i))
	}
	got := digests(t, Config{Variables: input.Overlay(map[string]string{"NAME": "note"}, nil)}, lines...)
	if err := os.Remove("note.yaml"); err != nil || len(got) != len(lines)/2 {
		t.Fatalf("%d digests, %v", len(got), err)
	}
	for i, want := range got {
		if digest := savedDigest(t, fmt.Sprintf("%d.txtar", i)); digest != want {
			t.Errorf("saved after %q: the file gives %s; the shell said %s", lines[2*i], digest, want)
		}
	}
}

func TestABrokenInvariantCanBeLookedAtAndUndone(t *testing.T) {
	const opening = "format 1\ndefect retry-after-ignored\nfault throttle GET networkSecurityGroups count=3\napply cluster.yaml\nawait ready\n"
	out, err := pipe(t.Context(), Config{Script: []byte(opening)}, "show faults", "advance 1s", "undo", "advance 1s", "history")
	before, after, _ := strings.Cut(out, "> undo")
	if !errors.Is(err, ErrFailed) || strings.Count(before, "FAIL retry-after") != 2 || !strings.Contains(before, "HITS") ||
		strings.Contains(after, "FAIL") || !strings.HasSuffix(after, "apply cluster.yaml\nadvance 1s\n") {
		t.Errorf("Run returned %v and printed:\n%s", err, out)
	}
}

func TestAPipeReportsTheWorstThatHappened(t *testing.T) {
	for text, want := range map[string]error{
		"\uFEFFadvance 1s\r\n\r\n# done\r\n": nil,
		"advance 1s\radvance 1s":             nil,
		"exit\nnonsense":                     nil,
		"expect cluster\nadvance 1s":         ErrFailed,
		"expct cluster\nexpect cluster":      ErrRejected,
	} {
		if out, err := pipe(t.Context(), Config{}, text); !errors.Is(err, want) {
			t.Errorf("%q gave %v; want %v\n%s", text, err, want, out)
		}
	}
}

func TestComplete(t *testing.T) {
	words := vocabulary{
		"":               {"advance", "apply", "await", "scale"},
		"scale":          {"machine", "machinepool/demo-mp-0", "machinepool/demo-mp-1"},
		"delete":         {"cluster/demo"},
		"outside delete": {"disks/one"},
	}
	for typed, want := range map[string]string{
		"sc":                 "scale ",
		"a":                  "a[advance apply await]",
		"scale m":            "scale machine",
		"scale machinep":     "scale machinepool/",
		"scale machinepool/": "scale machinepool/demo-mp-",
		"try delete c":       "try delete cluster/",
		"outside delete d":   "outside delete disks/",
		"advance ":           "advance ",
		"apply testd":        "apply testdata/",
	} {
		got, choices := words.complete(typed)
		if choices != nil {
			got += fmt.Sprint(choices)
		}
		if got != want {
			t.Errorf("complete(%q) = %q; want %q", typed, got, want)
		}
	}
}

func TestTheManualHasEveryCommand(t *testing.T) {
	manual, err := os.ReadFile("../../../../docs/shell.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, b := range builtins() {
		if !strings.Contains(string(manual), "`"+strings.ReplaceAll(b.Usage, "|", `\|`)+"`") {
			t.Errorf("docs/shell.md lacks %s", b.Usage)
		}
	}
}
