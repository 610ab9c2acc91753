package azure

import (
	"strings"
	"sync"
	"time"

	"github.com/azsim/azsim/controllers/internal/requeue"
)

// The wait after the second failure in a row for want of capacity, and the most that it doubles to.
const (
	firstShortageWait = time.Minute
	lastShortageWait  = 10 * time.Minute
)

// shortages spaces out the writes to a resource for which Azure has no capacity.
// A work queue's back-off cannot: the passes that follow each try end without an error, and reset it.
type shortages struct {
	mu   sync.Mutex
	byID map[string]shortage
}

type shortage struct {
	nextWait time.Duration
	until    time.Time
}

// check returns a [requeue.Pending] if it is too soon to write to a resource again.
func (s *shortages) check(id string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if wait := time.Until(s.byID[id].until); wait > 0 {
		return requeue.After(wait, "Azure had no capacity for %s; waiting before the next try", Short(id))
	}
	return nil
}

// record takes the outcome of an operation that has ended.
func (s *shortages) record(id string, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	// AllocationFailed, ZonalAllocationFailed, OverconstrainedAllocationRequest and the like.
	if !strings.Contains(Code(err), "Allocation") {
		delete(s.byID, id)
		return
	}
	wait := s.byID[id].nextWait
	s.byID[id] = shortage{until: time.Now().Add(wait), nextWait: min(max(2*wait, firstShortageWait), lastShortageWait)}
}
