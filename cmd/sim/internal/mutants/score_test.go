package main

import (
	"context"
	"errors"
	"go/token"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/azsim/azsim/cmd/sim/internal/mutants/trial"
)

func madeUp(n int) (sites []site) {
	for i := 1; i <= n; i++ {
		sites = append(sites, site{number: i, operator: negate, position: token.Position{Filename: "a.go", Line: i}})
	}
	return sites
}

// A table gives the outcomes of runs, and lists those that are made. Any other run changes nothing.
type table struct {
	outcomes map[trial.Job]trial.Outcome
	made     []trial.Job
}

func (t *table) run(_ context.Context, job trial.Job) (trial.Outcome, error) {
	t.made = append(t.made, job)
	if t.outcomes[job].Err != "" {
		return trial.Outcome{}, errors.New(t.outcomes[job].Err)
	}
	return t.outcomes[job], nil
}

func plan(run runFunc, size int) measurement {
	return measurement{sample: 1, size: size, seeds: 4, runs: 2, jobs: 1, run: run, progress: func(verdict) {}}
}

func TestFates(t *testing.T) {
	runs := &table{outcomes: map[trial.Job]trial.Outcome{
		{Seed: 1}: {Invariant: "converges", Reached: map[int]int{1: 9, 6: 9}},
		{Seed: 2}: {Reached: map[int]int{1: 1, 2: 1, 3: 1, 4: 1, 5: 1}},
		{Seed: 3}: {Reached: map[int]int{1: 2, 2: 1, 5: 1}},
		{Seed: 4}: {Reached: map[int]int{5: 1}},

		{Mutant: 1, Seed: 3}: {Invariant: "no-leaks"},
		{Mutant: 2, Seed: 2}: {Requests: "other", Digest: "other"},
		{Mutant: 3, Seed: 2}: {Digest: "other"},
		{Mutant: 5, Seed: 4}: {Invariant: "no-leaks"}, // its third run
		{Mutant: 6, Seed: 1}: {Invariant: "converges"},
	}}
	r, err := plan(runs.run, 99).measure(t.Context(), madeUp(6))
	if err != nil {
		t.Fatal(err)
	}
	got := map[int][2]int{}
	for _, v := range r.verdicts {
		got[v.number] = [2]int{int(v.fate), v.runs}
	}
	want := map[int][2]int{
		1: {int(caught), 1}, 2: {int(survived), 2}, 3: {int(retimed), 1},
		4: {int(unchanged), 1}, 5: {int(unchanged), 2}, 6: {int(unreached), 0},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("fates and runs (-want +got):\n%s", diff)
	}
	for _, line := range []string{
		"seed 1 was left out", "a.go:2: negate a condition: ``: SURVIVED", "reach 5 of 6 (83%)",
		"1 of 2 (50%) that change behaviour, or 1 of 3 (33%)",
	} {
		if !strings.Contains(r.String(), line) {
			t.Errorf("the report lacks %q:\n%s", line, r)
		}
	}
}

func TestSampleIsDrawnUntilEnoughAreReached(t *testing.T) {
	sites, even := madeUp(100), map[int]int{}
	for i := 2; i <= 100; i += 2 {
		even[i] = 1
	}
	runs := &table{outcomes: map[trial.Job]trial.Outcome{{Seed: 1}: {Reached: even}}}
	r, err := plan(runs.run, 10).measure(t.Context(), sites)
	if all := tallyOf(r.verdicts, negate); err != nil || all[unchanged] != 10 || all[unreached] == 0 {
		t.Errorf("tally = %v, error = %v; want ten that are reached, and some that are not", all, err)
	}
	if slices.Equal(shuffled(sites, 1), shuffled(sites, 2)) {
		t.Error("two seeds drew the same order")
	}

	// A measurement that is cut short keeps the beginning of its sample.
	last := r.verdicts[len(r.verdicts)-1]
	runs.outcomes[trial.Job{Mutant: last.number, Seed: 1}] = trial.Outcome{Err: "interrupted"}
	short, err := plan(runs.run, 20).measure(t.Context(), sites)
	if err == nil || len(short.verdicts) != len(r.verdicts)-1 {
		t.Errorf("%d verdicts, error = %v; want %d and an error", len(short.verdicts), err, len(r.verdicts)-1)
	}
}

func TestJournalResumes(t *testing.T) {
	path := filepath.Join(t.TempDir(), "journal")
	first, second := trial.Job{Seed: 1}, trial.Job{Mutant: 1, Seed: 1}
	runs := &table{outcomes: map[trial.Job]trial.Outcome{first: {Reached: map[int]int{7: 2}}, second: {Invariant: "no-leaks"}}}
	for _, jobs := range [][]trial.Job{{first}, {first, second}, {first, second}} {
		j, err := openJournal(path, runs.run)
		if err != nil {
			t.Fatal(err)
		}
		for _, job := range jobs {
			if got, err := j.run(t.Context(), job); err != nil || !cmp.Equal(got, runs.outcomes[job]) {
				t.Errorf("run(%v) = %v, %v", job, got, err)
			}
		}
		_, err = j.file.WriteString(`{"mutant":1,"se`) // as when it is killed
		if err := errors.Join(err, j.file.Close()); err != nil {
			t.Fatal(err)
		}
	}
	if !slices.Equal(runs.made, []trial.Job{first, second}) {
		t.Errorf("runs made = %v; want each once", runs.made)
	}

	if err := os.WriteFile(path, []byte("{}\nnonsense\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := openJournal(path, runs.run); err == nil || !strings.Contains(err.Error(), path+":2:") {
		t.Errorf("error = %v; want one that names the second line", err)
	}
}

func TestRequestsLeaveOutOnlyWhatIsIncidental(t *testing.T) {
	of := func(requests ...string) string {
		set := trial.Requests{}
		for _, request := range requests {
			object, body, _ := strings.Cut(request, " ")
			set.Add("provider", "patch", object, []byte(body))
		}
		return set.String()
	}
	const machine, pool = `machines/a-x7k2p {"resourceVersion":"1","at":"2030-01-01T00:00:00Z","size":[1]}`, "pools/a"
	for change, same := range map[[2]string]bool{
		{"x7k2p", "bcd24"}: true, {`"1"`, `"2"`}: true, {"00:00:00", "00:07:31"}: true,
		{"[1]", "[2]"}: false, {"a-", "b-"}: false, {`"resourceVersion":"1",`, ""}: false,
	} {
		if got := of(machine, pool) == of(pool, pool, strings.Replace(machine, change[0], change[1], 1)); got != same {
			t.Errorf("with %s for %s: same = %t", change[1], change[0], got)
		}
	}
}
