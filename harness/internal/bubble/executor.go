package bubble

import "sync"

// An Executor lets goroutines inside a bubble have work done outside it. Its channels
// are made outside, so waiting on them is not durable and virtual time stands
// still meanwhile. Only plain data may cross: no context, channel or timer.
type Executor struct {
	requests chan struct{}
	made     chan *worker

	mu   sync.Mutex
	idle []*worker
}

// A worker is one outside goroutine, serving one caller at a time.
type worker struct {
	outward chan func()
	// inward carries functions for the caller to run; nil ends the call.
	inward  chan func()
	resumed chan struct{}
}

// NewExecutor returns an executor. Call it from outside any bubble.
func NewExecutor() *Executor {
	e := &Executor{requests: make(chan struct{}), made: make(chan *worker)}
	go func() {
		for range e.requests {
			w := &worker{outward: make(chan func()), inward: make(chan func()), resumed: make(chan struct{})}
			go w.serve()
			e.made <- w
		}
	}()
	return e
}

func (w *worker) serve() {
	for work := range w.outward {
		work()
		w.inward <- nil
	}
}

// Outside runs work outside the bubble and waits for it. Work can call back in:
// inside runs a function on the waiting goroutine, where it may block on virtual
// time and use the executor again.
func (e *Executor) Outside(work func(inside func(func()))) {
	w := e.take()
	w.outward <- func() {
		work(func(f func()) {
			w.inward <- f
			<-w.resumed
		})
	}
	for f := <-w.inward; f != nil; f = <-w.inward {
		f()
		w.resumed <- struct{}{}
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.idle = append(e.idle, w)
}

func (e *Executor) take() *worker {
	e.mu.Lock()
	defer e.mu.Unlock()
	if last := len(e.idle) - 1; last >= 0 {
		w := e.idle[last]
		e.idle = e.idle[:last]
		return w
	}
	e.requests <- struct{}{}
	return <-e.made
}

// Close ends the executor's goroutines. It must not be used afterwards.
func (e *Executor) Close() {
	e.mu.Lock()
	defer e.mu.Unlock()
	close(e.requests)
	for _, w := range e.idle {
		close(w.outward)
	}
	e.idle = nil
}
