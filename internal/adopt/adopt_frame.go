package adopt

import (
	"context"
	"slices"
	"strings"

	"github.com/pgsnow/pgsnow/internal/adopt/catalog"
)

// Frame surrounds ALTER COLUMN TYPE, which rebuilds indexes and checks by itself.
func (a *adoption) Frame() frame {
	f := a.frame(catalog.Index, catalog.Check, catalog.NotNull, catalog.OwnedSequence)
	f.Create = append(f.Create, a.storage...)
	for _, index := range a.of(catalog.Index) {
		for _, statement := range index.After {
			if strings.HasPrefix(string(statement), "ALTER INDEX") { // the rebuild forgets statistics targets
				f.Create.add(statement)
			}
		}
	}
	return f
}

// DownFrame is Frame for Down, which also restates the indexes and checks that
// have expressions. Rebuilt by ALTER COLUMN TYPE, they would keep casts to
// bigint, and such an index would no longer match its queries.
func (a *adoption) DownFrame() frame {
	restated := dependents{}
	for _, o := range slices.Concat(a.of(catalog.Check), a.of(catalog.Index)) {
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
	f := a.Frame()
	f.States = append(f.States, restated.states()...)
	f.Drop = append(f.Drop, restated.drop()...)
	f.Create = append(restated.create(), f.Create...)
	return f
}

// planStorage keeps how the arrays are stored, which a change of type resets.
func (a *adoption) planStorage(ctx context.Context) error {
	for _, c := range a.narrow {
		if !c.IsArray() {
			continue
		}
		settings, err := a.reader.ColumnSettings(ctx, c)
		if err != nil {
			return err
		}
		for _, s := range settings {
			if s.Storage {
				a.storage.add(s.Statement)
			}
		}
	}
	return nil
}

// planNotNull lifts a parent's NOT NULL around the change of type where a partition
// or child has its own. PostgreSQL 18 fails to rebuild the two. The unique indexes
// that rest on it go and come back too.
func (a *adoption) planNotNull(ctx context.Context) error {
	for _, notNull := range a.of(catalog.NotNull) {
		repeated, err := a.reader.RepeatedBelow(ctx, notNull)
		if err != nil {
			return err
		}
		if !repeated {
			continue
		}
		t, err := a.reader.Relation(ctx, notNull.Table)
		if err != nil {
			return err
		}
		var lift, restore script
		lift.addf("ALTER TABLE ONLY %s DROP CONSTRAINT %s", t.Name, notNull.Name)
		restore.add(notNull.Create)
		restore.add(notNull.After...)
		a.DropOld, a.SetNew = slices.Concat(a.DropOld, lift), slices.Concat(restore, a.SetNew)
		a.DropNew, a.RestoreOld = slices.Concat(a.DropNew, lift), slices.Concat(restore, a.RestoreOld)
		for _, index := range a.of(catalog.Index) {
			if index.Table == t.OID && index.Unique && slices.Contains(index.Keys, notNull.Keys[0]) {
				index.Restate()
			}
		}
	}
	return nil
}
