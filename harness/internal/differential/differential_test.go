package differential

import (
	"flag"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/azsim/azsim/harness"
	"github.com/azsim/azsim/harness/simtest"
	"github.com/azsim/azsim/harness/trace"
)

var useReal = flag.Bool("real", false, "compare with the etcd, kube-apiserver and kube-controller-manager on PATH")

// A story is a sequence of steps. It begins with an empty namespace of its name,
// and must keep to that: on the real cluster all stories run at once.
type story struct {
	name  string
	steps func(*session)
}

func stories() []story {
	return slices.Concat(collectorStories, graphStories(), namespaceStories, readStories, podStories, defaultStories,
		rbacStories, extensionStories)
}

// catchUp is the virtual time that the simulated controllers get to do their work.
const catchUp = 2 * time.Minute

// simulate returns the outcomes of a story in the simulator, and its trace.
func simulate(t *testing.T, h *harness.Harness, st story) ([]outcome, []trace.Event) {
	var outcomes []outcome
	result := h.Run(t.Context(), harness.Options{}, func(w *harness.World) error {
		config := w.Actor("tester").Config(w.Kube())
		s := &session{ctx: w.Context(), host: config.Host, transport: config.Transport, namespace: st.name, drawn: map[string]map[string]int{}}
		s.await = func(observe func() string) string {
			s.check(w.Advance(catchUp))
			return observe()
		}
		s.run(st)
		outcomes = s.outcomes
		return s.err
	})
	if result.Violation != nil || result.Err != nil {
		t.Fatalf("in the simulator: violation %v, error %v", result.Violation, result.Err)
	}
	return outcomes, result.Trace
}

func newHarness(t *testing.T, kube harness.Kube) *harness.Harness {
	h, err := harness.New(harness.Config{CRDs: simtest.CRDs(t, "testdata"), Kube: kube})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := h.Close(); err != nil {
			t.Error(err)
		}
	})
	return h
}

func compare(t *testing.T, other string, want, got []outcome) {
	t.Helper()
	for i := range min(len(want), len(got)) {
		if testing.Verbose() {
			t.Logf("%s: %s", got[i].step, got[i].result)
		}
		if diff := cmp.Diff(want[i].result, got[i].result); diff != "" {
			t.Errorf("%s (-%s +embedded):\n%s", got[i].step, other, diff)
		}
	}
	if len(want) != len(got) || len(got) == 0 {
		t.Errorf("%s gave %d outcomes, and embedded %d", other, len(want), len(got))
	}
}

func TestBothServersAgree(t *testing.T) {
	embedded, envtest := newHarness(t, harness.Embedded), newHarness(t, harness.Envtest)
	for _, st := range stories() {
		t.Run(st.name, func(t *testing.T) {
			want, wantTrace := simulate(t, envtest, st)
			got, gotTrace := simulate(t, embedded, st)
			compare(t, "envtest", want, got)
			if divergence := trace.Diverge(wantTrace, gotTrace); divergence != nil {
				t.Error(divergence)
			}
		})
	}
}

func TestARealClusterAgrees(t *testing.T) {
	if !*useReal {
		t.Skip("it needs a real control plane: run `make test-cluster`")
	}
	h, cluster := newHarness(t, harness.Embedded), startRealCluster(t)

	// Stories mostly wait, so they all run at once. t.Parallel would allow one per core.
	var running sync.WaitGroup
	for _, st := range stories() {
		running.Go(func() {
			t.Run(st.name, func(t *testing.T) {
				got, _ := simulate(t, h, st)
				want, err := cluster.play(t.Context(), st, got)
				compare(t, "real", want, got)
				if err != nil {
					t.Error("on the real cluster:", err)
				}
			})
		})
	}
	running.Wait()
}
