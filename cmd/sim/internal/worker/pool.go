// Package worker hands requests to child processes.
//
// Determinism needs process-wide state, so runs in one process take turns and
// parallel means processes. Children are replaced after a while, which keeps
// memory flat, and a child that crashes or hangs costs one request only.
package worker

import (
	"context"
	"os/exec"
	"sync"
	"time"
)

// Options describes a pool's children.
type Options struct {
	// Command returns a new command whose process calls [Serve].
	Command func() *exec.Cmd
	// Size is the most children at a time.
	Size int
	// Lifetime is the number of requests after which a child is replaced.
	Lifetime int
	// Timeout is how long one request may take before the child counts as hung.
	Timeout time.Duration
}

// A Pool lends out workers. Q and A are the types of a request and its answer,
// and must suit encoding/gob.
type Pool[Q, A any] struct {
	idle    chan *Worker[Q, A]
	workers []*Worker[Q, A]
}

// NewPool returns a pool. Children start when they are first needed.
func NewPool[Q, A any](o Options) *Pool[Q, A] {
	p := &Pool[Q, A]{idle: make(chan *Worker[Q, A], o.Size)}
	for range o.Size {
		w := &Worker[Q, A]{options: o, idle: p.idle}
		p.workers = append(p.workers, w)
		p.idle <- w
	}
	return p
}

// Take waits for a worker, which is the caller's until [Worker.Release].
// Callers are served in the order they came.
func (p *Pool[Q, A]) Take(ctx context.Context) (*Worker[Q, A], error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	select {
	case w := <-p.idle:
		return w, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// Close ends every child. No worker may be in use.
func (p *Pool[Q, A]) Close() {
	var stopping sync.WaitGroup
	for _, w := range p.workers {
		stopping.Go(w.retire)
	}
	stopping.Wait()
}
