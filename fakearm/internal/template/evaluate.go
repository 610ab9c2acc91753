package template

import (
	"cmp"
	"strings"

	"github.com/azsim/azsim/fakearm/internal/cloud"
	"github.com/azsim/azsim/fakearm/internal/doc"
)

const (
	// maxCopies is Azure's documented limit, for a loop and for a template's resources.
	maxCopies = 800
	// maxWork bounds the bytes that one template may compute, since a few lines can double a value without end.
	maxWork = 64 << 20
	// maxDepth bounds how far expressions nest, with the variables that they use.
	maxDepth = 1000
)

// errTooEarly is what reference and the list functions give before the deployment has begun.
var errTooEarly = invalid("reference and the list functions can be used only in a resource's properties and in outputs")

// A scope is the place in a template at which something is evaluated.
type scope struct {
	*Template
	// loops are the copy loops around the place, outermost first.
	loops []loop
	// mentioned, if set, is told of each resource whose state is needed. That value is left out.
	mentioned func(reference string, versioned bool)
	// deployed says that resources can be read.
	deployed bool
}

type loop struct {
	name  string
	index int
	// unnamed says that copyIndex needs no name for it, as for a resource or an output.
	unnamed bool
}

// value evaluates the expressions and the copy loops in a JSON value.
func (s scope) value(value any) (any, *cloud.Error) {
	if err := s.spend(1); err != nil {
		return nil, err
	}
	switch value := value.(type) {
	case string:
		return s.text(value)
	case doc.Object:
		return s.object(value)
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			var err *cloud.Error
			if items[i], err = s.value(item); err != nil {
				return nil, err
			}
		}
		return items, nil
	}
	return value, nil
}

func (s scope) text(text string) (any, *cloud.Error) {
	switch {
	case !strings.HasPrefix(text, "[") || !strings.HasSuffix(text, "]"):
		return text, s.spend(len(text))
	case strings.HasPrefix(text, "[["):
		return text[1:], s.spend(len(text))
	}
	n, err := parse(text[1 : len(text)-1])
	if err = cmp.Or(err, s.spend(len(text))); err != nil {
		return nil, err
	}
	value, err := s.evaluate(n)
	if err == errTooEarly && s.mentioned != nil {
		return nil, nil
	}
	return value, err
}

func (s scope) object(object doc.Object) (doc.Object, *cloud.Error) {
	result := doc.Object{}
	for _, member := range object.Names() {
		if loops := object.Objects("copy"); strings.EqualFold(member, "copy") && len(loops) > 0 {
			for _, copied := range loops {
				items, err := s.repeat(copied, false)
				if err != nil {
					return nil, err
				}
				result[copied.Text("name")] = items
			}
			continue
		}
		key, err := s.text(member)
		if err == nil {
			result[doc.Scalar(key)], err = s.value(object[member])
		}
		if err != nil {
			return nil, err
		}
	}
	return result, nil
}

// iterations returns the scope of each turn of a copy loop.
func (s scope) iterations(copied doc.Object, unnamed bool) ([]scope, *cloud.Error) {
	count, err := s.early().value(copied.Get("count"))
	if err != nil {
		return nil, err
	}
	n, ok := integer(count)
	if !ok || n < 0 || n > maxCopies {
		return nil, invalid("the count of the copy loop '%s' must be a whole number from 0 to %d", copied.Text("name"), maxCopies)
	}
	scopes := make([]scope, n)
	for i := range scopes {
		scopes[i] = s
		scopes[i].loops = append(s.loops[:len(s.loops):len(s.loops)], loop{copied.Text("name"), i, unnamed})
	}
	return scopes, nil
}

// repeat evaluates the input of a copy loop once for each turn.
func (s scope) repeat(copied doc.Object, unnamed bool) ([]any, *cloud.Error) {
	scopes, err := s.iterations(copied, unnamed)
	items := make([]any, len(scopes))
	for i := 0; i < len(scopes) && err == nil; i++ {
		items[i], err = scopes[i].value(copied.Get("input"))
	}
	return items, err
}

// early is the scope for what must be known before the deployment begins.
func (s scope) early() scope { return scope{Template: s.Template, loops: s.loops} }

func (s scope) evaluate(n node) (any, *cloud.Error) {
	if n.literal != nil {
		return n.literal, nil
	}
	s.depth++
	defer func() { s.depth-- }()
	if s.depth > maxDepth {
		return nil, invalid("its expressions are nested more than %d deep", maxDepth)
	}
	if n.function == "if" && len(n.arguments) == 3 {
		return s.choose(n.arguments)
	}
	c := &call{scope: s, name: n.function}
	for _, argument := range n.arguments {
		value, err := s.evaluate(argument)
		if err != nil && err != errTooEarly { // the other arguments may mention resources too
			return nil, err
		}
		c.values, c.err = append(c.values, value), cmp.Or(c.err, err)
	}
	if c.err != nil {
		return nil, c.err
	}
	if n.function == "" {
		return member(c.values[0], c.values[1])
	}
	result := c.run()
	return result, cmp.Or(c.err, s.spend(size(result)))
}

// choose is the function if, which evaluates only the branch that it takes.
func (s scope) choose(arguments []node) (any, *cloud.Error) {
	switch condition, err := s.evaluate(arguments[0]); {
	case err != nil:
		return nil, err
	case condition == true:
		return s.evaluate(arguments[1])
	case condition == false:
		return s.evaluate(arguments[2])
	}
	return nil, invalid("the first argument of 'if' must be a boolean")
}

func member(holder, key any) (any, *cloud.Error) {
	switch holder := holder.(type) {
	case doc.Object:
		if value, found := holder.Member(doc.Scalar(key)); found {
			return value, nil
		}
		return nil, invalid("the property '%.80s' does not exist; there are %.200s", doc.Scalar(key), strings.Join(holder.Names(), ", "))
	case []any:
		if i, ok := integer(key); ok && i >= 0 && i < len(holder) {
			return holder[i], nil
		}
		return nil, invalid("the index '%.80s' is outside an array of %d", doc.Scalar(key), len(holder))
	}
	return nil, invalid("'%.80s' is taken from what is neither an object nor an array", doc.Scalar(key))
}

func (t *Template) spend(work int) *cloud.Error {
	if t.work += work; t.work > maxWork {
		return invalid("its expressions give more than %d MiB", maxWork>>20)
	}
	return nil
}

// size is roughly the memory that a value takes.
func size(value any) int {
	const header = 16
	total := header
	switch value := value.(type) {
	case string:
		total += len(value)
	case []any:
		for _, item := range value {
			total += size(item)
		}
	case doc.Object:
		for name, member := range value {
			total += len(name) + size(member)
		}
	}
	return total
}
