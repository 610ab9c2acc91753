package graph

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/azsim/azsim/fakearm/internal/cloud"
	"github.com/azsim/azsim/fakearm/internal/doc"
)

const maxQueryLength = 16 << 10

// A stage is one operator of a query.
type stage func(rows []doc.Object) []doc.Object

// token matches a string, a word with any operator's marks, or a sign.
var token = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|!?\w+(?:-\w+)*~?|[=!][=~]|\S`)

// parser reads the Kusto query language. After an error it has no tokens left.
type parser struct {
	tokens  []string
	columns []string // those that the stages so far leave
	err     *cloud.Error
}

func parse(query string) ([]stage, *cloud.Error) {
	if strings.TrimSpace(query) == "" || len(query) > maxQueryLength {
		return nil, cloud.BadRequest("BadRequest", "The query must have between 1 and %d characters.", maxQueryLength)
	}
	p := &parser{tokens: token.FindAllString(query, -1), columns: slices.Clone(allColumns)}
	if table := p.next(); !strings.EqualFold(table, "Resources") {
		p.unknown(table)
	}
	var stages []stage
	for len(p.tokens) > 0 {
		p.expect("|")
		stages = append(stages, p.stage())
	}
	return stages, p.err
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
		p.unknown(p.next())
	}
}

func (p *parser) fail(err *cloud.Error) { p.err, p.tokens = cmp.Or(p.err, err), nil }

// unknown refuses a token. It may well be Kusto, of which the parser knows so little.
func (p *parser) unknown(word string) {
	if word == "" {
		p.fail(cloud.BadRequest("BadRequest", "The query ends too soon.").Because("InvalidQuery", "Query is invalid."))
		return
	}
	p.fail(cloud.NotModelled(strconv.Quote(word[:min(len(word), 40)]) + " at this place in a Resource Graph query"))
}

func (p *parser) stage() stage {
	switch operator := p.next(); operator {
	case "where":
		holds := p.expression()
		return func(rows []doc.Object) []doc.Object {
			return slices.DeleteFunc(rows, func(row doc.Object) bool { return holds(row) != true })
		}
	case "extend", "project":
		return p.assignments(operator == "extend")
	case "order", "sort":
		return p.order()
	case "limit", "take":
		word := p.next()
		n, err := strconv.Atoi(word)
		if err != nil {
			p.unknown(word)
		}
		return func(rows []doc.Object) []doc.Object { return rows[:min(n, len(rows))] }
	case "count":
		p.columns = []string{"Count"}
		return func(rows []doc.Object) []doc.Object { return []doc.Object{{"Count": len(rows)}} }
	default:
		p.unknown(operator)
		return nil
	}
}

// assignments reads columns, each of which is NAME or NAME = EXPRESSION. With keep, the others stay.
func (p *parser) assignments(keep bool) stage {
	var names []string
	var values []expression
	for more := true; more; more = p.take(",") {
		name := p.next()
		if p.take("=") {
			names, values = append(names, name), append(values, p.expression())
		} else {
			names, values = append(names, name), append(values, p.column(name))
		}
	}
	if !keep {
		p.columns = nil
	}
	p.columns = append(p.columns, names...)
	return func(rows []doc.Object) []doc.Object {
		for i, row := range rows {
			if !keep {
				rows[i] = doc.Object{}
			}
			for j, name := range names {
				rows[i][name] = values[j](row)
			}
		}
		return rows
	}
}

// order sorts by one value, from the highest unless told otherwise.
func (p *parser) order() stage {
	p.expect("by")
	key, sign := p.operand(), -1
	if p.take("asc") {
		sign = 1
	} else {
		p.take("desc")
	}
	return func(rows []doc.Object) []doc.Object {
		slices.SortStableFunc(rows, func(a, b doc.Object) int {
			x, y := text(key(a)), text(key(b))
			m, _ := strconv.ParseFloat(x, 64) // zero for what is no number
			n, _ := strconv.ParseFloat(y, 64)
			return sign * cmp.Or(cmp.Compare(m, n), cmp.Compare(x, y))
		})
		return rows
	}
}
