package sqlgen

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pgsnow/pgsnow/internal/pg"
	"github.com/pgsnow/pgsnow/sqlgen/internal/catalog"
)

// An online is the plan of an adoption that keeps its tables in use.
//
// Each narrow column gets a bigint shadow, which a trigger and a backfill keep
// equal to it. A validated check proves that they are equal in every row, and
// only then does one short transaction swap them. Whatever scans a table runs
// under locks that block neither reads nor writes.
type online struct {
	*adoption
	AttemptTimeout time.Duration

	// Helpers that live as long as the migration is unfinished.
	Progress, Attempt, Run, Backfill, CleanUp catalog.SQL
	Trigger                                   catalog.SQL

	Tables  []*shadowTable
	Indexes []*shadowIndex
	Swap    struct {
		Locks                string // an array's elements
		States               states
		Drop, Rename, Create script
	}
	Validations []validation

	prefix string   // of the helpers' names
	names  []string // of every helper, to see that they are free
}

type shadowTable struct {
	*catalog.Relation
	Shadows  []shadowColumn
	Function catalog.SQL // the trigger's
	Check    catalog.SQL
}

// Step returns the name of one of the table's steps.
func (t *shadowTable) Step(verb catalog.SQL) catalog.SQL { return verb + " " + t.Name }

// Equal returns the condition that each shadow equals its column.
func (t *shadowTable) Equal() catalog.SQL {
	var each []string
	for _, c := range t.Shadows {
		each = append(each, string(c.Shadow+" IS NOT DISTINCT FROM "+c.Name))
	}
	return catalog.SQL(strings.Join(each, " AND "))
}

// Body returns the trigger function's source, quoted. PL/pgSQL cannot read an
// escaped name after NEW, so where one is needed the whole body is escaped instead.
func (t *shadowTable) Body() string {
	body := catalog.SQL("\nBEGIN\n")
	for _, c := range t.Shadows {
		// Always quoted, because PL/pgSQL has reserved words of its own.
		body += catalog.SQL("    NEW." + pg.Ident(c.RawShadow()) + " := NEW." + pg.Ident(c.RawName) + ";\n")
	}
	body += "    RETURN NEW;\nEND "
	if body.String() != string(body) {
		return literal(body)
	}
	return "$$" + string(body) + "$$"
}

type shadowColumn struct {
	*catalog.Column
	Shadow       catalog.SQL
	NotNullCheck catalog.SQL
}

// RawShadow returns the shadow's name without quotes.
func (c shadowColumn) RawShadow() string { return shadowName(c.RawName) }

type shadowIndex struct {
	*catalog.Object
	On     *catalog.Relation
	Shadow catalog.SQL // without the schema
	Body   catalog.SQL
}

// FullShadow returns the new index's name with its schema.
func (i *shadowIndex) FullShadow() catalog.SQL { return i.On.Schema + "." + i.Shadow }

// Step returns the name of the step that builds the index.
func (i *shadowIndex) Step() catalog.SQL { return "index " + i.On.Schema + "." + i.Name }

// A validation is a constraint that the swap adds as NOT VALID.
type validation struct{ Table, Name catalog.SQL }

// Step returns the name of the step that validates the constraint.
func (v validation) Step() catalog.SQL { return "validate " + v.Name + " on " + v.Table }

func (a *adoption) writeOnline(ctx context.Context, timeout time.Duration) (string, error) {
	o := &online{adoption: a, AttemptTimeout: timeout, prefix: helperPrefix(a.Table)}
	o.Progress = o.helper("progress")
	o.Attempt = o.helper("attempt")
	o.Run = o.helper("run")
	o.Backfill = o.helper("backfill")
	o.CleanUp = o.helper("clean_up")
	o.Trigger = ident(o.TriggerName())

	for _, plan := range []func(context.Context) error{o.planTables, o.planIndexes, o.checkNames, o.planSwap} {
		if err := plan(ctx); err != nil {
			return "", err
		}
	}
	if err := o.refusal(o.Table); err != nil {
		return "", err
	}
	return render("online.sql", o)
}

// NextID returns the signature of the key's new default.
func (o *online) NextID() catalog.SQL { return o.Space + ".next_id()" }

func helperPrefix(t *catalog.Relation) string { return shorten("pgsnow_"+t.RawName, 40) }

func (o *online) helper(job string) catalog.SQL {
	o.names = append(o.names, o.prefix+"_"+job)
	return beside(o.Table, o.prefix+"_"+job)
}

// TriggerName sorts after the user's triggers, and so fires after any that
// changes a key.
func (o *online) TriggerName() string { return "~" + o.prefix }

func shadowName(name string) string { return suffixed(name, "_pgsnow") }

func (o *online) planTables(context.Context) error {
	for i, t := range o.Widened() {
		st := &shadowTable{Relation: t, Function: o.helper(fmt.Sprint("copy_", i+1)), Check: ident(o.prefix + "_equal")}
		for j, c := range o.NarrowIn(t) {
			shadow := shadowName(c.RawName)
			if t.ColumnNamed(shadow) != nil {
				o.refuse("%s.%s exists already; finish or abandon the migration that added it, or rename it", t.Name, ident(shadow))
			}
			if c.Identity != "" && c != o.Key {
				o.refuse("%s is an identity column; drop its identity, or adopt in place", c.FullName())
			}
			st.Shadows = append(st.Shadows, shadowColumn{c, ident(shadow), ident(fmt.Sprint(o.prefix, "_not_null_", j+1))})
		}
		for _, object := range o.objects {
			if object.ReliesOnOrder(t) {
				o.refuse("%s relies on the order of the columns of %s, which changes; drop it before the migration, or adopt in place", object.Description, t.Name)
			}
		}
		o.checkBackfill(t)
		o.Tables = append(o.Tables, st)
	}
	if len(o.Narrow) > 0 {
		o.note("Each widened column becomes the last of its table, and until the swap SELECT * returns its shadow too. " +
			"Queries that rely on the number or order of columns, such as INSERT without a list of columns, must name them first.")
	}
	for _, t := range o.Locked {
		if t.HidesRows {
			o.refuse("row security hides rows of %s from this role; connect as one with BYPASSRLS, or adopt in place", t.Name)
		}
		if t.Partitioned {
			o.refuse("%s is partitioned, so its foreign keys cannot be restored without a long lock; adopt in place", t.Name)
		}
	}
	return nil
}

// checkBackfill refuses a table on which an UPDATE of every row would fail or
// do more than fill the shadows.
func (o *online) checkBackfill(t *catalog.Relation) {
	for _, rule := range t.Rules {
		o.refuse("rule %s on %s could rewrite the backfill; drop it, or adopt in place", rule, t.Name)
	}
	for _, check := range t.UnvalidatedChecks {
		o.refuse("check %s on %s is NOT VALID and could stop the backfill; validate it, or adopt in place", check, t.Name)
	}
	for _, publication := range t.Publications {
		o.refuse("publication %s would send the shadow columns of %s to its subscribers; adopt in place", publication, t.Name)
	}
	for _, trigger := range t.BeforeTriggers {
		if trigger > o.TriggerName() {
			o.refuse("trigger %s on %s would fire after the key is copied; rename it, or adopt in place", ident(trigger), t.Name)
		}
	}
}

func (o *online) planIndexes(ctx context.Context) error {
	for _, index := range o.of(catalog.Index) {
		if index.Constraint == "EXCLUDE" || index.Deferrable {
			o.refuse("%s backs an exclusion or deferrable constraint, which cannot be built online; adopt in place", index.Description)
		}
		t, err := o.reader.Relation(ctx, index.Table)
		if err != nil {
			return err
		}
		shadows := map[catalog.SQL]catalog.SQL{}
		for _, c := range o.NarrowIn(t) {
			shadows[c.Name] = ident(shadowName(c.RawName))
		}
		name := shadowName(index.RawName)
		if err := refuseTaken(ctx, o.reader, &o.findings, t, name); err != nil {
			return err
		}
		o.Indexes = append(o.Indexes, &shadowIndex{index, t, ident(name), index.IndexBody(shadows)})
	}
	return nil
}

func (o *online) checkNames(ctx context.Context) error {
	return refuseTaken(ctx, o.reader, &o.findings, o.Table, o.names...)
}

// refuseTaken refuses whatever in t's schema has a name that the migration needs.
func refuseTaken(ctx context.Context, r *catalog.Reader, f *findings, t *catalog.Relation, names ...string) error {
	taken, err := r.Taken(ctx, t, names)
	for _, object := range taken {
		f.refuse("%s has a name that the migration needs; finish or abandon the migration that made it, or rename it", object)
	}
	return err
}

// planSwap plans the one transaction that blocks the tables. Nothing in it
// reads their rows.
func (o *online) planSwap(ctx context.Context) error {
	var locks []string
	for _, view := range o.of(catalog.View) {
		locks = append(locks, literal(view.Name))
	}
	for _, t := range o.Locked {
		locks = append(locks, literal(t.Name))
	}
	o.Swap.Locks = strings.Join(locks, ", ")

	o.Swap.States = o.states()
	// A NOT NULL constraint goes with its column: an identity cannot lose it earlier.
	o.Swap.Drop = slices.Concat(o.dropViews(), o.drop(catalog.NotNull), o.DropGenerator)
	for _, t := range o.Tables {
		o.Swap.Drop.addf("DROP TRIGGER %s ON %s", o.Trigger, t.Name)
		o.Swap.Drop.addf("ALTER TABLE %s DROP CONSTRAINT %s", t.Name, t.Check)
		for _, c := range t.Shadows {
			if err := o.swapColumn(ctx, c); err != nil {
				return err
			}
		}
	}
	o.Swap.Rename.addf("ALTER TABLE %s ALTER COLUMN %s SET DEFAULT %s.next_id()", o.Table.Name, o.Key.Name, o.Space)

	s := &o.Swap.Create
	for _, object := range slices.Backward(o.objects) {
		switch kind := object.Kind; {
		case kind == catalog.NotNull: // restored with its column
		case kind == catalog.Index:
			o.swapIndex(object)
		case (kind == catalog.ForeignKey || kind == catalog.Check) && object.Valid:
			t, err := o.reader.Relation(ctx, object.Table)
			if err != nil {
				return err
			}
			s.add(object.Create + " NOT VALID")
			o.Validations = append(o.Validations, validation{t.Name, object.Name})
		default:
			s.add(object.Create)
		}
		s.add(object.After...)
	}
	*s = append(*s, o.dressViews()...)
	return nil
}

func (o *online) swapColumn(ctx context.Context, c shadowColumn) error {
	state, err := o.reader.ColumnState(ctx, c.Column)
	if err != nil {
		return err
	}
	o.Swap.States = append(o.Swap.States, state)

	s, table := &o.Swap.Rename, c.Table.Name
	s.addf("ALTER TABLE %s DROP COLUMN %s", table, c.Name)
	s.addf("ALTER TABLE %s RENAME COLUMN %s TO %s", table, c.Shadow, c.Name)
	if c.NotNull {
		// The validated check spares either statement its scan.
		named := slices.IndexFunc(o.objects, func(n *catalog.Object) bool {
			return n.Kind == catalog.NotNull && n.Table == c.Table.OID && slices.Contains(n.Keys, c.Number)
		})
		if named >= 0 {
			s.add(o.objects[named].Create)
		} else {
			s.addf("ALTER TABLE %s ALTER COLUMN %s SET NOT NULL", table, c.Name)
		}
		s.addf("ALTER TABLE %s DROP CONSTRAINT %s", table, c.NotNullCheck)
	}
	if c.Default != "" && c.Column != o.Key {
		s.addf("ALTER TABLE %s ALTER COLUMN %s SET DEFAULT %s", table, c.Name, c.Default)
	}
	settings, err := o.reader.ColumnSettings(ctx, c.Column)
	*s = append(*s, o.restore(c.FullName(), settings)...)
	return err
}

func (o *online) swapIndex(object *catalog.Object) {
	s := &o.Swap.Create
	index := o.Indexes[slices.IndexFunc(o.Indexes, func(i *shadowIndex) bool { return i.Object == object })]
	s.addf("ALTER INDEX %s RENAME TO %s", index.FullShadow(), index.Name)
	if index.Constraint != "" {
		s.addf("ALTER TABLE %s ADD CONSTRAINT %s %s USING INDEX %[2]s", index.On.Name, index.Name, index.Constraint)
	}
	s.add(index.Marks...)
}
