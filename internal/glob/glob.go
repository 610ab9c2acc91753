// Package glob matches names against the patterns of faults and scripts, which
// are those of [path.Match] without regard to case.
package glob

import (
	"fmt"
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

// Check reports the first pattern that is malformed.
func Check(patterns ...string) error {
	for _, pattern := range patterns {
		if _, err := path.Match(pattern, ""); err != nil {
			return fmt.Errorf("bad pattern %.40q: %w", pattern, err)
		}
	}
	return nil
}

// IsPlain reports whether a pattern has no wildcard, and so can be checked for spelling.
func IsPlain(pattern string) bool { return !strings.ContainsAny(pattern, `*?[\`) }
