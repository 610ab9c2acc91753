package glob

import "testing"

func TestMatchAndSelects(t *testing.T) {
	for _, c := range []struct {
		pattern, name  string
		match, selects bool
	}{
		{"Work*", "wORKERS", true, true},
		{"work*", "workers/3", false, false},
		{"workers/*", "workers/3", true, true},
		{"*", "workers/3", true, true},
		{"", "workers", false, true},
		{"", "", true, true},
		{"[", "[", false, false},
	} {
		if match, selects := Match(c.pattern, c.name), Selects(c.pattern, c.name); match != c.match || selects != c.selects {
			t.Errorf("%q on %q: Match = %t, Selects = %t; want %t, %t", c.pattern, c.name, match, selects, c.match, c.selects)
		}
	}
}
