package schema

import (
	"context"
	"fmt"
	"math"
)

// A Key is a column whose values are IDs, or will be.
type Key struct {
	*Column
	Why     string // how we know that it takes IDs already, such as "defaults to next_id()"; else empty
	Guessed bool   // it is empty and only looks like a key that Go mints, so just its foreign keys are followed

	ranged        bool  // its values were looked at
	Known         bool  // and it has some
	Lowest, Top   int64 // of those that fit an integer; 0 if there are none
	beyondInteger bool
}

// A Request names the keys to follow, and what a migration is about to change.
type Request struct {
	Keys    []Address // they take IDs, or will
	Adopted bool      // also follow every key that is seen to take IDs already
	Widened []Address // every column that the migration makes a bigint
	Kept    []Address // the columns that are known to hold no key
	Dropped []uint32  // the sequences that the migration drops
}

// MarkKeys marks the keys, and the columns that are certain to hold their values.
func (s *Schema) MarkKeys(ctx context.Context, req Request) error {
	for _, oid := range req.Dropped {
		if sequence := s.ByOID[oid]; sequence != nil {
			sequence.Dropped = true
		}
	}
	for _, c := range s.resolve(req.Kept) {
		c.Ignored = true
	}
	widened := s.resolve(req.Widened)
	for _, c := range widened {
		c.Widened = true
	}
	for _, c := range s.resolve(req.Keys) {
		s.addKey(&Key{Column: c})
	}
	if req.Adopted {
		if err := s.addAdopted(ctx); err != nil {
			return err
		}
	}
	for _, k := range s.Keys {
		k.Hold(k.Column)
	}
	// A widened column that no key has reached was chosen by the user. It holds the only key
	// if there is just one, and is otherwise followed as a key of its own.
	for _, c := range widened {
		if c.Key == nil && len(s.Keys) == 1 {
			s.Keys[0].Hold(c)
		} else if c.Key == nil {
			(&Key{Column: c}).Hold(c)
		}
	}
	return nil
}

func (s *Schema) resolve(columns []Address) []*Column {
	var found []*Column
	for _, c := range columns {
		if s.ByAddress[c] != nil {
			found = append(found, s.ByAddress[c])
		}
	}
	return found
}

func (s *Schema) addKey(k *Key) {
	if k.Key != nil {
		return
	}
	if k.Minted {
		k.Why = "defaults to next_id()"
	}
	k.Key = k
	s.Keys = append(s.Keys, k)
	// A name such as order_id means the key that orders generates, and not one that it copies from another table.
	if !k.Guessed && len(k.Targets) == 0 && (k.Primary || k.Minted || k.Sequence != nil || k.PartlyPrimary) && (k.Table.Key == nil || k.Primary) {
		k.Table.Key = k
	}
	if k.Sequence != nil {
		k.Sequence.Key = k
	}
}

// addAdopted adds the keys that take IDs already. The catalog does not show
// that a key is minted in Go, so its values decide.
func (s *Schema) addAdopted(ctx context.Context) error {
	for _, c := range s.Columns {
		k := &Key{Column: c}
		if c.Minted {
			s.addKey(k)
		}
		if c.Key != nil || c.Numeric.Width != Bigint || c.Numeric.IsArray || len(c.Targets) > 0 || !c.Primary && len(c.Referrers) == 0 {
			continue
		}
		if err := s.ReadRange(ctx, k); err != nil {
			return err
		}
		switch {
		case k.beyondInteger:
			k.Why = "already holds IDs beyond 32 bits"
			s.addKey(k)
		case !k.Known && !c.HasDefault && len(c.Referrers) > 0:
			k.Why, k.Guessed = "is a bigint with no default, as a key minted in Go is", true
			s.addKey(k)
		}
	}
	return nil
}

// Hold records that c holds the key, and so does every column that refers to c.
func (k *Key) Hold(c *Column) {
	c.Key = k
	switch {
	case !c.Narrow():
	case c != k.Column:
		c.Verdict.Add(Proof, k, "refers to "+k.Described())
	case k.Why != "":
		c.Verdict.Add(Proof, k, k.Why)
	}
	for _, referrer := range c.Referrers {
		if referrer.Key == nil {
			k.Hold(referrer)
		}
	}
}

// Described returns the key's name and, if it takes IDs already, how that shows.
func (k *Key) Described() string {
	if k.Why == "" {
		return k.Label()
	}
	return k.Label() + ", which " + k.Why
}

// Source returns a query of the key's values that is safe to search: by an index, or else cut short.
func (k *Key) Source() string {
	all := fmt.Sprintf("SELECT %s FROM %s", k.Quoted, k.Table.Label)
	if k.Indexed {
		return all
	}
	return all + " LIMIT 20000"
}

// ReadRange looks at the ends of the key's values, once.
func (s *Schema) ReadRange(ctx context.Context, k *Key) error {
	if k.ranged {
		return nil
	}
	if k.ranged = true; !s.MayRead(k.Table) || k.Numeric.IsArray {
		return nil
	}
	var lowest, top, highest *int64
	ok, err := s.Try(ctx, k.Table.Label, fmt.Sprintf(Query(queries, "key_range"), k.Source()), nil, &lowest, &top, &highest)
	if k.Known = ok && highest != nil; !k.Known {
		return err
	}
	k.beyondInteger = *highest > math.MaxInt32
	if lowest != nil && top != nil && *lowest <= *top {
		k.Lowest, k.Top = *lowest, *top
	}
	return nil
}

// MayRead reports whether the table's rows are at hand, and records it if they are not.
func (s *Schema) MayRead(t *Table) bool {
	for _, part := range t.Family() {
		if part.Kind == "f" {
			s.Skip(t.Label, "their rows are on another server")
			return false
		}
	}
	if !t.Readable {
		s.Skip(t.Label, noRight)
	}
	return t.Readable
}

// RuleOut marks each narrow column without a foreign key whose checks let no ID in.
func (s *Schema) RuleOut(ctx context.Context) error {
	for _, c := range s.Columns {
		if !c.HasChecks || !c.Narrow() || c.Numeric.IsArray || c.Key != nil || len(c.Targets) > 0 || c.Ignored {
			continue
		}
		var condition string
		ok, err := s.Try(ctx, c.Table.Label, Query(queries, "checks"), []any{int64(c.Relation), c.Number}, &condition)
		if ok && condition != "" { // a condition that fails on a bigint proves nothing, so the cause is of no interest
			_, err = s.attempt(ctx, fmt.Sprintf(Query(queries, "rules_out"), condition, c.Quoted), nil, &c.RuledOut)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
