package worker

import (
	"context"
	"encoding/gob"
	"errors"
	"io"
	"os"
)

type reply[A any] struct {
	Answer A
	Spent  bool
}

// Serve is the child's side: it answers requests from standard input until that
// closes, which also ends the context of a request in progress. So a child never
// outlives its parent, however the parent ends. If handle reports the process as
// spent, it is replaced before the next request.
func Serve[Q, A any](handle func(context.Context, Q) (answer A, spent bool)) error {
	replies := gob.NewEncoder(os.Stdout)
	os.Stdout = os.Stderr // a stray print must not land among the replies

	ctx, cancel := context.WithCancelCause(context.Background())
	defer cancel(nil)
	requests := make(chan Q)
	go func() {
		defer close(requests)
		for decoder := gob.NewDecoder(os.Stdin); ; {
			var request Q
			if err := decoder.Decode(&request); err != nil {
				cancel(err)
				return
			}
			requests <- request
		}
	}()

	for request := range requests {
		answer, spent := handle(ctx, request)
		if ctx.Err() != nil {
			break
		}
		if err := replies.Encode(reply[A]{answer, spent}); err != nil {
			return err
		}
	}
	if err := context.Cause(ctx); !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}
