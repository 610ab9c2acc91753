// Package mutant is the switch by which one build serves every mutant of the bundled
// controllers. Only the rewritten sources of `make mutants` call it.
package mutant

import "sync"

// None is the number of no mutant.
const None = 0

var state struct {
	sync.Mutex
	live    int
	reached map[int]int
}

// Run calls f with one mutant live, and returns how often each was reached meanwhile.
func Run(live int, f func()) map[int]int {
	swap := func(live int, reached map[int]int) map[int]int {
		state.Lock()
		defer state.Unlock()
		state.live = live
		reached, state.reached = state.reached, reached
		return reached
	}
	swap(live, map[int]int{})
	f()
	return swap(None, nil)
}

// On notes that a mutant has been reached, and reports whether it is the live one.
func On(number int) bool {
	state.Lock()
	defer state.Unlock()
	if state.reached != nil {
		state.reached[number]++
	}
	return number == state.live
}

// Drop returns err, unless the mutant is live. Only an error reaches it.
func Drop(number int, err error) error {
	if err != nil && On(number) {
		return nil
	}
	return err
}

// Swap exchanges an item with the next, if the mutant is live.
func Swap[T any](number, index int, items []T) []T {
	if On(number) {
		items[index], items[index+1] = items[index+1], items[index]
	}
	return items
}
