package flow

import (
	"fmt"
	"slices"

	"github.com/pgsnow/pgsnow/internal/adopt/suspect/schema"
	"github.com/pgsnow/pgsnow/internal/sqltext"
)

// A walker reads one routine's body, and makes the edges.
type walker struct {
	*graph
	routine      *routine
	on           *table   // whose rows NEW and OLD are
	beforeInsert bool     // the routine runs as a BEFORE INSERT trigger
	path         []string // where a name without a schema is looked for
	variables    map[string]*value
	temporary    map[string]value  // temporary and transition tables
	texts        map[string]tokens // what was last assigned to a variable, in case EXECUTE runs it
	depth        int               // of the expressions and queries that are being read
	inserted     *key              // of the table that it last inserted into
}

// descend reports whether there is room to read one level deeper. If so, the caller ends with ascend.
// Parentheses are limited already, but a chain such as "a = b = c" nests without any.
func (w *walker) descend() bool {
	if w.depth >= 5*sqltext.MaxDepth {
		w.routine.tooDeep = true
		return false
	}
	w.depth++
	return true
}

func (w *walker) ascend() { w.depth-- }

// readRoutine reads a trigger's function once for each table, since NEW and OLD differ.
func (g *graph) readRoutine(r *routine) {
	if r.Language != "sql" && r.Language != "plpgsql" {
		return
	}
	if len(r.triggers) == 0 {
		g.walker(r, r.relation).read()
	}
	for _, trigger := range r.triggers {
		t := g.ByOID[trigger.Relation]
		w := g.walker(r, t)
		w.beforeInsert = trigger.BeforeInsert
		for _, name := range trigger.Transitions {
			w.temporary[name] = g.rowOf(t, name)
		}
		w.read()
	}
}

func (g *graph) walker(r *routine, on *table) *walker {
	w := &walker{graph: g, routine: r, on: on, variables: map[string]*value{}, temporary: map[string]value{}, texts: map[string]tokens{}}
	for _, item := range lex(r.Path).List() {
		w.path = append(w.path, item.At(0).Last())
	}
	w.path = append(w.path, r.Schema)
	if on != nil {
		w.path = append(w.path, on.Schema)
		for _, name := range []string{"new", "old"} {
			w.variables[name] = new(g.rowOf(on, name))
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
		definition, _, _ := r.body.Cut(";")
		for i, output := range s.query(definition) {
			if i < len(r.relation.Columns) {
				p := w.placeOf(r.relation.Columns[i])
				p.bigint = output.bigint
				w.copy(p, output)
			}
		}
	case r.Kind == "policy":
		s.rows = []value{w.rowOf(r.relation, r.relation.Name)}
		s.expression(r.body)
	case r.Kind == "rule":
		_, _, actions := r.body.Cut("do")
		if actions = actions.Skip("instead also"); actions.At(0).Kind == sqltext.Parens {
			actions = actions[0].Inside
		}
		for _, action := range actions.Statements() {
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
	for _, statement := range w.routine.body.Skip("begin atomic").Statements() {
		switch statement[0].Word() {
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
	for _, statement := range w.routine.body.Statements() {
		for len(statement) > 0 {
			switch word := statement[0].Word(); {
			case word == "<<" || word == "#": // <<label>>, or #option value
				statement = statement.From(3)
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
	name := line[0].Last()
	definition, _, initial := line[1:].Skip("constant").Cut(":= = default for")
	typeName, what := definition.At(0), "variable "+name
	var v value
	switch t := w.TableNamed(typeName.Name, w.path); {
	case typeName.Word() == "alias":
		if original := w.variables[initial.At(0).Last()]; original != nil {
			w.variables[name] = original
		}
		return
	case initial.IsQuery() && slices.ContainsFunc(definition, func(t token) bool { return t.Word() == "cursor" }):
		for _, parameter := range definition.At(len(definition) - 1).Inside.List() {
			if len(parameter) > 0 {
				w.declare(parameter)
			}
		}
		w.variables[name] = &value{name: name, fields: w.scope().query(initial)}
		return
	case definition.At(2).Word() == "type":
		v = w.variableTyped(name, what, typeName.Name)
	case typeName.Word() == "record" || typeName.Word() == "refcursor":
		v = value{name: name}
	case t != nil && (definition.At(2).Word() == "rowtype" || !w.NarrowTypes[typeName.Last()]):
		v = w.rowVariable(w.routine, name, what, t)
	default:
		v = variable(w.routine, name, what, w.NarrowTypes[typeName.Last()])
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
	if t := w.TableNamed(like[:len(like)-1], w.path); t != nil && t.Column(like[len(like)-1]) != nil {
		return w.variableLike(w.routine, name, what, t.Column(like[len(like)-1]))
	}
	other := w.scope().lookUp(like)
	return variable(w.routine, name, what, other.slot != nil && other.slot.narrow && other.slot.column == nil)
}

// step reads the start of a PL/pgSQL statement, such as "IF condition THEN", and returns the rest.
func (w *walker) step(statement tokens) tokens {
	s, rest := w.scope(), statement[1:]
	switch statement[0].Word() {
	case "else", "loop", "exception":
		return rest
	case "if", "elsif", "elseif", "when", "while":
		condition, _, body := rest.Cut("then loop")
		s.expression(condition)
		return body
	case "case":
		subject, _, branches := rest.Cut("when")
		s.expression(subject)
		_, _, body := branches.Cut("then")
		return body
	case "for", "foreach":
		head, _, body := rest.Cut("loop")
		targets, _, source := head.Cut("in")
		w.loop(targets, source)
		return body
	case "return":
		w.readReturn(rest)
	case "perform":
		s.query(append(tokens{{Kind: sqltext.Name, Text: "select"}}, rest...))
	case "open":
		if _, word, source := rest.Cut("for"); word != "" {
			w.variables[rest[0].Last()] = &value{fields: w.command(source)}
		}
	case "end":
	default:
		target := rest
		for target.At(0).Kind == sqltext.Brackets {
			target = target[1:]
		}
		if word := target.At(0).Word(); word == ":=" || word == "=" {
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
	first, dots, last := source.Skip("reverse").Cut("..")
	switch cursor := w.variables[source.At(0).Last()]; {
	case dots != "": // such a loop declares an integer of its own
		last, _, _ = last.Cut("by")
		counter := variable(w.routine, targets.At(0).Last(), "loop variable "+targets.At(0).Last(), true)
		w.variables[counter.name] = &counter
		w.copy(counter.slot, either(s.expression(first), s.expression(last)))
	case source.At(0).Word() == "array":
		w.storeInto(targets, []value{s.expression(source[1:])})
	case cursor != nil && !source.IsQuery():
		w.variables[targets.At(0).Last()] = &value{fields: cursor.fields}
	default:
		w.storeInto(targets, w.command(source))
	}
}

func (w *walker) readReturn(rest tokens) {
	result := w.routine.result
	if rest.At(0).Word() != "query" {
		if rest = rest.Skip("next"); len(rest) > 0 {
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
		switch slot, c := columns[i].slot, output.bigint; {
		case slot == nil || c == nil:
		case slot.narrow:
			w.breaks(c, fmt.Sprintf("gives %s by RETURN QUERY to its %s, which takes no bigint (make that a bigint, and add ::bigint in the query too)", c.Label(), slot.what))
		case slot.wide && c.Widened && !w.routine.Ignored:
			w.routine.verdict.Add(schema.Possible, nil, fmt.Sprintf("gives %s by RETURN QUERY to its bigint %s, "+
				"and so fails before the migration and after its Down (add ::bigint in the query)", c.Label(), slot.what))
		}
	}
}

// cutInto takes PL/pgSQL's "INTO a, b" out of a statement.
func cutInto(statement tokens) (targets, command tokens) {
	for i, t := range statement {
		if t.Word() != "into" || vocabulary("insert merge").Has(statement.At(i-1).Word()) {
			continue
		}
		rest := statement[i+1:].Skip("strict")
		end := 1
		for rest.At(end).Word() == "," {
			end += 2
		}
		end = min(end, len(rest))
		return rest[:end], slices.Concat(statement[:i], rest[end:])
	}
	return nil, statement
}

func (w *walker) assign(target token, source tokens) {
	w.texts[target.Last()] = source
	w.storeInto(tokens{target}, []value{w.scope().expression(source)})
}

// storeInto stores a row in the variables that the targets name.
func (w *walker) storeInto(targets tokens, row []value) {
	var variables []value
	for i, target := range targets.List() {
		name := target.At(0).Name
		variable := w.scope().lookUp(name)
		variables = append(variables, variable)
		if variable.slot == nil {
			continue
		}
		var given value
		if i < len(row) {
			given = row[i]
		}
		// "NEW.id := OLD.id" keeps the row's key, so it does not count as setting a new one.
		if len(name) == 2 && name[0] == "new" && given.slot != variable.slot {
			w.setNew(variable.slot)
		}
		if v := w.variables[target.At(0).Last()]; v != nil && v.slot == variable.slot && given.object() != nil {
			v.members = given.object()
		}
	}
	record := w.variables[targets.At(0).Last()]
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
	if !w.beforeInsert || k == nil || k.Column != field.column || k.Table.Key != k {
		return
	}
	mints := false
	w.routine.eachWord(func(word string) { mints = mints || word == "next_id" })
	if !mints {
		w.suspect(k, fmt.Sprintf("sets %s itself, so that a new row may get no ID (remove that assignment)", k.Label()))
	}
}

// command reads an SQL statement, and returns the row that it gives.
func (w *walker) command(statement tokens) []value {
	s := w.scope()
	switch statement.At(0).Word() {
	case "execute":
		return w.execute(statement[1:])
	case "fetch":
		return s.lookUp(statement[len(statement)-1].Name).fields
	case "create":
		w.createTable(statement[1:].Skip("global local temp temporary unlogged"))
	case "call":
		s.expression(statement[1:])
	default:
		if statement.IsQuery() {
			return s.query(statement)
		}
		for _, part := range statement[min(1, len(statement)):].Clauses(", when using") { // RAISE, ASSERT, EXIT and the like
			s.expression(part.Tokens)
		}
	}
	return nil
}

func (w *walker) createTable(statement tokens) {
	if statement.At(0).Word() != "table" {
		return
	}
	statement = statement[1:].Skip("if not exists")
	row := value{name: statement.At(0).Last()}
	if _, word, source := statement.Cut("as"); word != "" {
		row.fields = w.scope().query(source)
	} else {
		for _, line := range statement.At(1).Inside.List() {
			name := line.At(0).Last()
			row.fields = append(row.fields, variable(w.routine, name, "temporary column "+row.name+"."+name, w.NarrowTypes[line.At(1).Last()]))
		}
	}
	w.temporary[row.name] = row
}
