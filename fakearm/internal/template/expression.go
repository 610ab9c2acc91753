package template

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"

	"github.com/azsim/azsim/fakearm/internal/cloud"
	"github.com/azsim/azsim/fakearm/internal/tokens"
)

// maxExpression is Azure's documented limit. It also bounds the depth of the parser.
const maxExpression = 24_576

// A node is a literal, a call of a function, or a member or item of a value.
type node struct {
	// literal is a string or an int, or nil.
	literal any
	// function is a name in lower case, or empty. With neither it nor a literal,
	// the arguments are a value and the name or index to take from it.
	function  string
	arguments []node
}

var (
	token = regexp.MustCompile(`'(?:[^']|'')*'|-?\d+|[A-Za-z_$][\w$]*|\S`)
	name  = regexp.MustCompile(`^[A-Za-z_$]`)
)

// parser reads one expression.
type parser struct{ tokens.Cursor }

// parse reads what stands between an expression's brackets.
func parse(source string) (node, *cloud.Error) {
	if len(source) > maxExpression {
		return node{}, invalid("an expression has more than %d characters", maxExpression)
	}
	p := &parser{tokens.Cursor{Rest: token.FindAllString(source, -1), Complain: func(word string) *cloud.Error {
		return invalid("the expression '%.200s' cannot be parsed at %.40s", source, cmp.Or(word, "its end"))
	}}}
	n := p.expression()
	if len(p.Rest) > 0 {
		p.Refuse(p.Next())
	}
	return n, p.Err
}

func (p *parser) expression() node {
	n := p.primary()
	for {
		switch {
		case p.Take("."):
			member := p.Next()
			if !name.MatchString(member) {
				p.Refuse(member)
			}
			n = node{arguments: []node{n, {literal: member}}}
		case p.Take("["):
			n = node{arguments: []node{n, p.expression()}}
			p.Expect("]")
		default:
			return n
		}
	}
}

func (p *parser) primary() node {
	word := p.Next()
	if number, err := strconv.Atoi(word); err == nil {
		return node{literal: number}
	}
	if len(word) > 1 && word[0] == '\'' {
		return node{literal: strings.ReplaceAll(word[1:len(word)-1], "''", "'")}
	}
	if !name.MatchString(word) {
		p.Refuse(word)
	}
	if p.Take(".") { // a function that the template defines
		word += "." + p.Next()
	}
	call := node{function: strings.ToLower(word)}
	if p.Expect("("); p.Err == nil && !isKnown(call.function) {
		p.Fail(cloud.NotModelled("the template function " + word))
	}
	if p.Err != nil || p.Take(")") {
		return call
	}
	for more := true; more; more = p.Take(",") {
		call.arguments = append(call.arguments, p.expression())
	}
	p.Expect(")")
	return call
}
