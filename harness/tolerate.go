package harness

import (
	"fmt"
	"slices"
	"strings"

	"github.com/azsim/azsim/harness/trace"
	"github.com/azsim/azsim/internal/input"
)

// A tolerance is a known failure that the run goes past.
type tolerance struct {
	invariant, text string
	noted           bool
}

// Tolerate lets the run go on when the named invariant fails with a message that
// contains text, so that a known failure does not hide others. The first such
// failure is noted in the trace. A program whose panic is tolerated is restarted.
func (w *World) Tolerate(invariant, text string) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	names := append(slices.Clone(w.options.WithoutInvariants), invariantSettles)
	for _, checked := range w.invariants {
		// A run that spins could not go on.
		if checked.Name != invariantSpin {
			names = append(names, checked.Name)
		}
	}
	if !slices.Contains(names, invariant) {
		return fmt.Errorf("this run has no invariant %.40q that can be tolerated%s", invariant, input.Suggest(invariant, names))
	}
	w.tolerances = append(w.tolerances, &tolerance{invariant: invariant, text: text})
	return nil
}

// toleranceOf returns what covers a violation, or nil.
func (w *World) toleranceOf(v *Violation) *tolerance {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, t := range w.tolerances {
		if t.invariant == v.Invariant && strings.Contains(v.Message, t.text) {
			return t
		}
	}
	return nil
}

// tolerated reports whether the run goes past a violation, and notes the first that it does.
func (w *World) tolerated(v *Violation) bool {
	t := w.toleranceOf(v)
	if t == nil {
		return false
	}
	w.mu.Lock()
	first := !t.noted
	t.noted = true
	w.mu.Unlock()
	if first {
		summary, _, _ := strings.Cut(v.Error(), "\n")
		w.scheduler.Record(trace.Event{Kind: trace.KindNote, Actor: userName, Verb: trace.VerbTolerate, Detail: "tolerated " + summary})
	}
	return true
}
