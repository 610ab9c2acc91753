package search

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// The names in a verdict that a search treats specially.
const (
	// Expectation is a line of the script, or the function under test, failing.
	Expectation = "expectation"
	// Nondeterminism is a failure that did not replay.
	Nondeterminism = "nondeterminism"
	// Hang is a run whose clock stopped. Its goroutines stay stuck.
	Hang = "no-hang"
	// WorkerCrashed and WorkerHung are the loss of the process that made the run.
	WorkerCrashed = "worker-crashed"
	WorkerHung    = "worker-hung"
)

// An Attempt is one run of a case. R is whatever else its runner knows of it.
type Attempt[R any] struct {
	Case Case
	// Invariant is what failed, or empty if the run passed. Message says how.
	Invariant, Message string
	// Line is the number of the line that was running at a failure, or zero.
	Line int
	// Fired holds the text of each fault that fired.
	Fired  []string
	Result R
}

// A Runner runs a case. An error means that the run has no verdict; an
// *input.Error blames the case's script for that.
type Runner[R any] func(Case) (Attempt[R], error)

// Try runs a case for the first time. A standing invariant says more than the
// expectation that happened to fail first, so Try sees whether one follows.
func (run Runner[R]) Try(c Case) (Attempt[R], error) {
	first, err := run(c)
	if err != nil || first.Invariant != Expectation || c.Explored || len(c.lines) == 0 {
		return first, err
	}
	c.Explored = true
	if further, err := run(c); err != nil || further.Failed() && further.Invariant != Expectation {
		return further, err
	}
	return first, nil
}

// Failed reports whether something was broken.
func (a Attempt[R]) Failed() bool { return a.Invariant != "" }

// FiredKind reports whether any fault of a kind fired.
func (a Attempt[R]) FiredKind(kind string) bool {
	return slices.ContainsFunc(a.Fired, func(fault string) bool { return strings.HasPrefix(fault+" ", kind+" ") })
}

// Repeatable reports whether the failure is worth running again. A hang would cost
// its whole time-out each time, and one that did not replay cannot guide shrinking.
func (a Attempt[R]) Repeatable() bool {
	switch a.Invariant {
	case Hang, WorkerCrashed, WorkerHung, Nondeterminism:
		return false
	}
	return true
}

func (a Attempt[R]) verdict() string {
	if !a.Failed() {
		return "passed"
	}
	return "failed " + a.Invariant
}

// shapeWords is how much of a message tells causes apart. Further on come lists
// and quoted errors, which vary.
const shapeWords = 10

var (
	plainWord = regexp.MustCompile(`^[A-Za-z][a-z]*[,:.]?$`)
	notInName = regexp.MustCompile(`[^a-zA-Z0-9-]+`)
)

// Cause says what failures have in common when one bug is behind them: the
// invariant, the message less its names, numbers and times, and the function that
// panicked. For a line of a script that failed, it is the line.
func (a Attempt[R]) Cause() string {
	c := a.Case
	cause := append([]string{a.Invariant}, c.Defects...)
	switch {
	case a.Invariant == Nondeterminism:
		return strings.Join(append(cause, c.Name), " ")
	case a.Invariant == Expectation && len(c.lines) > 0:
		lines := c.upTo(a.Line)
		return strings.Join(append(cause, lines[len(lines)-1].String(), c.Name), " ")
	}
	sentence, _, _ := strings.Cut(a.Message, "\n")
	sentence, _, _ = strings.Cut(sentence, ";")
	var words []string
	for word := range strings.FieldsSeq(sentence) {
		if plainWord.MatchString(word) && len(words) < shapeWords {
			words = append(words, word)
		}
	}
	if function := innermostCall(a.Message); function != "" {
		words = append(words, function)
	}
	return strings.Join(append(cause, words...), " ")
}

// frame matches a call in a goroutine's stack.
var frame = regexp.MustCompile(`(?m)^(\S+)\(.*\)\n\t`)

// innermostCall returns the function at fault in the stack that a message has, or "".
// A deferred function that recovers, or panics again, stands above it.
func innermostCall(message string) (function string) {
	_, stack, _ := strings.Cut(message, "\ngoroutine ")
	stack, _, _ = strings.Cut(stack, "\n\n")
	for _, call := range frame.FindAllStringSubmatch(stack, -1) {
		if name := call[1]; name == "panic" {
			function = ""
		} else if function == "" && !strings.HasPrefix(name, "runtime.") {
			function = name
		}
	}
	return function
}

// FileName is what a failure is saved as. It depends on the cause alone, so shards
// agree on it and their folders merge.
func (a Attempt[R]) FileName() string {
	sum := sha256.Sum256([]byte(a.Cause()))
	return fmt.Sprintf("%s-%x.txtar", notInName.ReplaceAllString(a.Invariant, "-"), sum[:4])
}

// Fired returns the text of each injected fault that has fired, for [Attempt.Fired].
func Fired[F fmt.Stringer, Injected interface {
	Fault() F
	Hits() int
}](faults []Injected) []string {
	var fired []string
	for _, injected := range faults {
		if injected.Hits() > 0 {
			fired = append(fired, injected.Fault().String())
		}
	}
	return fired
}
