package graph

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/azsim/azsim/fakearm/internal/cloud"
	"github.com/azsim/azsim/fakearm/internal/doc"
	"github.com/azsim/azsim/fakearm/internal/tokens"
)

const maxQueryLength = 16 << 10

// A stage is one operator of a query.
type stage func(rows []doc.Object) []doc.Object

// token matches a string, a word with any operator's marks, or a sign.
var token = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|!?\w+(?:-\w+)*~?|[=!][=~]|\S`)

// parser reads the Kusto query language.
type parser struct {
	tokens.Cursor
	columns []string // those that the stages so far leave
}

func parse(query string) ([]stage, *cloud.Error) {
	if strings.TrimSpace(query) == "" || len(query) > maxQueryLength {
		return nil, cloud.BadRequest("BadRequest", "The query must have between 1 and %d characters.", maxQueryLength)
	}
	p := &parser{Cursor: tokens.Cursor{Rest: token.FindAllString(query, -1), Complain: unknown}, columns: slices.Clone(allColumns)}
	if table := p.Next(); !strings.EqualFold(table, "Resources") {
		p.Refuse(table)
	}
	var stages []stage
	for len(p.Rest) > 0 {
		p.Expect("|")
		stages = append(stages, p.stage())
	}
	return stages, p.Err
}

// unknown describes a token that may well be Kusto, of which the parser knows so little.
func unknown(word string) *cloud.Error {
	if word == "" {
		return cloud.BadRequest("BadRequest", "The query ends too soon.").Because("InvalidQuery", "Query is invalid.")
	}
	return cloud.NotModelled(strconv.Quote(word[:min(len(word), 40)]) + " at this place in a Resource Graph query")
}

func (p *parser) stage() stage {
	switch operator := p.Next(); operator {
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
		word := p.Next()
		n, err := strconv.Atoi(word)
		if err != nil {
			p.Refuse(word)
		}
		return func(rows []doc.Object) []doc.Object { return rows[:min(n, len(rows))] }
	case "count":
		p.columns = []string{"Count"}
		return func(rows []doc.Object) []doc.Object { return []doc.Object{{"Count": len(rows)}} }
	default:
		p.Refuse(operator)
		return nil
	}
}

// assignments reads columns, each of which is NAME or NAME = EXPRESSION. With keep, the others stay.
func (p *parser) assignments(keep bool) stage {
	var names []string
	var values []expression
	for more := true; more; more = p.Take(",") {
		name := p.Next()
		if p.Take("=") {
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
	p.Expect("by")
	key, sign := p.operand(), -1
	if p.Take("asc") {
		sign = 1
	} else {
		p.Take("desc")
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
