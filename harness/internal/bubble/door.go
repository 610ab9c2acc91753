package bubble

import "sync"

// A Door lets goroutines inside a bubble have work done outside it. Its channels
// are made outside, so waiting on them is not durable and virtual time stands
// still meanwhile. Only plain data may cross: no context, channel or timer.
type Door struct {
	requests chan struct{}
	made     chan *line

	mu   sync.Mutex
	idle []*line
}

// A line is one outside goroutine, serving one caller at a time.
type line struct {
	outward chan func()
	// inward carries functions for the caller to run; nil ends the call.
	inward  chan func()
	resumed chan struct{}
}

// NewDoor returns an open door. Call it from outside any bubble.
func NewDoor() *Door {
	d := &Door{requests: make(chan struct{}), made: make(chan *line)}
	go func() {
		for range d.requests {
			l := &line{outward: make(chan func()), inward: make(chan func()), resumed: make(chan struct{})}
			go l.serve()
			d.made <- l
		}
	}()
	return d
}

func (l *line) serve() {
	for work := range l.outward {
		work()
		l.inward <- nil
	}
}

// Outside runs work outside the bubble and waits for it. Work can call back in:
// inside runs a function on the waiting goroutine, where it may block on virtual
// time and use the door again.
func (d *Door) Outside(work func(inside func(func()))) {
	l := d.take()
	l.outward <- func() {
		work(func(f func()) {
			l.inward <- f
			<-l.resumed
		})
	}
	for f := <-l.inward; f != nil; f = <-l.inward {
		f()
		l.resumed <- struct{}{}
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.idle = append(d.idle, l)
}

func (d *Door) take() *line {
	d.mu.Lock()
	defer d.mu.Unlock()
	if last := len(d.idle) - 1; last >= 0 {
		l := d.idle[last]
		d.idle = d.idle[:last]
		return l
	}
	d.requests <- struct{}{}
	return <-d.made
}

// Close ends the door's goroutines. It must not be used afterwards.
func (d *Door) Close() {
	d.mu.Lock()
	defer d.mu.Unlock()
	close(d.requests)
	for _, l := range d.idle {
		close(l.outward)
	}
	d.idle = nil
}
