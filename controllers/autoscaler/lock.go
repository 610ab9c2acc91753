package autoscaler

import "context"

// A lock is like a mutex, but may be held across a request. Unlike a wait for a
// mutex, a wait for it ends with its context and lets virtual time pass.
type lock chan struct{}

func newLock() lock { return make(lock, 1) }

func (l lock) take(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	select {
	case l <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (l lock) release() { <-l }

// update runs change while it holds the lock. It cannot be cancelled, because it records
// what has already happened; whoever holds the lock is bound by a time limit.
func (l lock) update(change func()) {
	l <- struct{}{}
	defer l.release()
	change()
}

// during returns what read gives while it holds the lock.
func during[T any](ctx context.Context, l lock, read func() (T, error)) (T, error) {
	if err := l.take(ctx); err != nil {
		var none T
		return none, err
	}
	defer l.release()
	return read()
}
