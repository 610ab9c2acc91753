package graph

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/azsim/azsim/fakearm/internal/cloud"
	"github.com/azsim/azsim/fakearm/internal/doc"
)

// An expression gives a JSON value for a row.
type expression func(row doc.Object) any

// comparisons are keyed by operator. Each has a negation, which starts with "!".
var comparisons = map[string]func(left, right string) bool{
	"==": func(left, right string) bool { return left == right }, "=~": strings.EqualFold,
	"has": folded(hasTerm), "has_cs": hasTerm,
	"contains": folded(strings.Contains), "contains_cs": strings.Contains,
	"startswith": folded(strings.HasPrefix), "endswith": folded(strings.HasSuffix),
}

var functions = map[string]func(any) any{
	"not":        func(value any) any { return value != true },
	"isnull":     func(value any) any { return value == nil },
	"isnotnull":  func(value any) any { return value != nil },
	"isempty":    func(value any) any { return text(value) == "" },
	"isnotempty": func(value any) any { return text(value) != "" },
	"tostring":   func(value any) any { return text(value) },
	"tolower":    func(value any) any { return strings.ToLower(text(value)) },
	"bag_keys": func(value any) any {
		bag, _ := value.(doc.Object)
		return doc.Array(bag.Names())
	},
}

func folded(compare func(left, right string) bool) func(left, right string) bool {
	return func(left, right string) bool { return compare(strings.ToLower(left), strings.ToLower(right)) }
}

// hasTerm reports whether a term occurs in a text, other than as part of a longer word.
func hasTerm(text, term string) bool {
	isWord := func(i int) bool { return i >= 0 && i < len(text) && wordCharacter.MatchString(text[i:i+1]) }
	for i := range len(text) - len(term) + 1 {
		if end := i + len(term); text[i:end] == term && (!isWord(i-1) || !isWord(i)) && (!isWord(end-1) || !isWord(end)) {
			return true
		}
	}
	return false
}

var wordCharacter = regexp.MustCompile(`[A-Za-z0-9]`)

// text is a value as Kusto's operators on strings see it: an object or an array is its JSON.
func text(value any) string {
	switch value.(type) {
	case doc.Object, []any:
		return string(doc.Encode(value))
	}
	return doc.Scalar(value)
}

func (p *parser) expression() expression {
	left := p.conjunction()
	if !p.Take("or") {
		return left
	}
	right := p.expression()
	return func(row doc.Object) any { return left(row) == true || right(row) == true }
}

func (p *parser) conjunction() expression {
	left := p.comparison()
	if !p.Take("and") {
		return left
	}
	right := p.conjunction()
	return func(row doc.Object) any { return left(row) == true && right(row) == true }
}

func (p *parser) comparison() expression {
	left := p.operand()
	if len(p.Rest) == 0 {
		return left
	}
	operator, negated := strings.CutPrefix(p.Rest[0], "!")
	if negated && len(operator) == 1 { // != and !~
		operator = "=" + operator
	}
	var compare func(left, right string) bool
	var rights []expression
	switch {
	case comparisons[operator] != nil:
		p.Next()
		compare, rights = comparisons[operator], []expression{p.operand()}
	case operator == "in" || operator == "in~":
		p.Next()
		if compare = comparisons["=="]; operator == "in~" {
			compare = strings.EqualFold
		}
		p.Expect("(")
		for more := true; more; more = p.Take(",") {
			rights = append(rights, p.operand())
		}
		p.Expect(")")
	default:
		return left
	}
	return func(row doc.Object) any {
		value := text(left(row))
		return negated != slices.ContainsFunc(rights, func(right expression) bool { return compare(value, text(right(row))) })
	}
}

// operand reads a value and the members that are taken from it.
func (p *parser) operand() expression {
	value := p.primary()
	for {
		holder := value
		var key expression
		switch {
		case p.Take("."):
			key = constant(p.Next())
		case p.Take("["):
			key = p.primary()
			p.Expect("]")
		default:
			return value
		}
		value = func(row doc.Object) any { return member(holder(row), key(row)) }
	}
}

func member(holder, key any) any {
	list, _ := holder.([]any)
	if i, isIndex := key.(int); isIndex && i < len(list) {
		return list[i]
	}
	bag, _ := holder.(doc.Object)
	return bag[text(key)]
}

var escaped = regexp.MustCompile(`\\(.)`)

func (p *parser) primary() expression {
	word := p.Next()
	number, err := strconv.Atoi(word)
	switch {
	case err == nil:
		return constant(number)
	case word == "true" || word == "false":
		return constant(word == "true")
	case len(word) > 1 && strings.ContainsAny(word[:1], `'"`):
		return constant(escaped.ReplaceAllString(word[1:len(word)-1], "$1"))
	case word == "(":
		inner := p.expression()
		p.Expect(")")
		return inner
	case p.Take("("):
		function := functions[word]
		if function == nil {
			p.Refuse(word)
		}
		argument := p.expression()
		p.Expect(")")
		return func(row doc.Object) any { return function(argument(row)) }
	}
	return p.column(word)
}

func (p *parser) column(name string) expression {
	if !wordCharacter.MatchString(name) {
		p.Refuse(name)
	} else if !slices.Contains(p.columns, name) {
		p.Fail(cloud.BadRequest("BadRequest", "The query has no column '%.40s'.", name).Because("InvalidQuery", "Query is invalid."))
	}
	return func(row doc.Object) any { return row[name] }
}

func constant(value any) expression { return func(doc.Object) any { return value } }
