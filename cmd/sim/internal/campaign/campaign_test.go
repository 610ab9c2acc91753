package campaign

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/azsim/azsim/cmd/sim/internal/worker"
	"github.com/azsim/azsim/harness"
	"github.com/azsim/azsim/harness/explore"
	"github.com/azsim/azsim/harness/report"
	"github.com/azsim/azsim/harness/trace"
	"github.com/azsim/azsim/internal/input"
	"github.com/azsim/azsim/internal/script"
	"github.com/azsim/azsim/internal/search"
)

const demo = `# A scenario.
format 1
seed 77
apply cluster.yaml
apply extra.yaml
await ready
scale pool 3
expect pool
advance 1m
delete cluster
-- cluster.yaml --
kind: Cluster
-- extra.yaml --
kind: Extra
`

// A toyFile is a job as the toy world sees it.
type toyFile struct {
	*script.File
	seed int
}

// line returns the number of the first line that starts with prefix, or zero.
func (f toyFile) line(prefix string) int {
	for _, line := range f.Lines {
		if strings.HasPrefix(line.Text, prefix) {
			return line.Number
		}
	}
	return 0
}

func (f toyFile) has(prefixes ...string) bool {
	return !slices.ContainsFunc(prefixes, func(prefix string) bool { return f.line(prefix) == 0 })
}

// A toy stands in for the simulator. Every run makes the same three writes, every
// fault fires, and judge decides the rest.
type toy struct {
	judge func(toyFile, *Outcome) error
	jobs  atomic.Int64
	idle  chan *toy
}

func (w *toy) Release() { w.idle <- w }

func (w *toy) Do(ctx context.Context, job Job) (Outcome, error) {
	if err := ctx.Err(); err != nil {
		return Outcome{}, err
	}
	w.jobs.Add(1)
	parsed, err := script.Parse(job.Name, job.Script)
	if err != nil {
		return Refusal(err), nil
	}
	file := toyFile{File: parsed}
	o := Outcome{Trace: []trace.Event{{Kind: trace.KindProcess, Actor: "provider", Verb: trace.VerbStart}}}
	for i := range 3 {
		o.Trace = append(o.Trace, trace.Event{
			At: time.Duration(i) * time.Minute, Kind: trace.KindARM, Actor: "provider", Verb: "PUT",
			Object: "/subscriptions/s/resourceGroups/g", ARM: &trace.ARM{Status: 200},
		})
	}
	for _, line := range file.Lines {
		switch line.Verb {
		case "seed":
			file.seed, _ = strconv.Atoi(line.Args[0])
		case "fault":
			o.Fired = append(o.Fired, strings.Join(line.Args, " "))
		}
	}
	o.Record = report.Record{Passed: true, Digest: fmt.Sprint(file.seed, o.Fired), WriteOrder: strconv.Itoa(file.seed % 5)}
	return o, w.judge(file, &o)
}

func fail(o *Outcome, line int, invariant, format string, args ...any) {
	o.Line, o.Record.Passed = line, false
	o.Record.Violation = &report.Violation{Invariant: invariant, Message: fmt.Sprintf(format, args...)}
}

// throttledScale fails when a pool that is scaled meets throttling.
func throttledScale(f toyFile, o *Outcome) error {
	if f.has("apply cluster.yaml", "scale", "fault throttle") {
		fail(o, f.line("scale"), "patience", "pool demo-%d retried after %ds", f.seed, f.seed)
	}
	return nil
}

func alwaysPasses(toyFile, *Outcome) error { return nil }

type recorder struct {
	runs      []Run
	shrinking func(*Finding)
}

func (r *recorder) Ran(run Run) error  { r.runs = append(r.runs, run); return nil }
func (*recorder) Found(*Finding) error { return nil }
func (r *recorder) Shrinking(f *Finding) {
	if r.shrinking != nil {
		r.shrinking(f)
	}
}

type bench struct {
	Options
	toy
	recorder
}

func newBench(t *testing.T, judge func(toyFile, *Outcome) error) *bench {
	b := &bench{toy: toy{judge: judge}}
	b.Options = Options{
		Scenarios: []Scenario{{"demo", []byte(demo)}}, Seeds: Seeds{1, 40}, Out: t.TempDir(),
		Plans: explore.Options{ShrinkRuns: 50}, Workers: worker.Options{Size: 3}, Watcher: &b.recorder,
	}
	return b
}

func (b *bench) conduct(ctx context.Context) (*Summary, error) {
	b.runs, b.idle = nil, make(chan *toy, b.Workers.Size)
	for range b.Workers.Size {
		b.idle <- &b.toy
	}
	return conduct(ctx, b.Options, func(context.Context) (runner, error) { return <-b.idle, nil })
}

func (b *bench) mustConduct(t *testing.T, causes int) *Summary {
	t.Helper()
	summary, err := b.conduct(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	if causes >= 0 && len(summary.Findings) != causes {
		t.Fatalf("%d causes; want %d", len(summary.Findings), causes)
	}
	return summary
}

func saved(t *testing.T, f *Finding) string {
	t.Helper()
	text, err := os.ReadFile(f.Saved)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestAFailureIsShrunkOncePerCause(t *testing.T) {
	b := newBench(t, throttledScale)
	summary := b.mustConduct(t, 1)
	f := summary.Findings[0]
	first := b.runs[f.Runs[0].Seed-1]
	want := fmt.Sprintf(`# Found by exploring demo: patience.
format 1
seed %d
explored
fault %s
apply cluster.yaml
scale pool 3

-- cluster.yaml --
kind: Cluster
`, first.Seed, first.Faults[slices.IndexFunc(first.Faults, func(s string) bool { return strings.HasPrefix(s, "throttle") })])
	if diff := cmp.Diff(want, saved(t, f)); diff != "" {
		t.Error(diff)
	}
	if len(f.Runs) < 2 || len(f.Runs) != summary.Failed || int(b.jobs.Load()) != 40+f.Spent {
		t.Errorf("%d of %d failures grouped, and %d jobs; want several, all, and 40 + %d",
			len(f.Runs), summary.Failed, b.jobs.Load(), f.Spent)
	}
	for _, run := range b.runs {
		if run.Passed == (run.Saved == f.Saved) {
			t.Errorf("seed %d: passed %t, saved %q", run.Seed, run.Passed, run.Saved)
		}
	}
}

func TestShardsAndWorkersDoNotChangeTheResults(t *testing.T) {
	for _, crash := range []string{"", "provider"} {
		b := newBench(t, throttledScale)
		b.Crash, b.Workers.Size = crash, 1
		b.Scenarios = append(b.Scenarios, Scenario{"other", []byte(demo)})
		b.mustConduct(t, -1)
		whole := describe(b.runs)
		for _, indexes := range [][]uint64{{0, 1, 2}, {1, 2, 3}} {
			var parts []Run
			for _, index := range indexes {
				b.Shard, b.Workers.Size = Shard{index, 3}, int(index)+2
				b.mustConduct(t, -1)
				parts = append(parts, b.runs...)
				if crash == "" && b.Runs() != uint64(len(b.runs)) {
					t.Errorf("shard %d announced %d runs and made %d", index, b.Runs(), len(b.runs))
				}
			}
			if diff := cmp.Diff(whole, describe(parts)); diff != "" {
				t.Errorf("crash %q, shards %v:\n%s", crash, indexes, diff)
			}
		}
	}
}

func describe(runs []Run) (lines []string) {
	for _, run := range runs {
		lines = append(lines, fmt.Sprint(run.Scenario, run.Seed, run.Passed, run.Digest, run.Violation, run.Saved, run.Faults))
	}
	slices.Sort(lines)
	return lines
}

func TestCrashCoversBothSidesOfEveryWrite(t *testing.T) {
	b := newBench(t, alwaysPasses)
	b.Crash, b.Seeds = "provider", Seeds{4, 4}
	if summary := b.mustConduct(t, 0); summary.Runs != 7 ||
		summary.fired[harness.FaultCrashBefore] != 3 || summary.fired[harness.FaultCrashAfter] != 3 {
		t.Errorf("%d runs, fired %v; want 7, with three crashes on each side", summary.Runs, summary.fired)
	}
	b.Crash = "porvider"
	if _, err := b.conduct(t.Context()); !input.IsError(err) || !strings.Contains(err.Error(), "[provider]") {
		t.Errorf("got %v; want bad input that names the processes", err)
	}
}

func TestShrinkingKeepsTheLinesThatMakeTheDefectGuilty(t *testing.T) {
	b := newBench(t, func(f toyFile, o *Outcome) error {
		// A pool without its cluster fails in the same way, with or without the defect.
		if f.has("scale") && (f.has("defect bad") || !f.has("apply cluster.yaml")) {
			fail(o, 0, "converges", "the pool is not ready")
		}
		return nil
	})
	b.Defects = []string{"bad"}
	if text := saved(t, b.mustConduct(t, 1).Findings[0]); !strings.Contains(text,
		"defect bad\nexplored\napply cluster.yaml\nscale pool 3\n\n") {
		t.Errorf("saved:\n%s", text)
	}
}

func TestAnExpectationIsJudgedOnlyWithoutAddedFaults(t *testing.T) {
	b := newBench(t, func(f toyFile, o *Outcome) error {
		if f.has("expect") && !f.has("explored") {
			fail(o, f.line("expect"), search.Expectation, "no pool")
		}
		return nil
	})
	f := b.mustConduct(t, 1).Findings[0]
	for _, run := range b.runs {
		if run.Passed != (len(run.Faults) > 0) {
			t.Errorf("seed %d: passed %t with faults %q", run.Seed, run.Passed, run.Faults)
		}
	}
	if text := saved(t, f); !strings.Contains(text,
		"seed 1\napply cluster.yaml\napply extra.yaml\nawait ready\nscale pool 3\nexpect pool\n\n") {
		t.Errorf("want the script up to the expectation; saved:\n%s", text)
	}
}

func TestAStandingInvariantIsPreferredToAnExpectation(t *testing.T) {
	b := newBench(t, func(f toyFile, o *Outcome) error {
		if fail(o, 0, "converges", "not ready"); !f.has("explored") {
			fail(o, f.line("expect"), search.Expectation, "no pool")
		}
		return nil
	})
	if got := b.mustConduct(t, 1).Findings[0].Invariant; got != "converges" {
		t.Errorf("got %s; want converges", got)
	}
}

func TestAFailureThatDoesNotRepeatIsNondeterminism(t *testing.T) {
	var failed atomic.Bool
	b := newBench(t, func(f toyFile, o *Outcome) error {
		if f.seed == 3 && failed.CompareAndSwap(false, true) {
			o.Trace[2].Verb = "PATCH"
			fail(o, 0, "patience", "too soon")
		}
		return nil
	})
	f := b.mustConduct(t, 1).Findings[0]
	got := b.runs[2].Violation
	if got.Invariant != search.Nondeterminism || !strings.Contains(got.Message, "step 3") ||
		!strings.Contains(got.Message, "PATCH") || f.Spent != 1 {
		t.Errorf("got %+v after %d runs; want nondeterminism at step 3, unshrunk", got, f.Spent)
	}
}

func TestALostWorkerFailsItsSeedOnly(t *testing.T) {
	b := newBench(t, func(f toyFile, _ *Outcome) error {
		switch f.seed {
		case 5:
			return &worker.LostError{Reason: "exit status 2", Output: "noise\npanic: out of luck\nstack\n"}
		case 9:
			return &worker.LostError{Hung: true, Reason: "5m0s"}
		}
		return nil
	})
	summary := b.mustConduct(t, 2)
	crashed, hung := b.runs[4], b.runs[8]
	if summary.Runs != 40 || summary.Failed != 2 || crashed.Seed != 5 ||
		crashed.Violation.Invariant != search.WorkerCrashed || hung.Violation.Invariant != search.WorkerHung {
		t.Fatalf("%d runs, %d failed, with %+v and %+v", summary.Runs, summary.Failed, crashed, hung)
	}
	if log, err := os.ReadFile(strings.TrimSuffix(crashed.Saved, ".txtar") + ".log"); err != nil ||
		!strings.Contains(string(log), "stack") {
		t.Errorf("log %q, %v; want what the worker printed", log, err)
	}
}

func TestAnInterruptKeepsWhatWasFound(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	b := newBench(t, throttledScale)
	b.shrinking = func(f *Finding) {
		if f.Spent == 2 {
			cancel()
		}
	}
	summary, err := b.conduct(ctx)
	if !errors.Is(err, context.Canceled) || len(summary.Findings) != 1 {
		t.Fatalf("got %v and %d causes; want an interrupt and one", err, len(summary.Findings))
	}
	if f := summary.Findings[0]; f.Unfinished == "" || !strings.Contains(saved(t, f), "fault throttle") {
		t.Errorf("got %+v; want it saved and marked unfinished", f)
	}
}

func TestLimits(t *testing.T) {
	t.Run("fail fast", func(t *testing.T) {
		b := newBench(t, throttledScale)
		b.FailFast = true
		if summary := b.mustConduct(t, 1); summary.Failed != 1 || b.runs[len(b.runs)-1].Passed {
			t.Errorf("%d of %d failed; want the last only", summary.Failed, summary.Runs)
		}
	})
	t.Run("shrink runs", func(t *testing.T) {
		b := newBench(t, throttledScale)
		b.Plans.ShrinkRuns = 2
		if f := b.mustConduct(t, 1).Findings[0]; f.Spent != 3 || f.Unfinished == "" {
			t.Errorf("got %+v; want one run to confirm and two to shrink", f)
		}
	})
	t.Run("time", func(t *testing.T) {
		b := newBench(t, alwaysPasses)
		b.Seeds.Last, b.Time = 1<<64-1, 10*time.Millisecond
		b.mustConduct(t, 0) // it returns
	})
	t.Run("environment", func(t *testing.T) {
		b := newBench(t, func(_ toyFile, o *Outcome) error { *o = Refusal(errors.New("no etcd")); return nil })
		if _, err := b.conduct(t.Context()); err == nil || err.Error() != "no etcd" || b.jobs.Load() != 1 {
			t.Errorf("got %v after %d jobs; want the reason after one", err, b.jobs.Load())
		}
	})
}

func TestFlagValues(t *testing.T) {
	for text, want := range map[string]string{"3..9": "3..9", "7": "7..7", "9..3": "", "1-5": "", "1...5": "", "-1..4": "", "": ""} {
		var seeds Seeds
		if err := seeds.Set(text); (err != nil) != (want == "") || err == nil && seeds.String() != want {
			t.Errorf("--seeds %q: got %v, %v; want %q", text, seeds, err, want)
		}
	}
	for text, valid := range map[string]bool{"0/4": true, "4/4": true, "5/4": false, "0/0": false, "2": false, "a/b": false} {
		if err := new(Shard).Set(text); (err == nil) != valid {
			t.Errorf("--shard %q: got %v", text, err)
		}
	}
}
