package worker_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/azsim/azsim/cmd/sim/internal/worker"
)

// The test binary is its own worker. Each answer is the process's ID.
func TestMain(m *testing.M) {
	if len(os.Args) < 2 || os.Args[1] != "worker" {
		os.Exit(m.Run())
	}
	err := worker.Serve(func(ctx context.Context, request string) (int, bool) {
		fmt.Println("stray output")
		switch request {
		case "panic":
			panic("out of luck")
		case "hang":
			sleepForEver()
		case "wait":
			<-ctx.Done()
		}
		return os.Getpid(), request == "spend"
	})
	if err != nil {
		panic(err)
	}
}

func sleepForEver() { time.Sleep(time.Hour) }

func newWorker(t *testing.T, lifetime int, timeout time.Duration) *worker.Worker[string, int] {
	t.Helper()
	pool := worker.NewPool[string, int](worker.Options{
		Command: func() *exec.Cmd { return exec.Command(os.Args[0], "worker") },
		Size:    1, Lifetime: lifetime, Timeout: timeout,
	})
	t.Cleanup(pool.Close)
	w, err := pool.Take(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return w
}

func do(t *testing.T, w *worker.Worker[string, int], request string) int {
	t.Helper()
	pid, err := w.Do(t.Context(), request)
	if err != nil {
		t.Fatal(err)
	}
	return pid
}

func TestAChildIsReplacedAfterItsLifetime(t *testing.T) {
	w := newWorker(t, 2, time.Minute)
	if first, second, third := do(t, w, "a"), do(t, w, "b"), do(t, w, "c"); first != second || second == third {
		t.Errorf("processes %d, %d, %d; want a new one for the third request only", first, second, third)
	}
}

func TestASpentChildIsReplacedAtOnce(t *testing.T) {
	w := newWorker(t, 100, time.Minute)
	if first, second := do(t, w, "spend"), do(t, w, "a"); first == second {
		t.Errorf("process %d was used again", first)
	}
}

func TestACrashCostsOneRequest(t *testing.T) {
	w := newWorker(t, 100, time.Minute)
	_, err := w.Do(t.Context(), "panic")
	lost, ok := errors.AsType[*worker.LostError](err)
	if !ok || lost.Hung || lost.Reason != "exit status 2" || !strings.Contains(lost.Output, "panic: out of luck") {
		t.Fatalf("got %#v; want a crash with its output", err)
	}
	do(t, w, "a")
}

func TestAHungChildShowsWhereItIs(t *testing.T) {
	w := newWorker(t, 100, 3*time.Second)
	_, err := w.Do(t.Context(), "hang")
	if lost, ok := errors.AsType[*worker.LostError](err); !ok || !lost.Hung || !strings.Contains(lost.Output, "sleepForEver") {
		t.Fatalf("got %#v; want a hang with its goroutines", err)
	}
}

func TestCancellingEndsTheRequest(t *testing.T) {
	w := newWorker(t, 100, time.Minute)
	first := do(t, w, "a")
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, err := w.Do(ctx, "wait"); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("got %v; want the context's error", err)
	}
	if do(t, w, "a") == first {
		t.Error("the interrupted process was used again")
	}
}

func TestAMissingProgramIsNoCrash(t *testing.T) {
	pool := worker.NewPool[string, int](worker.Options{
		Command: func() *exec.Cmd { return exec.Command(t.TempDir() + "/absent") }, Size: 1,
	})
	defer pool.Close()
	w, err := pool.Take(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	if _, err := w.Do(t.Context(), "a"); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("got %v; want the reason that it cannot start", err)
	}
}
