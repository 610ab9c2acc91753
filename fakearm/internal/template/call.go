package template

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/azsim/azsim/fakearm/internal/cloud"
	"github.com/azsim/azsim/fakearm/internal/doc"
)

// A call is a function's evaluated arguments. Taking one of the wrong type gives a
// zero and sets err, so a function needs no checks but those that avoid a panic.
type call struct {
	scope
	name   string
	values []any
	err    *cloud.Error
}

// A function has a least and a greatest number of arguments.
type function struct {
	least, most int
	run         func(*call) any
}

const many = maxExpression

// functions is keyed by name in lower case. It is filled by init, since some functions evaluate.
var functions = map[string]function{}

func init() {
	for _, table := range []map[string]function{logicFunctions, textFunctions, collectionFunctions, deploymentFunctions()} {
		for name, f := range table {
			functions[strings.ToLower(name)] = f
		}
	}
}

// lookUp finds a function. Any name that starts with "list" is an action of a resource.
func lookUp(name string) (function, bool) {
	if strings.HasPrefix(name, "list") {
		return function{2, 3, listAction}, true
	}
	f, found := functions[name]
	return f, found
}

func isKnown(name string) bool {
	_, found := lookUp(name)
	return found
}

func (c *call) run() any {
	f, _ := lookUp(c.name)
	if len(c.values) < f.least || len(c.values) > f.most {
		return c.failf("cannot take %d arguments", len(c.values))
	}
	return f.run(c)
}

// failf records the call's first error, and returns nil as its result.
func (c *call) failf(format string, args ...any) any {
	return c.result(nil, invalid("the function '%s' %s", c.name, fmt.Sprintf(format, args...)))
}

// result records an error, if there is one, and returns the value.
func (c *call) result(value any, err *cloud.Error) any {
	c.err = cmp.Or(c.err, err)
	return value
}

// affords reports whether the template may compute a value of some size. It is for
// functions whose result can be far larger than their arguments.
func (c *call) affords(size int) bool {
	c.result(nil, c.spend(min(size, maxWork+1)))
	return c.err == nil
}

func argument[T any](c *call, i int, what string) T {
	value, ok := c.values[i].(T)
	if !ok {
		c.failf("needs %s as argument %d", what, i+1)
	}
	return value
}

func (c *call) text(i int) string       { return argument[string](c, i, "a string") }
func (c *call) truth(i int) bool        { return argument[bool](c, i, "a boolean") }
func (c *call) list(i int) []any        { return argument[[]any](c, i, "an array") }
func (c *call) object(i int) doc.Object { return argument[doc.Object](c, i, "an object") }

func (c *call) number(i int) int {
	n, ok := integer(c.values[i])
	if !ok {
		c.failf("needs a whole number as argument %d", i+1)
	}
	return n
}

// texts takes all the arguments as strings.
func (c *call) texts() []string {
	texts := make([]string, len(c.values))
	for i := range texts {
		texts[i] = c.text(i)
	}
	return texts
}

// integer takes a number, and not a string that spells one.
func integer(value any) (int, bool) {
	_, isText := value.(string)
	n, err := strconv.Atoi(doc.Scalar(value))
	return n, err == nil && !isText
}

// display is a value as the function string gives it.
func display(value any) string {
	switch value := value.(type) {
	case bool:
		return map[bool]string{true: "True", false: "False"}[value]
	case doc.Object, []any:
		return string(doc.Encode(value))
	}
	return doc.Scalar(value)
}
