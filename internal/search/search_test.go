package search

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// needs returns a runner whose runs fail while the fault "b" is among them, and counts them.
func needs(runs *int, invariant func(Case) string) Runner[int] {
	return func(c Case) (Attempt[int], error) {
		*runs++
		a := Attempt[int]{Case: c, Fired: []string{"a", "b", "c"}}
		if slices.ContainsFunc(c.Faults, func(f Fault) bool { return f.Kind() == "b" }) {
			a.Invariant = invariant(c)
		}
		return a, nil
	}
}

func TestWhatAPursuitSpends(t *testing.T) {
	always := func(name string) func(Case) string { return func(Case) string { return name } }
	hangsWhenSmaller := func(c Case) string { return map[bool]string{true: Hang, false: "leak"}[len(c.Faults) < 4] }
	for name, test := range map[string]struct {
		invariant func(Case) string
		budget    int
		want      string
	}{
		"zero is the default":          {always("leak"), 0, "[b] after 6 runs"},
		"a negative budget is none":    {always("leak"), -1, "[a b c idle] after 1 runs; it reached its limit of runs"},
		"idle faults go in one run":    {always("leak"), 1, "[a b c] after 2 runs; it reached its limit of runs"},
		"a hang is not run again":      {always(Hang), 0, "[a b c idle] after 0 runs"},
		"a smaller hang ends the work": {hangsWhenSmaller, 0, "[a b c idle] after 2 runs; a smaller run hung"},
	} {
		runs := 0
		run := needs(&runs, test.invariant)
		first, _ := run.Try(Case{}.With(1, []Fault{{"a"}, {"b"}, {"c"}, {"idle"}}))
		p := Pursue(first)
		if err := p.Confirm(run, func(int, int) string { return "" }); err != nil {
			t.Fatal(err)
		}
		if err := p.Shrink(run, test.budget, nil); err != nil {
			t.Fatal(err)
		}
		got := strings.TrimSuffix(fmt.Sprintf("%v after %d runs; %s", p.Best.Case.Faults, p.Spent, p.Unfinished), "; ")
		if got != test.want || runs != p.Spent+1 {
			t.Errorf("%s: got %s, of %d in all; want %s", name, got, runs, test.want)
		}
	}
}

func TestAnotherVerdictOnTheSameStepsIsNondeterminism(t *testing.T) {
	p := Pursue(Attempt[int]{Invariant: "leak"})
	err := p.Confirm(func(c Case) (Attempt[int], error) { return Attempt[int]{Case: c}, nil }, func(int, int) string { return "" })
	if want := "one run failed leak and the next passed; the runs took the same steps"; err != nil || p.Best.Message != want {
		t.Errorf("got %q, %v; want %q", p.Best.Message, err, want)
	}
}

func TestAFileThatAnOptionNamesIsKept(t *testing.T) {
	c, err := NewCase("demo", []byte("start config=azure.json\n-- azure.json --\n{}\n"), nil)
	if err != nil || !strings.Contains(string(c.Text()), "-- azure.json --") {
		t.Errorf("got %v:\n%s", err, c.Text())
	}
}

func TestAFaultThatNeededOthersOnlyForItsCountStandsAlone(t *testing.T) {
	// The harm is in the second match, which is the fifth if "retries" comes first.
	run := Runner[int](func(c Case) (Attempt[int], error) {
		a := Attempt[int]{Case: c, Fired: []string{"retries", "b nth=5"}}
		if faults := fmt.Sprint(c.Faults); faults == "[retries b nth=5]" || faults == "[b nth=2]" {
			a.Invariant = "leak"
		}
		return a, nil
	})
	first, _ := run.Try(Case{}.With(1, []Fault{{"retries"}, {"b", "nth=5"}}))
	p := Pursue(first)
	if err := p.Shrink(run, 0, nil); err != nil || fmt.Sprint(p.Best.Case.Faults) != "[b nth=2]" {
		t.Errorf("got %v, %v; want [b nth=2]", p.Best.Case.Faults, err)
	}
}

func TestAGeneratedScriptShrinksByEpisodes(t *testing.T) {
	const episode = "fault a\nfault idle\nother\nwait\nrest\n"
	c, err := NewCase("demo", []byte("apply\nrest\n"+strings.Repeat(episode, 3)+"fault a\nfault b\nwait\nscale\nrest\n"), []string{"bad"})
	if err != nil {
		t.Fatal(err)
	}
	run := Runner[int](func(c Case) (Attempt[int], error) {
		a, text := Attempt[int]{Case: c, Fired: []string{"a", "b"}}, string(c.Text())
		if !slices.ContainsFunc([]string{"defect bad", "apply\nrest", "fault b", "scale"}, func(s string) bool { return !strings.Contains(text, s) }) {
			a.Invariant = "leak"
		}
		return a, nil
	})
	first, _ := run.Try(c)
	p := Pursue(first)
	err = p.Shrink(run, 0, nil)
	if text := string(p.Best.Case.Text()); err != nil || !strings.HasSuffix(text, "\napply\nrest\nfault b\nscale\n") || p.Spent > 12 {
		t.Errorf("got %v after %d runs; want four lines after at most 12:\n%s", err, p.Spent, text)
	}
}

func TestPanicsInTwoFunctionsHaveTwoCauses(t *testing.T) {
	const recovered = "example.com/lib.handleCrash({0x1, 0x0})\n\tlib.go:1\npanic({0x2?, 0x3?})\n\truntime/panic.go:860\n"
	cause := func(above, function string, goroutine int) string {
		message := fmt.Sprintf("manager panicked: nil pointer dereference\n\ngoroutine %d [running]:\n%s"+
			"runtime.mapassign(0x1)\n\tmap.go:1\n%s(0x%[1]d, {0x0, 0x0})\n\ta.go:1\nmain.main()\n\tmain.go:1\n", goroutine, above, function)
		return Attempt[int]{Invariant: "no-panic", Message: message}.Cause()
	}
	want := cause("", "main.(*T).tag", 1)
	if !strings.HasSuffix(want, " main.(*T).tag") {
		t.Errorf("the cause %q does not name the function", want)
	}
	if got := cause(recovered, "main.(*T).tag", 7); got != want {
		t.Errorf("once recovered, the cause is %q; want %q", got, want)
	}
	if got := cause(recovered, "main.remove", 1); got == want {
		t.Errorf("another function has the same cause, %q", got)
	}
}
