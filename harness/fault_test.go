package harness_test

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/azsim/azsim/harness"
	"github.com/azsim/azsim/harness/trace"
)

func parse(t *testing.T, text string) harness.Fault {
	t.Helper()
	fault, err := harness.ParseFault(strings.Fields(text))
	if err != nil {
		t.Fatal(err)
	}
	return fault
}

func TestFaultsReadBackAsWritten(t *testing.T) {
	for _, text := range []string{
		"throttle PUT virtualMachineScaleSets/workers count=3 retry-after=40s",
		"fail virtualMachineScaleSets action=delete caller=auto* after=1m0s for=30s share=0.25 code=AllocationFailed instances=1",
		"tag PUT resourceGroups/demo delay=5s tags=owner:policy,team:a",
		"kube-error patch machines/demo-* nth=2 status=503",
		"kube-error patch nth=1 per=request",
		"stop PUT virtualMachines at=end delay=5s",
		"crash-after provider nth=7 delay=20s",
	} {
		if got := parse(t, text).String(); got != text {
			t.Errorf("%q reads back as %q", text, got)
		}
	}
}

func TestBadFaultsAreExplained(t *testing.T) {
	for text, want := range map[string]string{
		"":                         "want a fault",
		"throtle":                  `unknown fault "throtle"`,
		"throttle PUT a b":         `unexpected "b"`,
		"throttle count=x":         "count=x: want a whole number",
		"throttle count=1 count=2": "given twice",
		"throttle instances=1":     `takes no option "instances"`,
		"delete at=start":          "at=start: want end",
		"delete GET at=end":        "leaves no resource",
		"slow PUT":                 "needs a delay",
		"watch-lag":                "needs a delay",
		"crash":                    "name the process",
		"crash provider after=-1s": "must not be negative",
		"kube-error share=2":       "not between 0 and 1",
		"kube-error a/b/c":         "want RESOURCE or RESOURCE/NAME",
		"error a/[":                "syntax error in pattern",
		"error a//b":               "empty part",
	} {
		if _, err := harness.ParseFault(strings.Fields(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: error %v; want %q", text, err, want)
		}
	}
}

func TestFaultsFireAndReplay(t *testing.T) {
	outcome := func(kind trace.Kind, outcome string) func(trace.Event) bool {
		return func(e trace.Event) bool { return e.Kind == kind && e.Outcome == outcome }
	}
	crash := verb(trace.KindProcess, trace.VerbCrash)
	for _, test := range []struct {
		fault  string
		hits   int
		effect func(trace.Event) bool
		times  int
	}{
		{"throttle PUT resourceGroups count=2", 2, outcome(trace.KindReply, "429"), 2},
		{"error PUT resourceGroups/b nth=1 status=503", 1, outcome(trace.KindReply, "503"), 1},
		{"lost-reply PUT resourceGroups/a count=1", 1, outcome(trace.KindReply, "error"), 1},
		{"kube-error update configmaps nth=2 count=3", 3, outcome(trace.KindKube, "500"), 3},
		{"kube-lost-reply create secrets/a count=1", 1, outcome(trace.KindReply, "error"), 1},
		{"watch-break secrets after=5s", 1, verb(trace.KindWatch, "CLOSED"), 1},
		{"crash operator after=5s delay=1s", 1, crash, 2}, // the run has one crash of its own
		{"crash-before operator nth=4", 1, crash, 2},
		{"crash-after operator nth=4", 1, crash, 2},
	} {
		t.Run(test.fault, func(t *testing.T) {
			options := harness.Options{Faults: []harness.Fault{parse(t, test.fault)}}
			result := pass(t, harness.Embedded, options, widgetLife)
			recorded := count(result.Trace, verb(trace.KindFault, string(options.Faults[0].Kind)))
			if hits := result.Faults[0].Hits(); hits != test.hits || recorded != test.hits {
				t.Errorf("%d hits, %d of them in the trace; want %d", hits, recorded, test.hits)
			}
			if got := count(result.Trace, test.effect); got != test.times {
				t.Errorf("its effect shows %d times; want %d", got, test.times)
			}
			requireSame(t, result, pass(t, harness.Embedded, options, widgetLife))
		})
	}
}

func TestACrashComesBeforeOrAfterTheWrite(t *testing.T) {
	for text, want := range map[string]int{"crash-before operator nth=3": 2, "crash-after operator nth=3": 3} {
		events := pass(t, harness.Embedded, harness.Options{Faults: []harness.Fault{parse(t, text)}}, widgetLife).Trace
		before := events[:slices.IndexFunc(events, verb(trace.KindProcess, trace.VerbCrash))]
		if got := count(before, func(e trace.Event) bool { return e.Actor == "operator" && e.IsWriteRequest() }); got != want {
			t.Errorf("%s: %d writes before the crash; want %d", text, got, want)
		}
	}
}

func TestHeldAndLaggingThingsArriveLater(t *testing.T) {
	for _, text := range []string{
		"hold-request PUT resourceGroups/a", "kube-hold create secrets", "watch-lag configmaps count=1 delay=30s",
	} {
		pass(t, harness.Embedded, harness.Options{}, func(w *harness.World) error {
			fault, err := w.Inject(parse(t, text))
			if err := errors.Join(err, startWidgets(w), w.Advance(time.Second), w.Client().Create(w.Context(), widget("a"))); err != nil {
				return err
			}
			if err := w.Until(20*time.Second, widgetsReady(w, 1)); !errors.Is(err, harness.ErrTimeout) || fault.Hits() != 1 {
				t.Errorf("%s: %d hits, and the wait gave %v; want one hit and a timeout", text, fault.Hits(), err)
			}
			fault.Remove()
			return w.Until(time.Minute, widgetsReady(w, 1))
		})
	}
}

func TestAReleasedHoldHoldsNoMore(t *testing.T) {
	for _, text := range []string{"hold-request PUT resourceGroups", "kube-hold create secrets"} {
		pass(t, harness.Embedded, harness.Options{}, func(w *harness.World) error {
			create := func(name string) error { return w.Client().Create(w.Context(), widget(name)) }
			fault, err := w.Inject(parse(t, text))
			if err := errors.Join(err, startWidgets(w), create("a"), w.Advance(10*time.Second)); err != nil {
				return err
			}
			fault.Release()
			err = errors.Join(create("b"), w.Until(time.Minute, widgetsReady(w, 2)))
			if fault.Hits() != 1 {
				t.Errorf("%s: %d hits; want 1", text, fault.Hits())
			}
			return err
		})
	}
}
