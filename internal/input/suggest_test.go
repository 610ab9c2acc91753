package input

import "testing"

func TestSuggest(t *testing.T) {
	known := []string{"apply", "await", "set", "machinepool"}
	for word, want := range map[string]string{
		"aply":         `; did you mean "apply"?`,
		"awiat":        `; did you mean "await"?`,
		"MachinePools": `; did you mean "machinepool"?`,
		"go":           "",
		"destroy":      "",
	} {
		if got := Suggest(word, known); got != want {
			t.Errorf("Suggest(%q) = %q; want %q", word, got, want)
		}
	}
}
