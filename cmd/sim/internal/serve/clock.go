package serve

import (
	"fmt"
	"sync/atomic"
	"time"
)

// maxAdvance keeps the clock far from the limits of a time.Duration.
const maxAdvance = 100 * 365 * 24 * time.Hour

// clock is the wall clock, or a stopped one, plus what it has been advanced by.
type clock struct {
	manual   bool
	speed    float64
	started  time.Time
	advanced atomic.Int64
}

func newClock(manual bool, speed float64) *clock {
	if !(speed > 0) {
		speed = 1
	}
	return &clock{manual: manual, speed: speed, started: time.Now()}
}

func (c *clock) now() time.Time {
	base := c.started
	if !c.manual {
		base = time.Now()
	}
	return base.Add(time.Duration(float64(c.advanced.Load()) / c.speed))
}

// advance moves Azure's clock, which runs speed times faster than this one.
func (c *clock) advance(by time.Duration) error {
	for {
		sum := time.Duration(c.advanced.Load())
		if by < 0 || by > maxAdvance-sum {
			return fmt.Errorf("the clock moves only forward, by at most 100 years in all; got %v", by)
		}
		if c.advanced.CompareAndSwap(int64(sum), int64(sum+by)) {
			return nil
		}
	}
}
