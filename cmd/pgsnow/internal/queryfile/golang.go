package queryfile

import (
	"fmt"
	"go/ast"
	"go/parser"
	gotoken "go/token"
	"slices"
	"strconv"
	"strings"
)

// Once a string has this many parts or bytes, any further name in it becomes a blank.
// Constants that are defined by each other can double in length with each line.
const (
	maxParts = 10_000
	maxQuery = 1 << 20
)

// A goPackage is the Go files of one folder.
type goPackage struct {
	positions *gotoken.FileSet
	global    map[string]ast.Expr // the package's constants and variables
	local     map[string]ast.Expr // those met so far in the present function
	inQuery   map[Place]bool      // the lines that are part of some query
}

// readPackage returns the queries among the strings of some files.
func readPackage(paths []string) ([]Query, error) {
	p := &goPackage{positions: gotoken.NewFileSet(), global: map[string]ast.Expr{}, inQuery: map[Place]bool{}}
	var declarations []ast.Decl
	for _, path := range paths {
		text, err := readText(path)
		if err != nil {
			return nil, err
		}
		file, err := parser.ParseFile(p.positions, path, text, parser.SkipObjectResolution)
		if err != nil {
			return nil, fmt.Errorf("not valid Go: %w", err)
		}
		declarations = append(declarations, file.Decls...)
	}
	for _, declaration := range declarations {
		if group, ok := declaration.(*ast.GenDecl); ok {
			for _, spec := range group.Specs {
				define(p.global, spec)
			}
		}
	}

	var queries []Query
	for _, declaration := range declarations {
		p.local = map[string]ast.Expr{}
		var visit func(ast.Node) bool
		visit = func(n ast.Node) bool {
			define(p.local, n)
			if !isJoinOrString(n) {
				return true
			}
			queries = append(queries, p.queriesIn(n.(ast.Expr))...)
			for _, operand := range operands(n.(ast.Expr)) {
				if !isJoinOrString(operand) {
					ast.Inspect(operand, visit) // a call may have strings of its own
				}
			}
			return false
		}
		ast.Inspect(declaration, visit)
	}
	return slices.DeleteFunc(queries, func(q Query) bool { return q.Partial && p.inQuery[q.Place] }), nil
}

// define records the names to which a node gives values. A name without one hides the package's.
func define(scope map[string]ast.Expr, n ast.Node) {
	var names, values []ast.Expr
	switch n := n.(type) {
	case *ast.Field:
		for _, name := range n.Names {
			names = append(names, name)
		}
	case *ast.ValueSpec:
		for _, name := range n.Names {
			names = append(names, name)
		}
		values = n.Values
	case *ast.AssignStmt:
		if n.Tok == gotoken.DEFINE {
			names, values = n.Lhs, n.Rhs
		}
	}
	for i, name := range names {
		if name, ok := name.(*ast.Ident); ok {
			if scope[name.Name] = nil; len(values) == len(names) {
				scope[name.Name] = values[i]
			}
		}
	}
}

func isJoinOrString(n ast.Node) bool {
	join, isBinary := n.(*ast.BinaryExpr)
	literal, isLiteral := n.(*ast.BasicLit)
	return isBinary && join.Op == gotoken.ADD || isLiteral && literal.Kind == gotoken.STRING
}

// operands returns a, b and c for a + b + c, and any other expression as it is.
func operands(e ast.Expr) (all []ast.Expr) {
	for pending := []ast.Expr{e}; len(pending) > 0; {
		last := ast.Unparen(pending[len(pending)-1])
		pending = pending[:len(pending)-1]
		if join, ok := last.(*ast.BinaryExpr); ok && join.Op == gotoken.ADD {
			pending = append(pending, join.Y, join.X)
		} else {
			all = append(all, last)
		}
	}
	return all
}

func (p *goPackage) place(n ast.Node) Place {
	position := p.positions.PositionFor(n.Pos(), false)
	return Place{position.Filename, position.Line}
}

// queriesIn returns the statements of a string, and passes over what is not SQL.
func (p *goPackage) queriesIn(e ast.Expr) (queries []Query) {
	var s source
	p.evaluate(&s, e, map[string]bool{})
	for _, q := range s.statements() {
		if q.tokens.beginQuery() {
			for _, t := range q.tokens {
				p.inQuery[t.place] = true
			}
			queries = append(queries, q)
		} else if casts := q.NarrowCasts(); casts != nil {
			q.Place, q.Partial = casts[0], true
			queries = append(queries, q)
		}
	}
	return queries
}

// evaluate appends a string's value, with a blank for each part that only the running program knows.
// open holds the names that are being evaluated.
func (p *goPackage) evaluate(s *source, e ast.Expr, open map[string]bool) {
	for _, operand := range operands(e) {
		if name, ok := operand.(*ast.Ident); ok && !open[name.Name] && len(s.marks) < maxParts && len(s.text) < maxQuery {
			value, isLocal := p.local[name.Name]
			if !isLocal {
				value = p.global[name.Name]
			}
			if value != nil {
				open[name.Name] = true
				p.evaluate(s, value, open)
				delete(open, name.Name)
				continue
			}
		}
		literal, ok := operand.(*ast.BasicLit)
		if !ok || literal.Kind != gotoken.STRING {
			s.add("%s", p.place(operand))
			continue
		}
		text, _ := strconv.Unquote(literal.Value) // the parser has checked it
		// A NUL would end the statement early, on its way to the server.
		text = strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", " "), "?")
		if literal.Value[0] == '`' && text != "" {
			s.addLines(text, p.place(literal))
		} else {
			s.add(text, p.place(literal))
		}
	}
}

// beginQuery tells a query from a message such as "update failed".
func (ts tokens) beginQuery() bool {
	for ts.word(0) == "(" {
		ts = ts[1:]
	}
	has := func(words ...string) bool {
		return slices.ContainsFunc(ts, func(t token) bool { return slices.Contains(words, strings.ToLower(t.Text)) })
	}
	switch ts.word(0) {
	case "select":
		return len(ts) > 1 && (ts[0].Text == "SELECT" || has("from", "$1"))
	case "insert", "merge":
		return ts.word(1) == "into"
	case "delete":
		return ts.word(1) == "from"
	case "update":
		return has("set") && (ts[0].Text == "UPDATE" || has("="))
	case "with":
		return has("as") && has("(")
	}
	return false
}
