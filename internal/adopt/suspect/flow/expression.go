package flow

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pgsnow/pgsnow/internal/adopt/suspect/schema"
	"github.com/pgsnow/pgsnow/internal/sqltext"
)

// expression reads an expression, from the operators that bind least to those that bind most.
func (s *scope) expression(e tokens) value {
	if e = e.Skip("not distinct variadic"); len(e) == 0 || !s.descend() {
		return value{}
	}
	defer s.ascend()
	if len(e) == 1 {
		return s.operand(e)
	}
	if parts := e.Clauses("and or is like ilike"); len(parts) > 1 {
		for _, part := range parts {
			s.expression(part.Tokens)
		}
		return value{}
	}
	if left, operator, right := e.Cut("= <> != in @> <@ && < > <= >= between"); operator != "" {
		s.compare(s.expression(left), s.expression(right), vocabulary("= in @> <@ &&").Has(operator))
		return value{}
	}
	if parts := e.Clauses("+ - * / % || & | # << >> -> ->>"); len(parts) > 1 {
		return s.arithmetic(parts)
	}
	parts := e.Clauses("::")
	v := s.operand(parts[0].Tokens)
	for _, typeName := range parts[1:] {
		v = s.cast(v, parts[0].Tokens, typeName.At(0))
	}
	return v
}

// arithmetic keeps a key through "id + 1", "ids || id" and "to_jsonb(NEW) ->> 'id'". A remainder or a quotient is no key.
func (s *scope) arithmetic(parts []clause) value {
	v := s.expression(parts[0].Tokens)
	for i, part := range parts[1:] {
		right := s.expression(part.Tokens)
		constant := part.At(0)
		whole := len(part.Tokens) == 1 && constant.Kind == sqltext.Number && !strings.ContainsAny(constant.Text, ".eE")
		switch {
		case (part.Word == "->>" || part.Word == "->") && constant.Kind == sqltext.Name:
			v = v.anyMember()
		case part.Word == "->>" || part.Word == "->":
			v = v.member(constant.Text)
		case v.object() != nil && (part.Word == "-" || part.Word == "||"): // JSON with fewer members, or more
			v = value{from: either(v, right).from, members: v.object()}
		case part.Word == "||" && constant.Kind != sqltext.String && parts[i].At(0).Kind != sqltext.String:
			v = value{from: either(v, right).from}
		case len(parts[0].Tokens) == 0 && i == 0: // a sign
			v = either(right)
		case whole && (part.Word == "+" || part.Word == "-" || part.Word == "*"):
			v = either(v)
		case whole && part.Word != "||":
			v = value{bigint: v.bigint}
		default:
			v = value{}
		}
	}
	return v
}

func (s *scope) cast(v value, operand tokens, typeName token) value {
	if t := s.TableNamed(typeName.Name, s.path); t != nil && v.fields != nil {
		row := s.rowVariable(s.routine, v.name, "cast to "+t.Label, t)
		s.store(row, []value{v})
		return row
	}
	only := operand.At(0)
	constant := len(operand) == 1 && (only.Kind == sqltext.String || only.Kind == sqltext.Number || only.Word() == "null")
	if constant || !s.NarrowTypes[typeName.Last()] {
		return value{name: v.name, from: v.from, fields: v.fields, members: v.members}
	}
	cast := variable(s.routine, v.name, "cast to "+typeName.Last(), true)
	s.copy(cast.slot, v)
	return cast
}

// operand reads an expression that has no operator.
func (s *scope) operand(e tokens) value {
	first, second := e.At(0), e.At(1)
	switch {
	case first.Word() == "case":
		return s.readCase(e[1:])
	case first.Word() == "cast" && second.Kind == sqltext.Parens:
		inner, _, typeName := second.Inside.Cut("as")
		return s.cast(s.expression(inner), inner, typeName.At(0))
	case first.Word() == "array" && second.Kind == sqltext.Brackets:
		return either(s.outputs(second.Inside)...)
	case first.Word() == "row" && second.Kind == sqltext.Parens:
		return value{fields: s.outputs(second.Inside)}
	case first.Kind == sqltext.Name && second.Kind == sqltext.Parens:
		return s.call(first, second.Inside)
	case first.Last() == "*" && len(first.Name) > 1:
		return s.row(first.Name[len(first.Name)-2])
	case first.Kind == sqltext.Name && second.Kind == sqltext.Brackets && second.Inside.At(0).Kind == sqltext.String: // doc['id']
		return s.lookUp(first.Name).member(second.Inside[0].Text)
	case first.Kind == sqltext.Name:
		return s.lookUp(first.Name)
	case first.Kind != sqltext.Parens:
		return value{}
	}
	var row []value
	if first.Inside.IsQuery() {
		row = s.query(first.Inside)
	} else {
		row = s.outputs(first.Inside)
	}
	if len(row) != 1 {
		return value{fields: row}
	}
	if second.Word() == "." { // (f(x)).id
		field, _ := row[0].field(e.At(2).Last())
		return field
	}
	return row[0]
}

func (s *scope) readCase(e tokens) value {
	var results []value
	for _, part := range e.Clauses("when then else end") {
		if v := s.expression(part.Tokens); part.Word == "then" || part.Word == "else" {
			results = append(results, v)
		}
	}
	return either(results...)
}

const (
	// The result of these functions holds the values of any of their arguments.
	passesAny vocabulary = "coalesce greatest least array_append array_prepend array_cat generate_series"
	// The result of these holds the values of their first argument.
	passesFirst vocabulary = "any all some array unnest array_agg array_remove min max nullif abs lag lead first_value last_value any_value"
	// These return their first argument in another type, such as JSON.
	convertsFirst vocabulary = "to_json to_jsonb row_to_json hstore quote_literal quote_nullable"
)

// call reads a call of a function, and returns its result.
func (s *scope) call(function token, inside tokens) value {
	name := function.Last()
	var arguments []value
	var names []string // as in "name => value"
	if inside.IsQuery() {
		arguments = s.query(inside)
		names = make([]string, len(arguments))
	} else {
		inside, _, _ = inside.Cut("order")
		for _, argument := range inside.List() {
			given := ""
			if arrow := argument.At(1).Word(); arrow == "=>" || arrow == ":=" {
				given, argument = argument[0].Last(), argument[2:]
			}
			arguments, names = append(arguments, s.expression(argument)), append(names, given)
		}
	}
	var result value
	switch {
	case vocabulary("nextval currval setval lastval").Has(name):
		s.useSequence(name, inside)
	case len(arguments) > 0 && passesAny.Has(name):
		result = either(arguments...)
	case len(arguments) > 0 && passesFirst.Has(name):
		result = either(arguments[0])
	case len(arguments) > 0 && convertsFirst.Has(name):
		result = value{from: arguments[0].from, fields: arguments[0].fields, members: arguments[0].members}
	case name == "int4" || name == "int2":
		result = s.cast(either(arguments...), inside, function)
	default:
		return s.pass(s.overloads(function.Name, s.path, len(arguments)), arguments, names)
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
			if at := r.input(i, names[i]); at >= 0 && r.inputTypes[at] == schema.Narrow {
				narrowOne = r
			} else if at >= 0 && r.inputTypes[at] != "" {
				fits = true
			}
		}
		// The server turns a bigint into an integer when it assigns, but not when it looks for a function.
		if c := argument.bigint; c != nil && narrowOne != nil && !fits {
			s.breaks(c, fmt.Sprintf("passes %s to %s, which takes no bigint", c.Label(), narrowOne.described()))
		}
		for _, r := range overloads {
			at := r.input(i, names[i])
			if at >= 0 && r.Own && (!fits || argument.bigint == nil || r.inputTypes[at] != schema.Narrow) {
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
			s.suspect(k, fmt.Sprintf("calls lastval(), which does not give an ID of %s", k.Label()))
		}
		return
	}
	constants := s.namesIn(arguments)
	if len(constants) == 0 {
		return
	}
	name := constants[0].At(0)
	named := s.TableNamed(name.Name, s.path)
	var k *key
	sequence := named
	switch {
	case named == nil && len(s.ByName[name.Last()]) == 0: // an earlier adoption may have dropped it, so find its table from a name like orders_id_seq
		for stem := strings.TrimSuffix(name.Last(), "_seq"); k == nil && strings.Contains(stem, "_"); {
			stem = stem[:strings.LastIndex(stem, "_")]
			if t := s.TableNamed([]string{stem}, s.path); t != nil {
				k = t.Key
			}
		}
	case named == nil:
	case named.Kind == "S":
		k = named.Key
	case named.Key != nil && slices.ContainsFunc(constants[1:], func(c tokens) bool { return strings.EqualFold(c.At(0).Last(), named.Key.Name) }):
		k, sequence = named.Key, named.Key.Sequence // pg_get_serial_sequence(table, column)
	}
	switch r := s.routine; {
	case sequence != nil && sequence.Dropped && r.relation == nil:
		r.breaks = appendNew(r.breaks, fmt.Sprintf("calls %s() on %s, which the migration drops", function, sequence.Label))
	case k != nil:
		s.suspect(k, fmt.Sprintf("calls %s() on the sequence of %s, which gives no IDs", function, k.Label()))
	}
}

// namesIn returns the names in the string constants of a call's arguments. If the arguments use
// TG_TABLE_NAME, the trigger's table comes first, with any suffix that they append, such as "_id_seq".
func (s *scope) namesIn(arguments tokens) []tokens {
	var texts []string
	own := false
	arguments.Walk(func(t token) {
		if t.Kind == sqltext.String {
			texts = append(texts, t.Text)
		}
		own = own || s.on != nil && vocabulary("tg_table_name tg_relname tg_relid").Has(t.Word())
	})
	var names []tokens
	if own {
		names = []tokens{{{Kind: sqltext.Name, Name: []string{s.on.Schema, s.on.Name}}}}
	}
	for _, text := range texts {
		if own { // leave out the schema, and what only joins or quotes the parts
			text = strings.Trim(formatSpecifier.ReplaceAllString(text[strings.LastIndex(text, ".")+1:], ""), `"`)
		}
		switch {
		case own && len(names) == 1 && strings.HasPrefix(text, "_"):
			names[0][0].Name[1] += text
		case !own || text != "":
			names = append(names, lex(text))
		}
	}
	return names
}
