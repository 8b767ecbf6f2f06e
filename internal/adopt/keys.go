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

// namedKeys returns the keys of the tables.
func (p planner) namedKeys(ctx context.Context, tables []catalog.SQL) (keys []*catalog.Column, _ error) {
	for _, name := range tables {
		t, err := p.reader.Named(ctx, name)
		if err != nil {
			return nil, err
		}
		c, why, err := p.keyColumn(ctx, t)
		switch {
		case err != nil:
			return nil, err
		case !t.IsTable:
			p.refuse("%s %s", t.Description, why)
		case c == nil:
			p.refuse("%s %s", t.Name, why)
		default:
			keys = append(keys, c)
		}
	}
	return distinct(keys), nil
}

// allKeys returns each key that a sequence feeds, unless its table is in except.
func (p planner) allKeys(ctx context.Context, except []catalog.SQL) ([]*catalog.Column, []LeftAlone, error) {
	excepted := map[*catalog.Relation]bool{}
	for _, name := range except {
		t, err := p.reader.Named(ctx, name)
		if err != nil {
			return nil, nil, err
		}
		excepted[t] = true
	}
	all, err := p.inventory(ctx)
	for _, t := range all.surprises {
		p.note("Passed over: %s.", t)
	}
	return slices.DeleteFunc(all.keys, func(c *catalog.Column) bool { return excepted[c.Table] }), all.alone, err
}

// An inventory sorts the user's tables into those with a key to adopt, and the others.
type inventory struct {
	tables    map[catalog.OID]bool
	keys      []*catalog.Column // that a sequence feeds, or that take IDs already
	alone     []LeftAlone
	surprises []string // why a table is left alone although it seems to have a key
}

func (p planner) inventory(ctx context.Context) (inventory, error) {
	all := inventory{tables: map[catalog.OID]bool{}}
	tables, err := p.reader.Tables(ctx)
	if err != nil {
		return all, err
	}
	for _, t := range tables {
		if t.Schema == p.space && t.Schema != "public" {
			continue
		}
		all.tables[t.OID] = true
		c, why, err := p.keyColumn(ctx, t)
		if err != nil {
			return all, err
		}
		if c == nil {
			if slices.ContainsFunc(t.Columns, func(c *catalog.Column) bool { return fedBySequence(c) && !c.Inherited }) {
				all.surprises = append(all.surprises, fmt.Sprint(t.Name, " ", why))
			}
			if !t.IsPartition {
				all.alone = append(all.alone, LeftAlone{string(t.Name), why})
			}
			continue
		}
		targets, err := p.reader.Targets(ctx, c)
		switch {
		case err != nil:
			return all, err
		case c.Default != p.nextID() && !fedBySequence(c):
			why = fmt.Sprintf("%s defaults to %s, which is no sequence; to adopt it, name its table", c.FullName(), c.Default)
		case c.Default != p.nextID() && len(targets) > 0:
			why = fmt.Sprintf("%s takes its values from %s by a foreign key, so its default stays", c.FullName(), targets[0].FullName())
		default:
			all.keys = append(all.keys, c)
			continue
		}
		if c.Table == t {
			all.surprises, all.alone = append(all.surprises, why), append(all.alone, LeftAlone{string(t.Name), "keeps its key: " + why})
		}
	}
	all.keys = distinct(all.keys)
	return all, nil
}

// fedBySequence reports whether c is an integer that takes its values from a sequence. It also
// knows the old spelling nextval('name'::text), for which the catalog records no sequence.
func fedBySequence(c *catalog.Column) bool {
	return isInteger(c) && (c.Sequence != 0 || c.Identity != "" || strings.HasPrefix(strings.TrimLeft(string(c.Default), "("), "nextval("))
}

func isInteger(c *catalog.Column) bool {
	return slices.Contains([]catalog.SQL{"smallint", "integer", "bigint"}, c.BaseType)
}

// keyColumn returns t's key, or else the reason why it has none, such as "has no primary key".
// If t inherits the key together with its default, it returns the topmost ancestor's column.
func (p planner) keyColumn(ctx context.Context, t *catalog.Relation) (_ *catalog.Column, why string, _ error) {
	if !t.IsTable {
		return nil, "is not a permanent table", nil
	}
	primary, err := p.primaryKey(ctx, t)
	if err != nil {
		return nil, "", err
	}
	if len(primary) == 0 {
		return nil, "has no primary key", nil
	}
	for i, c := range primary {
		if primary[i], err = p.origin(ctx, c); err != nil {
			return nil, "", err
		}
	}
	// In a composite key, a STABLE default such as current_tenant() does not generate keys.
	homeMade := func(c *catalog.Column) bool {
		return isInteger(c) && !c.Generated && (c.Volatility == "v" || (c.Volatility == "s" && len(primary) == 1))
	}
	minted := func(c *catalog.Column) bool { return c.Default == p.nextID() }
	for _, isKey := range []func(*catalog.Column) bool{minted, fedBySequence, homeMade} {
		switch fed := slices.DeleteFunc(slices.Clone(primary), func(c *catalog.Column) bool { return !isKey(c) }); len(fed) {
		case 0:
		case 1:
			return fed[0], "", nil
		default:
			return nil, fmt.Sprintf("has several generated columns in its primary key (%s); leave a default on only one", fullNames(fed)), nil
		}
	}
	why, err = p.whyNotGenerated(ctx, primary)
	return nil, why, err
}

// whyNotGenerated describes a primary key in which the database generates no integer.
func (p planner) whyNotGenerated(ctx context.Context, primary []*catalog.Column) (string, error) {
	if !slices.ContainsFunc(primary, isInteger) {
		types := join(primary, func(c *catalog.Column) string { return c.Type.String() })
		return fmt.Sprintf("has a primary key of type %s, which is no serial, bigserial or identity; it can stay as it is", types), nil
	}
	for _, c := range primary {
		targets, err := p.reader.Targets(ctx, c)
		if err != nil {
			return "", err
		}
		if isInteger(c) && len(targets) == 0 {
			return "has no serial, bigserial or identity column in its primary key, nor an integer that a default generates; " +
				"if the application gives the keys, use pgsnow sql widen", nil
		}
	}
	return "has a primary key that refers to other tables, and is widened with their keys", nil
}

// primaryKey returns the columns of t's primary key. A partitioned table that has
// none of its own takes that of its partitions.
func (p planner) primaryKey(ctx context.Context, t *catalog.Relation) ([]*catalog.Column, error) {
	var columns []*catalog.Column
	for _, number := range t.PrimaryKey {
		columns = append(columns, t.Column(number))
	}
	if len(columns) > 0 || !t.Partitioned || len(t.Children) == 0 {
		return columns, nil
	}
	partition, err := p.reader.Relation(ctx, t.Children[0])
	if err != nil {
		return nil, err
	}
	columns, err = p.primaryKey(ctx, partition)
	for i, c := range columns {
		columns[i] = t.ColumnNamed(c.RawName)
	}
	return columns, err
}

// origin returns the topmost column from which c has its default. A partition
// without one gets its values from its parent's.
func (p planner) origin(ctx context.Context, c *catalog.Column) (*catalog.Column, error) {
	parents, err := p.reader.Parents(ctx, c)
	if err != nil {
		return nil, err
	}
	for _, parent := range parents {
		if c.Default == parent.Default && c.Identity == "" || c.Table.IsPartition && c.Default == "" && c.Sequence == 0 {
			return p.origin(ctx, parent)
		}
	}
	return c, nil
}

func (p planner) addKey(ctx context.Context, r *reach, c *catalog.Column) error {
	if r.keyOf[c] != nil {
		return nil
	}
	if c.Minted && c.Default != p.nextID() {
		p.refuse("%s takes IDs from another ID space, by %s; name that space's schema", c.FullName(), c.Default)
		return nil
	}
	descendants, err := p.reader.Descendants(ctx, c)
	if err != nil {
		return err
	}
	k := &key{Column: c}
	r.keyOf[c] = k
	for _, d := range descendants {
		ownIdentity := d.Identity != "" && d.Sequence != 0
		if d.Default == c.Default && !ownIdentity {
			k.heirs, r.keyOf[d] = append(k.heirs, d), k
		} else {
			k.others = append(k.others, d)
		}
	}
	if c.Default == p.nextID() {
		r.settled = append(r.settled, k)
	} else {
		r.Keys = append(r.Keys, k)
	}
	return nil
}

func fullNames(columns []*catalog.Column) string {
	return join(columns, func(c *catalog.Column) string { return c.FullName().String() })
}
