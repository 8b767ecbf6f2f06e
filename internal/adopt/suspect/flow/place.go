package flow

import (
	"fmt"
	"slices"
)

// A place is somewhere that a number can be kept: a column, or a routine's variable, parameter, result or cast.
type place struct {
	column   *column
	routine  *routine
	what     string // in a routine, such as "variable chosen"
	computed bool   // it is any column of a table whose name the routine computes

	narrow bool
	wide   bool    // it is declared as a bigint, in a signature
	bigint *column // it is a bigint because this column, which holds a key, is one
	key    *key    // whose values it holds
	edges  []edge
}

// An edge says that what one place holds, another does too.
type edge struct {
	to     *place
	by     *routine
	joined bool // the two are compared, and nothing is copied
}

// A value is what is known of an expression.
type value struct {
	name   string
	from   []*place // the places whose numbers it passes on
	bigint *column  // see place.bigint
	slot   *place   // where an assignment to it goes

	members []value // of a JSON object that is kept in a variable

	fields []value // of a row
	table  *table  // whose row type it has
	star   *table  // the table whose * it was expanded from, or nil
	listed bool    // it stands in a list of VALUES
}

func (p *place) value(name string) value {
	return value{name: name, from: []*place{p}, bigint: p.bigint, slot: p}
}

func variable(r *routine, name, what string, isNarrow bool) value {
	return (&place{routine: r, what: what, narrow: isNarrow}).value(name)
}

// variableLike is a variable of a column's type. It is widened with the column, if that is a table's.
func (g *graph) variableLike(r *routine, name, what string, c *column) value {
	like := g.placeOf(c)
	p := &place{routine: r, what: what, narrow: like.narrow && c.Table.Kind == "c", bigint: like.bigint}
	like.edges = append(like.edges, edge{to: p, by: r})
	return p.value(name)
}

func (g *graph) rowVariable(r *routine, name, what string, t *table) value {
	row := value{name: name, table: t}
	for _, c := range t.Columns {
		row.fields = append(row.fields, g.variableLike(r, c.Name, fmt.Sprintf("field %s of %s", c.Name, what), c))
	}
	return row
}

// rowOf is a table's row, whose fields are the columns themselves.
func (g *graph) rowOf(t *table, name string) value {
	row := value{name: name, table: t}
	for _, c := range t.Columns {
		row.fields = append(row.fields, g.placeOf(c).value(c.Name))
	}
	return row
}

func (v value) field(name string) (value, bool) {
	for _, field := range v.fields {
		if field.name == name {
			field.star = nil
			return field, true
		}
	}
	return value{}, false
}

// object returns the members of a value that is a row turned into JSON.
func (v value) object() []value {
	if v.members != nil {
		return v.members
	}
	return v.fields
}

// member is what "v ->> 'name'" gives.
func (v value) member(name string) value {
	field, _ := value{fields: v.object()}.field(name)
	return value{from: field.from}
}

// anyMember is a field or member of v whose name is computed.
func (v value) anyMember() value { return value{from: either(v.object()...).from} }

// expanded returns a row's fields, as row.* gives them.
func (v value) expanded() []value {
	fields := slices.Clone(v.fields)
	for i := range fields {
		if v.table != nil {
			fields[i].star = v.table
		}
	}
	return fields
}

// either is a value that may be any of the given ones, as the result of coalesce is.
func either(values ...value) value {
	var all value
	seen := map[*place]bool{}
	for _, v := range values {
		for _, p := range v.from {
			if !seen[p] {
				seen[p], all.from = true, append(all.from, p)
			}
		}
		if all.bigint == nil {
			all.bigint = v.bigint
		}
		if all.members == nil {
			all.members = v.members
		}
		if all.fields == nil {
			all.fields, all.table = v.fields, v.table
		}
	}
	return all
}
