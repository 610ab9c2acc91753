package template

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"

	"github.com/azsim/azsim/fakearm/internal/cloud"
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

// parser reads one expression. After an error it has no tokens left.
type parser struct {
	source string
	tokens []string
	err    *cloud.Error
}

// parse reads what stands between an expression's brackets.
func parse(source string) (node, *cloud.Error) {
	if len(source) > maxExpression {
		return node{}, invalid("an expression has more than %d characters", maxExpression)
	}
	p := &parser{source: source, tokens: token.FindAllString(source, -1)}
	n := p.expression()
	if len(p.tokens) > 0 {
		p.unexpected(p.next())
	}
	return n, p.err
}

func (p *parser) next() (word string) {
	if len(p.tokens) > 0 {
		word, p.tokens = p.tokens[0], p.tokens[1:]
	}
	return word
}

// take consumes the next token if it is the one wanted.
func (p *parser) take(want string) bool {
	found := len(p.tokens) > 0 && p.tokens[0] == want
	if found {
		p.next()
	}
	return found
}

func (p *parser) expect(want string) {
	if !p.take(want) {
		p.unexpected(p.next())
	}
}

func (p *parser) fail(err *cloud.Error) { p.err, p.tokens = cmp.Or(p.err, err), nil }

func (p *parser) unexpected(word string) {
	p.fail(invalid("the expression '%.200s' cannot be parsed at %.40s", p.source, cmp.Or(word, "its end")))
}

func (p *parser) expression() node {
	n := p.primary()
	for {
		switch {
		case p.take("."):
			member := p.next()
			if !name.MatchString(member) {
				p.unexpected(member)
			}
			n = node{arguments: []node{n, {literal: member}}}
		case p.take("["):
			n = node{arguments: []node{n, p.expression()}}
			p.expect("]")
		default:
			return n
		}
	}
}

func (p *parser) primary() node {
	word := p.next()
	if number, err := strconv.Atoi(word); err == nil {
		return node{literal: number}
	}
	if len(word) > 1 && word[0] == '\'' {
		return node{literal: strings.ReplaceAll(word[1:len(word)-1], "''", "'")}
	}
	if !name.MatchString(word) {
		p.unexpected(word)
	}
	if p.take(".") { // a function that the template defines
		word += "." + p.next()
	}
	call := node{function: strings.ToLower(word)}
	if p.expect("("); p.err == nil && !isKnown(call.function) {
		p.fail(cloud.NotModelled("the template function " + word))
	}
	if p.err != nil || p.take(")") {
		return call
	}
	for more := true; more; more = p.take(",") {
		call.arguments = append(call.arguments, p.expression())
	}
	p.expect(")")
	return call
}
