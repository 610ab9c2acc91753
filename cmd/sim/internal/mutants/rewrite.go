package main

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"slices"
	"strings"
)

const switchPackage = "github.com/azsim/azsim/internal/mutant"

// An operator is a way to make a mutant.
type operator string

const (
	negate      operator = "negate a condition"
	negateCheck operator = "negate an error check"
	dropCall    operator = "drop a call"
	dropError   operator = "drop an error"
	swap        operator = "swap two steps"
)

var operators = []operator{negate, negateCheck, dropCall, dropError, swap}

// A site is one mutant.
type site struct {
	// number is what the switch knows it by.
	number   int
	operator operator
	position token.Position
	source   string
}

func (s site) String() string { return fmt.Sprintf("%s: %s", s.position, s.operator) }

// A rewriter puts every mutant of a file into it, each behind the switch. It goes by
// syntax alone, and takes for an error whatever is named err.
type rewriter struct {
	files *token.FileSet
	text  []byte
	sites []site
	edits []edit
	// conditions holds the simple ones that the walk has yet to come to, and whether to negate each.
	conditions map[ast.Expr]bool
	// checked holds the returns that only pass on what an error check has caught.
	checked map[ast.Stmt]bool
}

// An edit inserts text. Those at one offset go by their rank.
type edit struct {
	offset, rank int
	text         string
}

// rewrite returns a file with its mutants in it, and adds those to sites.
func rewrite(name string, text []byte, sites []site) ([]byte, []site, error) {
	r := &rewriter{files: token.NewFileSet(), text: text, sites: sites, conditions: map[ast.Expr]bool{}, checked: map[ast.Stmt]bool{}}
	file, err := parser.ParseFile(r.files, name, text, parser.ParseComments|parser.SkipObjectResolution)
	if err != nil || ast.IsGenerated(file) {
		return text, sites, err
	}
	ast.PreorderStack(file, nil, r.visit)
	if len(r.edits) > 0 {
		r.wrap(file.Name, "", fmt.Sprintf("; import %q", switchPackage))
	}
	slices.SortFunc(r.edits, func(a, b edit) int { return cmp.Or(a.offset-b.offset, a.rank-b.rank) })
	var out []byte
	done := 0
	for _, e := range r.edits {
		out, done = append(append(out, text[done:e.offset]...), e.text...), e.offset
	}
	return append(out, text[done:]...), r.sites, nil
}

// wrap puts text around a node, inside whatever is around it already.
func (r *rewriter) wrap(node ast.Node, before, after string) {
	rank := len(r.edits) + 1
	r.edits = append(r.edits, edit{r.offset(node.Pos()), rank, before}, edit{r.offset(node.End()), -rank, after})
}

func (r *rewriter) offset(pos token.Pos) int { return r.files.Position(pos).Offset }

func (r *rewriter) source(node ast.Node) string {
	return string(r.text[r.offset(node.Pos()):r.offset(node.End())])
}

// add makes a site, and returns its number.
func (r *rewriter) add(op operator, node ast.Node) int {
	line, _, _ := strings.Cut(r.source(node), "\n")
	r.sites = append(r.sites, site{len(r.sites) + 1, op, r.files.Position(node.Pos()), strings.TrimSuffix(line, " {")})
	return len(r.sites)
}

// on makes a site, and returns the expression that says whether it is live.
func (r *rewriter) on(op operator, node ast.Node) string {
	return fmt.Sprintf("mutant.On(%d)", r.add(op, node))
}

func (r *rewriter) visit(node ast.Node, stack []ast.Node) bool {
	switch n := node.(type) {
	case *ast.GenDecl:
		return n.Tok != token.CONST
	case *ast.IfStmt:
		r.findConditions(n.Cond, true)
		if r.source(n.Cond) == "err != nil" && len(n.Body.List) > 0 {
			r.checked[n.Body.List[len(n.Body.List)-1]] = true
		}
	case *ast.SwitchStmt:
		for _, clause := range n.Body.List {
			for _, test := range clause.(*ast.CaseClause).List {
				if n.Tag == nil {
					r.findConditions(test, true)
				}
			}
		}
	case *ast.BinaryExpr:
		if isLogical(n) || n.Op.Precedence() == token.EQL.Precedence() {
			r.findConditions(n, true)
		}
	case *ast.BlockStmt:
		r.mutateSteps(n.List)
	case *ast.CaseClause:
		r.mutateSteps(n.Body)
	case *ast.ReturnStmt:
		r.mutateReturn(n, stack)
	case *ast.CompositeLit:
		if list, ok := n.Type.(*ast.ArrayType); ok && list.Len == nil && strings.HasSuffix(r.source(list.Elt), "Step") {
			for i := 0; i+1 < len(n.Elts); i++ {
				r.wrap(n, fmt.Sprintf("mutant.Swap(%d, %d, ", r.add(swap, n.Elts[i]), i), ")")
			}
		}
	}
	if condition, ok := node.(ast.Expr); ok && r.conditions[condition] {
		r.mutateCondition(condition)
	}
	return true
}

func isLogical(e *ast.BinaryExpr) bool { return e.Op == token.LAND || e.Op == token.LOR }

// findConditions takes a condition apart at its &&, || and !. The switch of a defect
// is left alone, and so is what matters only when that is on.
func (r *rewriter) findConditions(e ast.Expr, mutable bool) {
	e = ast.Unparen(e)
	mutable = mutable && !r.needsDefect(e)
	if not, ok := e.(*ast.UnaryExpr); ok && not.Op == token.NOT {
		r.findConditions(not.X, mutable)
	} else if both, ok := e.(*ast.BinaryExpr); ok && isLogical(both) {
		r.findConditions(both.X, mutable)
		r.findConditions(both.Y, mutable)
	} else if _, found := r.conditions[e]; !found {
		r.conditions[e] = mutable
	}
}

func (r *rewriter) needsDefect(e ast.Expr) bool {
	switch e := e.(type) {
	case *ast.BinaryExpr:
		return e.Op == token.LAND && (r.needsDefect(e.X) || r.needsDefect(e.Y))
	case *ast.CallExpr:
		return len(e.Args) == 1 && strings.HasPrefix(r.source(e.Args[0]), "defect.")
	default:
		return false
	}
}

// mutateCondition negates a condition. An error check may also overlook the error.
func (r *rewriter) mutateCondition(e ast.Expr) {
	overlook, isCheck := map[string]string{"err != nil": " && !", "err == nil": " || "}[r.source(e)]
	if !isCheck {
		r.wrap(e, "("+r.on(negate, e)+" != (", "))")
		return
	}
	r.wrap(e, "("+r.on(negateCheck, e)+" != (", overlook+r.on(dropError, e)+"))")
}

// mutateSteps drops each step of a block, and swaps each with the next.
func (r *rewriter) mutateSteps(block []ast.Stmt) {
	for i, step := range block {
		if !r.isStep(step) {
			continue
		}
		if i+1 < len(block) && r.isStep(block[i+1]) {
			swapped := r.on(swap, step)
			r.wrap(step, "if "+swapped+" { "+r.source(block[i+1])+" }; ", "")
			r.wrap(block[i+1], "if !"+swapped+" { ", " }")
		}
		r.wrap(step, "if !"+r.on(dropCall, step)+" { ", " }")
	}
}

// unmutated are the calls that no run could miss: the log is not judged, and only one goroutine runs at a time.
var unmutated = []string{"Info", "Error", "Lock", "Unlock", "panic"}

// isStep reports whether a statement is a call, with or without a check of its error,
// whose results nothing else uses.
func (r *rewriter) isStep(statement ast.Stmt) bool {
	switch s := statement.(type) {
	case *ast.GoStmt:
		return true
	case *ast.ExprStmt:
		call, ok := s.X.(*ast.CallExpr)
		if !ok {
			return false
		}
		name := r.source(call.Fun)
		return !slices.Contains(unmutated, name[strings.LastIndex(name, ".")+1:])
	case *ast.IfStmt:
		assignment, ok := s.Init.(*ast.AssignStmt)
		return ok && s.Else == nil && r.source(s.Cond) == "err != nil" &&
			!slices.ContainsFunc(assignment.Lhs, func(e ast.Expr) bool { return r.source(e) != "err" && r.source(e) != "_" })
	default:
		return false
	}
}

// mutateReturn has a function report success in place of an error, or of a last call.
func (r *rewriter) mutateReturn(s *ast.ReturnStmt, stack []ast.Node) {
	if len(s.Results) == 0 || r.checked[s] {
		return
	}
	last := s.Results[len(s.Results)-1]
	if r.source(last) == "err" {
		r.wrap(last, fmt.Sprintf("mutant.Drop(%d, ", r.add(dropError, s)), ")")
	} else if _, isCall := last.(*ast.CallExpr); isCall && r.returnsOnlyError(stack) {
		r.wrap(s, "if "+r.on(dropCall, s)+" { return nil }; ", "")
	}
}

func (r *rewriter) returnsOnlyError(stack []ast.Node) bool {
	for _, node := range slices.Backward(stack) {
		var results *ast.FieldList
		switch function := node.(type) {
		case *ast.FuncDecl:
			results = function.Type.Results
		case *ast.FuncLit:
			results = function.Type.Results
		default:
			continue
		}
		return results.NumFields() == 1 && r.source(results.List[0].Type) == "error"
	}
	return false
}
