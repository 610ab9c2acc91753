package engine

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/azsim/azsim/controllers/defect"
	"github.com/azsim/azsim/harness"
	"github.com/azsim/azsim/internal/input"
	"github.com/azsim/azsim/scenarios/internal/invariant"
)

// formatVersion is the version of the language that this build reads and writes.
const formatVersion = "1"

// ErrHeader is the cause when a line that shapes the world comes after a command.
var ErrHeader = errors.New("this line must come before the first command")

func (c *checker) inHeader() error {
	if c.started || c.live {
		return ErrHeader
	}
	return nil
}

func parseFormat(c *checker, a *arguments) (action, error) {
	if version := a.word("the version"); version != formatVersion {
		return nil, fmt.Errorf("format %.20s is not known to this version of sim, which reads format %s", version, formatVersion)
	}
	// What was saved must replay the same whatever the environment holds.
	c.sources.Variables = nil
	return nil, c.inHeader()
}

func parseSeed(c *checker, a *arguments) (action, error) {
	word := a.word("the seed")
	seed, err := strconv.ParseUint(word, 10, 64)
	if err != nil {
		a.failf("%.40q is not a seed: want a whole number that is not negative", word)
	}
	c.Seed = &seed
	return nil, c.inHeader()
}

func parseDefect(c *checker, a *arguments) (action, error) {
	var known []string
	for _, d := range defect.All() {
		known = append(known, string(d.Name))
	}
	for _, name := range append([]string{a.word("the defect")}, a.rest()...) {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("unknown defect %.40q%s", name, input.Suggest(name, known))
		}
		c.Defects = append(c.Defects, defect.Name(name))
	}
	return nil, c.inHeader()
}

func parseExplored(c *checker, _ *arguments) (action, error) {
	c.explored = true
	return nil, c.inHeader()
}

// A knownFailure is what a tolerate line says.
type knownFailure struct {
	line            Line
	invariant, text string
}

func parseTolerate(c *checker, a *arguments) (action, error) {
	c.tolerated = append(c.tolerated, knownFailure{c.line, a.word("the invariant"), a.optionalWord()})
	return nil, c.inHeader()
}

// tolerate passes on the known failures. Only a world knows which invariants there are.
func (p *Program) tolerate(w *harness.World) error {
	for _, known := range p.tolerated {
		if err := w.Tolerate(invariant.CurrentNames(known.invariant)[0], known.text); err != nil {
			return &input.Error{File: known.line.File, Line: known.line.Number, Cause: err}
		}
	}
	return nil
}
