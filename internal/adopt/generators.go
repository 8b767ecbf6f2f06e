package adopt

import (
	"context"
	"math"
	"slices"
	"strings"

	"github.com/pgsnow/pgsnow/internal/adopt/catalog"
)

// generators are the statements that change where new values come from. They
// run around the change of type: the first of each pair before, the second after.
type generators struct {
	DropOld, SetNew     script // Up
	DropNew, RestoreOld script // Down

	Sequences []droppedSequence
	dropped   map[catalog.OID]bool
}

// A droppedSequence is one that Up drops. Down creates it again, and sets it past the highest of its keys.
type droppedSequence struct {
	*catalog.Sequence
	Keys []*key
}

// planGenerators plans the change of each key's default, both ways.
func (p planner) planGenerators(ctx context.Context, r *reach, saved *recorded) (generators, error) {
	g := generators{dropped: map[catalog.OID]bool{}}
	var oids []catalog.OID
	fed := map[catalog.OID][]*key{}
	for _, k := range r.Keys {
		g.SetNew = append(g.SetNew, k.alter("SET DEFAULT "+p.nextID().String())...)
		g.DropNew = append(g.DropNew, k.alter("DROP DEFAULT")...)
		if k.Identity != "" {
			g.DropOld.addf("ALTER TABLE %s ALTER COLUMN %s DROP IDENTITY", k.Table.Name, k.Name)
		} else {
			g.DropOld = append(g.DropOld, k.alter("DROP DEFAULT")...)
		}
		for _, c := range k.others {
			if r.keyOf[c] == nil && (c.Default != "" || c.Identity != "") {
				p.note("%s has a default of its own, which stays.", c.FullName())
			}
		}
		if k.Sequence == 0 {
			p.note("%s no longer defaults to %s. What that calls stays, but must give no more keys: they could equal IDs.", k.FullName(), k.Default)
			continue
		}
		if fed[k.Sequence] == nil {
			oids = append(oids, k.Sequence)
		}
		fed[k.Sequence] = append(fed[k.Sequence], k)
	}
	for _, oid := range oids {
		if err := p.planSequence(ctx, r, &g, oid, fed[oid]); err != nil {
			return g, err
		}
		if k := fed[oid][0]; saved != nil {
			k.sequence.Last = saved.positions[k.Column]
		}
	}
	for _, k := range r.Keys {
		if k.Identity == "" {
			g.RestoreOld = append(g.RestoreOld, k.alter("SET DEFAULT "+k.Default.String())...)
		}
	}
	err := p.widenSequences(ctx, r, &g)
	return g, err
}

// planSequence drops the sequence of some keys, unless it has other uses. Left
// in place, it would go on giving serial keys to whatever calls nextval.
func (p planner) planSequence(ctx context.Context, r *reach, g *generators, oid catalog.OID, keys []*key) error {
	seq, err := p.reader.Sequence(ctx, oid)
	if err != nil {
		return err
	}
	var identity *key
	for _, k := range keys {
		if k.sequence = seq; k.Identity != "" {
			identity = k
		}
	}
	followers, err := p.refuseFollowers(ctx, r, seq, keys)
	if err != nil {
		return err
	}
	uses, err := p.otherUses(ctx, r, seq, keys, followers)
	switch {
	case err != nil:
		return err
	case identity != nil:
		for _, use := range uses {
			p.refuseAt(identity.Column, "%s uses %s, which goes with the identity; give it a sequence of its own", use, seq.Name)
		}
		g.RestoreOld.addf("ALTER TABLE %s ALTER COLUMN %s ADD GENERATED %s AS IDENTITY\n    (SEQUENCE NAME %s %s)",
			identity.Table.Name, identity.Name, identity.Identity, seq.Name, seq.Options())
	case len(uses) > 0:
		p.note("The sequence %s stays, for %s. Take no more keys from it.", seq.Name, strings.Join(uses, ", "))
		return nil
	default:
		create := "CREATE"
		if seq.Unlogged {
			create = "CREATE UNLOGGED"
		}
		g.DropOld.addf("DROP SEQUENCE %s", seq.Name)
		g.RestoreOld.addf("%s SEQUENCE %s AS %s\n    %s", create, seq.Name, seq.Type, seq.Options())
	}

	g.dropped[oid], g.Sequences = true, append(g.Sequences, droppedSequence{seq, keys})
	settings, err := p.reader.Settings(ctx, oid)
	g.RestoreOld = append(append(g.RestoreOld, plainRights(seq.Name)), p.restore(seq.Name, settings, columnsOf(keys)...)...)
	switch {
	case identity != nil:
	case seq.OwnedBy != "":
		g.RestoreOld.addf("ALTER SEQUENCE %s OWNED BY %s", seq.Name, seq.OwnedBy)
	default:
		p.note("Sequences that are not OWNED BY their keys are dropped too, since nothing else in the database uses them. " +
			"See that the application does not call nextval on one.")
	}
	return err
}

// refuseFollowers refuses, and returns, the columns whose defaults copy the new key by calling currval on its sequence.
func (p planner) refuseFollowers(ctx context.Context, r *reach, seq *catalog.Sequence, keys []*key) ([]*catalog.Column, error) {
	followers, err := p.reader.Followers(ctx, seq)
	if err != nil || len(followers) == 0 {
		return nil, err
	}
	shared := false // another column still draws from the sequence, so currval may be meant for that column
	for _, user := range seq.Users {
		if user.Relation != 0 {
			c, err := p.reader.Column(ctx, user.ColumnID)
			if err != nil {
				return nil, err
			}
			shared = shared || r.keyOf[c] == nil && strings.Contains(string(c.Default), "nextval(")
		}
	}
	followers = slices.DeleteFunc(followers, func(c *catalog.Column) bool {
		near := r.holds[c] || slices.ContainsFunc(keys, func(k *key) bool { return k.Table == c.Table })
		return r.keyOf[c] != nil || shared && !near
	})
	for _, c := range followers {
		p.refuseAll(columnsOf(keys), "the default of %s calls currval() on %s, which will give no more keys; "+
			"drop that default, and set the column in a trigger or from INSERT ... RETURNING", c.FullName(), seq.Name)
	}
	return followers, nil
}

// otherUses describes what needs a sequence besides the given keys and their followers.
func (p planner) otherUses(ctx context.Context, r *reach, seq *catalog.Sequence, keys []*key, followers []*catalog.Column) (uses []string, _ error) {
	for _, user := range seq.Users {
		if user.Relation != 0 {
			c, err := p.reader.Column(ctx, user.ColumnID)
			if err != nil {
				return nil, err
			}
			if slices.Contains(keys, r.keyOf[c]) || slices.Contains(followers, c) {
				continue
			}
		}
		uses = append(uses, user.Description)
	}
	if seq.InExtension {
		uses = append(uses, "its extension")
	}
	switch {
	case slices.ContainsFunc(keys, func(k *key) bool { return k.FullName() == seq.OwnedBy }):
		return uses, nil // a function that calls it wants the key, so it is reported as certain to break and is no reason to keep it
	case seq.OwnedBy != "":
		return append(uses, "its owner "+seq.OwnedBy.String()), nil
	}
	callers, err := p.reader.Callers(ctx, seq)
	return append(uses, callers...), err
}

// widenSequences widens the sequences that stay in use. Those belong to the columns that are
// widened but not adopted, and to the columns that the user named although they are bigint already.
func (p planner) widenSequences(ctx context.Context, r *reach, g *generators) error {
	seen := map[catalog.OID]bool{}
	for _, c := range slices.Concat(r.narrow, r.named) {
		if c.Sequence == 0 || r.keyOf[c] != nil || seen[c.Sequence] {
			continue
		}
		seen[c.Sequence] = true
		seq, err := p.reader.Sequence(ctx, c.Sequence)
		if err != nil {
			return err
		}
		wide := seq.Widened()
		bound, end := "MAXVALUE", int64(math.MaxInt64)
		if seq.Descending() {
			bound, end = "MINVALUE", math.MinInt64
		}
		// A bound that is left over from a narrow type is lifted. One that the user chose stays,
		// unless they asked to widen a column that is a bigint already, which can only mean the bound.
		leftover := slices.Contains([]int64{math.MaxInt16, math.MaxInt32, math.MinInt16, math.MinInt32}, wide.End())
		lifted := wide.End() != end && !seq.Cycle && (leftover || p.WidenOnly && !r.isNarrow[c])
		if lifted { // Down restores the bound while the type is still wide
			g.DropNew.addf("ALTER SEQUENCE %s %s %d", seq.Name, bound, wide.End())
		}
		if seq.Type != "bigint" && (c.Identity == "" || !r.isNarrow[c]) { // an identity's follows its column
			g.SetNew.addf("ALTER SEQUENCE %s AS bigint", seq.Name)
			g.DropNew.addf("ALTER SEQUENCE %s AS %s", seq.Name, seq.Type)
		}
		if lifted {
			g.SetNew.addf("ALTER SEQUENCE %s NO %s", seq.Name, bound)
		} else if r.isNarrow[c] && !wide.Descending() && wide.Max <= c.Limit() {
			p.note("The sequence %s keeps its MAXVALUE of %d. Raise that to use the wider column.", seq.Name, seq.Max)
		}
	}
	return nil
}
