// Package glob matches names against the patterns of faults and scripts, which
// are those of [path.Match] without regard to case.
package glob

import (
	"path"
	"strings"
)

// Match reports whether name fits a pattern that the caller has checked. A lone
// "*" fits every name, even one with slashes, such as an instance's "workers/3".
func Match(pattern, name string) bool {
	if pattern == "*" {
		return true
	}
	matched, _ := path.Match(strings.ToLower(pattern), strings.ToLower(name)) // a bad pattern fits nothing
	return matched
}

// Selects is [Match] for a pattern that may be left out, and then fits every name.
func Selects(pattern, name string) bool { return pattern == "" || Match(pattern, name) }
