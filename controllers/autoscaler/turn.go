package autoscaler

import "context"

// A turn is a lock that may be held across a request. Unlike a wait for a
// mutex, a wait for it ends with its context and lets virtual time pass.
type turn chan struct{}

func newTurn() turn { return make(turn, 1) }

func (t turn) take(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	select {
	case t <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (t turn) release() { <-t }

// update runs change during a turn. It cannot be cancelled, because it records
// what has already happened; whoever holds the turn is bound by a time limit.
func (t turn) update(change func()) {
	t <- struct{}{}
	defer t.release()
	change()
}

// during returns what read gives during a turn.
func during[T any](ctx context.Context, t turn, read func() (T, error)) (T, error) {
	if err := t.take(ctx); err != nil {
		var none T
		return none, err
	}
	defer t.release()
	return read()
}
