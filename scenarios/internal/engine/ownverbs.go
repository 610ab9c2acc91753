package engine

import (
	"maps"
	"slices"

	"github.com/azsim/azsim/harness"
)

// ownVerbs turns a user's functions into commands. Their words are not checked until they run.
func ownVerbs(functions map[string]func(*harness.World, []string) error) []Verb {
	var verbs []Verb
	for _, name := range slices.Sorted(maps.Keys(functions)) {
		run := functions[name]
		verbs = append(verbs, Verb{Name: name, parse: func(_ *checker, a *arguments) (action, error) {
			words := a.rest()
			return func(r *Run) error { return run(r.World, slices.Clone(words)) }, nil
		}})
	}
	return verbs
}
