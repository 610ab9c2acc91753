package manifest

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/azsim/azsim/internal/input"
)

// maxProblems bounds both the report and the work spent on a hopeless file.
const maxProblems = 100

// A placeholder stands in the text for an expression that has no value. It is
// an error only if it is still there once YAML has dropped the comments.
const placeholderFormat = "azsim_unresolved_%d_"

var placeholder = regexp.MustCompile(`azsim_unresolved_(\d+)_`)

// source is a manifest's text after substitution, with the way back to the file.
type source struct {
	name     string
	text     string
	lines    []int // the file's line for each line of text
	problems []problem
}

type problem struct {
	line  int // of the file
	cause error
}

func (s *source) fileLine(textLine int) int {
	return s.lines[min(max(textLine, 1), len(s.lines))-1]
}

func (s *source) errorf(textLine int, format string, args ...any) error {
	return input.Errorf(s.name, s.fileLine(textLine), format, args...)
}

// substitute follows clusterctl, but one expression at a time, so that it knows
// the line of each and how many lines its value adds.
func substitute(name string, line int, text string, lookup input.Lookup) (*source, error) {
	src := &source{name: name, lines: []int{line}}
	optional := map[string]bool{}
	var out strings.Builder
	for text != "" {
		value, size := text[:1], 1
		var err error
		switch {
		case strings.HasPrefix(text, "$$"):
			size = 2
		case strings.HasPrefix(text, "${"):
			value, size, err = evaluate(text, lookup, optional)
		case text[0] == '\n':
			line++
		}
		if err != nil {
			value = fmt.Sprintf(placeholderFormat, len(src.problems))
			src.problems = append(src.problems, problem{line, err})
			if len(src.problems) > maxProblems*maxProblems {
				return nil, src.report(nil)
			}
		}
		out.WriteString(value)
		for range strings.Count(value, "\n") {
			src.lines = append(src.lines, line)
		}
		if out.Len() > input.MaxSize {
			return nil, input.Errorf(name, line, "with its variables the manifest passes the limit of %d MiB", input.MaxSize>>20)
		}
		line += strings.Count(text[1:size], "\n")
		text = text[size:]
	}
	src.text = out.String()
	return src, nil
}

// evaluate gives the value and size of the expression that starts text. As in
// clusterctl, a variable's first use decides whether it may be unset.
func evaluate(text string, lookup input.Lookup, optional map[string]bool) (string, int, error) {
	expression, size, err := input.ParseExpression(text)
	if err != nil {
		return "", len("${"), err
	}
	name := expression.Variable
	if _, seen := optional[name]; !seen {
		optional[name] = expression.HasDefault
	}
	if _, set := lookup(name); !set && !optional[name] && !expression.HasDefault {
		return "", size, fmt.Errorf("variable %s is not set; give it a value with --env-file or in the environment", name)
	}
	value, err := expression.Evaluate(lookup)
	return value, size, err
}

// unresolved reports the problems whose placeholders the documents hold.
func (s *source) unresolved(documents []*yaml.Node) error {
	if len(s.problems) == 0 {
		return nil
	}
	found := map[int]bool{}
	var visit func(nodes []*yaml.Node)
	visit = func(nodes []*yaml.Node) {
		for _, node := range nodes {
			for _, match := range placeholder.FindAllStringSubmatch(node.Value, -1) {
				if index, err := strconv.Atoi(match[1]); err == nil {
					found[index] = true
				}
			}
			visit(node.Content)
		}
	}
	visit(documents)
	return s.report(found)
}

// report joins the chosen problems, or all for nil, naming each cause once.
func (s *source) report(chosen map[int]bool) error {
	var errs []error
	reported := map[string]bool{}
	for i, p := range s.problems {
		if (chosen == nil || chosen[i]) && !reported[p.cause.Error()] && len(errs) < maxProblems {
			reported[p.cause.Error()] = true
			errs = append(errs, &input.Error{File: s.name, Line: p.line, Cause: p.cause})
		}
	}
	return errors.Join(errs...)
}
