// Package shell takes the script language at a prompt. docs/shell.md is its manual.
//
// The shell runs inside the simulation, as a script does, and steps outside it
// to wait for a line; that is why time stands still between commands. It cannot
// turn a world back, so undo ends the run and replays a shorter script.
package shell

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/azsim/azsim/controllers/defect"
	"github.com/azsim/azsim/harness"
	"github.com/azsim/azsim/harness/report"
	"github.com/azsim/azsim/internal/format"
	"github.com/azsim/azsim/internal/input"
	"github.com/azsim/azsim/internal/script"
	"github.com/azsim/azsim/scenarios"
)

// Config describes one use of the shell.
type Config struct {
	Simulator *scenarios.Simulator
	// Script is a self-contained scenario that runs before the first prompt, or nil.
	Script    []byte
	Seed      uint64
	Defects   []defect.Name
	Variables scenarios.Variables
	Logs      bool

	// In is edited as a terminal's line if it is one. Out takes errors too, in
	// their place among the rest.
	In  io.Reader
	Out io.Writer
	// HistoryFile keeps a terminal's lines between uses. Empty means none.
	HistoryFile string
	// Interrupts cancels the running command. Without a terminal it ends the shell.
	Interrupts <-chan os.Signal
}

// What Run returns when lines that came from a pipe went wrong. Each has been reported.
var (
	ErrFailed   = errors.New("a command failed")
	ErrRejected = errors.New("a command was not understood")
)

// errLeave ends the run from within a command.
var errLeave = errors.New("leaving the run")

type shell struct {
	Config
	console  *console
	narrator *narrator
	kubectl  *endpoint // nil until kubeconfig is asked for

	session *scenarios.Session
	ctx     context.Context // of the present run
	earlier [][]byte        // the script before each change, for undo
	next    []byte          // the script with which to start again, or nil to exit
	trouble error           // the worst that has happened
}

// Run reads and runs lines until the input or ctx ends.
func Run(ctx context.Context, config Config) error {
	first, err := opening(config)
	if err != nil {
		return err
	}
	s := &shell{Config: config, console: newConsole(config), next: first}
	s.narrator = newNarrator(s.console, config.Logs)
	defer s.close()
	if s.console.interactive() {
		s.printf("Time stands still between commands. Type help for a list, or try:\n  apply cluster.yaml\n  await ready\n")
	}
	for replaying := false; s.next != nil; replaying = true {
		if err := s.play(ctx, replaying); err != nil {
			return err
		}
	}
	if s.console.interactive() {
		return nil
	}
	return s.trouble
}

// play starts a world, runs s.next in it, and takes lines until one leaves it.
func (s *shell) play(ctx context.Context, replaying bool) error {
	scenario, err := scenarios.Parse(sessionName, s.next, nil)
	if err != nil {
		return err
	}
	s.next = nil
	runCtx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		select {
		case <-s.Interrupts:
			cancel()
		case <-runCtx.Done():
		}
	}()

	s.narrator.restart(replaying)
	seed, _ := scenario.Seed()
	options := scenarios.Options{Seed: seed, Observe: s.narrator.observe, Logs: s.Logs}
	entered := false
	result := s.Simulator.Interact(runCtx, scenario, options, s.Variables, func(session *scenarios.Session) error {
		if runCtx.Err() != nil {
			return nil
		}
		s.session, s.ctx, entered = session, runCtx, true
		s.narrator.resume()
		s.complain(session.Failure())
		s.converse()
		s.narrator.silence()
		return nil
	})
	switch {
	case ctx.Err() != nil || runCtx.Err() != nil && s.next == nil:
		return context.Canceled
	case result.Violation != nil && (!entered || result.Violation.Invariant == "no-hang"):
		s.printf("%s\n", result.Report().Redact(result.Violation.Error()))
		return ErrFailed
	case runCtx.Err() == nil:
		return result.Err
	default:
		return nil
	}
}

func (s *shell) converse() {
	for {
		before := s.session.Script()
		line, err := s.readLine()
		if err == nil {
			err = s.run(line)
		}
		switch {
		case s.ctx.Err() != nil && s.console.interactive():
			if line != "" {
				s.printf("interrupted; going back to before that command\n")
			}
			s.next = before
			return
		case s.ctx.Err() != nil || errors.Is(err, errLeave):
			return
		}
		s.complain(err)
	}
}

// readLine waits for a line with the world paused, and serves kubectl meanwhile.
func (s *shell) readLine() (string, error) {
	world := s.session.World()
	s.console.ask(prompt(world.Elapsed()), s.vocabulary())
	for {
		clusters := s.session.Clusters()
		var typed *typedLine
		var write *call
		world.Outside(func() {
			for typed == nil && write == nil {
				select {
				case line := <-s.console.lines():
					typed, s.console.waiting = &line, false
				case c := <-s.kubectl.incoming():
					if !c.serveRead(clusters) {
						write = c
					}
				case <-s.ctx.Done():
					typed = &typedLine{err: io.EOF}
				}
			}
		})
		switch {
		case write != nil:
			s.serveWrite(write)
		case errors.Is(typed.err, io.EOF):
			return "", errLeave
		case typed.err != nil:
			s.complain(&input.Error{Cause: typed.err})
			return "", errLeave
		default:
			at, shown := world.Elapsed(), s.session.Redact(typed.text)
			world.Outside(func() { s.console.record(prompt(at), shown) })
			return typed.text, nil
		}
	}
}

func prompt(at time.Duration) string { return "sim " + strings.TrimSpace(format.Clock(at)) + "> " }

// run runs one line, of the shell's own or of the script language.
func (s *shell) run(text string) error {
	line, err := script.ParseLine(text)
	if err != nil {
		return &input.Error{Cause: err}
	}
	if slices.Contains(takeFiles, line.Verb) && len(line.Args) > 0 && strings.HasPrefix(line.Args[0], "~") {
		if line.Args[0], err = expandHome(line.Args[0]); err != nil {
			return err
		}
		line.Text = line.String()
	}
	for _, b := range builtins() {
		if b.Name != line.Verb {
			continue
		}
		if len(line.Args) < b.least || len(line.Args) > 1 || len(line.Args) == 1 && b.Usage == b.Name {
			return input.Errorf("", 0, "usage: %s", b.Usage)
		}
		return b.run(s, strings.Join(line.Args, ""))
	}
	if line.Verb == "" {
		return nil
	}
	if !isCommand(line.Verb) {
		return input.Errorf("", 0, "unknown command %.40q%s", line.Verb, input.Suggest(line.Verb, commandNames()))
	}
	return s.do(line)
}

// do runs a line of the script language.
func (s *shell) do(line script.Line) error {
	before := s.session.Script()
	if line.Verb == "step" {
		defer s.narrator.tellAll()()
	}
	output, err := s.session.Do(line.Text)
	s.printf("%s", output)
	if errors.Is(err, scenarios.ErrHeader) {
		return s.reshape(before, line)
	}
	if s.ctx.Err() == nil && string(before) != string(s.session.Script()) {
		s.earlier = append(s.earlier, before)
	}
	return err
}

// reshape replays the session in a world that a line of the header has changed.
func (s *shell) reshape(before []byte, line script.Line) error {
	after, err := withHeader(before, line)
	if err != nil {
		return err
	}
	if _, err := scenarios.Parse(sessionName, after, nil); err != nil {
		return err
	}
	s.earlier, s.next = append(s.earlier, before), after
	s.printf("replaying from the start with %s\n", s.session.Redact(line.String()))
	return errLeave
}

// complain reports err, if there is one.
func (s *shell) complain(err error) {
	violation, broken := errors.AsType[*harness.Violation](err)
	switch {
	case err == nil:
		return
	case broken:
		s.printf("FAIL %s\nThe run has ended. You can still show, expect, save and undo.\n", s.redact(violation))
	case input.IsError(err):
		s.printf("error: %s\n", s.redact(err))
		s.trouble = ErrRejected
	default:
		s.printf("failed: %s\n", s.redact(err))
	}
	if s.trouble == nil {
		s.trouble = ErrFailed
	}
}

func (s *shell) redact(err error) string {
	return (&report.Run{Trace: s.session.World().Trace()}).Redact(err.Error())
}

// printf keeps text from a script or a manifest from sending commands to the
// terminal. It ignores a failure to write: there is nowhere left to report it.
func (s *shell) printf(text string, args ...any) {
	_, _ = io.WriteString(s.console, format.PrintableLines(fmt.Sprintf(text, args...)))
}

func (s *shell) close() {
	s.kubectl.close()
	s.console.close()
}
