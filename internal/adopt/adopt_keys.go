package adopt

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/pgsnow/pgsnow/internal/adopt/catalog"
)

// A key is a column whose default becomes next_id().
type key struct {
	*catalog.Column
	heirs    []*catalog.Column // in partitions and inheriting tables, with the same default
	others   []*catalog.Column // in such tables, with another default
	sequence *catalog.Sequence // nil for a default that is not just a sequence
	highest  int64
	read     bool // highest is from the table's rows
}

// alter returns the statements that change the key's default, and its heirs'.
func (k *key) alter(action string) script {
	var s script
	if len(k.others) == 0 {
		s.addf("ALTER TABLE %s ALTER COLUMN %s %s", k.Table.Name, k.Name, action)
		return s
	}
	for _, c := range append([]*catalog.Column{k.Column}, k.heirs...) {
		s.addf("ALTER TABLE ONLY %s ALTER COLUMN %s %s", c.Table.Name, c.Name, action)
	}
	return s
}

// Generator says where the key's values come from today.
func (k *key) Generator() string {
	if k.Identity != "" {
		return "identity"
	}
	return string(k.Default)
}

// NextID returns the keys' new default.
func (a *adoption) NextID() catalog.SQL { return a.Space + ".next_id()" }

func (a *adoption) findKeys(ctx context.Context) error {
	if a.all {
		return a.findAllKeys(ctx)
	}
	for _, name := range a.tables {
		t, err := a.reader.Named(ctx, string(name))
		if err != nil {
			return err
		}
		c, problem, err := a.keyColumn(ctx, t)
		if err != nil {
			return err
		}
		if c == nil {
			a.refuse("%s", problem)
		} else if err := a.addKey(ctx, c); err != nil {
			return err
		}
	}
	return nil
}

// findAllKeys takes each key that a sequence feeds, and notes the tables that a
// reader could expect among them.
func (a *adoption) findAllKeys(ctx context.Context) error {
	excepted := map[*catalog.Relation]bool{}
	for _, name := range a.except {
		t, err := a.reader.Named(ctx, string(name))
		if err != nil {
			return err
		}
		excepted[t] = true
	}
	tables, err := a.reader.Tables(ctx)
	if err != nil {
		return err
	}
	for _, t := range tables {
		if excepted[t] || t.Schema == a.Space {
			continue
		}
		c, problem, err := a.keyColumn(ctx, t)
		if err != nil {
			return err
		}
		if c == nil {
			if slices.ContainsFunc(t.Columns, func(c *catalog.Column) bool { return fedBySequence(c) && !c.Inherited }) {
				a.note("Passed over: %s.", problem)
			}
			continue
		}
		targets, err := a.reader.Targets(ctx, c)
		switch {
		case err != nil:
			return err
		case excepted[c.Table]:
		case c.Default != a.NextID() && !fedBySequence(c):
			a.note("Passed over: %s defaults to %s, which is no sequence; to adopt it, name its table.", c.FullName(), c.Default)
		case c.Default != a.NextID() && len(targets) > 0:
			a.note("Passed over: %s takes its values from %s by a foreign key, so its default stays.", c.FullName(), targets[0].FullName())
		default:
			if err := a.addKey(ctx, c); err != nil {
				return err
			}
		}
	}
	return nil
}

// fedBySequence is also true of older spellings, such as nextval('name'::text).
func fedBySequence(c *catalog.Column) bool {
	return isInteger(c) && (c.Sequence != 0 || c.Identity != "" || strings.HasPrefix(strings.TrimLeft(string(c.Default), "("), "nextval("))
}

func isInteger(c *catalog.Column) bool {
	return slices.Contains([]catalog.SQL{"smallint", "integer", "bigint"}, c.BaseType)
}

// keyColumn returns t's key, or else why it has none. Where t inherits the key
// with its default, that is the column of the topmost such table.
func (a *adoption) keyColumn(ctx context.Context, t *catalog.Relation) (_ *catalog.Column, problem string, _ error) {
	if !t.IsTable {
		return nil, t.Description + " is not a permanent table", nil
	}
	primary, err := a.primaryKey(ctx, t)
	if err != nil {
		return nil, "", err
	}
	if len(primary) == 0 {
		return nil, fmt.Sprintf("%s has no primary key; add one first", t.Name), nil
	}
	for i, c := range primary {
		if primary[i], err = a.origin(ctx, c); err != nil {
			return nil, "", err
		}
	}
	// A stable default in a composite key is a tenant or the like, and no generator.
	homeMade := func(c *catalog.Column) bool {
		return isInteger(c) && !c.Generated && (c.Volatility == "v" || (c.Volatility == "s" && len(primary) == 1))
	}
	minted := func(c *catalog.Column) bool { return c.Default == a.NextID() }
	for _, isKey := range []func(*catalog.Column) bool{minted, fedBySequence, homeMade} {
		switch fed := slices.DeleteFunc(slices.Clone(primary), func(c *catalog.Column) bool { return !isKey(c) }); len(fed) {
		case 0:
		case 1:
			return fed[0], "", nil
		default:
			return nil, fmt.Sprintf("the primary key of %s has several generated columns (%s); leave a default on only one", t.Name, fullNames(fed)), nil
		}
	}
	return nil, fmt.Sprintf("the primary key of %s has no serial, bigserial or identity column, nor an integer that a default generates; "+
		"if the application gives the keys, use pgsnow sql widen", t.Name), nil
}

// primaryKey returns the columns of t's primary key. A partitioned table that has
// none of its own takes that of its partitions.
func (a *adoption) primaryKey(ctx context.Context, t *catalog.Relation) ([]*catalog.Column, error) {
	var columns []*catalog.Column
	for _, number := range t.PrimaryKey {
		columns = append(columns, t.Column(number))
	}
	if len(columns) > 0 || !t.Partitioned || len(t.Children) == 0 {
		return columns, nil
	}
	partition, err := a.reader.Relation(ctx, t.Children[0])
	if err != nil {
		return nil, err
	}
	columns, err = a.primaryKey(ctx, partition)
	for i, c := range columns {
		columns[i] = t.ColumnNamed(c.RawName)
	}
	return columns, err
}

// origin returns the topmost column from which c has its default. A partition
// without one gets its values from its parent's.
func (a *adoption) origin(ctx context.Context, c *catalog.Column) (*catalog.Column, error) {
	parents, err := a.reader.Parents(ctx, c)
	if err != nil {
		return nil, err
	}
	for _, parent := range parents {
		if c.Default == parent.Default && c.Identity == "" || c.Table.IsPartition && c.Default == "" && c.Sequence == 0 {
			return a.origin(ctx, parent)
		}
	}
	return c, nil
}

func (a *adoption) addKey(ctx context.Context, c *catalog.Column) error {
	if a.keyOf[c] != nil {
		return nil
	}
	if c.Minted && c.Default != a.NextID() {
		a.refuse("%s takes IDs from another ID space, by %s; name that space's schema", c.FullName(), c.Default)
		return nil
	}
	descendants, err := a.reader.Descendants(ctx, c)
	if err != nil {
		return err
	}
	k := &key{Column: c}
	a.keyOf[c] = k
	for _, d := range descendants {
		ownIdentity := d.Identity != "" && d.Sequence != 0
		if d.Default == c.Default && !ownIdentity {
			k.heirs, a.keyOf[d] = append(k.heirs, d), k
		} else {
			k.others = append(k.others, d)
		}
	}
	if c.Default == a.NextID() {
		a.settled = append(a.settled, k)
	} else {
		a.Keys = append(a.Keys, k)
	}
	return nil
}

func fullNames(columns []*catalog.Column) string {
	return join(columns, func(c *catalog.Column) string { return c.FullName().String() })
}
