package pool

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"
	"pgregory.net/rapid"

	infrav1 "github.com/azsim/azsim/controllers/api/v1beta1"
)

// candidates reads a pool such as "old old:unready new:marked", oldest first. Names are positions.
func candidates(description string) []candidate {
	var pool []candidate
	for i, word := range strings.Fields(description) {
		has := func(trait string) bool { return slices.Contains(strings.Split(word, ":"), trait) }
		pool = append(pool, candidate{
			name: fmt.Sprint(i), created: time.Unix(int64(i), 0),
			latest: has("new"), ready: !has("unready") && !has("failed"), unusable: has("failed"), marked: has("marked"),
		})
	}
	return pool
}

func TestChoose(t *testing.T) {
	surge := func(replicas int) strategy { return strategy{replicas: replicas, maxSurge: 1, policy: infrav1.Oldest} }
	for _, test := range []struct {
		name     string
		strategy strategy
		pool     string
		want     string
	}{
		{"a pool at its size loses none", surge(2), "new new", ""},
		{"the oldest go first", surge(1), "new new new", "0 1"},
		{"or the newest", strategy{replicas: 1, policy: infrav1.Newest}, "new new new", "2 1"},
		{"failed machines go alone", surge(1), "new:marked new new:failed", "2"},
		{"a marked machine goes even at the right size", surge(2), "new new:marked", "1"},
		{"the unready go before the ready, and the old before the new", surge(0), "new new:unready old:unready", "2 1 0"},
		{"a replacement that is starting is no excess", surge(2), "old old new:unready", ""},
		{"a replacement that is ready displaces an old machine", surge(2), "old old new", "0"},
		{"only maxSurge replacements are spared", surge(2), "old old new:unready new:unready", "2"},
		{"scaling in during a rollout keeps the replacement", surge(1), "old old old new:unready", "0 1"},
		{"maxUnavailable lets old machines go early", strategy{replicas: 3, maxUnavailable: 2}, "old old old", "0 1"},
		{"but not while too few are ready", strategy{replicas: 3, maxUnavailable: 2}, "old old new:unready", ""},
	} {
		if got := strings.Join(test.strategy.choose(candidates(test.pool)), " "); got != test.want {
			t.Errorf("%s: chose %q from %q; want %q", test.name, got, test.pool, test.want)
		}
	}
}

func TestPercentages(t *testing.T) {
	for _, test := range []struct {
		surge, unavailable string
		replicas           int
		want               [2]int
	}{
		{"25%", "25%", 10, [2]int{3, 2}},
		{"25%", "0", 1, [2]int{1, 0}},
		{"0", "25%", 2, [2]int{0, 1}},
	} {
		s := newStrategy(infrav1.RollingUpdate{
			MaxSurge: new(intstr.Parse(test.surge)), MaxUnavailable: new(intstr.Parse(test.unavailable)),
		}, test.replicas)
		if got := [2]int{s.maxSurge, s.maxUnavailable}; got != test.want {
			t.Errorf("%s and %s of %d = %v; want %v", test.surge, test.unavailable, test.replicas, got, test.want)
		}
	}
}

// Whatever the order in which replacements become ready, a rollout ends, keeps
// enough machines ready, and never deletes one that it made.
func TestRolloutKeepsItsBounds(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := newStrategy(infrav1.RollingUpdate{
			MaxSurge:       new(intstr.FromInt(rapid.IntRange(0, 4).Draw(t, "surge"))),
			MaxUnavailable: new(intstr.FromInt(rapid.IntRange(0, 4).Draw(t, "unavailable"))),
			DeletePolicy:   rapid.SampledFrom([]infrav1.DeletePolicy{infrav1.Oldest, infrav1.Newest, infrav1.Random}).Draw(t, "policy"),
		}, rapid.IntRange(1, 8).Draw(t, "replicas"))
		pool, made := candidates(strings.Repeat("old ", s.replicas)), 0
		count := func(match func(candidate) bool) int {
			return len(pool) - len(slices.DeleteFunc(slices.Clone(pool), match))
		}
		old, ready := func(c candidate) bool { return !c.latest }, func(c candidate) bool { return c.ready }

		for pass := 0; count(old) > 0 || count(ready) != s.replicas || len(pool) != s.replicas; pass++ {
			if pass > 4*s.replicas {
				t.Fatalf("stuck with %+v", pool)
			}
			for ; len(pool) < s.capacity(count(old)); made++ {
				pool = append(pool, candidate{name: fmt.Sprint("new", made), created: time.Unix(int64(100+made), 0), latest: true})
			}
			chosen := s.choose(pool)
			pool = slices.DeleteFunc(pool, func(c candidate) bool { return slices.Contains(chosen, c.name) })
			if count(ready) < s.replicas-s.maxUnavailable {
				t.Fatalf("deleting %v leaves %d ready", chosen, count(ready))
			}
			starting := slices.IndexFunc(pool, func(c candidate) bool { return !c.ready })
			for i := range pool {
				pool[i].ready = pool[i].ready || i == starting || rapid.Bool().Draw(t, "ready")
			}
		}
		if made != s.replicas {
			t.Fatalf("made %d machines to replace %d", made, s.replicas)
		}
	})
}
