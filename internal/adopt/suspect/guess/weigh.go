// Package guess judges the columns that no foreign key settles, by their names and
// by a sample of their values. Nothing that it finds is certain.
package guess

import (
	"cmp"
	"context"
	"embed"
	"fmt"
	"slices"

	"github.com/pgsnow/pgsnow/internal/adopt/suspect/schema"
	"github.com/pgsnow/pgsnow/internal/sqltext"
)

//go:embed queries
var queries embed.FS

type (
	table      = schema.Table
	column     = schema.Column
	key        = schema.Key
	vocabulary = sqltext.Words
)

// A guesser is the state of one search.
type guesser struct {
	*schema.Schema
	unnamed schema.Grade // what values count for, in a column whose name says nothing
}

// HoldNamedBigints takes each bigint whose name points at a key for a holder of that key.
func HoldNamedBigints(s *schema.Schema) {
	names := (&guesser{Schema: s}).index()
	for _, c := range s.Columns {
		if c.Numeric.Width != schema.Bigint || c.Key != nil || len(c.Targets) > 0 || c.Sequence != nil || c.Ignored {
			continue
		}
		if h := names.hint(c); h.fit >= bareFit {
			h.key.Hold(c)
		}
	}
}

// isOpen reports whether the catalog leaves it open what the column holds.
func isOpen(c *column) bool {
	return c.Narrow() && c.Key == nil && len(c.Targets) == 0 && c.Sequence == nil && !c.Ignored
}

// Weigh adds to the verdict of every narrow column that the catalog leaves open. The values
// of a quantity can all be keys by chance. So a column whose name says nothing gets the grade
// in unnamed for that, unless the keys lie too far from zero for chance.
func Weigh(ctx context.Context, s *schema.Schema, unnamed schema.Grade) error {
	return (&guesser{s, unnamed}).weighColumns(ctx)
}

func (g *guesser) weighColumns(ctx context.Context) error {
	keys := slices.DeleteFunc(slices.Clone(g.Keys), func(k *key) bool { return k.Table.Key != k })
	if len(keys) == 0 {
		return nil
	}
	for _, k := range keys {
		if err := g.ReadRange(ctx, k); err != nil {
			return err
		}
	}
	slices.SortStableFunc(keys, func(a, b *key) int { return cmp.Compare(a.Top-a.Lowest, b.Top-b.Lowest) })
	names := g.index()
	for _, t := range g.Tables {
		open := slices.DeleteFunc(slices.Clone(t.Columns), func(c *column) bool { return !t.Stores() || c.Table != t || !isOpen(c) })
		if len(open) == 0 {
			continue
		}
		wanted := slices.Clone(open)
		for _, c := range open {
			if beside := typeColumn(c); beside != nil && beside.IsText && !slices.Contains(wanted, beside) {
				wanted = append(wanted, beside)
			}
		}
		s, err := g.sample(ctx, t, wanted)
		if err != nil {
			return err
		}
		for _, c := range open {
			if err := g.weigh(ctx, c, names, s, keys); err != nil {
				return err
			}
		}
	}
	return nil
}

func (g *guesser) weigh(ctx context.Context, c *column, names *index, s sample, keys []*key) error {
	h, values := names.hint(c), s.numbers[c]
	switch {
	case h.fit == otherFit && h.evidence != "":
		c.Remark = h.evidence
	case len(values) == 1:
		c.Remark = fmt.Sprintf("shows no sign of a key, and has the sampled value %d", values[0])
	case len(values) > 1:
		c.Remark = fmt.Sprintf("shows no sign of a key, and has sampled values from %d to %d", values[0], values[len(values)-1])
	}
	if beside := typeColumn(c); beside != nil && weighPolymorphic(c, beside, h, names, s) {
		return nil
	}
	if h.key != nil {
		if err := g.weighHint(ctx, c, h, values); err != nil || c.Verdict.Grade >= schema.Likely {
			return err
		}
	} else if h.fit == anyFit {
		c.Verdict.Add(schema.Possible, nil, h.evidence)
	}
	if h.fit > anyFit { // the name pointed at one key, and says little for the others
		h.fit = noFit
	}
	if c.Primary && h.fit == noFit && len(values) > 0 && values[0] < farFromZero { // two primary keys that count from 1 match by chance
		h.fit = otherFit
	}
	return g.matchValues(ctx, c, values, h.fit, keys)
}

// weighHint lets the values confirm or refute a name that points at one key.
func (g *guesser) weighHint(ctx context.Context, c *column, h hint, values []int64) error {
	k := h.key
	if err := g.ReadRange(ctx, k); err != nil {
		return err
	}
	n, err := g.among(ctx, k, values)
	if err != nil {
		return err
	}
	compared := len(values) > 0 && k.Known
	grade := schema.Likely
	switch {
	case h.fit == prefixFit && compared && values[len(values)/2] > k.Top && n == 0, // such as stripe_customer_id
		h.fit == bareFit && compared && n*2 < len(values),
		h.fit == looseFit && (!compared || n < len(values) || !telling(values, k, h.fit)):
		grade = schema.Possible
	}
	c.Verdict.Add(grade, k, h.evidence)
	if compared {
		c.Verdict.Add(grade, k, amongText(n, values, k))
	}
	return nil
}

// weighPolymorphic judges a column by the one beside it that names a table for
// each row. It reports whether that settles it.
func weighPolymorphic(c, beside *column, h hint, names *index, s sample) bool {
	types := slices.Concat(s.texts[beside], beside.Labels)
	namesTables := false
	for _, value := range types {
		tables := names.named(value)
		namesTables = namesTables || tables != nil
		if k := after(c, tables, exactFit).key; k != nil {
			c.Verdict.Add(schema.Likely, k, fmt.Sprintf("stands beside %s = %q, so refers to %s", beside.Quoted, value, k.Described()))
			return true
		}
	}
	switch {
	case namesTables:
		c.Verdict.Add(schema.Possible, nil, fmt.Sprintf("stands beside %s, whose sampled values name other tables", beside.Quoted))
		return true
	case h.fit == otherFit || h.fit >= prefixFit: // as customer_id beside customer_type
	case len(types) == 0 && s.read:
		c.Verdict.Add(schema.Likely, nil, fmt.Sprintf("stands beside %s, so may refer to any table", beside.Quoted))
	default:
		c.Verdict.Add(schema.Possible, nil, fmt.Sprintf("stands beside %s, which may name a table", beside.Quoted))
	}
	return false
}
