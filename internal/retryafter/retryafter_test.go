package retryafter

import (
	"net/http"
	"testing"
	"time"
)

func TestOf(t *testing.T) {
	now := time.Date(2030, time.January, 1, 0, 0, 0, 0, time.UTC)
	for _, test := range []struct {
		milliseconds, value string
		want                time.Duration
	}{
		{"", "", 0},
		{"", "40", 40 * time.Second},
		{"250", "1", 250 * time.Millisecond},
		{"0", "1", time.Second},
		{"", "Tue, 01 Jan 2030 00:01:00 GMT", time.Minute},
		{"", "Mon, 31 Dec 2029 00:00:00 GMT", 0},
		{"", "-5", 0},
		{"", "99999999999", 0},
		{"soon", "later", 0},
	} {
		if got := Of(http.Header{"Retry-After-Ms": {test.milliseconds}, "Retry-After": {test.value}}, now); got != test.want {
			t.Errorf("%+v: got %v", test, got)
		}
	}
}
