package explore_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/resources/armresources/v3"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/azsim/azsim/fakearm"
	"github.com/azsim/azsim/harness"
	"github.com/azsim/azsim/harness/explore"
	"github.com/azsim/azsim/harness/trace"
)

// reserve makes one resource group and records it in a ConfigMap. If name gives a
// new name each time, anything that comes between the two leaks a group.
func reserve(p *harness.Process, kube client.Client, name func() string) error {
	record := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "group"}}
	err := kube.Get(p.Context(), client.ObjectKeyFromObject(record), record)
	if err == nil || client.IgnoreNotFound(err) != nil {
		return err
	}
	groups, err := armresources.NewResourceGroupsClient("00000000-0000-0000-0000-000000000001", p.AzureCredential(), p.AzureOptions())
	if err != nil {
		return err
	}
	if _, err := groups.CreateOrUpdate(p.Context(), name(), armresources.ResourceGroup{Location: new("eastus")}, nil); err != nil {
		return err
	}
	return kube.Create(p.Context(), record)
}

func freshName() string { return fmt.Sprint("group-", time.Now().UnixNano()) }
func fixedName() string { return "group" }

func reserving(t *testing.T, name func() string) explore.Func {
	t.Helper()
	h, err := harness.New(harness.Config{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := h.Close(); err != nil {
			t.Error(err)
		}
	})
	main := func(w *harness.World) error {
		created := 0
		w.Check(harness.Invariant{Name: "one-group", Step: func(e trace.Event) error {
			if e.Kind == trace.KindAzure && e.Azure.Kind == fakearm.ResourceCreated {
				if created++; created > 1 {
					return errors.New("a second group was created")
				}
			}
			return nil
		}})
		err := w.Start("reserver", func(p *harness.Process) error {
			go func() {
				for p.Context().Err() == nil && reserve(p, p.Client(w.Kube()), name) != nil {
					time.Sleep(10 * time.Second)
				}
			}()
			return nil
		})
		return errors.Join(err, w.Advance(10*time.Minute))
	}
	return func(ctx context.Context, seed uint64, faults []harness.Fault) *harness.Result {
		return h.Run(ctx, harness.Options{Seed: seed, Faults: faults}, main)
	}
}

func TestSeedsFindsAndShrinksALeak(t *testing.T) {
	run := reserving(t, freshName)
	report, err := explore.Seeds(t.Context(), run, explore.Options{})
	if err != nil || report.Failure == nil {
		t.Fatalf("got %+v, %v; want a failure", report, err)
	}
	f := report.Failure
	if len(f.Faults) != 1 || f.Divergence != nil || f.Result.Violation.Invariant != "one-group" {
		t.Fatalf("want one-group, with one fault:\n%v", f)
	}
	if replay := run(t.Context(), f.Seed, f.Faults); replay.Digest != f.Result.Digest {
		t.Errorf("the replay differs: %v", trace.Diverge(f.Result.Trace, replay.Trace))
	}
}

func TestSeedsPassesCorrectCodeAndSaysWhatFired(t *testing.T) {
	kinds := []harness.FaultKind{harness.FaultThrottle, harness.FaultKubeError, harness.FaultCrashAfter}
	report, err := explore.Seeds(t.Context(), reserving(t, fixedName), explore.Options{First: 11, Last: 50, Kinds: kinds})
	if err != nil || report.Failure != nil {
		t.Fatalf("got %v, %v", report.Failure, err)
	}
	if report.Runs != 41 || report.WriteOrders < 2 || len(report.Fired) != len(kinds) {
		t.Errorf("got %+v; want 41 runs, several write orders, and just the kinds %v", report, kinds)
	}
}

func TestSeedsCountFromOneAndLeaveOutAKind(t *testing.T) {
	kinds := []harness.FaultKind{harness.FaultThrottle, harness.FaultKubeError}
	report, err := explore.Seeds(t.Context(), reserving(t, fixedName), explore.Options{Last: 10, Kinds: kinds, WithoutKinds: kinds[1:]})
	if err != nil || report.Runs != 10 || len(report.Fired) != 1 || report.Fired[harness.FaultThrottle] == 0 {
		t.Errorf("got %+v, %v; want 10 runs, with throttling alone", report, err)
	}
}

func TestCrashesTriesBothSidesOfEachWrite(t *testing.T) {
	report, err := explore.Crashes(t.Context(), reserving(t, fixedName), "reserver", explore.Options{})
	if err != nil || report.Failure != nil || report.Runs != 5 ||
		report.Fired[harness.FaultCrashBefore] != 2 || report.Fired[harness.FaultCrashAfter] != 2 {
		t.Errorf("got %+v, %v; want five passes, with two crashes on each side", report, err)
	}

	leaky := reserving(t, freshName)
	report, err = explore.Crashes(t.Context(), leaky, "reserver", explore.Options{})
	if err != nil || report.Failure == nil || !strings.HasSuffix(report.Failure.String(), "\n  fault crash-after reserver nth=1") {
		t.Errorf("got %v, %v; want the crash after the PUT", report.Failure, err)
	}
	if _, err := explore.Crashes(t.Context(), leaky, "nobody", explore.Options{}); err == nil ||
		!strings.Contains(err.Error(), "[reserver]") {
		t.Errorf("got %v; want the names of the processes", err)
	}
}

func TestAFailureThatDoesNotReplayIsNotShrunk(t *testing.T) {
	calls := 0 // state that outlives a run
	run := reserving(t, func() string { calls++; return fmt.Sprint("group-", calls) })
	report, err := explore.Crashes(t.Context(), run, "reserver", explore.Options{})
	if err != nil || report.Failure == nil || report.Failure.Divergence == nil {
		t.Fatalf("got %v, %v; want a divergence", report.Failure, err)
	}
	if step := report.Failure.Divergence.A; !strings.Contains(step.Object, "/group-") {
		t.Errorf("the runs part at %v; want the first step that names the group", step)
	}
}

func TestPlansAreValidRepeatableAndFire(t *testing.T) {
	run := reserving(t, fixedName)
	calm := run(t.Context(), explore.CalmSeed, nil).Trace
	planner := func(o explore.Options) *explore.Planner {
		p, err := explore.NewPlanner(calm, o)
		if err != nil {
			t.Fatal(err)
		}
		return p
	}
	shared, planned, fired := planner(explore.Options{}), 0, 0
	for seed := range uint64(40) {
		plan := shared.Plan(seed)
		if alone := planner(explore.Options{}).Plan(seed); fmt.Sprint(alone) != fmt.Sprint(plan) {
			t.Errorf("seed %d: %v alone, and %v after other seeds", seed, alone, plan)
		}
		if spared := planner(explore.Options{Spare: []string{"res*"}}).Plan(seed); len(spared) > 0 {
			t.Errorf("seed %d aims at a spared process: %v", seed, spared)
		}
		for _, fault := range plan {
			if parsed, err := harness.ParseFault(fault.Words()); err != nil || !slices.Equal(parsed.Words(), fault.Words()) {
				t.Fatalf("%v reads back as %v, %v", fault, parsed, err)
			}
			planned++
			fired += min(run(t.Context(), seed, []harness.Fault{fault}).Faults[0].Hits(), 1)
		}
	}
	if planned == 0 || fired*10 < planned*9 {
		t.Errorf("%d of %d faults fired when alone; want nine in ten", fired, planned)
	}
}

func TestBadOptionsAreRefusedBeforeAnyRun(t *testing.T) {
	for _, o := range []explore.Options{{Kinds: []harness.FaultKind{"flood"}}, {Spare: []string{"["}}, {First: 5, Last: 4}} {
		if _, err := explore.Seeds(t.Context(), nil, o); err == nil {
			t.Errorf("%+v was accepted", o)
		}
	}
}
