package flow

import (
	"slices"

	"github.com/pgsnow/pgsnow/internal/sqltext"
)

// A scope is the names that a part of a statement can use.
type scope struct {
	*walker
	outer   *scope
	rows    []value          // of FROM
	with    map[string]value // of WITH
	unknown bool             // FROM has something whose columns are not known
}

func (w *walker) scope() *scope { return &scope{walker: w} }

func (s *scope) inner() *scope { return &scope{walker: s.walker, outer: s} }

// lookUp finds a column, a row or a variable.
func (s *scope) lookUp(name []string) value {
	if len(name) == 0 {
		return value{}
	}
	last := name[len(name)-1]
	if len(name) > 1 {
		qualifier := name[len(name)-2]
		if field, ok := s.row(qualifier).field(last); ok || qualifier != s.routine.Name || s.variables[last] == nil {
			return field
		}
		return *s.variables[last]
	}
	sure := s.variables[last] == nil || s.routine.Language == "sql"
	for in := s; in != nil; in = in.outer {
		for _, row := range in.rows {
			if field, ok := row.field(last); ok {
				if !sure {
					field.bigint = nil
				}
				return field
			}
		}
		sure = sure && !in.unknown
	}
	return s.row(last)
}

// row finds an item of FROM, or else a variable.
func (s *scope) row(name string) value {
	for in := s; in != nil; in = in.outer {
		if i := slices.IndexFunc(in.rows, func(row value) bool { return row.name == name }); i >= 0 {
			return in.rows[i]
		}
	}
	if v := s.variables[name]; v != nil {
		return *v
	}
	return value{}
}

// relation finds what a name in FROM stands for.
func (s *scope) relation(name token) value {
	for in := s; in != nil && len(name.Name) == 1; in = in.outer {
		if row, ok := in.with[name.Last()]; ok {
			return row
		}
	}
	if row, ok := s.temporary[name.Last()]; ok {
		return row
	}
	if name.Last() == computedTable {
		return value{slot: &place{routine: s.routine, computed: true}}
	}
	if t := s.TableNamed(name.Name, s.path); t != nil {
		return s.rowOf(t, t.Name)
	}
	return value{name: name.Last()}
}

// query reads a statement that may give rows, and returns their columns.
func (s *scope) query(statement tokens) []value { return s.union(statement, func([]value) {}) }

// union is like query, but announces the first branch's columns before it reads the next, because a recursive query refers to them.
func (s *scope) union(statement tokens, afterFirst func([]value)) []value {
	if !s.descend() {
		return nil
	}
	defer s.ascend()
	if statement.At(0).Word() == "with" {
		s = s.inner()
		statement = s.readWith(statement[1:].Skip("recursive"))
	}
	if statement.At(0).Word() == "insert" { // its source may have branches of its own
		return s.inner().insert(statement[1:].Skip("into"))
	}
	var columns []value
	for i, branch := range statement.Clauses(sqltext.SetOperators) {
		row := s.inner().branch(branch.Skip("all distinct"))
		if i == 0 {
			columns = row
			afterFirst(row)
		} else if branch.Word == "union" {
			columns = mergeRows(columns, row)
		}
	}
	return columns
}

func mergeRows(first, second []value) []value {
	merged := slices.Clone(first)
	for i := range min(len(first), len(second)) {
		both := either(first[i], second[i])
		merged[i].from, merged[i].bigint = both.from, both.bigint
	}
	return merged
}

// readWith reads the common table expressions, and returns the statement that follows them.
func (s *scope) readWith(rest tokens) tokens {
	s.with = map[string]value{}
	for {
		head, _, body := rest.Cut("as")
		body = body.Skip("not materialized")
		define := func(columns []value) {
			s.with[head.At(0).Last()] = renamed(value{name: head.At(0).Last(), fields: columns}, head.At(1))
		}
		define(s.union(body.At(0).Inside, define))
		if rest = body.From(1); rest.At(0).Word() != "," {
			return rest
		}
		rest = rest[1:]
	}
}

// renamed gives a row's fields the names in a list such as (a, b).
func renamed(row value, list token) value {
	row.fields = slices.Clone(row.fields)
	for i, name := range list.Inside.List() {
		if i < len(row.fields) {
			row.fields[i].name = name.At(0).Last()
		}
	}
	return row
}

func (s *scope) branch(statement tokens) []value {
	rest := statement.From(1)
	switch first := statement.At(0); first.Word() {
	case "select":
		return s.readSelect(rest)
	case "values":
		var columns []value
		for i, row := range rest.List() {
			if fields := s.outputs(row.At(0).Inside); i == 0 {
				columns = fields
			} else {
				columns = mergeRows(columns, fields)
			}
		}
		for i := range columns {
			columns[i].listed = true
		}
		return columns
	case "table":
		return s.relation(rest.At(0)).expanded()
	case "update", "delete":
		return s.change(rest.Skip("from"))
	case "merge":
		s.merge(rest.Skip("into"))
	default:
		if first.Kind == sqltext.Parens {
			return s.query(first.Inside)
		}
	}
	return nil
}

func (s *scope) readSelect(rest tokens) []value {
	if rest = rest.Skip("all distinct"); rest.At(0).Word() == "on" {
		rest = rest.From(2)
	}
	clauses := rest.Clauses("from where group having window order limit offset fetch for")
	s.readClauses(clauses[1:])
	return s.outputs(clauses[0].Tokens)
}

// readClauses reads what brings rows into scope, and then the conditions on them.
func (s *scope) readClauses(clauses []clause) {
	for _, c := range clauses {
		if c.Word == "from" || c.Word == "using" {
			s.readFrom(c.Tokens)
		}
	}
	for _, c := range clauses {
		if c.Word == "where" || c.Word == "having" || c.Word == "order" || c.Word == "group" {
			for _, item := range c.Skip("by").List() {
				s.expression(item)
			}
		}
	}
}

func (s *scope) readFrom(from tokens) {
	for _, item := range from.Clauses(", join") {
		source := item.Skip("lateral only")
		for len(source) > 0 && vocabulary("left right full inner outer cross natural").Has(source[len(source)-1].Word()) {
			source = source[:len(source)-1]
		}
		source, word, condition := source.Cut("on using")
		s.addSource(source)
		if word == "on" {
			s.expression(condition)
		}
		if word == "using" && len(s.rows) > 1 {
			for _, name := range condition.At(0).Inside.List() {
				joined, _ := s.rows[len(s.rows)-1].field(name.At(0).Last())
				s.compare(s.lookUp(name.At(0).Name), joined, true)
			}
		}
	}
}

// addSource brings a table, a subquery or a function's result into scope, and returns it.
func (s *scope) addSource(source tokens) value {
	var row value
	first, rest := source.At(0), source.From(1)
	scalar := false
	switch {
	case first.Kind == sqltext.Parens && !first.Inside.IsQuery(): // joins in parentheses
		s.readFrom(first.Inside)
		return row
	case first.Kind == sqltext.Parens:
		row.fields = s.query(first.Inside)
	case first.Kind == sqltext.Name && rest.At(0).Kind == sqltext.Parens:
		row, rest = s.call(first, rest[0].Inside), rest[1:].Skip("with ordinality")
		if scalar = row.fields == nil; scalar {
			row = value{fields: []value{row}}
			s.unknown = true
		}
		row.name = first.Last()
	default:
		row = s.relation(first)
	}
	if rest = rest.Skip("as"); rest.At(0).Kind == sqltext.Name {
		if row.name = rest[0].Last(); scalar && first.Word() == "unnest" {
			row.fields[0].name = row.name
		}
		row = renamed(row, rest.At(1))
	}
	s.rows, s.unknown = append(s.rows, row), s.unknown || row.fields == nil
	return row
}

// outputs reads a list such as that of SELECT or RETURNING.
func (s *scope) outputs(list tokens) []value {
	var all []value
	for _, item := range list.List() {
		switch only := item.At(0); {
		case len(item) == 1 && only.Word() == "*":
			for _, row := range s.rows {
				all = append(all, row.expanded()...)
			}
		case len(item) == 1 && only.Last() == "*" && len(only.Name) > 1:
			all = append(all, s.row(only.Name[len(only.Name)-2]).expanded()...)
		case len(item) == 3 && only.Kind == sqltext.Parens && item[1].Word() == "." && item[2].Word() == "*": // ($1::orders).*
			if row := s.operand(item[:1]); row.fields != nil {
				all = append(all, row.expanded()...)
			} else {
				all = append(all, value{})
			}
		default:
			expression, name := cutAlias(item)
			v := s.expression(expression)
			if name != "" {
				v.name = name
			}
			all = append(all, v)
		}
	}
	return all
}

// cutAlias parts "expression AS name", where AS may be left out after a name or a parenthesis.
func cutAlias(item tokens) (expression tokens, name string) {
	n := len(item)
	last, before := item.At(n-1), item.At(n-2)
	switch {
	case before.Word() == "as":
		return item[:n-2], last.Last()
	case len(last.Name) == 1 && last.Word() != "end" && (before.Kind == sqltext.Parens || n == 2 && before.Kind == sqltext.Name && before.Word() != "not"):
		return item[:n-1], last.Last()
	}
	return item, ""
}

func (s *scope) insert(rest tokens) []value {
	target := s.relation(rest.At(0))
	if rest = rest.From(1); rest.At(0).Word() == "as" {
		target.name, rest = rest.At(1).Last(), rest.From(2)
	}
	rest, _, returning := rest.Cut("returning")
	source, _, conflict := rest.Cut("conflict")
	if len(conflict) > 0 && len(source) > 0 {
		source = source[:len(source)-1] // the ON of ON CONFLICT
	}
	s.insertRows(target, source)
	excluded := target
	excluded.name = "excluded"
	s.rows = []value{target, excluded}
	_, _, assignments := conflict.Cut("set")
	assignments, _, _ = assignments.Cut("where")
	s.set(target, assignments)
	s.rows = s.rows[:1]
	return s.outputs(returning)
}

// insertRows reads "(columns) source", where the columns may be left out.
func (s *scope) insertRows(target value, source tokens) {
	if target.table != nil && target.table.Key != nil {
		s.inserted = target.table.Key
	}
	columns := target
	if list := source.At(0); list.Kind == sqltext.Parens && !list.Inside.IsQuery() {
		columns, source = fieldsOf(target, list), source[1:]
	}
	row := s.query(source.Skip("overriding system user value"))
	if target.fields != nil || len(row) == 0 {
		s.store(columns, row)
		return
	}
	// Whatever the unknown table's columns are, they are filled in order.
	s.checkPositions(target, row)
	s.copy(target.slot, either(row...))
}

// fieldsOf returns the fields that a list such as (a, b) names.
func fieldsOf(row value, list token) value {
	var chosen value
	for _, name := range list.Inside.List() {
		field, _ := row.field(name.At(0).Last())
		chosen.fields = append(chosen.fields, field)
	}
	return chosen
}

// change reads an UPDATE or a DELETE.
func (s *scope) change(rest tokens) []value {
	clauses := rest.Clauses("set from using where returning")
	target := s.addSource(clauses[0].Skip("only"))
	s.readClauses(clauses[1:])
	var returned []value
	for _, c := range clauses {
		switch c.Word {
		case "set":
			s.set(target, c.Tokens)
		case "returning":
			returned = s.outputs(c.Tokens)
		}
	}
	return returned
}

func (s *scope) set(target value, assignments tokens) {
	for _, assignment := range assignments.List() {
		left, _, right := assignment.Cut("=")
		v := s.expression(right)
		switch {
		case target.fields == nil:
			s.copy(target.slot, v)
		case left.At(0).Kind == sqltext.Parens:
			s.store(fieldsOf(target, left[0]), []value{v})
		default:
			field, _ := target.field(left.At(0).Last())
			s.copy(field.slot, v)
		}
	}
}

func (s *scope) merge(rest tokens) {
	clauses := rest.Clauses("when")
	into, _, source := clauses[0].Cut("using")
	target := s.addSource(into)
	s.readFrom(source)
	for _, c := range clauses[1:] {
		_, _, action := c.Cut("then")
		switch action.At(0).Word() {
		case "update":
			s.set(target, action.From(2))
		case "insert":
			s.insertRows(target, action[1:])
		}
	}
}
