package suspect

import (
	"context"
	"fmt"
	"math"
)

// A key is a column whose values are IDs, or will be.
type key struct {
	*column
	why     string // it takes IDs already, as the end of a sentence; else empty
	guessed bool   // only its foreign keys are followed

	ranged        bool  // its values were looked at
	known         bool  // and it has some
	lowest, top   int64 // of those that fit an integer; 0 if there are none
	beyondInteger bool
}

// markKeys marks the keys, and the columns that are certain to hold their values.
func (f *finder) markKeys(ctx context.Context, req Request) error {
	for _, oid := range req.Dropped {
		if sequence := f.byOID[oid]; sequence != nil {
			sequence.dropped = true
		}
	}
	widened := f.resolve(req.Widened)
	for _, c := range widened {
		c.widened, c.place.narrow = true, false
	}
	for _, c := range f.resolve(req.Keys) {
		f.addKey(&key{column: c})
	}
	if req.Adopted {
		if err := f.addAdopted(ctx); err != nil {
			return err
		}
	}
	for _, k := range f.keys {
		k.hold(k.column)
	}
	// What is left was named by the user, or is a likely column that the migration takes along.
	for _, c := range widened {
		if c.place.key == nil && len(f.keys) == 1 {
			f.keys[0].hold(c)
		} else if c.place.key == nil {
			(&key{column: c}).hold(c)
		}
	}
	return nil
}

func (s *schema) resolve(columns []Column) []*column {
	var found []*column
	for _, c := range columns {
		if s.byNumber[c] != nil {
			found = append(found, s.byNumber[c])
		}
	}
	return found
}

func (f *finder) addKey(k *key) {
	if k.place.key != nil {
		return
	}
	if k.minted {
		k.why = "defaults to next_id()"
	}
	k.place.key = k
	f.keys = append(f.keys, k)
	// Other columns are named after a table only for the key that the table itself gives out.
	if !k.guessed && len(k.targets) == 0 && (k.primary || k.minted || k.sequence != nil || k.partlyPrimary) && (k.table.key == nil || k.primary) {
		k.table.key = k
	}
	if k.sequence != nil {
		k.sequence.key = k
	}
}

// addAdopted adds the keys that take IDs already. The catalog does not show
// that a key is minted in Go, so its values decide.
func (f *finder) addAdopted(ctx context.Context) error {
	for _, c := range f.columns {
		k := &key{column: c}
		if c.minted {
			f.addKey(k)
		}
		if c.place.key != nil || c.numeric.Width != bigint || c.numeric.IsArray || len(c.targets) > 0 || !c.primary && len(c.referrers) == 0 {
			continue
		}
		if err := f.readRange(ctx, k); err != nil {
			return err
		}
		switch {
		case k.beyondInteger:
			k.why = "already holds IDs beyond 32 bits"
			f.addKey(k)
		case !k.known && !c.HasDefault && len(c.referrers) > 0:
			k.why, k.guessed = "is a bigint with no default, as a key minted in Go is", true
			f.addKey(k)
		}
	}
	return nil
}

// hold records that c holds the key, and so does every column that refers to c.
func (k *key) hold(c *column) {
	c.place.key = k
	switch {
	case !c.place.narrow:
		if c.widened || c.numeric.Width == bigint {
			c.place.bigint = c
		}
	case c != k.column:
		c.verdict.add(proof, k, "refers to "+k.described())
	case k.why != "":
		c.verdict.add(proof, k, k.why)
	}
	for _, referrer := range c.referrers {
		if referrer.place.key == nil {
			k.hold(referrer)
		}
	}
}

// described returns the key's name and, if it takes IDs already, how that shows.
func (k *key) described() string {
	if k.why == "" {
		return k.label()
	}
	return k.label() + ", which " + k.why
}

// source returns a query of the key's values that is safe to search: by an index, or else cut short.
func (k *key) source() string {
	all := fmt.Sprintf("SELECT %s FROM %s", k.Quoted, k.table.Label)
	if k.indexed {
		return all
	}
	return all + " LIMIT 20000"
}

func (f *finder) readRange(ctx context.Context, k *key) error {
	if k.ranged {
		return nil
	}
	if k.ranged = true; !f.mayRead(k.table) || k.numeric.IsArray {
		return nil
	}
	var lowest, top, highest *int64
	ok, err := f.try(ctx, k.table.Label, fmt.Sprintf(query("key_range"), k.source()), nil, &lowest, &top, &highest)
	if k.known = ok && highest != nil; !k.known {
		return err
	}
	k.beyondInteger = *highest > math.MaxInt32
	if lowest != nil && top != nil && *lowest <= *top {
		k.lowest, k.top = *lowest, *top
	}
	return nil
}

// mayRead reports whether the table's rows are at hand, and records it if they are not.
func (f *finder) mayRead(t *table) bool {
	for _, part := range t.family() {
		if part.Kind == "f" {
			f.skip(t.Label, "their rows are on another server")
			return false
		}
	}
	if !t.Readable {
		f.skip(t.Label, noRight)
	}
	return t.Readable
}
