package adopt

import (
	"context"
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

// A droppedSequence is made again by Down, past every value of its keys.
type droppedSequence struct {
	*catalog.Sequence
	Keys []*key
}

// planGenerators plans the change of each key's default, both ways.
func (a *adoption) planGenerators(ctx context.Context) error {
	a.dropped = map[catalog.OID]bool{}
	var oids []catalog.OID
	fed := map[catalog.OID][]*key{}
	for _, k := range a.Keys {
		a.SetNew = append(a.SetNew, k.alter("SET DEFAULT "+a.NextID().String())...)
		a.DropNew = append(a.DropNew, k.alter("DROP DEFAULT")...)
		if k.Identity != "" {
			a.DropOld.addf("ALTER TABLE %s ALTER COLUMN %s DROP IDENTITY", k.Table.Name, k.Name)
		} else {
			a.DropOld = append(a.DropOld, k.alter("DROP DEFAULT")...)
		}
		for _, c := range k.others {
			if a.keyOf[c] == nil && (c.Default != "" || c.Identity != "") {
				a.note("%s has a default of its own, which stays.", c.FullName())
			}
		}
		if k.Sequence == 0 {
			a.note("%s no longer defaults to %s. What that calls stays, but must give no more keys: they could equal IDs.", k.FullName(), k.Default)
			continue
		}
		if fed[k.Sequence] == nil {
			oids = append(oids, k.Sequence)
		}
		fed[k.Sequence] = append(fed[k.Sequence], k)
	}
	for _, oid := range oids {
		if err := a.planSequence(ctx, oid, fed[oid]); err != nil {
			return err
		}
	}
	for _, k := range a.Keys {
		if k.Identity == "" {
			a.RestoreOld = append(a.RestoreOld, k.alter("SET DEFAULT "+k.Default.String())...)
		}
	}
	return nil
}

// planSequence drops the sequence of some keys, unless it has other uses. Left
// in place, it would go on giving serial keys to whatever calls nextval.
func (a *adoption) planSequence(ctx context.Context, oid catalog.OID, keys []*key) error {
	seq, err := a.reader.Sequence(ctx, oid)
	if err != nil {
		return err
	}
	var identity *key
	for _, k := range keys {
		if k.sequence = seq; k.Identity != "" {
			identity = k
		}
	}
	followers, err := a.refuseFollowers(ctx, seq, keys)
	if err != nil {
		return err
	}
	uses, err := a.otherUses(ctx, seq, keys, followers)
	switch {
	case err != nil:
		return err
	case identity != nil:
		for _, use := range uses {
			a.refuse("%s uses %s, which goes with the identity; give it a sequence of its own", use, seq.Name)
		}
		a.RestoreOld.addf("ALTER TABLE %s ALTER COLUMN %s ADD GENERATED %s AS IDENTITY\n    (SEQUENCE NAME %s %s)",
			identity.Table.Name, identity.Name, identity.Identity, seq.Name, seq.Options())
	case len(uses) > 0:
		a.note("The sequence %s stays, for %s. Take no more keys from it.", seq.Name, strings.Join(uses, ", "))
		return nil
	default:
		create := "CREATE"
		if seq.Unlogged {
			create = "CREATE UNLOGGED"
		}
		a.DropOld.addf("DROP SEQUENCE %s", seq.Name)
		a.RestoreOld.addf("%s SEQUENCE %s AS %s\n    %s", create, seq.Name, seq.Type, seq.Options())
	}

	a.dropped[oid], a.Sequences = true, append(a.Sequences, droppedSequence{seq, keys})
	settings, err := a.reader.Settings(ctx, oid)
	a.RestoreOld = append(append(a.RestoreOld, plainRights(seq.Name)), a.restore(seq.Name, settings)...)
	switch {
	case identity != nil:
	case seq.OwnedBy != "":
		a.RestoreOld.addf("ALTER SEQUENCE %s OWNED BY %s", seq.Name, seq.OwnedBy)
	default:
		a.note("Sequences that are not OWNED BY their keys are dropped too, since nothing else in the database uses them. " +
			"See that the application does not call nextval on one.")
	}
	return err
}

// refuseFollowers refuses, and returns, the columns whose defaults ask a sequence for the key that it last gave.
func (a *adoption) refuseFollowers(ctx context.Context, seq *catalog.Sequence, keys []*key) ([]*catalog.Column, error) {
	followers, err := a.reader.Followers(ctx, seq)
	if err != nil || len(followers) == 0 {
		return nil, err
	}
	shared := false // a column goes on drawing from the sequence, so a default may be after that one's value
	for _, user := range seq.Users {
		if user.Relation != 0 {
			c, err := a.reader.Column(ctx, user.ColumnID)
			if err != nil {
				return nil, err
			}
			shared = shared || a.keyOf[c] == nil && strings.Contains(string(c.Default), "nextval(")
		}
	}
	followers = slices.DeleteFunc(followers, func(c *catalog.Column) bool {
		near := a.holds[c] || slices.ContainsFunc(keys, func(k *key) bool { return k.Table == c.Table })
		return a.keyOf[c] != nil || shared && !near
	})
	for _, c := range followers {
		a.refuse("the default of %s calls currval() on %s, which will give no more keys; "+
			"drop that default, and set the column in a trigger or from INSERT ... RETURNING", c.FullName(), seq.Name)
	}
	return followers, nil
}

// otherUses describes what needs a sequence besides the given keys and their followers.
func (a *adoption) otherUses(ctx context.Context, seq *catalog.Sequence, keys []*key, followers []*catalog.Column) (uses []string, _ error) {
	for _, user := range seq.Users {
		if user.Relation != 0 {
			c, err := a.reader.Column(ctx, user.ColumnID)
			if err != nil {
				return nil, err
			}
			if slices.Contains(keys, a.keyOf[c]) || slices.Contains(followers, c) {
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
		return uses, nil // a function that calls it is after the key, and is reported as certain to break
	case seq.OwnedBy != "":
		return append(uses, "its owner "+seq.OwnedBy.String()), nil
	}
	callers, err := a.reader.Callers(ctx, seq)
	return append(uses, callers...), err
}

// planSequences widens the sequence of each serial column that is widened and
// keeps its default. An identity's follows its column.
func (a *adoption) planSequences(ctx context.Context) error {
	seen := map[catalog.OID]bool{}
	for _, c := range a.narrow {
		if c.Sequence == 0 || c.Identity != "" || a.keyOf[c] != nil || seen[c.Sequence] {
			continue
		}
		seen[c.Sequence] = true
		seq, err := a.reader.Sequence(ctx, c.Sequence)
		if err != nil {
			return err
		}
		if seq.Type != "bigint" {
			a.SetNew.addf("ALTER SEQUENCE %s AS bigint", seq.Name)
			a.DropNew.addf("ALTER SEQUENCE %s AS %s", seq.Name, seq.Type)
		}
		if wide := seq.Widened(); !wide.Descending() && wide.Max <= c.Limit() {
			a.note("The sequence %s keeps its MAXVALUE of %d. Raise that to use the wider column.", seq.Name, seq.Max)
		}
	}
	return nil
}
