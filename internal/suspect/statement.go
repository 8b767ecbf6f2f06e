package suspect

import "slices"

const setOperators vocabulary = "union intersect except"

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
	for in := s; in != nil && len(name.name) == 1; in = in.outer {
		if row, ok := in.with[name.last()]; ok {
			return row
		}
	}
	if row, ok := s.temporary[name.last()]; ok {
		return row
	}
	if name.last() == computedTable {
		return value{slot: &place{routine: s.routine, computed: true}}
	}
	if t := s.tableNamed(name.name, s.path); t != nil {
		return rowOf(t, t.Name)
	}
	return value{name: name.last()}
}

// query reads a statement that may give rows, and returns their columns.
func (s *scope) query(statement tokens) []value { return s.union(statement, func([]value) {}) }

// union is query, and tells of the first branch's columns before it reads the next, which may recur to them.
func (s *scope) union(statement tokens, afterFirst func([]value)) []value {
	if statement.at(0).word() == "with" {
		s = s.inner()
		statement = s.readWith(statement[1:].skip("recursive"))
	}
	if statement.at(0).word() == "insert" { // its source may have branches of its own
		return s.inner().insert(statement[1:].skip("into"))
	}
	var columns []value
	for i, branch := range statement.clauses(setOperators) {
		row := s.inner().branch(branch.skip("all distinct"))
		if i == 0 {
			columns = row
			afterFirst(row)
		} else if branch.word == "union" {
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
		head, _, body := rest.cut("as")
		body = body.skip("not materialized")
		define := func(columns []value) {
			s.with[head.at(0).last()] = renamed(value{name: head.at(0).last(), fields: columns}, head.at(1))
		}
		define(s.union(body.at(0).inside, define))
		if rest = body.from(1); rest.at(0).word() != "," {
			return rest
		}
		rest = rest[1:]
	}
}

// renamed gives a row's fields the names in a list such as (a, b).
func renamed(row value, list token) value {
	row.fields = slices.Clone(row.fields)
	for i, name := range list.inside.list() {
		if i < len(row.fields) {
			row.fields[i].name = name.at(0).last()
		}
	}
	return row
}

func (s *scope) branch(statement tokens) []value {
	rest := statement.from(1)
	switch first := statement.at(0); first.word() {
	case "select":
		return s.readSelect(rest)
	case "values":
		var columns []value
		for i, row := range rest.list() {
			if fields := s.outputs(row.at(0).inside); i == 0 {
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
		return s.relation(rest.at(0)).expanded()
	case "update", "delete":
		return s.change(rest.skip("from"))
	case "merge":
		s.merge(rest.skip("into"))
	default:
		if first.kind == parenToken {
			return s.query(first.inside)
		}
	}
	return nil
}

func (s *scope) readSelect(rest tokens) []value {
	if rest = rest.skip("all distinct"); rest.at(0).word() == "on" {
		rest = rest.from(2)
	}
	clauses := rest.clauses("from where group having window order limit offset fetch for")
	s.readClauses(clauses[1:])
	return s.outputs(clauses[0].tokens)
}

// readClauses reads what brings rows into scope, and then the conditions on them.
func (s *scope) readClauses(clauses []clause) {
	for _, c := range clauses {
		if c.word == "from" || c.word == "using" {
			s.readFrom(c.tokens)
		}
	}
	for _, c := range clauses {
		if c.word == "where" || c.word == "having" || c.word == "order" || c.word == "group" {
			for _, item := range c.skip("by").list() {
				s.expression(item)
			}
		}
	}
}

func (s *scope) readFrom(from tokens) {
	for _, item := range from.clauses(", join") {
		source := item.skip("lateral only")
		for len(source) > 0 && vocabulary("left right full inner outer cross natural").has(source[len(source)-1].word()) {
			source = source[:len(source)-1]
		}
		source, word, condition := source.cut("on using")
		s.addSource(source)
		if word == "on" {
			s.expression(condition)
		}
		if word == "using" && len(s.rows) > 1 {
			for _, name := range condition.at(0).inside.list() {
				joined, _ := s.rows[len(s.rows)-1].field(name.at(0).last())
				s.compare(s.lookUp(name.at(0).name), joined, true)
			}
		}
	}
}

// addSource brings a table, a subquery or a function's result into scope, and returns it.
func (s *scope) addSource(source tokens) value {
	var row value
	first, rest := source.at(0), source.from(1)
	scalar := false
	switch {
	case first.kind == parenToken && !first.inside.isQuery(): // joins in parentheses
		s.readFrom(first.inside)
		return row
	case first.kind == parenToken:
		row.fields = s.query(first.inside)
	case first.kind == nameToken && rest.at(0).kind == parenToken:
		row, rest = s.call(first, rest[0].inside), rest[1:].skip("with ordinality")
		if scalar = row.fields == nil; scalar {
			row = value{fields: []value{row}}
			s.unknown = true
		}
		row.name = first.last()
	default:
		row = s.relation(first)
	}
	if rest = rest.skip("as"); rest.at(0).kind == nameToken {
		if row.name = rest[0].last(); scalar && first.word() == "unnest" {
			row.fields[0].name = row.name
		}
		row = renamed(row, rest.at(1))
	}
	s.rows, s.unknown = append(s.rows, row), s.unknown || row.fields == nil
	return row
}

// outputs reads a list such as that of SELECT or RETURNING.
func (s *scope) outputs(list tokens) []value {
	var all []value
	for _, item := range list.list() {
		switch only := item.at(0); {
		case len(item) == 1 && only.word() == "*":
			for _, row := range s.rows {
				all = append(all, row.expanded()...)
			}
		case len(item) == 1 && only.last() == "*" && len(only.name) > 1:
			all = append(all, s.row(only.name[len(only.name)-2]).expanded()...)
		case len(item) == 3 && only.kind == parenToken && item[1].word() == "." && item[2].word() == "*": // ($1::orders).*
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
	last, before := item.at(n-1), item.at(n-2)
	switch {
	case before.word() == "as":
		return item[:n-2], last.last()
	case len(last.name) == 1 && last.word() != "end" && (before.kind == parenToken || n == 2 && before.kind == nameToken && before.word() != "not"):
		return item[:n-1], last.last()
	}
	return item, ""
}

func (s *scope) insert(rest tokens) []value {
	target := s.relation(rest.at(0))
	if rest = rest.from(1); rest.at(0).word() == "as" {
		target.name, rest = rest.at(1).last(), rest.from(2)
	}
	rest, _, returning := rest.cut("returning")
	source, _, conflict := rest.cut("conflict")
	if len(conflict) > 0 && len(source) > 0 {
		source = source[:len(source)-1] // the ON of ON CONFLICT
	}
	s.insertRows(target, source)
	excluded := target
	excluded.name = "excluded"
	s.rows = []value{target, excluded}
	_, _, assignments := conflict.cut("set")
	assignments, _, _ = assignments.cut("where")
	s.set(target, assignments)
	s.rows = s.rows[:1]
	return s.outputs(returning)
}

// insertRows reads "(columns) source", where the columns may be left out.
func (s *scope) insertRows(target value, source tokens) {
	if target.table != nil && target.table.key != nil {
		s.inserted = target.table.key
	}
	columns := target
	if list := source.at(0); list.kind == parenToken && !list.inside.isQuery() {
		columns, source = fieldsOf(target, list), source[1:]
	}
	row := s.query(source.skip("overriding system user value"))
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
	for _, name := range list.inside.list() {
		field, _ := row.field(name.at(0).last())
		chosen.fields = append(chosen.fields, field)
	}
	return chosen
}

// change reads an UPDATE or a DELETE.
func (s *scope) change(rest tokens) []value {
	clauses := rest.clauses("set from using where returning")
	target := s.addSource(clauses[0].skip("only"))
	s.readClauses(clauses[1:])
	var returned []value
	for _, c := range clauses {
		switch c.word {
		case "set":
			s.set(target, c.tokens)
		case "returning":
			returned = s.outputs(c.tokens)
		}
	}
	return returned
}

func (s *scope) set(target value, assignments tokens) {
	for _, assignment := range assignments.list() {
		left, _, right := assignment.cut("=")
		v := s.expression(right)
		switch {
		case target.fields == nil:
			s.copy(target.slot, v)
		case left.at(0).kind == parenToken:
			s.store(fieldsOf(target, left[0]), []value{v})
		default:
			field, _ := target.field(left.at(0).last())
			s.copy(field.slot, v)
		}
	}
}

func (s *scope) merge(rest tokens) {
	clauses := rest.clauses("when")
	into, _, source := clauses[0].cut("using")
	target := s.addSource(into)
	s.readFrom(source)
	for _, c := range clauses[1:] {
		_, _, action := c.cut("then")
		switch action.at(0).word() {
		case "update":
			s.set(target, action.from(2))
		case "insert":
			s.insertRows(target, action[1:])
		}
	}
}
