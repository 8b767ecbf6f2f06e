package suspect

import (
	"context"
	"fmt"
	"slices"
)

// A grade says how strong a piece of evidence is.
type grade int

const (
	possible grade = iota + 1
	likely
	proof // a foreign key
)

// maxEvidence is how many sentences are kept for one suspect.
const maxEvidence = 4

// A verdict is the evidence against a column or a routine, the strongest first.
type verdict struct {
	grade    grade
	key      *key
	evidence []string
}

func (v *verdict) add(g grade, k *key, evidence string) {
	switch {
	case slices.Contains(v.evidence, evidence):
	case g > v.grade:
		v.grade, v.key, v.evidence = g, k, slices.Insert(v.evidence, 0, evidence)
	default:
		v.evidence = append(v.evidence, evidence)
	}
	v.evidence = v.evidence[:min(len(v.evidence), maxEvidence)]
}

// open reports whether the catalog leaves it open what the column holds.
func (c *column) open() bool {
	return c.place.narrow && c.place.key == nil && len(c.targets) == 0 && c.sequence == nil && !c.Ignored
}

// weighColumns judges every open column by its name and its values.
func (f *finder) weighColumns(ctx context.Context) error {
	keys := slices.DeleteFunc(slices.Clone(f.keys), func(k *key) bool { return k.table.key != k })
	if len(keys) == 0 {
		return nil
	}
	for _, k := range keys {
		if err := f.readRange(ctx, k); err != nil {
			return err
		}
	}
	names := f.index()
	for _, t := range f.tables {
		open := slices.DeleteFunc(slices.Clone(t.columns), func(c *column) bool { return !t.stores() || c.table != t || !c.open() })
		if len(open) == 0 {
			continue
		}
		wanted := slices.Clone(open)
		for _, c := range open {
			if beside := typeColumn(c); beside != nil && beside.IsText && !slices.Contains(wanted, beside) {
				wanted = append(wanted, beside)
			}
		}
		s, err := f.sample(ctx, t, wanted)
		if err != nil {
			return err
		}
		for _, c := range open {
			if err := f.weigh(ctx, c, names, s, keys); err != nil {
				return err
			}
		}
	}
	return nil
}

func (f *finder) weigh(ctx context.Context, c *column, names *index, s sample, keys []*key) error {
	h, values := names.hint(c), s.numbers[c]
	if beside := typeColumn(c); beside != nil && weighPolymorphic(c, beside, h, names, s) {
		return nil
	}
	if h.key != nil {
		if err := f.weighHint(ctx, c, h, values); err != nil || c.verdict.grade >= likely {
			return err
		}
	} else if h.fit == anyFit {
		c.verdict.add(possible, nil, h.evidence)
	}
	if h.fit > anyFit { // the name pointed at one key, and says little for the others
		h.fit = noFit
	}
	if c.primary && h.fit == noFit && len(values) > 0 && values[0] < farFromZero { // a table's own numbers run alongside another's
		h.fit = otherFit
	}
	return f.matchValues(ctx, c, values, h.fit, keys)
}

// weighHint lets the values confirm or refute a name that points at one key.
func (f *finder) weighHint(ctx context.Context, c *column, h hint, values []int64) error {
	k := h.key
	if err := f.readRange(ctx, k); err != nil {
		return err
	}
	n, err := f.among(ctx, k, values)
	if err != nil {
		return err
	}
	compared := len(values) > 0 && k.known
	g := likely
	switch {
	case h.fit == prefixFit && compared && values[len(values)/2] > k.top && n == 0, // such as stripe_customer_id
		h.fit == bareFit && compared && n*2 < len(values),
		h.fit == looseFit && (!compared || n < len(values) || !telling(values, k, h.fit)):
		g = possible
	}
	c.verdict.add(g, k, h.evidence)
	if compared {
		c.verdict.add(g, k, amongText(n, values, k))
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
			c.verdict.add(likely, k, fmt.Sprintf("stands beside %s = %q, so refers to %s", beside.Quoted, value, k.described()))
			return true
		}
	}
	switch {
	case namesTables:
		c.verdict.add(possible, nil, fmt.Sprintf("stands beside %s, whose sampled values name other tables", beside.Quoted))
		return true
	case h.fit == otherFit || h.fit >= prefixFit: // as customer_id beside customer_type
	case len(types) == 0 && s.read:
		c.verdict.add(likely, nil, fmt.Sprintf("stands beside %s, so may refer to any table", beside.Quoted))
	default:
		c.verdict.add(possible, nil, fmt.Sprintf("stands beside %s, which may name a table", beside.Quoted))
	}
	return false
}
