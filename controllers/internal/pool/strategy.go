package pool

import (
	"cmp"
	"math/rand"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"

	infrav1 "github.com/azsim/azsim/controllers/api/v1beta1"
)

// strategy is a rolling update's settings, for a pool of a given size.
type strategy struct {
	replicas, maxSurge, maxUnavailable int
	policy                             infrav1.DeletePolicy
}

func (p *pool) strategy() strategy { return newStrategy(p.spec.Strategy.RollingUpdate, p.replicas) }

func newStrategy(spec infrav1.RollingUpdate, replicas int) strategy {
	scaled := func(amount *intstr.IntOrString, roundUp bool) int {
		value, _ := intstr.GetScaledValueFromIntOrPercent(amount, replicas, roundUp) // admission refuses what does not parse
		return max(value, 0)
	}
	s := strategy{
		replicas: replicas, maxSurge: scaled(spec.MaxSurge, true),
		maxUnavailable: scaled(spec.MaxUnavailable, false), policy: spec.DeletePolicy,
	}
	if s.maxSurge == 0 && s.maxUnavailable == 0 {
		s.maxUnavailable = 1 // rounding must not stop a rollout for good; Deployments do the same
	}
	return s
}

// capacity returns the size that the set should have while so many instances are out of date.
func (s strategy) capacity(outdated int) int { return s.replicas + min(s.maxSurge, outdated) }

// candidate is a machine that is not being deleted yet.
type candidate struct {
	name          string
	created       time.Time
	ready, latest bool
	unusable      bool // failed, evicted or without a Node
	marked        bool // by the delete-machine annotation
}

// choose returns the names of the machines to delete now.
func (s strategy) choose(candidates []candidate) []string {
	s.order(candidates)
	names := func(match func(candidate) bool) []string {
		var matches []string
		for _, c := range candidates {
			if match(c) {
				matches = append(matches, c.name)
			}
		}
		return matches
	}
	if unusable := names(func(c candidate) bool { return c.unusable }); len(unusable) > 0 {
		return unusable
	}
	if marked := names(func(c candidate) bool { return c.marked }); len(marked) > 0 {
		return marked
	}
	group := func(ready, latest bool) []string {
		return names(func(c candidate) bool { return c.ready == ready && c.latest == latest })
	}
	readyOld, readyLatest := group(true, false), group(true, true)
	unreadyOld, unreadyLatest := group(false, false), group(false, true)

	// Replacements that are still starting are the surge, not an excess.
	protected := min(len(readyOld), len(unreadyLatest), s.maxSurge)
	if excess := len(candidates) - protected - s.replicas; excess > 0 {
		return slices.Concat(unreadyOld, unreadyLatest[:len(unreadyLatest)-protected], readyOld, readyLatest)[:excess]
	}
	ready := len(readyOld) + len(readyLatest)
	if ready < s.replicas {
		return nil
	}
	return readyOld[:min(len(readyOld), ready-s.replicas+s.maxUnavailable)]
}

// order sorts candidates by the delete policy. Instance numbers break ties,
// since timestamps are only good to a second.
func (s strategy) order(candidates []candidate) {
	slices.SortFunc(candidates, func(a, b candidate) int {
		return cmp.Or(a.created.Compare(b.created), cmp.Compare(len(a.name), len(b.name)), cmp.Compare(a.name, b.name))
	})
	switch s.policy {
	case infrav1.Newest:
		slices.Reverse(candidates)
	case infrav1.Random:
		rand.Shuffle(len(candidates), func(i, j int) { candidates[i], candidates[j] = candidates[j], candidates[i] })
	case infrav1.Oldest:
	}
}
