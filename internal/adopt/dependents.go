package adopt

import (
	"context"
	"slices"

	"github.com/pgsnow/pgsnow/internal/adopt/catalog"
)

// dependents are the objects that a migration drops and restores around its
// change, and the tables that it must lock to do so.
type dependents struct {
	objects []*catalog.Object // in the order of dropping
	Locked  tables            // the changed tables first
}

// findDependents returns what stands in the way of widening. The dropped sequences do not come back.
func (p planner) findDependents(ctx context.Context, r *reach, dropped map[catalog.OID]bool, saved *recorded) (dependents, error) {
	objects, err := p.reader.Dependents(ctx, r.narrow)
	if err != nil {
		return dependents{}, err
	}
	objects = slices.DeleteFunc(objects, func(o *catalog.Object) bool { return o.Kind == catalog.OwnedSequence && dropped[o.OID] })
	if err := p.reader.Probe(ctx, r.narrow, objects); err != nil {
		return dependents{}, err
	}
	for _, o := range objects {
		o.Populated = o.Populated || o.Kind == catalog.MaterializedView && saved != nil && saved.filled[o.OID]
	}
	// Locking a table locks its partitions. They are named only where row security must be lifted.
	locked := r.Changed()
	for _, c := range r.narrow {
		if c.Inherited && c.Table.ForceRowSecurity {
			locked = append(locked, c.Table)
		}
	}
	return gather(ctx, p.reader, p.findings, locked, objects)
}

// gather refuses the objects that cannot be restored, and keeps the others.
func gather(ctx context.Context, r *catalog.Reader, f *findings, changed []*catalog.Relation, objects []*catalog.Object) (dependents, error) {
	d := dependents{Locked: slices.Clone(changed)}
	for _, t := range changed {
		noteOwner(f, t)
	}
	for _, o := range objects {
		if o.Kind == catalog.Other {
			o.Problem = "depends on what must change; drop it before the migration and create it again after"
		}
		if o.Problem != "" {
			culprits, err := r.Culprits(ctx, o)
			if err != nil {
				return d, err
			}
			f.refuseAll(culprits, "%s %s", o.Description, o.Problem)
		}
		if o.Kind == catalog.Other {
			continue
		}
		d.objects = append(d.objects, o)
		if o.Kind == catalog.Routine && !o.Mine {
			f.note(ownerNote, o.Owner)
		}
		if o.Populated {
			f.note("The %s is made anew and refreshed, while the tables are locked.", o.Description)
		}
		for _, oid := range []catalog.OID{o.Table, o.Target} {
			if oid == 0 {
				continue
			}
			t, err := r.Relation(ctx, oid)
			if err != nil {
				return d, err
			}
			noteOwner(f, t)
			if t.IsTable {
				d.Locked = append(d.Locked, t)
			}
		}
	}
	d.Locked = distinct(d.Locked)
	return d, nil
}

const ownerNote = "Apply this file as a member of %s, who owns what it changes."

func noteOwner(f *findings, t *catalog.Relation) {
	if !t.Mine {
		f.note(ownerNote, t.Owner)
	}
}

// of returns the objects of one kind.
func (d *dependents) of(kind catalog.Kind) []*catalog.Object {
	return slices.DeleteFunc(slices.Clone(d.objects), func(o *catalog.Object) bool { return o.Kind != kind })
}

// stillEmpty keeps a file from emptying a materialized view that has been filled since.
const stillEmpty = `DO $$ BEGIN IF (SELECT relispopulated FROM pg_class WHERE oid = %[1]s::regclass) THEN
    RAISE 'changed since this migration was written: materialized view %% has been filled', %[1]s
    USING HINT = 'Empty it with REFRESH MATERIALIZED VIEW ... WITH NO DATA or, before Up, write the file again.'; END IF; END $$`

// dropViews drops the views and whatever depends on them, and turns the parsed bodies
// of routines into strings. It runs before the tables are locked, because a reader locks
// a view before its tables: the other order would deadlock with it.
func (d *dependents) dropViews() script {
	var s script
	for _, o := range d.objects {
		if o.Kind == catalog.MaterializedView && !o.Populated {
			s.addf(stillEmpty, literal(o.Name))
		}
		if o.OnView {
			s.add(o.Drop)
		}
	}
	return s
}

// drop drops the other objects, except those of the kept kinds.
func (d *dependents) drop(kept ...catalog.Kind) script {
	var s script
	for _, o := range d.objects {
		if !o.OnView && !slices.Contains(kept, o.Kind) {
			s.add(o.Drop)
		}
	}
	return s
}

// create undoes dropViews and drop.
func (d *dependents) create(kept ...catalog.Kind) script {
	var s script
	for _, o := range slices.Backward(d.objects) {
		if !slices.Contains(kept, o.Kind) {
			s.add(o.Before...)
			s.add(o.Create)
			s.add(o.After...)
		}
	}
	return append(s, d.dressViews()...)
}

// dressViews gives the views, once they all exist again, their old settings.
func (d *dependents) dressViews() script {
	var views []catalog.SQL
	var settings script
	for _, o := range slices.Backward(d.objects) {
		if o.IsView() {
			views = append(views, o.Name)
			settings.add(o.Settings...)
		}
	}
	if len(views) == 0 {
		return nil
	}
	return append(script{plainRights(views...)}, settings...)
}

// refresh fills the materialized views that were filled. Each is read as its
// owner sees it, so this comes after owners, policies and row security are back.
func (d *dependents) refresh() script {
	var s script
	for _, view := range slices.Backward(d.of(catalog.MaterializedView)) {
		if view.Populated {
			s.addf("REFRESH MATERIALIZED VIEW %s", view.Name)
			s.addf("ANALYZE %s", view.Name)
		}
	}
	if len(s) == 0 {
		return nil
	}
	return slices.Concat(script{"SET LOCAL row_security = on"}, s, script{"SET LOCAL row_security = off"})
}

// plainRights returns a statement that leaves new relations with every right for
// their owner and none for others. Default privileges can differ from those at
// the time of writing, so it looks at what they did. Only its last line may end
// in a semicolon, because goose ends a statement there.
func plainRights(relations ...catalog.SQL) string {
	return `DO $$ BEGIN EXECUTE ( -- undoes default privileges
    SELECT coalesce(string_agg(DISTINCT format('REVOKE ALL ON %1$s FROM %2$s; GRANT ALL ON %1$s TO %3$s',
        oid::regclass, CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END, relowner::regrole), '; '), '')
    FROM pg_class, aclexplode(relacl)
    WHERE oid = ANY (ARRAY[` + join(relations, literal) + `]::regclass[])
); END $$`
}

// states are what a file remembers of the objects that it makes anew.
type states []*catalog.State

// Sources returns the queries that read them, each once.
func (s states) Sources() []string {
	var sources []string
	for _, state := range s {
		sources = append(sources, state.Source)
	}
	return distinct(sources)
}

// HasRoutine reports whether one of them is a function's or a procedure's.
func (s states) HasRoutine() bool {
	return slices.ContainsFunc(s, func(state *catalog.State) bool { return state.Type == "function" || state.Type == "procedure" })
}

// states returns those of the objects that create restores.
func (d *dependents) states(kept ...catalog.Kind) states {
	var s states
	for _, o := range slices.Backward(d.objects) {
		if o.State != nil && !slices.Contains(kept, o.Kind) {
			s = append(s, o.State)
		}
	}
	return s
}

// A frame is the statements around a change that is made in one transaction. Before
// the change they drop what stands in its way, and afterwards they create that again.
type frame struct {
	States    states
	DropViews script
	Locked    tables
	Drop      script
	Create    script
}

// stillForced keeps a file from forcing row security that has been lifted since.
const stillForced = `DO $$ BEGIN IF NOT (SELECT relforcerowsecurity FROM pg_class WHERE oid = %[1]s::regclass) THEN
    RAISE 'changed since this migration was written: row security on %% is no longer forced', %[1]s; END IF; END $$`

// frame leaves the objects of the kept kinds in place. It lifts forced row
// security meanwhile, which would hide rows from the owner's checks.
func (d *dependents) frame(kept ...catalog.Kind) frame {
	f := frame{States: d.states(kept...), DropViews: d.dropViews(), Locked: d.Locked, Drop: d.drop(kept...), Create: d.create(kept...)}
	for _, t := range d.Locked {
		if t.ForceRowSecurity {
			f.Drop.addf(stillForced, literal(t.Name))
			f.Drop.addf("ALTER TABLE %s NO FORCE ROW LEVEL SECURITY", t.Name)
			f.Create.addf("ALTER TABLE %s FORCE ROW LEVEL SECURITY", t.Name)
		}
	}
	f.Create = append(f.Create, d.refresh()...)
	return f
}
