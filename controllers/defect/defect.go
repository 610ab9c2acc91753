// Package defect names the historical bugs that can be switched back on in the
// bundled controllers. Each costs one condition at the place of the bug, and is
// off unless asked for. Defects prove that the simulator can find real bugs.
package defect

import (
	"fmt"
	"slices"
)

// Name identifies a defect.
type Name string

// Defect describes one historical bug.
type Defect struct {
	// Name is what --defect and scripts call it.
	Name     Name   `json:"name"`
	Summary  string `json:"summary"`  // the wrong behaviour, in one sentence
	Upstream string `json:"upstream"` // the public report or fix, as owner/repository#number
	Scenario string `json:"scenario"` // a catalog scenario that exposes it
}

// All returns every defect, in a fixed order.
func All() []Defect {
	return slices.Concat(providerDefects, autoscalerDefects)
}

// Set holds the defects that are switched on. The zero value has none.
type Set map[Name]bool

// Has reports whether a defect is switched on.
func (s Set) Has(name Name) bool { return s[name] }

// Parse returns the set of the named defects, or an error for an unknown name.
func Parse(names ...string) (Set, error) {
	set := Set{}
	for _, name := range names {
		if !slices.ContainsFunc(All(), func(d Defect) bool { return d.Name == Name(name) }) {
			return nil, fmt.Errorf("unknown defect %q", name)
		}
		set[Name(name)] = true
	}
	return set, nil
}
