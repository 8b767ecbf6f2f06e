package flow

import (
	"slices"
	"strings"

	"github.com/pgsnow/pgsnow/internal/adopt/suspect/schema"
	"github.com/pgsnow/pgsnow/internal/sqltext"
)

// triggered returns the routines that some trigger runs, directly or not, each with such a trigger's table.
func (g *graph) triggered() map[*routine]*table {
	on := map[*routine]*table{}
	var queue []*routine
	for _, r := range g.routines {
		if len(r.triggers) > 0 {
			on[r], queue = g.ByOID[r.triggers[0].Relation], append(queue, r)
		}
	}
	for ; len(queue) > 0; queue = queue[1:] {
		for _, callee := range queue[0].callees {
			if on[callee] == nil {
				on[callee], queue = on[queue[0]], append(queue, callee)
			}
		}
	}
	return on
}

// markReachable names the other functions that a key may come to, and that use a narrow integer for something.
func (g *graph) markReachable() {
	holds := func(t *table) bool {
		return slices.ContainsFunc(t.Columns, func(c *column) bool { return c.Key != nil && !c.Key.Guessed })
	}
	holders := map[string]*table{} // by a word of their name, to be found in strings and other languages too
	for _, t := range g.Tables {
		if holds(t) {
			holders[strings.ToLower(t.Name)] = t
		}
	}
	how := map[*routine]string{}
	var queue []*routine
	reach := func(r *routine, why string) {
		if how[r] == "" {
			how[r], queue = why, append(queue, r)
		}
	}
	for _, r := range g.routines {
		for _, trigger := range r.triggers {
			if t := g.ByOID[trigger.Relation]; holds(t) {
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
		case r.relation != nil || r.Ignored || strings.HasSuffix(r.Name, "_add_partitions"): // pgsnow sql partitions writes that function
		case r.Language != "sql" && r.Language != "plpgsql":
			g.Skip(r.Label, "they are not written in SQL or PL/pgSQL")
			fallthrough
		case r.verdict.Grade == 0 && r.breaks == nil:
			if g.usesNarrow(r) {
				r.verdict.Add(schema.Possible, nil, how[r]+", and uses a narrow integer")
			}
		}
	}
}

// eachWord visits the names in the routine's body, and the words of its strings, which may be SQL.
func (r *routine) eachWord(visit func(string)) {
	r.body.Walk(func(t token) {
		for _, part := range t.Name {
			visit(strings.ToLower(part))
		}
		if t.Kind == sqltext.String {
			for word := range strings.FieldsFuncSeq(t.Text, func(r rune) bool { return !sqltext.IsNameRune(r) }) {
				visit(strings.ToLower(word))
			}
		}
	})
}

func (g *graph) usesNarrow(r *routine) bool {
	uses := g.Types[r.Returns].Width == schema.Narrow || slices.ContainsFunc(r.Types, func(oid uint32) bool { return g.Types[oid].Width == schema.Narrow })
	r.eachWord(func(word string) { uses = uses || g.NarrowTypes[word] })
	return uses
}
