package scenarios

import (
	"context"

	"github.com/azsim/azsim/harness"
	"github.com/azsim/azsim/scenarios/internal/engine"
)

// ErrHeader is wrapped by the error for a line, such as seed or defect, that
// shapes the world and so cannot be given to one that is running.
var ErrHeader = engine.ErrHeader

// A Command is a verb of the script language.
type Command struct {
	// Name is the verb, Usage shows its arguments, and Summary says what it does.
	Name, Usage, Summary string
}

// Commands returns every verb.
func Commands() []Command {
	var commands []Command
	for _, verb := range engine.Verbs() {
		commands = append(commands, Command{verb.Name, verb.Usage, verb.Summary})
	}
	return commands
}

// A Session is a run that takes its script a line at a time, from a prompt or
// from Go code. Use it only within the function that it was given to.
type Session struct{ inner *engine.Session }

// Interact runs a scenario until it ends or a line fails, and then calls drive. The run
// ends when drive returns, without waiting for the world to come to rest. Lines given to
// the session find their manifests in the working directory, and fill them from variables.
func (s *Simulator) Interact(
	ctx context.Context, scenario *Scenario, options Options, variables Variables, drive func(*Session) error,
) *Result {
	sources := engine.Sources{Dir: ".", Variables: variables, Library: fromLibrary}
	session := func(inner *engine.Session) error { return drive(&Session{inner}) }
	return newResult(scenario, s.engine.Interact(ctx, scenario.program, engine.Options(options), sources, session))
}

// World returns the world, for whatever a script cannot say. What is done
// through it is not part of [Session.Script].
func (s *Session) World() *harness.World { return s.inner.World }

// Clusters returns the management cluster in use, and then its workload clusters.
func (s *Session) Clusters() []*harness.Cluster { return s.inner.Clusters() }

// Failure returns why the scenario that the session began with ended early, or nil.
func (s *Session) Failure() error { return s.inner.Failure }

// Do checks and runs one line, and returns what it printed. A line that does not
// pass the check changes nothing. Once an invariant is broken, lines that only
// look still work, and the others return the [harness.Violation].
func (s *Session) Do(line string) (string, error) { return s.inner.Do(line) }

// Redact returns a line as reports would show it if it were run next: with
// "[redacted]" for whatever in it fills a Secret or a program's credential.
func (s *Session) Redact(line string) string { return s.inner.Redact(line) }

// Attach gives later lines a file, as a section of a scenario's archive would.
func (s *Session) Attach(name string, data []byte) { s.inner.Attach(name, data) }

// Script returns a self-contained scenario file that does what has been done so
// far. A line that failed is kept under try, since it may have had an effect.
func (s *Session) Script() []byte { return s.inner.Script() }

// Completions returns the words that may follow a word, or two words with a
// space between them, as the world is now.
func (s *Session) Completions() map[string][]string { return s.inner.Completions() }
