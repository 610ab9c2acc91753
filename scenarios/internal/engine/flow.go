package engine

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// maxCommands bounds what one line may expand to.
const maxCommands = 1000

// errStop ends a script early, and is no failure.
var errStop = errors.New("the script stopped")

func parseStop(*checker, *arguments) (action, error) {
	return func(*Run) error { return errStop }, nil
}

func parseMark(c *checker, a *arguments) (action, error) {
	name := a.word("the name")
	c.marks = append(c.marks, name)
	return func(r *Run) error {
		r.marks[name] = len(r.World.Trace())
		return nil
	}, nil
}

// nested checks the command that another command carries.
func (c *checker) nested(words []string) (action, error) {
	if len(words) == 0 {
		return nil, errors.New("the command to run is missing")
	}
	c.started = true
	run, err := c.parse(words[0], words[1:])
	if errors.Is(err, ErrHeader) {
		return nil, fmt.Errorf("%s must stand on a line of its own, before the first command", words[0])
	}
	return run, err
}

func parseTry(c *checker, a *arguments) (action, error) {
	run, err := c.nested(a.rest())
	return func(r *Run) error {
		err := run(r)
		if err == nil || r.endsRun(err) {
			return err
		}
		r.print("failed: " + err.Error())
		return nil
	}, err
}

func parseRepeat(c *checker, a *arguments) (action, error) {
	n, err := strconv.Atoi(a.word("the number of times"))
	pause, words := a.duration("every", 0), a.rest()
	if err != nil || n < 1 || n > maxCommands || slices.Contains(words, "repeat") {
		return nil, fmt.Errorf("repeat runs one plain command, from 1 to %d times", maxCommands)
	}
	runs := make([]action, n)
	for i := range runs {
		numbered := make([]string, len(words))
		for j, word := range words {
			numbered[j] = strings.ReplaceAll(word, "{n}", strconv.Itoa(i+1))
		}
		if runs[i], err = c.nested(numbered); err != nil {
			return nil, err
		}
	}
	return func(r *Run) error {
		for i, run := range runs {
			if err := run(r); err != nil {
				return fmt.Errorf("turn %d: %w", i+1, err)
			}
			if pause > 0 {
				if err := r.World.Advance(pause); err != nil {
					return err
				}
			}
		}
		return nil
	}, nil
}
