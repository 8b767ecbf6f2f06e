// Package flow follows keys through functions, views, rules and policies.
//
// It takes two steps. First each body is read once, and every assignment, comparison
// and call in it becomes an edge between two places. Then the keys spread along the
// edges, and each narrow place that they reach is evidence. The reader does not know all
// of SQL. What it does not understand makes no edge, so markReachable then lists, as
// possible, every other function that mentions a table with keys and uses a narrow integer.
package flow

import (
	"cmp"
	"context"
	"embed"
	"fmt"

	"github.com/pgsnow/pgsnow/internal/adopt/suspect/schema"
)

//go:embed queries
var queries embed.FS

type (
	table  = schema.Table
	column = schema.Column
	key    = schema.Key
)

// A Routine is a function, procedure, view, rule or policy of the user's, with what was found in it.
type Routine struct {
	Schema, Name string
	Kind, Label  string
	Verdict      schema.Verdict
	Trigger      *schema.Table // a table whose trigger runs it, directly or not; else nil
	Breaks       []string      // why it is certain to fail after the migration
	Positions    []Position
}

// A Position is a use of a table's columns by their order, which an online migration changes.
type Position struct {
	Table uint32
	Why   string
}

// Follow reads the user's routines and returns them. It adds to the verdict of each
// narrow column that they pass a key to, and sets that column's Key.
func Follow(ctx context.Context, s *schema.Schema) ([]Routine, error) {
	g := &graph{Schema: s, places: map[*column]*place{}}
	if err := g.loadRoutines(ctx); err != nil {
		return nil, err
	}
	for _, r := range g.routines {
		if g.readRoutine(r); r.tooDeep {
			g.Skip(r.Label, "their expressions nest too deeply")
		}
	}
	g.spread()
	for c, p := range g.places {
		c.Key = p.key
	}
	g.markReachable()
	triggered := g.triggered()
	found := make([]Routine, len(g.routines))
	for i, r := range g.routines {
		found[i] = Routine{r.Schema, r.Name, r.Kind, r.Label, r.verdict, triggered[r], r.breaks, r.positions}
	}
	return found, nil
}

// A graph is the places of one database.
type graph struct {
	*schema.Schema
	places   map[*column]*place
	routines []*routine // the user's own
	callable map[string][]*routine
}

func (g *graph) placeOf(c *column) *place {
	p := g.places[c]
	if p == nil {
		p = &place{column: c, narrow: c.Narrow(), key: c.Key}
		if c.Key != nil && (c.Widened || c.Numeric.Width == schema.Bigint) {
			p.bigint = c
		}
		g.places[c] = p
	}
	return p
}

// spread passes the keys along the edges, from the columns that are known or likely to hold them.
func (g *graph) spread() {
	var queue []*place
	for _, c := range g.Columns {
		p := g.placeOf(c)
		if p.key == nil && c.Verdict.Grade >= schema.Likely && !c.RuledOut {
			p.key = cmp.Or(c.Verdict.Key, &key{Column: c})
		}
		if p.key != nil && !p.key.Guessed {
			queue = append(queue, p)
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
		for _, referrer := range from.column.Referrers {
			if p := g.placeOf(referrer); p.key == nil {
				p.key, queue = from.key, append(queue, p)
				if p.narrow {
					referrer.Verdict.Add(schema.Likely, from.key, "refers to "+from.column.Label()+", which is likely to hold keys")
				}
			}
		}
	}
}

// carries reports whether the key goes along the edge, and records the evidence if it ends in a narrow place.
func (e edge) carries(k *key) bool {
	c, r := e.to.column, e.to.routine
	switch {
	case e.to.computed:
		if !r.Ignored {
			r.verdict.Add(schema.Possible, k, fmt.Sprintf("writes %s into a table whose name it computes, and whose column may be narrow", k.Label()))
		}
		return false
	case c == nil && e.to.narrow && r.Own && !r.Ignored:
		r.verdict.Add(schema.Likely, k, fmt.Sprintf("takes %s into its narrow %s", k.Label(), e.to.what))
	case c == nil:
		return r.Own
	case !c.Table.Stores(): // a view's column shows what its query gives
		return !e.joined
	case c.Ignored || c == k.Column, e.joined && (len(c.Targets) > 0 || c.Sequence != nil || c.Primary):
		return false
	case !e.to.narrow || e.to.key != nil && e.to.key.Column == c:
	case e.joined:
		c.Verdict.Add(schema.Likely, k, fmt.Sprintf("is compared with %s in %s", k.Label(), e.by.described()))
	default:
		c.Verdict.Add(schema.Likely, k, fmt.Sprintf("gets a copy of %s from %s", k.Label(), e.by.described()))
	}
	return c == nil || !c.RuledOut
}
