package adopt

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/pgsnow/pgsnow/internal/adopt/catalog"
)

// checkTables refuses the tables that cannot be altered.
func (a *adoption) checkTables(ctx context.Context) error {
	if a.idle() {
		return nil
	}
	for _, t := range a.Changed() {
		checkOwnTable(&a.findings, t)
		if err := refuseTaken(ctx, a.reader, &a.findings, t, helperPrefix(t)+"_progress"); err != nil {
			return err
		}
	}
	for _, t := range tablesOf(a.narrow) {
		checkOwnTable(&a.findings, t)
		noteOwner(&a.findings, t)
		for _, user := range t.RowTypeUsers {
			a.refuse("%s stores rows of %s; give it a type of its own", user, t.Name)
		}
		for _, trigger := range t.BeforeTriggers {
			if prefix, ok := strings.CutPrefix(trigger, "~"); ok && strings.HasPrefix(prefix, "pgsnow_") {
				a.refuse("%s is part of an unfinished online migration (see %s_progress); finish or abandon that first", t.Name, prefix)
			}
		}
		if len(t.Publications) > 0 {
			a.note("%s is published (%s). Widen its columns on every subscriber first.", t.Name, strings.Join(t.Publications, ", "))
		}
	}
	return a.checkInheritance(ctx)
}

// checkOwnTable refuses a table whose definition belongs to something else.
func checkOwnTable(f *findings, t *catalog.Relation) {
	if t.Typed {
		f.refuse("%s is a typed table; run ALTER TABLE ... NOT OF first", t.Name)
	}
	if t.Extension != "" {
		f.refuse("%s belongs to %s", t.Name, t.Extension)
	}
}

// checkInheritance looks for tables that the ALTER TABLE of more than one table reaches.
func (a *adoption) checkInheritance(ctx context.Context) error {
	root := map[*catalog.Column]*catalog.Column{}
	alteredBy := map[*catalog.Relation]*catalog.Relation{}
	for _, top := range a.Narrow() {
		descendants, err := a.reader.Descendants(ctx, top)
		if err != nil {
			return err
		}
		for _, c := range append(descendants, top) {
			if other := root[c]; other != nil {
				a.refuse("%s is inherited from both %s and %s, so PostgreSQL cannot change its type; use NO INHERIT on one for the migration",
					c.FullName(), other.Table.Name, top.Table.Name)
			} else if other := alteredBy[c.Table]; other != nil && other != top.Table {
				a.note("%s is rewritten once for each table that its widened columns come from.", c.Table.Name)
			}
			root[c], alteredBy[c.Table] = top, top.Table
		}
	}
	return nil
}

// checkKeys refuses a key that an ID could repeat. It reads rows only through an
// index; the file checks every key when it is applied.
func (a *adoption) checkKeys(ctx context.Context) error {
	current, err := a.currentID(ctx)
	if err != nil {
		return err
	}
	for _, k := range a.Keys {
		lacksIndex := func(c *catalog.Column) bool { return !c.Indexed && !c.Table.Partitioned }
		if slices.ContainsFunc(slices.Concat(k.heirs, k.others, []*catalog.Column{k.Column}), lacksIndex) {
			continue
		}
		var lowest int64
		if lowest, k.highest, err = a.reader.KeyRange(ctx, k.Column); err != nil {
			return err
		}
		k.read = k.Table.Readable
		if k.highest > current {
			a.refuse("%s holds the key %d, which a future ID could equal; give such rows lower keys first", k.FullName(), k.highest)
		}
		if lowest < 0 {
			a.note("%s holds negative keys, down to %d. They stay and can equal no ID, but Go's snowflake.ID and id_time() reject them.", k.FullName(), lowest)
		}
	}
	return nil
}

func (a *adoption) currentID(ctx context.Context) (int64, error) {
	now, err := a.reader.Now(ctx)
	if err != nil {
		return 0, err
	}
	id, err := a.layout.MaxID(now)
	return int64(id), err
}

// checkHolders refuses what would make inserts fail once the keys are IDs.
func (a *adoption) checkHolders(ctx context.Context) error {
	current, err := a.currentID(ctx)
	if err != nil {
		return err
	}
	for _, c := range a.held {
		conditions, err := a.reader.Rejecting(ctx, c, current)
		if err != nil {
			return err
		}
		for _, condition := range conditions {
			if len(a.Keys) > 0 {
				a.refuse("%s would reject a Snowflake ID in %s; drop or relax it", condition, c.Name)
			} else {
				a.note("The %s stays, and would reject a Snowflake ID in %s.", strings.TrimPrefix(condition, "the "), c.Name)
			}
		}
		targets, err := a.reader.Targets(ctx, c)
		if err != nil {
			return err
		}
		for _, target := range targets {
			switch k := a.keyOf[c]; {
			case a.holds[target]:
			case k != nil && k.Default != a.NextID():
				a.refuse("%s takes its values from %s by a foreign key; adopt that table instead", c.FullName(), target.FullName())
			case target.BaseType != "bigint":
				a.note("%s also refers to %s, which is too narrow for an ID.", c.FullName(), target.FullName())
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
func (a *adoption) checkObjects() {
	for _, o := range a.objects {
		switch o.Kind {
		case catalog.Index, catalog.RestatedIndex:
			if !o.Valid {
				a.refuse("%s is invalid; rebuild or drop it", o.Description)
			}
			if o.NarrowClass != "" && !o.OnView {
				a.refuse("%s uses the operator class %s, which takes no bigint; drop it before the migration", o.Description, o.NarrowClass)
			}
		}
		if castsToNarrow(o.Create) {
			a.note("The %s has a cast to a narrow integer. If it casts a key, change it to bigint.", o.Description)
		}
	}
	for _, c := range a.Holders() {
		if a.keyOf[c] == nil && castsToNarrow(c.Default) {
			a.note("The default of %s has a cast to a narrow integer. If it casts a key, change it to bigint.", c.FullName())
		}
		if a.isNarrow[c] && c.IsArray() {
			a.note("%s becomes bigint[], which cannot be compared with an integer[]. Cast what queries give to =, @> or && to bigint[].", c.FullName())
		}
	}
}

// noteLocks warns of a transaction that the server's lock table may be too small for.
func (a *adoption) noteLocks(ctx context.Context) error {
	room, err := a.reader.LockRoom(ctx)
	// A rewrite locks a table, its copy and their parts. A foreign key has four triggers.
	// The factors are rough: they give the count seen on 500 tables with 1,000 foreign keys.
	need := 12*len(tablesOf(a.narrow)) + 2*len(a.Keys) + 2*len(a.objects) + 7*len(a.of(catalog.ForeignKey))
	if err == nil && need > room {
		a.note("This transaction takes about %d locks, and this server is sure to have room for only %d. "+
			"Out of room, it fails and changes nothing: make max_locks_per_transaction %d times as high, or write several files.", need, room, need/room+1)
	}
	return err
}
