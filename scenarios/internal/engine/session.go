package engine

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/azsim/azsim/internal/input"
	"github.com/azsim/azsim/internal/script"
)

// Session is a run that takes one line at a time. scenarios.Session describes it.
type Session struct {
	*Run
	// Failure is why the program that the session began with ended early, or nil.
	Failure error

	checker checker
}

// Interact runs a program, as far as it passes, and then calls drive.
func (e *Engine) Interact(ctx context.Context, p *Program, options Options, sources Sources, drive func(*Session) error) *Outcome {
	return e.run(ctx, p, options, func(r *Run) error {
		s := &Session{Run: r, checker: checker{Program: *p, sources: sources, live: true}}
		s.checker.detach()
		s.replay(p.steps)
		return drive(s)
	})
}

// detach lets a checker go on from a Program without writing to its memory.
func (c *checker) detach() {
	c.Warnings, c.Objects, c.steps = nil, nil, nil
	c.files, c.marks, c.faults = slices.Clip(c.files), slices.Clip(c.marks), slices.Clip(c.faults)
	c.header, c.Programs, c.CRDs = slices.Clip(c.header), slices.Clip(c.Programs), slices.Clip(c.CRDs)
	c.known.programs = slices.Clip(c.known.programs)
	c.attached = c.files
}

func (s *Session) replay(steps []step) {
	for _, step := range steps {
		err := s.do(step)
		if errors.Is(err, errStop) {
			return
		}
		s.checker.steps = append(s.checker.steps, step)
		s.checker.started = s.checker.started || step.portable.Verb != "fault"
		if err != nil {
			s.tolerate()
			s.Failure = err
			return
		}
	}
}

// tolerate rewrites the last step, which failed, so that a replay gets past it.
// It cannot be left out: it may have taken time, or done half its work.
func (s *Session) tolerate() {
	if last := &s.checker.steps[len(s.checker.steps)-1].portable; s.World.Context().Err() == nil {
		*last = command("try", append([]string{last.Verb}, last.Args...)...)
	}
}

// Do checks and runs one line, and returns what it printed.
func (s *Session) Do(text string) (string, error) {
	line, err := script.ParseLine(text)
	if err != nil {
		return "", &input.Error{Cause: err}
	}
	if line.Verb == "" {
		return "", nil
	}
	next := s.checker
	next.Warnings = nil
	if s.World.Outside(func() { err = next.add(line) }); err != nil { // it may have a program to build
		return "", err
	}
	if next.NeedsFake != nil && s.options.Real != nil {
		return "", input.Errorf("", 0, "%s needs the fake Azure", line.Verb)
	}
	s.output = &strings.Builder{}
	step := next.steps[len(next.steps)-1]
	if line.Verb == "show" || line.Verb == "expect" || line.Verb == "require" {
		err := step.run(s.Run) // looking works even after the run has failed
		if err == nil && line.Verb != "show" {
			s.checker = next
		}
		return s.output.String(), err
	}
	if stopped := context.Cause(s.World.Context()); stopped != nil {
		return "", stopped
	}
	for _, warning := range next.Warnings {
		s.print("warning: " + warning)
	}
	if err = s.do(step); errors.Is(err, errStop) {
		return "", input.Errorf("", 0, "stop has a meaning only in a file")
	}
	if s.checker = next; err != nil {
		s.tolerate()
	}
	return s.output.String(), err
}

// Attach makes a file known to later lines.
func (s *Session) Attach(name string, data []byte) {
	s.checker.attached = slices.Insert(slices.Clip(s.checker.attached), 0, file{name: name, origin: name, firstLine: 1, data: data})
}

// Script returns a self-contained scenario of what has been done.
func (s *Session) Script() []byte { return s.checker.Script() }
