package manifest

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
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
	notes    []error
}

type problem struct {
	line  int // of the file
	cause error
	text  string // the expression as it was written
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
			src.problems = append(src.problems, problem{line, err, text[:size]})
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

// scriptKey matches the keys whose values a shell on some machine will read.
var scriptKey = regexp.MustCompile(`(?i)(commands?|args|content|script)$`)

// unresolved reports the problems whose placeholders the documents hold. If all are in
// scripts, the manifest has been rendered and they are a shell's: they are put back, with a note.
func (s *source) unresolved(documents []*yaml.Node) error {
	if len(s.problems) == 0 {
		return nil
	}
	found, rendered := map[int]bool{}, true
	var visit func(node *yaml.Node, depth int, inScript bool)
	visit = func(node *yaml.Node, depth int, inScript bool) {
		embeddedFile := depth > 1 && strings.Contains(node.Value, "\n")
		node.Value = placeholder.ReplaceAllStringFunc(node.Value, func(match string) string {
			index, err := strconv.Atoi(placeholder.FindStringSubmatch(match)[1])
			if err != nil || index >= len(s.problems) {
				return match
			}
			found[index], rendered = true, rendered && (inScript || embeddedFile)
			return s.problems[index].text
		})
		for i, item := range node.Content {
			isValue := node.Kind == yaml.MappingNode && i%2 == 1
			visit(item, depth+1, inScript || isValue && scriptKey.MatchString(node.Content[i-1].Value))
		}
	}
	for _, document := range documents {
		visit(document, 0, false)
	}
	if !rendered {
		return s.report(found)
	}
	noted := map[string]bool{}
	for _, index := range slices.Sorted(maps.Keys(found)) {
		if p := s.problems[index]; !noted[p.text] && len(noted) < maxProblems {
			noted[p.text] = true
			s.notes = append(s.notes, input.Errorf(s.name, p.line, "%s has no value, and is left for the shell that reads it", p.text))
		}
	}
	return nil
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
