package condition

import (
	"errors"
	"strings"
	"testing"
)

var pool = map[string]any{
	"spec":   map[string]any{"replicas": int64(3), "ids": []any{"a", "b"}},
	"status": map[string]any{"capacity": 3.0},
}

func mustCompile(t *testing.T, text string) *Condition {
	t.Helper()
	c, err := Compile(text)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestHolds(t *testing.T) {
	for text, want := range map[string]bool{
		`self.spec.replicas == 3`:                    true,
		`self.spec.replicas == self.status.capacity`: true,
		`self.status.capacity > 3`:                   false,
		`self.status.ready`:                          false,
		`self.spec.ids[2] == "c"`:                    false,
		`!has(self.status.ready)`:                    true,
		`self.status.?ready.orValue(0) == 0`:         true,
	} {
		if got, err := mustCompile(t, text).Holds(pool); got != want || err != nil {
			t.Errorf("%s = %v, %v; want %v", text, got, err, want)
		}
	}
}

func TestCompileNamesTheCause(t *testing.T) {
	for text, want := range map[string]string{
		`self.spec.replicas = 3`:        "column 20",
		`slef.spec`:                     "undeclared reference to 'slef'",
		`size(self.spec.ids)`:           "gives int, not true or false",
		strings.Repeat("1+", MaxLength): "size exceeds limit",
	} {
		if _, err := Compile(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Compile(%.30q) = %v; want an error with %q", text, err, want)
		}
	}
}

func TestMisuseIsAnErrorRatherThanFalse(t *testing.T) {
	for _, text := range []string{`self.spec.replicas`, `self.spec.replicas > "two"`} {
		if _, err := mustCompile(t, text).Holds(pool); err == nil {
			t.Errorf("%s gave no error", text)
		}
	}
}

func TestCostIsLimited(t *testing.T) {
	const depth = 9
	text := strings.Repeat("[0,1,2,3,4,5,6,7,8,9].all(x, ", depth) + "true" + strings.Repeat(")", depth)
	if _, err := mustCompile(t, text).Holds(pool); !errors.Is(err, ErrTooCostly) {
		t.Errorf("got %v; want %v", err, ErrTooCostly)
	}
}

func TestExplain(t *testing.T) {
	got := mustCompile(t, `self.spec.replicas == self.status.ready.count && size(self.spec.ids) == 3`).Explain(pool)
	if want := `spec.replicas is 3, status.ready is not set, spec.ids is ["a","b"]`; got != want {
		t.Errorf("got %s; want %s", got, want)
	}
	secret := map[string]any{"kind": "Secret", "data": map[string]any{"value": "hidden"}}
	if got := mustCompile(t, `self.data.value == ""`).Explain(secret); strings.Contains(got, "hidden") {
		t.Errorf("a Secret's value was shown: %s", got)
	}
}
