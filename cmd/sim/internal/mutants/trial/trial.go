// Package trial is what the command mutants and its runner say to each other.
package trial

// A Job is the generated run of a seed, with one mutant live or none.
type Job struct {
	Mutant int    `json:"mutant"`
	Seed   uint64 `json:"seed"`
}

// An Outcome is what came of a [Job].
type Outcome struct {
	// Invariant is empty if the run passed.
	Invariant string `json:"invariant,omitempty"`
	Message   string `json:"message,omitempty"`
	// Err says why the run has no verdict.
	Err string `json:"-"`

	Steps int `json:"steps"`
	// Digest is that of `sim explore --generate --json`.
	Digest string `json:"digest"`
	// Requests identifies the set of different requests that the controllers made.
	Requests string `json:"requests"`
	// Reached says how often each mutant was. It is set only if none was live.
	Reached map[int]int `json:"reached,omitempty"`
}
