package child

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// An Exit is a program ending by itself.
type Exit struct {
	// Status is as the operating system gives it, such as "exit status 1".
	Status string
	// LastLine is the last that it logged.
	LastLine string
}

func (e *Exit) Error() string {
	if e.LastLine == "" {
		return e.Status
	}
	return e.Status + ", after logging: " + e.LastLine
}

// A Panic is one that killed the program, or that a framework hid.
type Panic struct{ Stack string }

func (p *Panic) Error() string { return "panicked: " + strings.TrimPrefix(p.Stack, "panic: ") }

// A Hang is a step that did not end.
type Hang struct {
	// For is the wall time that the step was given.
	For time.Duration
	// Stack is that of the goroutine which never blocked.
	Stack string
}

func (h *Hang) Error() string {
	return fmt.Sprintf("made no progress for %v of wall time. Virtual time cannot pass while a goroutine "+
		"computes or waits in a system call:\n\n%s", h.For, h.Stack)
}

// A Spin is a program that wakes so often that virtual time hardly passes.
type Spin struct{}

// spinLimit is the most steps in a minute. A ticker of one millisecond stays below it.
const spinLimit = 100_000

func (*Spin) Error() string {
	return fmt.Sprintf("woke more than %d times in a minute", spinLimit)
}

func (c *Child) checkPace() error {
	if minute := c.instant / int64(time.Minute); minute != c.minute {
		c.minute, c.inMinute = minute, 0
	}
	if c.inMinute++; c.inMinute > spinLimit {
		return &Spin{}
	}
	return nil
}

// explainEnd buries a program that has stopped answering, and says what became of it.
func (c *Child) explainEnd(stuck bool) error {
	defer c.release()
	if stuck {
		c.Pause(c.process.dump)
	}
	state := c.process.kill()
	own, fatal := splitFatal(c.process.output.lines(true))
	if stuck {
		const enough = 100
		own = own[max(0, len(own)-enough):]
	}
	c.log(own)
	switch {
	case stuck:
		return &Hang{For: c.Stall, Stack: culprit(fatal)}
	case fatal != "":
		return &Panic{Stack: fatal}
	default:
		return &Exit{Status: state.String(), LastLine: c.lastLine}
	}
}

// hidesBugs reports whether a function recovers from any panic, only to log it.
// Other libraries recover from panics of their own, as parsers do.
func hidesBugs(function string) bool {
	return slices.ContainsFunc([]string{
		"sigs.k8s.io/controller-runtime/", "k8s.io/apimachinery/pkg/util/runtime.", "net/http.",
	}, func(prefix string) bool { return strings.HasPrefix(function, prefix) })
}

// belowPanic drops from a stack the frames that were busy recovering.
func belowPanic(stack string) string {
	if i := strings.LastIndex(stack, "\npanic("); i >= 0 {
		return stack[i+1:]
	}
	return stack
}
