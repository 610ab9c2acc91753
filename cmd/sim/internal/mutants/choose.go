package main

import (
	"cmp"
	"slices"
)

// reaching returns the runs that reach a mutant. Up to that point a run is the same
// with the mutant as without, so no other run can catch it.
func reaching(baselines []baseline, s site) []baseline {
	return slices.DeleteFunc(slices.Clone(baselines), func(b baseline) bool { return b.Reached[s.number] == 0 })
}

// nearby is how much more a place counts towards a run's novelty if it is in the mutant's own file.
const nearby = 20

// choose returns at most n of the runs that reach a mutant, in the order in which to try
// them. In turn it takes the one that reaches the mutant most often, and the one that reaches
// the most places that no earlier one did, both for its length. It goes by the baselines
// alone, and a longer choice begins with the shorter.
func choose(runs []baseline, s site, sites []site, n int) (chosen []baseline) {
	seen := map[int]bool{}
	density := func(b baseline) float64 { return float64(b.Reached[s.number]) / float64(max(b.Steps, 1)) }
	novelty := func(b baseline) float64 {
		score := 0
		for _, other := range sites {
			switch {
			case b.Reached[other.number] == 0 || seen[other.number]:
			case other.position.Filename == s.position.Filename:
				score += nearby
			default:
				score++
			}
		}
		return float64(score) / float64(max(b.Steps, 1))
	}
	for left := slices.Clone(runs); len(left) > 0 && len(chosen) < n; {
		best := slices.MaxFunc(left, func(a, b baseline) int {
			if len(chosen)%2 == 0 {
				return cmp.Compare(density(a), density(b))
			}
			return cmp.Or(cmp.Compare(novelty(a), novelty(b)), cmp.Compare(density(a), density(b)))
		})
		chosen, left = append(chosen, best), slices.DeleteFunc(left, func(b baseline) bool { return b.seed == best.seed })
		for number := range best.Reached {
			seen[number] = true
		}
	}
	return chosen
}
