package input

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/drone/envsubst/v2"
	"github.com/drone/envsubst/v2/parse"
)

const maxExpressionSize = 16 << 10

// Lookup gives the value of a variable, and whether it is set. os.LookupEnv is one.
type Lookup = func(name string) (string, bool)

// Expression is one ${...} in the syntax of clusterctl's templates.
type Expression struct {
	Variable   string
	HasDefault bool

	text string
	root *parse.FuncNode
}

// spacedVariable matches ${ NAME }, which clusterctl accepts for old templates' sake.
var spacedVariable = regexp.MustCompile(`\$\{\s*(\w+)\s*\}`)

// ParseExpression parses the expression at the start of text, which begins with
// "${", and returns the bytes that it takes up.
func ParseExpression(text string) (Expression, int, error) {
	size := expressionSize(text)
	if size == 0 {
		return Expression{}, 0, errors.New(`"${" is never closed; write "$${" for the characters themselves`)
	}
	source := spacedVariable.ReplaceAllString(text[:size], "$${$1}")
	tree, err := parse.Parse(source)
	if err != nil {
		return Expression{}, 0, fmt.Errorf(`bad variable expression %.40q: %w; write "$${" for the characters themselves`, source, err)
	}
	root, ok := tree.Root.(*parse.FuncNode)
	if !ok {
		return Expression{}, 0, fmt.Errorf("bad variable expression %.40q", source)
	}
	return Expression{Variable: root.Param, HasDefault: len(root.Args) > 0 || isDefault(root.Name), text: source, root: root}, size, nil
}

func isDefault(operator string) bool { return operator == "=" || operator == ":=" || operator == ":-" }

// expressionSize finds the brace that closes text's first "${", or returns zero.
func expressionSize(text string) int {
	depth := 0
	for i := range min(len(text), maxExpressionSize) {
		if strings.HasPrefix(text[i:], "${") {
			depth++
		} else if text[i] == '}' {
			if depth--; depth == 0 {
				return i + 1
			}
		}
	}
	return 0
}

// Evaluate returns the expression's value. An unset variable counts as empty.
func (e Expression) Evaluate(lookup Lookup) (value string, err error) {
	get := func(name string) string {
		value, _ := lookup(name)
		return value
	}
	if largestValue(e.root, get) > MaxSize {
		return "", fmt.Errorf("%.40q may expand past the limit of %d MiB", e.text, MaxSize>>20)
	}
	// The library slices ${NAME:offset:length} without checking every bound.
	defer func() {
		if recover() != nil {
			err = fmt.Errorf("%.40q is out of range for the value of %s", e.text, e.Variable)
		}
	}()
	return envsubst.Eval(e.text, get)
}

// largestValue bounds the size of a node's value without building it: nested
// replacements multiply.
func largestValue(node parse.Node, get func(string) string) int64 {
	switch node := node.(type) {
	case *parse.TextNode:
		return int64(len(node.Value))
	case *parse.FuncNode:
		value, args := int64(len(get(node.Param))), int64(0)
		for _, arg := range node.Args {
			args += largestValue(arg, get)
		}
		if node.Name == "//" {
			args *= value + 1
		}
		return min(value+args, MaxSize+1)
	default:
		return 0
	}
}
