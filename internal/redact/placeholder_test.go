package redact_test

import (
	"encoding/base64"
	"testing"

	"github.com/azsim/azsim/internal/redact"
)

func TestPlaceholders(t *testing.T) {
	const id = "0a1b2c3d-0000-4000-8000-000000000001"
	encode := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	var placeholders redact.Placeholders
	for _, test := range []struct{ name, value, want string }{
		{"A", "x", encode("redacted")},
		{"B", encode("redacted-2"), encode("redacted-2")},
		{"C", "another", encode("redacted-3")},
		{"D", "x", encode("redacted")},
		{"ENABLED", encode("true"), encode("true")},
		{"PERIOD", "1h30m", "1h30m"},
		{"TENANT_ID", id, id},
		{"SECRET", id, encode("redacted-4")},
		{"JSON", encode(`{"cloud":"c","aadClientSecret":"x"}`), encode(`{"cloud":"c","aadClientSecret":"` + encode("redacted") + `"}`)},
	} {
		if got := placeholders.For(test.name, test.value); got != test.want {
			t.Errorf("For(%q, %q) = %q; want %q", test.name, test.value, got, test.want)
		}
	}
}
