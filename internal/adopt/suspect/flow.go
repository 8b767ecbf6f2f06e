package suspect

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pgsnow/pgsnow/internal/sqltext"
)

// The search through routines has two steps. First each body is read once, and
// every assignment, comparison and call in it becomes an edge between two places.
// Then the keys spread along the edges, and each narrow place that they reach is
// evidence. The reading is no parser: what it does not understand makes no edge,
// and is left to markReachable.

// A place is somewhere that a number can be kept: a column, or a routine's variable, parameter, result or cast.
type place struct {
	column   *column
	routine  *routine
	what     string // in a routine, such as "variable chosen"
	computed bool   // it is any column of a table whose name the routine computes

	narrow bool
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
	bigint *column  // as in place
	slot   *place   // where an assignment to it goes

	members []value // of a JSON object that is kept in a variable

	fields []value // of a row
	table  *table  // whose row type it has
	star   *table  // it came of expanding this table's *
	listed bool    // it stands in a list of VALUES
}

func (p *place) value(name string) value {
	return value{name: name, from: []*place{p}, bigint: p.bigint, slot: p}
}

func variable(r *routine, name, what string, isNarrow bool) value {
	return (&place{routine: r, what: what, narrow: isNarrow}).value(name)
}

// variableLike is a variable of a column's type. It is widened with the column, if that is a table's.
func variableLike(r *routine, name, what string, c *column) value {
	p := &place{routine: r, what: what, narrow: c.place.narrow && c.table.Kind == "c", bigint: c.place.bigint}
	c.place.edges = append(c.place.edges, edge{to: p, by: r})
	return p.value(name)
}

func rowVariable(r *routine, name, what string, t *table) value {
	row := value{name: name, table: t}
	for _, c := range t.columns {
		row.fields = append(row.fields, variableLike(r, c.Name, fmt.Sprintf("field %s of %s", c.Name, what), c))
	}
	return row
}

// rowOf is a table's row, whose fields are the columns themselves.
func rowOf(t *table, name string) value {
	row := value{name: name, table: t}
	for _, c := range t.columns {
		row.fields = append(row.fields, c.place.value(c.Name))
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

// followFlows reads every routine, and spreads the keys from the columns that are known or likely to hold them.
func (f *finder) followFlows() {
	for _, r := range f.routines {
		f.readRoutine(r)
	}
	var queue []*place
	for _, c := range f.columns {
		if c.place.key == nil && c.verdict.grade >= likely {
			c.place.key = c.verdict.key
			if c.place.key == nil {
				c.place.key = &key{column: c}
			}
		}
		if k := c.place.key; k != nil && !k.guessed {
			queue = append(queue, &c.place)
		}
	}
	for ; len(queue) > 0; queue = queue[1:] {
		from := queue[0]
		for _, e := range from.edges {
			if e.carries(from.key) && e.to.key == nil {
				e.to.key, queue = from.key, append(queue, e.to)
			}
		}
		if from.column == nil {
			continue
		}
		for _, referrer := range from.column.referrers {
			if referrer.place.key == nil {
				referrer.place.key, queue = from.key, append(queue, &referrer.place)
				if referrer.place.narrow {
					referrer.verdict.add(likely, from.key, "refers to "+from.column.label()+", which is likely to hold keys")
				}
			}
		}
	}
	f.markReachable()
}

// carries reports whether the key goes along the edge, and records the evidence if it ends in a narrow place.
func (e edge) carries(k *key) bool {
	c, r := e.to.column, e.to.routine
	switch {
	case e.to.computed:
		if !r.Ignored {
			r.verdict.add(possible, k, fmt.Sprintf("writes %s into a table whose name it computes, and whose column may be narrow", k.label()))
		}
		return false
	case c == nil && e.to.narrow && r.Own && !r.Ignored:
		r.verdict.add(likely, k, fmt.Sprintf("takes %s into its narrow %s", k.label(), e.to.what))
	case c == nil:
		return r.Own
	case !c.table.stores(): // a view's column shows what its query gives
		return !e.joined
	case c.Ignored || c == k.column, e.joined && (len(c.targets) > 0 || c.sequence != nil || c.primary):
		return false
	case !e.to.narrow || c.place.key != nil && c.place.key.column == c:
	case e.joined:
		c.verdict.add(likely, k, fmt.Sprintf("is compared with %s in %s", k.label(), e.by.described()))
	default:
		c.verdict.add(likely, k, fmt.Sprintf("gets a copy of %s from %s", k.label(), e.by.described()))
	}
	return true
}

// markReachable names the other functions that a key may come to, and that use a narrow integer for something.
func (f *finder) markReachable() {
	holds := func(t *table) bool {
		return slices.ContainsFunc(t.columns, func(c *column) bool { return c.place.key != nil && !c.place.key.guessed })
	}
	holders := map[string]*table{} // by a word of their name, to be found in strings and other languages too
	for _, t := range f.tables {
		if holds(t) {
			holders[alias(t.Name)] = t
		}
	}
	how := map[*routine]string{}
	var queue []*routine
	reach := func(r *routine, why string) {
		if how[r] == "" {
			how[r], queue = why, append(queue, r)
		}
	}
	for _, r := range f.routines {
		for _, trigger := range r.triggers {
			if t := f.byOID[trigger.Relation]; holds(t) {
				reach(r, "is a trigger of "+t.Label)
			}
		}
		r.eachWord(func(word string) {
			if t := holders[word]; t != nil {
				reach(r, "mentions "+t.Label)
			}
		})
	}
	for ; len(queue) > 0; queue = queue[1:] {
		r := queue[0]
		for _, callee := range r.callees {
			reach(callee, "is called by "+r.described())
		}
		switch {
		case r.relation != nil || r.Ignored || strings.HasSuffix(r.Name, "_add_partitions"): // the last is ours
		case r.Language != "sql" && r.Language != "plpgsql":
			f.skip(r.Label, "they are not written in SQL or PL/pgSQL")
			fallthrough
		case r.verdict.grade == 0 && r.breaks == nil:
			if f.usesNarrow(r) {
				r.verdict.add(possible, nil, how[r]+", and uses a narrow integer")
			}
		}
	}
}

// eachWord visits the names in the routine's body, and the words of its strings, which may be SQL.
func (r *routine) eachWord(visit func(string)) {
	r.body.Walk(func(t token) {
		for _, part := range t.Name {
			visit(alias(part))
		}
		if t.Kind == sqltext.String {
			for word := range strings.FieldsFuncSeq(t.Text, func(r rune) bool { return !sqltext.IsNameRune(r) }) {
				visit(alias(word))
			}
		}
	})
}

func (f *finder) usesNarrow(r *routine) bool {
	uses := f.types[r.Returns].Width == narrow || slices.ContainsFunc(r.Types, func(oid uint32) bool { return f.types[oid].Width == narrow })
	r.eachWord(func(word string) { uses = uses || f.narrowTypes[word] })
	return uses
}
