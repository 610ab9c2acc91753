package scheduler

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/uuid"

	"github.com/azsim/azsim/harness/trace"
)

var jitter = Delay{Usual: time.Second}

// run calls main under a scheduler, lets an hour pass, and returns the trace.
func run(t *testing.T, options Options, main func(*Scheduler)) (events []trace.Event) {
	options.Deliver = func(trace.Event) {}
	if options.BeforeStep == nil {
		options.BeforeStep = func() error { return nil }
	}
	synctest.Test(t, func(*testing.T) {
		s := New(options)
		s.Run(func() {
			defer s.Stop(nil)
			main(s)
			_, _ = s.Wait(time.Hour, nil) // the test may have stopped the run
		})
		events = s.Events()
	})
	return events
}

// post adds a gate that records its ID and Tie as it opens.
func post(s *Scheduler, g Gate) {
	if g.Life == nil {
		g.Life = s.Context()
	}
	g.Open = func() { s.Record(trace.Event{Object: g.ID + g.Tie}) }
	s.Post(&g)
}

func order(events []trace.Event) (names string) {
	for _, e := range events {
		names += e.Object
	}
	return names
}

// times posts a gate for each letter, and returns when each opened.
func times(t *testing.T, seed uint64, letters string) map[string]time.Duration {
	opened := map[string]time.Duration{}
	for _, e := range run(t, Options{Seed: seed}, func(s *Scheduler) {
		for _, letter := range letters {
			post(s, Gate{ID: string(letter), Delay: jitter})
		}
	}) {
		opened[e.Object] = e.At
	}
	return opened
}

func TestADelayDependsOnlyOnTheSeedAndTheGate(t *testing.T) {
	all := times(t, 1, "abcdef")
	if reversed := times(t, 1, "fedcba"); len(all) != 6 || !maps.Equal(all, reversed) {
		t.Errorf("the order of arrival changed %v into %v", all, reversed)
	}
	if alone := times(t, 1, "d"); alone["d"] != all["d"] {
		t.Errorf("a gate opened at %v alone, and at %v among others", alone["d"], all["d"])
	}
	if other := times(t, 2, "d"); other["d"] == all["d"] {
		t.Errorf("two seeds opened a gate at %v", all["d"])
	}
}

func TestDelaysKeepToTheirBounds(t *testing.T) {
	s, rare := New(Options{}), 0
	for range 1000 {
		switch d := (Delay{Fixed: time.Hour, Usual: time.Millisecond, Rare: time.Minute}).pick(s.Draw("gate")) - time.Hour; {
		case d <= 0 || d > time.Minute:
			t.Fatalf("the seeded part of a delay is %v", d)
		case d > time.Millisecond:
			rare++
		}
	}
	if rare < 70 || rare > 130 {
		t.Errorf("%d of 1000 delays were rare; want about 100", rare)
	}
}

func TestGatesOpenInOrder(t *testing.T) {
	for name, test := range map[string]struct {
		main func(*Scheduler)
		want string
	}{
		"a lane keeps its order": {func(s *Scheduler) {
			lane := &Lane{Name: "lane"}
			for _, letter := range "fedcba" {
				post(s, Gate{ID: string(letter), Delay: jitter, Lane: lane})
			}
		}, "fedcba"},
		"ties are sorted": {func(s *Scheduler) {
			post(s, Gate{ID: "a", Tie: "2"})
			post(s, Gate{ID: "a", Tie: "1"})
		}, "a1a2"},
		"twins merge": {func(s *Scheduler) {
			for _, id := range []string{"a", "b", "a"} {
				post(s, Gate{ID: id, Merge: true})
			}
		}, "ab"},
		"the gates of the dead are dropped": {func(s *Scheduler) {
			life, kill := context.WithTimeout(s.Context(), time.Minute)
			defer kill()
			post(s, Gate{ID: "a", Life: life, Delay: jitter})
			post(s, Gate{ID: "b", Life: life, Delay: Delay{Fixed: 2 * time.Minute}})
			<-life.Done()
		}, "a"},
	} {
		if got := order(run(t, Options{}, test.main)); got != test.want {
			t.Errorf("%s: the order is %q; want %q", name, got, test.want)
		}
	}
}

func TestParkEndsWithItsCaller(t *testing.T) {
	run(t, Options{}, func(s *Scheduler) {
		ctx, cancel := context.WithTimeout(s.Context(), 90*time.Second)
		defer cancel()
		gate := Gate{ID: "a", Life: s.Context(), Delay: Delay{Fixed: time.Minute}}
		if err := s.Park(ctx, gate); err != nil || s.Elapsed() != time.Minute {
			t.Errorf("the first Park = %v at %v; want nil at 1m", err, s.Elapsed())
		}
		if err := s.Park(ctx, gate); !errors.Is(err, context.DeadlineExceeded) || s.Elapsed() != 90*time.Second {
			t.Errorf("the second Park = %v at %v; want the deadline at 1m30s", err, s.Elapsed())
		}
	})
}

func TestWaitStopsRightAfterItsEvent(t *testing.T) {
	run(t, Options{}, func(s *Scheduler) {
		for _, id := range []string{"a", "b", "c"} {
			post(s, Gate{ID: id})
		}
		isB := func(e trace.Event) bool { return e.Object == "b" }
		if e, err := s.Wait(time.Minute, isB); e == nil || err != nil || order(s.Events()) != "ab" {
			t.Errorf("Wait = %v, %v after %q; want b after ab", e, err, order(s.Events()))
		}
		if e, err := s.Wait(time.Minute, isB); e != nil || err != nil || s.Elapsed() != time.Minute {
			t.Errorf("the next Wait = %v, %v at %v; want nothing at 1m", e, err, s.Elapsed())
		}
	})
}

func TestAnErrorBeforeAStepStopsTheRun(t *testing.T) {
	tooLong, checks := errors.New("too long"), 0
	events := run(t, Options{BeforeStep: func() error {
		if checks++; checks > 3 {
			return tooLong
		}
		return nil
	}}, func(s *Scheduler) {
		if _, err := s.Wait(time.Hour, nil); !errors.Is(err, tooLong) {
			t.Errorf("Wait = %v; want %v", err, tooLong)
		}
		s.Record(trace.Event{Object: "late"})
	})
	if len(events) > 0 {
		t.Errorf("a stopped run recorded %v", events)
	}
}

// alarm is an agenda with one change.
type alarm struct {
	due, rang time.Time
}

func (a *alarm) Sync() (time.Time, bool) {
	if a.rang.IsZero() && !a.due.IsZero() && !time.Now().Before(a.due) {
		a.rang = time.Now()
	}
	return a.due, a.rang.IsZero()
}

func TestTheAgendaIsSyncedWhenItIsDue(t *testing.T) {
	a := &alarm{}
	run(t, Options{Agenda: a}, func(*Scheduler) { a.due = time.Now().Add(1234 * time.Millisecond) })
	if !a.rang.Equal(a.due) {
		t.Errorf("a change due at %v came at %v", a.due, a.rang)
	}
}

func TestReseedingForgetsEarlierDraws(t *testing.T) {
	defer TakeGlobals()()
	draws := func(wasted int) (values []string) {
		s := New(Options{Seed: 1})
		for range 2 {
			for range wasted {
				_, _ = rand.Int(), uuid.New()
			}
			s.Reseed("step")
			values = append(values, fmt.Sprint(rand.Int(), uuid.New()))
		}
		return values
	}
	if a, b := draws(0), draws(3); !slices.Equal(a, b) || a[0] == a[1] {
		t.Errorf("the draws are %v and %v; want the same two different values", a, b)
	}
}
