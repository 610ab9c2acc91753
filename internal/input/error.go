// Package input reads the text files that users hand to sim, however their
// editors saved them, and defines the error that every bad input becomes.
package input

import (
	"errors"
	"fmt"
)

// Error is a mistake in what the user supplied, as opposed to a failed scenario or a
// broken environment. The command exits with status 2 for any error that is or wraps one.
type Error struct {
	File  string // empty when the fault is on the command line
	Line  int    // counted from 1; zero when the fault is the whole file's
	Cause error
}

// Errorf returns an *Error whose cause is formatted as by fmt.Errorf.
func Errorf(file string, line int, format string, args ...any) error {
	return &Error{File: file, Line: line, Cause: fmt.Errorf(format, args...)}
}

// IsError reports whether err is or wraps an *Error.
func IsError(err error) bool {
	var bad *Error
	return errors.As(err, &bad)
}

// Error gives "file:line: cause", which editors and terminals turn into a link.
func (e *Error) Error() string {
	switch {
	case e.File == "":
		return e.Cause.Error()
	case e.Line == 0:
		return fmt.Sprintf("%s: %v", e.File, e.Cause)
	default:
		return fmt.Sprintf("%s:%d: %v", e.File, e.Line, e.Cause)
	}
}

// Unwrap returns the cause.
func (e *Error) Unwrap() error { return e.Cause }
