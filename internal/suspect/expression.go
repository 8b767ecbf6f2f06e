package suspect

import (
	"fmt"
	"slices"
	"strings"
)

// expression reads an expression, from the operators that bind least to those that bind most.
func (s *scope) expression(e tokens) value {
	if e = e.skip("not distinct variadic"); len(e) == 0 {
		return value{}
	}
	if len(e) == 1 {
		return s.operand(e)
	}
	if parts := e.clauses("and or is like ilike"); len(parts) > 1 {
		for _, part := range parts {
			s.expression(part.tokens)
		}
		return value{}
	}
	if left, operator, right := e.cut("= <> != in @> <@ && < > <= >= between"); operator != "" {
		s.compare(s.expression(left), s.expression(right), vocabulary("= in @> <@ &&").has(operator))
		return value{}
	}
	if parts := e.clauses("+ - * / % || & | # << >> -> ->>"); len(parts) > 1 {
		return s.arithmetic(parts)
	}
	parts := e.clauses("::")
	v := s.operand(parts[0].tokens)
	for _, typeName := range parts[1:] {
		v = s.cast(v, parts[0].tokens, typeName.at(0))
	}
	return v
}

// arithmetic keeps a key through "id + 1", "ids || id" and "to_jsonb(NEW) ->> 'id'". A remainder or a quotient is no key.
func (s *scope) arithmetic(parts []clause) value {
	v := s.expression(parts[0].tokens)
	for i, part := range parts[1:] {
		right := s.expression(part.tokens)
		constant := part.at(0)
		whole := len(part.tokens) == 1 && constant.kind == numberToken && !strings.ContainsAny(constant.text, ".eE")
		switch {
		case part.word == "->>" || part.word == "->":
			v = v.member(constant.text)
		case v.object() != nil && (part.word == "-" || part.word == "||"): // JSON with fewer members, or more
			v = value{from: either(v, right).from, members: v.object()}
		case part.word == "||" && constant.kind != stringToken && parts[i].at(0).kind != stringToken:
			v = value{from: either(v, right).from}
		case len(parts[0].tokens) == 0 && i == 0: // a sign
			v = either(right)
		case whole && (part.word == "+" || part.word == "-" || part.word == "*"):
			v = either(v)
		case whole && part.word != "||":
			v = value{bigint: v.bigint}
		default:
			v = value{}
		}
	}
	return v
}

func (s *scope) cast(v value, operand tokens, typeName token) value {
	if t := s.tableNamed(typeName.name, s.path); t != nil && v.fields != nil {
		row := rowVariable(s.routine, v.name, "cast to "+t.Label, t)
		s.store(row, []value{v})
		return row
	}
	only := operand.at(0)
	constant := len(operand) == 1 && (only.kind == stringToken || only.kind == numberToken || only.word() == "null")
	if constant || !s.narrowTypes[typeName.last()] {
		return value{name: v.name, from: v.from, fields: v.fields, members: v.members}
	}
	cast := variable(s.routine, v.name, "cast to "+typeName.last(), true)
	s.copy(cast.slot, v)
	return cast
}

// operand reads an expression that has no operator.
func (s *scope) operand(e tokens) value {
	first, second := e.at(0), e.at(1)
	switch {
	case first.word() == "case":
		return s.readCase(e[1:])
	case first.word() == "cast" && second.kind == parenToken:
		inner, _, typeName := second.inside.cut("as")
		return s.cast(s.expression(inner), inner, typeName.at(0))
	case first.word() == "array" && second.kind == bracketsToken:
		return either(s.outputs(second.inside)...)
	case first.word() == "row" && second.kind == parenToken:
		return value{fields: s.outputs(second.inside)}
	case first.kind == nameToken && second.kind == parenToken:
		return s.call(first, second.inside)
	case first.last() == "*" && len(first.name) > 1:
		return s.row(first.name[len(first.name)-2])
	case first.kind == nameToken && second.kind == bracketsToken && second.inside.at(0).kind == stringToken: // doc['id']
		return s.lookUp(first.name).member(second.inside[0].text)
	case first.kind == nameToken:
		return s.lookUp(first.name)
	case first.kind != parenToken:
		return value{}
	}
	var row []value
	if first.inside.isQuery() {
		row = s.query(first.inside)
	} else {
		row = s.outputs(first.inside)
	}
	if len(row) != 1 {
		return value{fields: row}
	}
	if second.word() == "." { // (f(x)).id
		field, _ := row[0].field(e.at(2).last())
		return field
	}
	return row[0]
}

func (s *scope) readCase(e tokens) value {
	var results []value
	for _, part := range e.clauses("when then else end") {
		if v := s.expression(part.tokens); part.word == "then" || part.word == "else" {
			results = append(results, v)
		}
	}
	return either(results...)
}

const (
	// These give one of their arguments, or its elements, or an array of them.
	passesAny vocabulary = "coalesce greatest least array_append array_prepend array_cat generate_series"
	// These do so with the first.
	passesFirst vocabulary = "any all some array unnest array_agg array_remove min max nullif abs lag lead first_value last_value any_value"
	// And these give it in another type.
	convertsFirst vocabulary = "to_json to_jsonb row_to_json hstore quote_literal quote_nullable"
)

// call reads a call of a function, and returns its result.
func (s *scope) call(function token, inside tokens) value {
	name := function.last()
	var arguments []value
	var names []string // as in "name => value"
	if inside.isQuery() {
		arguments = s.query(inside)
		names = make([]string, len(arguments))
	} else {
		inside, _, _ = inside.cut("order")
		for _, argument := range inside.list() {
			given := ""
			if arrow := argument.at(1).word(); arrow == "=>" || arrow == ":=" {
				given, argument = argument[0].last(), argument[2:]
			}
			arguments, names = append(arguments, s.expression(argument)), append(names, given)
		}
	}
	var result value
	switch {
	case vocabulary("nextval currval setval lastval").has(name):
		s.useSequence(name, inside)
	case len(arguments) > 0 && passesAny.has(name):
		result = either(arguments...)
	case len(arguments) > 0 && passesFirst.has(name):
		result = either(arguments[0])
	case len(arguments) > 0 && convertsFirst.has(name):
		result = value{from: arguments[0].from, fields: arguments[0].fields, members: arguments[0].members}
	case name == "int4" || name == "int2":
		result = s.cast(either(arguments...), inside, function)
	default:
		return s.pass(s.overloads(function.name, s.path, len(arguments)), arguments, names)
	}
	result.name = name
	return result
}

// pass hands the arguments to the functions that a call may mean, and returns their result.
func (s *scope) pass(overloads []*routine, arguments []value, names []string) value {
	for i, argument := range arguments {
		var narrowOne *routine
		fits := false
		for _, r := range overloads {
			if at := r.input(i, names[i]); at >= 0 && r.inputTypes[at] == narrow {
				narrowOne = r
			} else if at >= 0 && r.inputTypes[at] != "" {
				fits = true
			}
		}
		// The server turns a bigint into an integer when it assigns, but not when it looks for a function.
		if c := argument.bigint; c != nil && narrowOne != nil && !fits {
			s.breaks(c, fmt.Sprintf("passes %s to %s, which takes no bigint", c.label(), narrowOne.described()))
		}
		for _, r := range overloads {
			at := r.input(i, names[i])
			if at >= 0 && r.Own && (!fits || argument.bigint == nil || r.inputTypes[at] != narrow) {
				s.store(*r.inputs[at], []value{argument})
			}
		}
	}
	var results []value
	for _, r := range overloads {
		if r.Own {
			s.routine.callees, results = append(s.routine.callees, r), append(results, r.result)
		}
	}
	if len(results) == 1 {
		return results[0]
	}
	return either(results...)
}

// useSequence finds a call that asks a key's sequence for the key.
func (s *scope) useSequence(function string, arguments tokens) {
	if function == "lastval" {
		if k := s.inserted; k != nil {
			s.suspect(k, fmt.Sprintf("calls lastval(), which does not give an ID of %s", k.label()))
		}
		return
	}
	constants := s.namesIn(arguments)
	if len(constants) == 0 {
		return
	}
	name := constants[0].at(0)
	named := s.tableNamed(name.name, s.path)
	var k *key
	sequence := named
	switch {
	case named == nil && len(s.byName[name.last()]) == 0: // gone with an earlier adoption, if it is called like orders_id_seq
		for stem := strings.TrimSuffix(name.last(), "_seq"); k == nil && strings.Contains(stem, "_"); {
			stem = stem[:strings.LastIndex(stem, "_")]
			if t := s.tableNamed([]string{stem}, s.path); t != nil {
				k = t.key
			}
		}
	case named == nil:
	case named.Kind == "S":
		k = named.key
	case named.key != nil && slices.ContainsFunc(constants[1:], func(c tokens) bool { return strings.EqualFold(c.at(0).last(), named.key.Name) }):
		k, sequence = named.key, named.key.sequence // pg_get_serial_sequence(table, column)
	}
	switch r := s.routine; {
	case sequence != nil && sequence.dropped && r.relation == nil:
		r.breaks = appendNew(r.breaks, fmt.Sprintf("calls %s() on %s, which the migration drops", function, sequence.Label))
	case k != nil:
		s.suspect(k, fmt.Sprintf("calls %s() on the sequence of %s, which gives no IDs", function, k.label()))
	}
}

// namesIn returns the names that some arguments spell. If they take that of a
// trigger's own table, it comes first, with any suffix such as "_id_seq".
func (s *scope) namesIn(arguments tokens) []tokens {
	var texts []string
	own := false
	arguments.walk(func(t token) {
		if t.kind == stringToken {
			texts = append(texts, t.text)
		}
		own = own || s.on != nil && vocabulary("tg_table_name tg_relname tg_relid").has(t.word())
	})
	var names []tokens
	if own {
		names = []tokens{{{kind: nameToken, name: []string{s.on.Schema, s.on.Name}}}}
	}
	for _, text := range texts {
		if own { // leave out the schema, and what only joins or quotes the parts
			text = strings.Trim(formatSpecifier.ReplaceAllString(text[strings.LastIndex(text, ".")+1:], ""), `"`)
		}
		switch {
		case own && len(names) == 1 && strings.HasPrefix(text, "_"):
			names[0][0].name[1] += text
		case !own || text != "":
			names = append(names, lex(text))
		}
	}
	return names
}
