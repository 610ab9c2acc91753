package harness

import "github.com/azsim/azsim/harness/trace"

// Redact keeps a value that no Secret holds, such as a password in a variable,
// out of everything that package report writes about the run. Call it before the
// value is first used, since a story is told as it happens. A value of under six
// bytes would match ordinary words, and is ignored. The digest is not affected.
func (w *World) Redact(value string) {
	w.scheduler.Record(trace.Event{Kind: trace.KindSecret, Secret: &value})
}
