package suspect

import (
	"fmt"
	"slices"
)

// A walker reads one routine's body, and makes the edges.
type walker struct {
	*schema
	routine      *routine
	on           *table   // whose rows NEW and OLD are
	beforeInsert bool     // as in trigger
	path         []string // where a name without a schema is looked for
	variables    map[string]*value
	temporary    map[string]value  // temporary and transition tables
	texts        map[string]tokens // what was last assigned to a variable, in case EXECUTE runs it
	inserted     *key              // of the table that it last inserted into
}

// readRoutine reads a trigger's function once for each table, since NEW and OLD differ.
func (s *schema) readRoutine(r *routine) {
	if r.Language != "sql" && r.Language != "plpgsql" {
		return
	}
	if len(r.triggers) == 0 {
		s.walker(r, r.relation).read()
	}
	for _, trigger := range r.triggers {
		t := s.byOID[trigger.Relation]
		w := s.walker(r, t)
		w.beforeInsert = trigger.BeforeInsert
		for _, name := range trigger.Transitions {
			w.temporary[name] = rowOf(t, name)
		}
		w.read()
	}
}

func (s *schema) walker(r *routine, on *table) *walker {
	w := &walker{schema: s, routine: r, on: on, variables: map[string]*value{}, temporary: map[string]value{}, texts: map[string]tokens{}}
	for _, item := range lex(r.Path).list() {
		w.path = append(w.path, item.at(0).last())
	}
	w.path = append(w.path, r.Schema)
	if on != nil {
		w.path = append(w.path, on.Schema)
		for _, name := range []string{"new", "old"} {
			w.variables[name] = new(rowOf(on, name))
		}
	}
	w.path = append(w.path, "public")
	numbered := r.inputs
	if r.Language == "plpgsql" {
		numbered = r.parameters
	}
	for i, v := range numbered {
		w.variables[v.name], w.variables[fmt.Sprint("$", i+1)] = v, v
	}
	return w
}

func (w *walker) read() {
	r, s := w.routine, w.scope()
	switch {
	case r.Kind == "view":
		definition, _, _ := r.body.cut(";")
		for i, output := range s.query(definition) {
			if i < len(r.relation.columns) {
				c := r.relation.columns[i]
				c.place.bigint = output.bigint
				w.copy(&c.place, output)
			}
		}
	case r.Kind == "policy":
		s.rows = []value{rowOf(r.relation, r.relation.Name)}
		s.expression(r.body)
	case r.Kind == "rule":
		_, _, actions := r.body.cut("do")
		if actions = actions.skip("instead also"); actions.at(0).kind == parenToken {
			actions = actions[0].inside
		}
		for _, action := range actions.statements() {
			s.query(action)
		}
	case r.Language == "sql":
		w.readSQL()
	default:
		w.readPLpgSQL()
	}
}

// readSQL reads a function whose last statement gives its result.
func (w *walker) readSQL() {
	var result []value
	for _, statement := range w.routine.body.skip("begin atomic").statements() {
		switch statement[0].word() {
		case "end":
		case "return":
			result = []value{w.scope().expression(statement[1:])}
		default:
			result = w.command(statement)
		}
	}
	w.store(w.routine.result, result)
}

func (w *walker) readPLpgSQL() {
	declaring := false
	for _, statement := range w.routine.body.statements() {
		for len(statement) > 0 {
			switch word := statement[0].word(); {
			case word == "<<" || word == "#": // <<label>>, or #option value
				statement = statement.from(3)
			case word == "declare" || word == "begin":
				declaring, statement = word == "declare", statement[1:]
			case declaring:
				w.declare(statement)
				statement = nil
			default:
				statement = w.step(statement)
			}
		}
	}
}

// declare reads one line of a DECLARE section.
func (w *walker) declare(line tokens) {
	name := line[0].last()
	definition, _, initial := line[1:].skip("constant").cut(":= = default for")
	typeName, what := definition.at(0), "variable "+name
	var v value
	switch t := w.tableNamed(typeName.name, w.path); {
	case typeName.word() == "alias":
		if original := w.variables[initial.at(0).last()]; original != nil {
			w.variables[name] = original
		}
		return
	case initial.isQuery() && slices.ContainsFunc(definition, func(t token) bool { return t.word() == "cursor" }):
		for _, parameter := range definition.at(len(definition) - 1).inside.list() {
			if len(parameter) > 0 {
				w.declare(parameter)
			}
		}
		w.variables[name] = &value{name: name, fields: w.scope().query(initial)}
		return
	case definition.at(2).word() == "type":
		v = w.variableTyped(name, what, typeName.name)
	case typeName.word() == "record" || typeName.word() == "refcursor":
		v = value{name: name}
	case t != nil && (definition.at(2).word() == "rowtype" || !w.narrowTypes[typeName.last()]):
		v = rowVariable(w.routine, name, what, t)
	default:
		v = variable(w.routine, name, what, w.narrowTypes[typeName.last()])
	}
	w.variables[name] = &v
	if len(initial) > 0 {
		w.assign(line[0], initial)
	}
}

// variableTyped declares a variable as "like%TYPE".
func (w *walker) variableTyped(name, what string, like []string) value {
	if len(like) == 0 {
		return value{name: name}
	}
	if t := w.tableNamed(like[:len(like)-1], w.path); t != nil && t.column(like[len(like)-1]) != nil {
		return variableLike(w.routine, name, what, t.column(like[len(like)-1]))
	}
	other := w.scope().lookUp(like)
	return variable(w.routine, name, what, other.slot != nil && other.slot.narrow && other.slot.column == nil)
}

// step reads the start of a PL/pgSQL statement, such as "IF condition THEN", and returns the rest.
func (w *walker) step(statement tokens) tokens {
	s, rest := w.scope(), statement[1:]
	switch statement[0].word() {
	case "else", "loop", "exception":
		return rest
	case "if", "elsif", "elseif", "when", "while":
		condition, _, body := rest.cut("then loop")
		s.expression(condition)
		return body
	case "case":
		subject, _, branches := rest.cut("when")
		s.expression(subject)
		_, _, body := branches.cut("then")
		return body
	case "for", "foreach":
		head, _, body := rest.cut("loop")
		targets, _, source := head.cut("in")
		w.loop(targets, source)
		return body
	case "return":
		w.readReturn(rest)
	case "perform":
		s.query(append(tokens{{kind: nameToken, text: "select"}}, rest...))
	case "open":
		if _, word, source := rest.cut("for"); word != "" {
			w.variables[rest[0].last()] = &value{fields: w.command(source)}
		}
	case "end":
	default:
		target := rest
		for target.at(0).kind == bracketsToken {
			target = target[1:]
		}
		if word := target.at(0).word(); word == ":=" || word == "=" {
			w.assign(statement[0], target[1:])
		} else {
			targets, command := cutInto(statement)
			w.storeInto(targets, w.command(command))
		}
	}
	return nil
}

func (w *walker) loop(targets, source tokens) {
	s := w.scope()
	first, dots, last := source.skip("reverse").cut("..")
	switch cursor := w.variables[source.at(0).last()]; {
	case dots != "": // such a loop declares an integer of its own
		last, _, _ = last.cut("by")
		counter := variable(w.routine, targets.at(0).last(), "loop variable "+targets.at(0).last(), true)
		w.variables[counter.name] = &counter
		w.copy(counter.slot, either(s.expression(first), s.expression(last)))
	case source.at(0).word() == "array":
		w.storeInto(targets, []value{s.expression(source[1:])})
	case cursor != nil && !source.isQuery():
		w.variables[targets.at(0).last()] = &value{fields: cursor.fields}
	default:
		w.storeInto(targets, w.command(source))
	}
}

func (w *walker) readReturn(rest tokens) {
	result := w.routine.result
	if rest.at(0).word() != "query" {
		if rest = rest.skip("next"); len(rest) > 0 {
			w.store(result, []value{w.scope().expression(rest)})
		}
		return
	}
	// RETURN QUERY converts nothing: the types must be the same.
	outputs := w.command(rest[1:])
	w.store(result, outputs)
	columns := result.fields
	if columns == nil {
		columns = []value{result}
	}
	for i, output := range outputs[:min(len(outputs), len(columns))] {
		if slot := columns[i].slot; slot != nil && slot.narrow && output.bigint != nil {
			w.breaks(output.bigint, fmt.Sprintf("gives %s by RETURN QUERY to its %s, which takes no bigint", output.bigint.label(), slot.what))
		}
	}
}

// cutInto takes PL/pgSQL's "INTO a, b" out of a statement.
func cutInto(statement tokens) (targets, command tokens) {
	for i, t := range statement {
		if t.word() != "into" || vocabulary("insert merge").has(statement.at(i-1).word()) {
			continue
		}
		rest := statement[i+1:].skip("strict")
		end := 1
		for rest.at(end).word() == "," {
			end += 2
		}
		end = min(end, len(rest))
		return rest[:end], slices.Concat(statement[:i], rest[end:])
	}
	return nil, statement
}

func (w *walker) assign(target token, source tokens) {
	w.texts[target.last()] = source
	w.storeInto(tokens{target}, []value{w.scope().expression(source)})
}

// storeInto stores a row in the variables that the targets name.
func (w *walker) storeInto(targets tokens, row []value) {
	var variables []value
	for i, target := range targets.list() {
		name := target.at(0).name
		variable := w.scope().lookUp(name)
		variables = append(variables, variable)
		if variable.slot == nil {
			continue
		}
		var given value
		if i < len(row) {
			given = row[i]
		}
		// What is given the key's own value, as in "NEW.id := OLD.id", is no new key.
		if len(name) == 2 && name[0] == "new" && given.slot != variable.slot {
			w.setNew(variable.slot)
		}
		if v := w.variables[target.at(0).last()]; v != nil && v.slot == variable.slot && given.object() != nil {
			v.members = given.object()
		}
	}
	record := w.variables[targets.at(0).last()]
	switch {
	case len(variables) == 0:
	case len(variables) > 1:
		w.store(value{fields: variables}, row)
	case record != nil && record.slot == nil && record.table == nil: // a record takes the shape of what it is given
		if record.fields = row; len(row) == 1 && row[0].fields != nil {
			record.fields = row[0].expanded()
		}
	default:
		w.store(variables[0], row)
	}
}

// setNew finds a trigger that gives a new row its key, unless it mints that.
func (w *walker) setNew(field *place) {
	k := field.key
	if !w.beforeInsert || k == nil || k.column != field.column || k.table.key != k {
		return
	}
	mints := false
	w.routine.eachWord(func(word string) { mints = mints || word == "next_id" })
	if !mints {
		w.suspect(k, fmt.Sprintf("sets %s itself, so that a new row may get no ID (remove that assignment)", k.label()))
	}
}

// command reads an SQL statement, and returns the row that it gives.
func (w *walker) command(statement tokens) []value {
	s := w.scope()
	switch statement.at(0).word() {
	case "execute":
		return w.execute(statement[1:])
	case "fetch":
		return s.lookUp(statement[len(statement)-1].name).fields
	case "create":
		w.createTable(statement[1:].skip("global local temp temporary unlogged"))
	case "call":
		s.expression(statement[1:])
	default:
		if statement.isQuery() {
			return s.query(statement)
		}
		for _, part := range statement[min(1, len(statement)):].clauses(", when using") { // RAISE, ASSERT, EXIT and the like
			s.expression(part.tokens)
		}
	}
	return nil
}

func (w *walker) createTable(statement tokens) {
	if statement.at(0).word() != "table" {
		return
	}
	statement = statement[1:].skip("if not exists")
	row := value{name: statement.at(0).last()}
	if _, word, source := statement.cut("as"); word != "" {
		row.fields = w.scope().query(source)
	} else {
		for _, line := range statement.at(1).inside.list() {
			name := line.at(0).last()
			row.fields = append(row.fields, variable(w.routine, name, "temporary column "+row.name+"."+name, w.narrowTypes[line.at(1).last()]))
		}
	}
	w.temporary[row.name] = row
}
