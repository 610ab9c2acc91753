// Package condition compiles and evaluates the CEL expressions of scripts. An
// expression sees one JSON document, as self, and must give true or false.
package condition

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/ext"
	"github.com/google/cel-go/interpreter"
)

// Limits on one expression. The cost is that which Kubernetes allows a
// validation rule: about a tenth of a second.
const (
	MaxCost   = 1_000_000
	MaxLength = 4096
)

// ErrTooCostly is returned for an evaluation that passes MaxCost.
var ErrTooCostly = fmt.Errorf("the expression costs more than the limit of %d CEL steps", MaxCost)

var environment = sync.OnceValues(func() (*cel.Env, error) {
	return cel.NewEnv(
		cel.Variable("self", cel.DynType),
		cel.OptionalTypes(),
		cel.CrossTypeNumericComparisons(true),
		cel.ParserExpressionSizeLimit(MaxLength),
		ext.Strings(),
	)
})

// Condition is a compiled expression.
type Condition struct {
	text    string
	program cel.Program
	fields  [][]string // the paths below self that it reads
}

// Compile checks an expression as far as that is possible without a document.
func Compile(text string) (*Condition, error) {
	env, err := environment()
	if err != nil {
		return nil, err
	}
	checked, issues := env.Compile(text)
	if issues.Err() != nil {
		first := issues.Errors()[0]
		message, _, _ := strings.Cut(first.Message, " (in container")
		return nil, fmt.Errorf("bad expression %.80q at column %d: %s", text, max(first.Location.Column(), 0)+1, message)
	}
	if result := checked.OutputType(); result != cel.BoolType && result != cel.DynType {
		return nil, fmt.Errorf("the expression %.80q gives %s, not true or false", text, result)
	}
	program, err := env.Program(checked, cel.CostLimit(MaxCost))
	if err != nil {
		return nil, fmt.Errorf("bad expression %.80q: %w", text, err)
	}
	return &Condition{text: text, program: program, fields: fieldsRead(checked.NativeRep().Expr())}, nil
}

// String returns the expression as it was written.
func (c *Condition) String() string { return c.text }

// Holds evaluates the condition. One that reads a field the document lacks does
// not hold: objects gain their status bit by bit. Any other failure is an error.
func (c *Condition) Holds(self map[string]any) (bool, error) {
	value, _, err := c.program.Eval(map[string]any{"self": self})
	if _, ok := errors.AsType[interpreter.EvalCancelledError](err); ok {
		return false, ErrTooCostly
	}
	if err != nil {
		if text := err.Error(); strings.HasPrefix(text, "no such key") || strings.HasPrefix(text, "index out of bounds") {
			return false, nil
		}
		return false, fmt.Errorf("evaluating %q: %w", c.text, err)
	}
	holds, ok := value.(types.Bool)
	if !ok {
		return false, fmt.Errorf("the expression %q gives %s, not true or false", c.text, value.Type().TypeName())
	}
	return bool(holds), nil
}

// Explain gives the value of each field of self that the condition reads.
func (c *Condition) Explain(self map[string]any) string {
	facts := make([]string, len(c.fields))
	for i, path := range c.fields {
		facts[i] = describeField(self, path)
	}
	return strings.Join(facts, ", ")
}

func describeField(self map[string]any, path []string) string {
	var value any = self
	for i, name := range path {
		fields, _ := value.(map[string]any)
		if value = fields[name]; value == nil {
			return strings.Join(path[:i+1], ".") + " is not set"
		}
	}
	name := strings.Join(path, ".")
	if self["kind"] == "Secret" && path[0] != "metadata" {
		return name + " is set"
	}
	text, err := json.Marshal(value)
	if err != nil {
		return name + " is set"
	}
	const longest = 300
	if len(text) > longest {
		return fmt.Sprintf("%s is %.*s...", name, longest, text)
	}
	return fmt.Sprintf("%s is %s", name, text)
}

// fieldsRead finds the longest chains of the form self.a.b.
func fieldsRead(root ast.Expr) [][]string {
	var paths [][]string
	ast.PreOrderVisit(root, ast.NewExprVisitor(func(e ast.Expr) {
		var path []string
		for ; e.Kind() == ast.SelectKind; e = e.AsSelect().Operand() {
			path = slices.Insert(path, 0, e.AsSelect().FieldName())
		}
		covered := func(longer []string) bool { return len(longer) >= len(path) && slices.Equal(longer[:len(path)], path) }
		if len(path) > 0 && e.Kind() == ast.IdentKind && e.AsIdent() == "self" && !slices.ContainsFunc(paths, covered) {
			paths = append(paths, path)
		}
	}))
	return paths
}
