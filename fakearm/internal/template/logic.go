package template

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/azsim/azsim/fakearm/internal/doc"
)

// logicFunctions are those of logic, comparison and arithmetic.
var logicFunctions = map[string]function{
	"if":    {3, 3, nil}, // see scope.choose
	"true":  {0, 0, func(*call) any { return true }},
	"false": {0, 0, func(*call) any { return false }},
	"null":  {0, 0, func(*call) any { return nil }},
	"not":   {1, 1, func(c *call) any { return !c.truth(0) }},
	"and":   {2, many, func(c *call) any { return !c.includes(false) }},
	"or":    {2, many, func(c *call) any { return c.includes(true) }},
	"bool":  {1, 1, toBool},
	"int":   {1, 1, toInt},
	"fail":  {1, 1, func(c *call) any { return c.failf("was called: %s", c.text(0)) }},
	"coalesce": {1, many, func(c *call) any {
		if i := slices.IndexFunc(c.values, func(value any) bool { return value != nil }); i >= 0 {
			return c.values[i]
		}
		return nil
	}},

	"equals":          {2, 2, func(c *call) any { return doc.Equal(c.values[0], c.values[1]) }},
	"less":            {2, 2, func(c *call) any { return c.order() < 0 }},
	"lessOrEquals":    {2, 2, func(c *call) any { return c.order() <= 0 }},
	"greater":         {2, 2, func(c *call) any { return c.order() > 0 }},
	"greaterOrEquals": {2, 2, func(c *call) any { return c.order() >= 0 }},

	"add": {2, 2, func(c *call) any { return c.number(0) + c.number(1) }},
	"sub": {2, 2, func(c *call) any { return c.number(0) - c.number(1) }},
	"mul": {2, 2, func(c *call) any { return c.number(0) * c.number(1) }},
	"div": {2, 2, func(c *call) any { return c.number(0) / c.divisor() }},
	"mod": {2, 2, func(c *call) any { return c.number(0) % c.divisor() }},
	"min": {1, many, func(c *call) any { return slices.Min(c.numbers()) }},
	"max": {1, many, func(c *call) any { return slices.Max(c.numbers()) }},
}

// includes reports whether one of the arguments, which are all booleans, is the one wanted.
func (c *call) includes(want bool) (found bool) {
	for i := range c.values {
		found = c.truth(i) == want || found
	}
	return found
}

func (c *call) order() int {
	if text, ok := c.values[0].(string); ok {
		return strings.Compare(text, c.text(1))
	}
	return cmp.Compare(c.number(0), c.number(1))
}

func (c *call) divisor() int {
	if c.number(1) == 0 {
		c.failf("cannot divide by zero")
	}
	return cmp.Or(c.number(1), 1)
}

// numbers takes the arguments, or the items of a single array. There is at least one.
func (c *call) numbers() []int {
	if items, ok := c.values[0].([]any); ok && len(items) > 0 {
		c.values = items
	}
	numbers := make([]int, len(c.values))
	for i := range numbers {
		numbers[i] = c.number(i)
	}
	return numbers
}

func toBool(c *call) any {
	if n, ok := integer(c.values[0]); ok {
		return n != 0
	}
	text := strings.ToLower(doc.Scalar(c.values[0]))
	if text != "true" && text != "false" {
		return c.failf("cannot convert '%.80s'", display(c.values[0]))
	}
	return text == "true"
}

func toInt(c *call) any {
	n, err := strconv.Atoi(doc.Scalar(c.values[0]))
	if err != nil {
		return c.failf("cannot convert '%.80s'", display(c.values[0]))
	}
	return n
}
