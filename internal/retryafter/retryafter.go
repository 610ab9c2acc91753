// Package retryafter reads how long a reply asks its client to wait.
package retryafter

import (
	"net/http"
	"strconv"
	"time"
)

// Of returns the wait that a reply's header asks for: in Retry-After-Ms, or else in
// Retry-After, as seconds or as a date that is compared with now. The wait is zero if it
// is absent, malformed or over.
func Of(header http.Header, now time.Time) time.Duration {
	// 32 bits keep the products from overflowing.
	if milliseconds, err := strconv.ParseInt(header.Get("Retry-After-Ms"), 10, 32); err == nil && milliseconds > 0 {
		return time.Duration(milliseconds) * time.Millisecond
	}
	value := header.Get("Retry-After")
	if seconds, err := strconv.ParseInt(value, 10, 32); err == nil {
		return max(time.Duration(seconds)*time.Second, 0)
	}
	if date, err := http.ParseTime(value); err == nil {
		return max(date.Sub(now), 0)
	}
	return 0
}
