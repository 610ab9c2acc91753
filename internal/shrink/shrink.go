// Package shrink cuts a failing list down to the items that the failure needs.
package shrink

import "slices"

// List returns a sublist of items that still fails, and from which no single
// item could be removed when it was tried. The whole list is taken to fail.
//
// Each call of fails is a whole run, so List is sparing: it tries the empty
// list, then removes halves, quarters and so on, and never asks about one
// sublist twice. One culprit among n items costs about 2·log₂n calls. Later
// items go first, because removing them disturbs less of what came before.
//
// The last sublist for which fails returned true is the one returned.
func List[T any](items []T, fails func([]T) bool) []T {
	kept := make([]int, len(items))
	for i := range kept {
		kept[i] = i
	}
	pick := func(chosen []int) []T {
		picked := make([]T, len(chosen))
		for i, index := range chosen {
			picked[i] = items[index]
		}
		return picked
	}
	var passed [][]int
	for size := len(kept); size > 0; size = nextSize(size, len(kept)) {
		for end := len(kept); end > 0; end -= size {
			rest := slices.Concat(kept[:max(end-size, 0)], kept[end:])
			switch {
			case slices.ContainsFunc(passed, func(p []int) bool { return slices.Equal(p, rest) }):
			case fails(pick(rest)):
				kept = rest
			default:
				passed = append(passed, rest)
			}
		}
	}
	return pick(kept)
}

func nextSize(size, remaining int) int {
	if size == 1 {
		return 0
	}
	return (min(size, remaining) + 1) / 2
}

// Some is [List] for the items that a test selects. The others stay.
func Some[T any](items []T, selects func(T) bool, fails func([]T) bool) {
	all := indexes(items, selects)
	List(all, func(kept []int) bool {
		var rest []T
		for i, item := range items {
			if !slices.Contains(all, i) || slices.Contains(kept, i) {
				rest = append(rest, item)
			}
		}
		return fails(rest)
	})
}

// Each tries once to remove each item that a test selects, the last first. It costs less
// than [List] where the failure needs most of them.
func Each[T any](items []T, selects func(T) bool, fails func([]T) bool) {
	for _, i := range slices.Backward(indexes(items, selects)) {
		if rest := slices.Delete(slices.Clone(items), i, i+1); fails(rest) {
			items = rest
		}
	}
}

func indexes[T any](items []T, selects func(T) bool) (found []int) {
	for i, item := range items {
		if selects(item) {
			found = append(found, i)
		}
	}
	return found
}
