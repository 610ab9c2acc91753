// Package certwatcher has the names of controller-runtime's loop that reads certificates again.
package certwatcher

import "time"

type CertWatcher struct{ Interval time.Duration }

// Start hands its ticks to await.
func (w *CertWatcher) Start(await func(<-chan time.Time)) { await(time.NewTicker(w.Interval).C) }
