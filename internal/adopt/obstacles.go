package adopt

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/pgsnow/pgsnow/internal/adopt/catalog"
)

// findObstacles records what the tables, their rows and their dependents hold against the change.
func (p planner) findObstacles(ctx context.Context, r *reach, d dependents) error {
	for _, check := range []func(context.Context, *reach) error{p.checkTables, p.checkInheritance, p.checkKeys, p.checkHolders} {
		if err := check(ctx, r); err != nil {
			return err
		}
	}
	p.checkObjects(r, d)
	if err := p.checkCitus(ctx, r, d); err != nil {
		return err
	}
	return p.noteLocks(ctx, r, d)
}

// checkCitus refuses each table of Citus's that changes, or whose foreign key would be made anew.
func (p planner) checkCitus(ctx context.Context, r *reach, d dependents) error {
	refuse := func(t *catalog.Relation, columns []*catalog.Column) {
		if t.Citus {
			p.refuseAll(columns, "Citus manages the table %s, so pgsnow cannot change it. Adopt a table before you distribute it, or run "+
				"SELECT undistribute_table(%s, cascade_via_foreign_keys => true), adopt it, and distribute it again; see docs/beyond-one-machine.md", t.Name, literal(t.Name))
		}
	}
	for _, t := range r.Changed() {
		refuse(t, r.changedIn(t))
	}
	for _, o := range d.of(catalog.ForeignKey) {
		for _, oid := range []catalog.OID{o.Table, o.Target} {
			t, err := p.reader.Relation(ctx, oid)
			if err != nil {
				return err
			}
			refuse(t, o.Columns())
		}
	}
	return nil
}

// checkTables refuses the tables that cannot be altered.
func (p planner) checkTables(ctx context.Context, r *reach) error {
	for _, t := range r.Changed() {
		checkOwnTable(p.findings, t, r.changedIn(t)...)
		if err := refuseTaken(ctx, p.reader, p.findings, t, helperPrefix(t)+"_progress"); err != nil {
			return err
		}
	}
	for _, t := range tablesOf(r.narrow) {
		checkOwnTable(p.findings, t, r.changedIn(t)...)
		noteOwner(p.findings, t)
		for _, user := range t.RowTypeUsers {
			p.refuseAll(r.changedIn(t), "%s stores rows of %s; give it a type of its own", user, t.Name)
		}
		for _, trigger := range t.BeforeTriggers {
			if prefix, ok := strings.CutPrefix(trigger, "~"); ok && strings.HasPrefix(prefix, "pgsnow_") {
				p.refuse("%s is part of an unfinished online migration (see %s_progress); finish or abandon that first", t.Name, prefix)
			}
		}
		if len(t.Publications) > 0 {
			p.note("%s is published (%s). Widen its columns on every subscriber first.", t.Name, strings.Join(t.Publications, ", "))
		}
	}
	return nil
}

// checkOwnTable refuses a table whose definition belongs to something else.
func checkOwnTable(f *findings, t *catalog.Relation, changed ...*catalog.Column) {
	if t.Typed {
		f.refuseAll(changed, "%s is a typed table; run ALTER TABLE ... NOT OF first", t.Name)
	}
	if t.Extension != "" {
		f.refuseAll(changed, "%s belongs to %s", t.Name, t.Extension)
	}
}

// checkInheritance looks for tables that the ALTER TABLE of more than one table reaches.
func (p planner) checkInheritance(ctx context.Context, r *reach) error {
	root := map[*catalog.Column]*catalog.Column{}
	alteredBy := map[*catalog.Relation]*catalog.Relation{}
	for _, top := range r.Narrow() {
		descendants, err := p.reader.Descendants(ctx, top)
		if err != nil {
			return err
		}
		for _, c := range append(descendants, top) {
			if other := root[c]; other != nil {
				p.refuseAt(c, "%s is inherited from both %s and %s, so PostgreSQL cannot change its type; use NO INHERIT on one for the migration",
					c.FullName(), other.Table.Name, top.Table.Name)
			} else if other := alteredBy[c.Table]; other != nil && other != top.Table {
				p.note("%s is rewritten once for each table that its widened columns come from.", c.Table.Name)
			}
			root[c], alteredBy[c.Table] = top, top.Table
		}
	}
	return nil
}

// checkKeys refuses a key that an ID could repeat. It reads rows only through an
// index; the file checks every key when it is applied.
func (p planner) checkKeys(ctx context.Context, r *reach) error {
	current, err := p.currentID(ctx)
	if err != nil {
		return err
	}
	for _, k := range r.Keys {
		lacksIndex := func(c *catalog.Column) bool { return !c.Indexed && !c.Table.Partitioned }
		if slices.ContainsFunc(slices.Concat(k.heirs, k.others, []*catalog.Column{k.Column}), lacksIndex) {
			continue
		}
		var lowest int64
		if lowest, k.highest, err = p.reader.KeyRange(ctx, k.Column); err != nil {
			return err
		}
		k.read = k.Table.Readable
		if k.highest > current {
			p.refuseAt(k.Column, "%s holds the key %d, which a future ID could equal; give such rows lower keys first", k.FullName(), k.highest)
		}
		if lowest < 0 && (p.Saved == nil || p.Survey) { // the file of a saved plan must not depend on rows
			p.note("%s holds negative keys, down to %d. They stay and can equal no ID, but Go's snowflake.ID and id_time() reject them.", k.FullName(), lowest)
		}
	}
	return nil
}

func (p planner) currentID(ctx context.Context) (int64, error) {
	now, err := p.reader.Now(ctx)
	if err != nil {
		return 0, err
	}
	id, err := p.layout.MaxID(now)
	return int64(id), err
}

// checkHolders refuses what would make inserts fail once the keys are IDs.
func (p planner) checkHolders(ctx context.Context, r *reach) error {
	current, err := p.currentID(ctx)
	if err != nil {
		return err
	}
	for _, c := range r.held {
		conditions, err := p.reader.Rejecting(ctx, c, current)
		if err != nil {
			return err
		}
		for _, condition := range conditions {
			if len(r.Keys) > 0 {
				p.refuseAt(c, "%s would reject a Snowflake ID in %s; drop or relax it", condition, c.Name)
			} else {
				p.note("The %s stays, and would reject a Snowflake ID in %s.", strings.TrimPrefix(condition, "the "), c.Name)
			}
		}
		targets, err := p.reader.Targets(ctx, c)
		if err != nil {
			return err
		}
		for _, target := range targets {
			switch k := r.keyOf[c]; {
			case r.holds[target]:
			case k != nil && k.Default != p.nextID():
				p.refuseAt(c, "%s takes its values from %s by a foreign key; adopt that table instead", c.FullName(), target.FullName())
			case target.BaseType != "bigint":
				p.note("%s also refers to %s, which is too narrow for an ID.", c.FullName(), target.FullName())
			}
		}
	}
	return nil
}

var (
	narrowCast = regexp.MustCompile(`::(integer|smallint)\b`)
	emptyCast  = regexp.MustCompile(`(NULL|'\{\}'|ARRAY\[\])::`)
)

// castsToNarrow reports whether some value is cast to a narrow integer. Nulls and empty arrays hold no key.
func castsToNarrow(sql catalog.SQL) bool {
	return narrowCast.MatchString(emptyCast.ReplaceAllString(string(sql), ""))
}

// checkObjects refuses the indexes that cannot be rebuilt, and points the reviewer at casts.
func (p planner) checkObjects(r *reach, d dependents) {
	for _, o := range d.objects {
		switch o.Kind {
		case catalog.Index, catalog.RestatedIndex:
			if !o.Valid {
				p.refuseAll(o.Columns(), "%s is invalid; rebuild or drop it", o.Description)
			}
			if o.NarrowClass != "" && !o.OnView {
				p.refuseAll(o.Columns(), "%s uses the operator class %s, which takes no bigint; drop it before the migration", o.Description, o.NarrowClass)
			}
		}
		if castsToNarrow(o.Create) {
			p.note("The %s has a cast to a narrow integer. If it casts a key, change it to bigint.", o.Description)
		}
	}
	for _, c := range r.Holders() {
		if r.keyOf[c] == nil && castsToNarrow(c.Default) {
			p.note("The default of %s has a cast to a narrow integer. If it casts a key, change it to bigint.", c.FullName())
		}
		if r.isNarrow[c] && c.IsArray() {
			p.note("%s becomes bigint[], which cannot be compared with an integer[]. Cast what queries give to =, @> or && to bigint[].", c.FullName())
		}
	}
}

// noteLocks warns of a transaction that the server's lock table may be too small for.
func (p planner) noteLocks(ctx context.Context, r *reach, d dependents) error {
	room, err := p.reader.LockRoom(ctx)
	// A rewrite locks a table, its copy and their parts. A foreign key has four triggers.
	// The factors are rough: they give the count seen on 500 tables with 1,000 foreign keys.
	need := 12*len(tablesOf(r.narrow)) + 2*len(r.Keys) + 2*len(d.objects) + 7*len(d.of(catalog.ForeignKey))
	if err == nil && need > room {
		p.add(InPlaceNote, nil, fmt.Sprintf("This transaction takes about %d locks, and this server is sure to have room for only %d. "+
			"Out of room, it fails and changes nothing: make max_locks_per_transaction %d times as high, or write several files.", need, room, need/room+1))
	}
	return err
}
