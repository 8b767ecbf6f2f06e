package adopt

import (
	"context"
	"slices"
	"strings"

	"github.com/pgsnow/pgsnow/internal/adopt/catalog"
)

// rebuilt are the kinds of object that ALTER COLUMN TYPE takes care of by itself.
var rebuilt = []catalog.Kind{catalog.Index, catalog.Check, catalog.NotNull, catalog.OwnedSequence}

// planFrames returns what surrounds the change of type, in Up and in Down.
func (p planner) planFrames(ctx context.Context, r *reach, d dependents) (up, down frame, _ error) {
	forgotten, err := p.forgotten(ctx, r.narrow, d)
	up = d.frame(rebuilt...)
	up.Create = append(up.Create, forgotten...)
	return up, d.restateExpressions(up), err
}

// restateExpressions adds to a frame the indexes and checks that have expressions. Rebuilt
// by Down, they would keep casts to bigint, and such an index would no longer match its queries.
func (d *dependents) restateExpressions(f frame) frame {
	restated := dependents{}
	for _, o := range slices.Concat(d.of(catalog.Check), d.of(catalog.Index)) {
		if o.State.Query == "" || o.Constraint != "" {
			continue
		}
		whole := *o
		whole.After = slices.Concat(o.After, o.Marks)
		if o.Kind == catalog.Index {
			whole.Create = o.WholeIndex()
		}
		restated.objects = append(restated.objects, &whole)
	}
	f.States = slices.Concat(f.States, restated.states())
	f.Drop = slices.Concat(f.Drop, restated.drop())
	f.Create = slices.Concat(restated.create(), f.Create)
	return f
}

// forgotten restores what a change of type resets: how arrays are stored, and the statistics targets of indexes.
func (p planner) forgotten(ctx context.Context, columns []*catalog.Column, d dependents) (s script, _ error) {
	for _, c := range columns {
		if !c.IsArray() {
			continue
		}
		settings, err := p.reader.ColumnSettings(ctx, c)
		if err != nil {
			return nil, err
		}
		for _, setting := range settings {
			if setting.Storage {
				s.add(setting.Statement)
			}
		}
	}
	for _, index := range d.of(catalog.Index) {
		for _, statement := range index.After {
			if strings.HasPrefix(string(statement), "ALTER INDEX") {
				s.add(statement)
			}
		}
	}
	return s, nil
}

// liftNotNull works around PostgreSQL 18, which cannot change a column's type if both a parent and
// its partition or child declare it NOT NULL. It drops the parent's constraint before the change and
// adds it again after. The unique indexes on that column are dropped and created again too.
func (p planner) liftNotNull(ctx context.Context, g generators, d dependents) (generators, error) {
	for _, notNull := range d.of(catalog.NotNull) {
		repeated, err := p.reader.RepeatedBelow(ctx, notNull)
		if err != nil {
			return g, err
		}
		if !repeated {
			continue
		}
		t, err := p.reader.Relation(ctx, notNull.Table)
		if err != nil {
			return g, err
		}
		var lift, restore script
		lift.addf("ALTER TABLE ONLY %s DROP CONSTRAINT %s", t.Name, notNull.Name)
		restore.add(notNull.Create)
		restore.add(notNull.After...)
		g.DropOld, g.SetNew = slices.Concat(g.DropOld, lift), slices.Concat(restore, g.SetNew)
		g.DropNew, g.RestoreOld = slices.Concat(g.DropNew, lift), slices.Concat(restore, g.RestoreOld)
		for _, index := range d.of(catalog.Index) {
			if index.Table == t.OID && index.Unique && slices.Contains(index.Keys, notNull.Keys[0]) {
				index.Restate()
			}
		}
	}
	return g, nil
}
