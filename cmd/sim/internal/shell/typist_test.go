package shell

import (
	"bufio"
	"context"
	"io"
	"strings"
	"testing"
	"time"
)

// patience only keeps a broken test from hanging.
const patience = 2 * time.Minute

// typist types at a shell while it runs.
type typist struct {
	t        *testing.T
	keyboard io.Writer
	screen   chan byte
	ended    chan error
}

// startShell starts the shell. The test writes to keyboard what reaches config.In, and
// reads from screen what the shell writes to config.Out.
func startShell(t *testing.T, config Config, keyboard io.Writer, screen io.Reader) *typist {
	s := &typist{t: t, keyboard: keyboard, screen: make(chan byte, 1<<20), ended: make(chan error, 1)}
	config.Simulator, config.Seed = simulator, 1
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		s.ended <- Run(ctx, config)
		close(s.ended)
	}()
	go func() {
		for reader := bufio.NewReader(screen); ; {
			b, err := reader.ReadByte()
			if err != nil {
				return
			}
			s.screen <- b
		}
	}()
	t.Cleanup(func() {
		cancel()
		<-s.ended //nolint:errcheck // the test has had its verdict
	})
	return s
}

// send types keys, and returns what is shown up to and including want.
func (s *typist) send(keys, want string) string {
	s.t.Helper()
	if _, err := io.WriteString(s.keyboard, keys); err != nil {
		s.t.Fatal(err)
	}
	var shown strings.Builder
	for deadline := time.After(patience); !strings.HasSuffix(shown.String(), want); {
		select {
		case b := <-s.screen:
			shown.WriteByte(b)
		case <-deadline:
			s.t.Fatalf("after %q the shell never showed %q; it showed:\n%s", keys, want, &shown)
		}
	}
	return shown.String()
}
