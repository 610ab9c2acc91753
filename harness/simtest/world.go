package simtest

import (
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/onsi/gomega"

	"github.com/azsim/azsim/harness"
)

// A World is the world of one run, and takes the place of the test's t within
// it. Failing it fails that run only, which is what lets a search go on to
// shrink the failure. Gomega's Expect and Eventually fail it too, as do
// gomega.NewWithT(w) and testify's require.
//
// Fail it only from the test function's own goroutine. An invariant returns an
// error instead.
type World struct{ *harness.World }

// stop is the panic that ends a failed run.
type stop struct{ error }

// Must ends the run if err is not nil.
func (*World) Must(err error) {
	if err != nil {
		panic(stop{err})
	}
}

// Fatalf ends the run as failed.
func (w *World) Fatalf(format string, args ...any) { w.Must(fmt.Errorf(format, args...)) }

// Errorf ends the run at once, as Fatalf does: a run has one failure.
func (w *World) Errorf(format string, args ...any) { w.Fatalf(format, args...) }

// FailNow ends the run as failed.
func (w *World) FailNow() { w.Must(errors.New("FailNow was called")) }

// Helper does nothing: a failure names every frame of the test's own code.
func (*World) Helper() {}

// play runs a test, and returns its failure with the place where it happened.
func play(w *harness.World, test func(*World)) error {
	var failure error
	var place string
	intercepted := gomega.InterceptGomegaFailure(func() {
		defer func() {
			place = callers()
			switch panicked := recover().(type) {
			case nil:
			case stop:
				failure = panicked.error
			default: // Gomega's, or one for the harness to report
				panic(panicked)
			}
		}()
		test(&World{w})
	})
	if failure == nil && intercepted == nil {
		return nil
	}
	return fmt.Errorf("%w%s", errors.Join(failure, intercepted), place)
}

// callers lists, during a panic, the frames of the test's own code.
func callers() string {
	const here = "github.com/azsim/azsim/harness/simtest."
	counters := make([]uintptr, 64)
	frames := runtime.CallersFrames(counters[:runtime.Callers(0, counters)])
	var places strings.Builder
	for frame, more := frames.Next(); more && frame.Function != here+"play"; frame, more = frames.Next() {
		foreign := func(prefix string) bool { return strings.HasPrefix(frame.Function, prefix) }
		if !slices.ContainsFunc([]string{here, "runtime.", "github.com/onsi/", "github.com/stretchr/"}, foreign) {
			fmt.Fprintf(&places, "\nat %s:%d", filepath.Base(frame.File), frame.Line)
		}
	}
	return places.String()
}
