package adopt

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pgsnow/pgsnow/internal/adopt/catalog"
	"github.com/pgsnow/pgsnow/internal/adopt/suspect"
	"github.com/pgsnow/pgsnow/internal/pg"
)

// An online is the plan of an adoption that keeps its tables in use.
//
// Each narrow column gets a bigint shadow, which a trigger and a backfill keep
// equal to it. A validated check proves that they are equal in every row, and
// only then does one short transaction swap them. Whatever scans a table runs
// under locks that block neither reads nor writes.
//
// A table that can have no shadows is rewritten within the swap, if it is small.
type online struct {
	*change
	AttemptTimeout, Pause, MaxLag time.Duration

	// Helpers that live as long as the migration is unfinished.
	Progress, Attempt, Run, Backfill, CleanUp catalog.SQL
	Trigger                                   catalog.SQL

	Tables    []*shadowTable
	Rewritten tables // they get no shadows, and the swap rewrites them
	Small     tables // the swap rewrites or scans them under its locks, so they must be small
	Indexes   []*shadowIndex
	Swap      struct {
		Locks                string // an array's elements
		States               states
		Drop, Rename, Create script
	}
	Validations []validation
	StandIns    []standIn

	inPlace  map[catalog.OID]bool // Rewritten, with their partitions and children
	tooLarge map[catalog.OID]bool // those of Small that are refused
	home     *catalog.Relation    // the helpers are in its schema
	prefix   string               // of the helpers' names
	names    []string             // of every helper, to see that they are free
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
		value := c.Name
		if c.IsArray() { // arrays of different types cannot be compared
			value += "::" + c.WideType()
		}
		each = append(each, string(c.Shadow+" IS NOT DISTINCT FROM "+value))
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

// A standIn is an empty table that lives for three statements, so that sqlc learns
// the new types of a relation's columns. The template says how.
type standIn struct {
	Name    catalog.SQL
	For     *catalog.Relation
	Columns []catalog.TypedName
}

// A validation is a constraint that the swap adds as NOT VALID.
type validation struct{ Table, Name catalog.SQL }

// Step returns the name of the step that validates the constraint.
func (v validation) Step() catalog.SQL { return "validate " + v.Name + " on " + v.Table }

// An onlinePlanner fills in an online. Its findings concern that form alone.
type onlinePlanner struct {
	planner
	*online
	d dependents
}

// planOnline plans the online form, and records what that could not do safely.
func (p planner) planOnline(ctx context.Context, d draft, functions []suspect.Function) (*online, error) {
	home := d.Changed()[0]
	o := onlinePlanner{p.afresh(), &online{
		change: d.change, AttemptTimeout: cmp.Or(p.LockTimeout, defaultAttemptTimeout), Pause: p.Pause, MaxLag: p.MaxLag,
		home: home, prefix: helperPrefix(home), inPlace: map[catalog.OID]bool{}, tooLarge: map[catalog.OID]bool{},
	}, d.dependents}
	o.Progress = o.helper("progress")
	o.Attempt = o.helper("attempt")
	o.Run = o.helper("run")
	o.Backfill = o.helper("backfill")
	o.CleanUp = o.helper("clean_up")
	o.Trigger = ident(o.TriggerName())

	if err := o.chooseSmall(ctx, functions); err != nil {
		return nil, err
	}
	o.planTables()
	for _, plan := range []func(context.Context) error{o.check, o.planIndexes, o.planSwap, o.planStandIns, o.checkNames} {
		if err := plan(ctx); err != nil {
			return nil, err
		}
	}
	for _, f := range o.all {
		p.add(map[Kind]Kind{Obstacle: OnlineObstacle, Note: OnlineNote}[f.Kind], nil, f.Text)
	}
	return o.online, nil
}

// Shadowed returns the columns that get a shadow.
func (o *online) Shadowed() []*catalog.Column {
	return slices.DeleteFunc(o.Narrow(), func(c *catalog.Column) bool { return o.inPlace[c.Table.OID] })
}

// ProgressRights keeps default privileges from letting others write the progress.
func (o *online) ProgressRights() string { return plainRights(o.Progress) }

func helperPrefix(t *catalog.Relation) string { return shorten("pgsnow_"+t.RawName, 40) }

func (o *online) helper(job string) catalog.SQL {
	o.names = append(o.names, o.prefix+"_"+job)
	return beside(o.home, o.prefix+"_"+job)
}

// TriggerName sorts after the user's triggers, and so fires after any that
// changes a key.
func (o *online) TriggerName() string { return "~" + o.prefix }

func shadowName(name string) string { return suffixed(name, "_pgsnow") }

func (o onlinePlanner) planTables() {
	for i, t := range tablesOf(o.Shadowed()) {
		st := &shadowTable{Relation: t, Function: o.helper(fmt.Sprint("copy_", i+1)), Check: ident(o.prefix + "_equal")}
		for j, c := range o.NarrowIn(t) {
			st.Shadows = append(st.Shadows, shadowColumn{c, ident(shadowName(c.RawName)), ident(fmt.Sprint(o.prefix, "_not_null_", j+1))})
		}
		o.Tables = append(o.Tables, st)
	}
}

// planStandIns plans to show sqlc the new types of the tables' and the views' columns.
func (o onlinePlanner) planStandIns(ctx context.Context) error {
	add := func(t *catalog.Relation, columns []catalog.TypedName) error {
		name := fmt.Sprint(o.prefix, "_stand_in_", len(o.StandIns)+1)
		o.StandIns = append(o.StandIns, standIn{beside(t, name), t, columns})
		return refuseTaken(ctx, o.reader, o.findings, t, name)
	}
	for _, t := range o.Widened() {
		var columns []catalog.TypedName
		for _, c := range o.NarrowIn(t) {
			columns = append(columns, catalog.TypedName{Name: c.Name, Type: c.WideType()})
		}
		if err := add(t, columns); err != nil {
			return err
		}
	}
	for _, view := range o.d.of(catalog.View) {
		t, err := o.reader.Relation(ctx, view.OID)
		if err == nil && len(view.Retyped) > 0 {
			err = add(t, view.Retyped)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (o onlinePlanner) planIndexes(ctx context.Context) error {
	for _, index := range o.d.of(catalog.Index) {
		if o.inPlace[index.Table] {
			continue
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
		if err := refuseTaken(ctx, o.reader, o.findings, t, name); err != nil {
			return err
		}
		o.Indexes = append(o.Indexes, &shadowIndex{index, t, ident(name), index.IndexBody(shadows)})
	}
	return nil
}

func (o onlinePlanner) checkNames(ctx context.Context) error {
	return refuseTaken(ctx, o.reader, o.findings, o.home, o.names...)
}

// refuseTaken refuses whatever in t's schema has a name that the migration needs.
func refuseTaken(ctx context.Context, r *catalog.Reader, f *findings, t *catalog.Relation, names ...string) error {
	taken, err := r.Taken(ctx, t, names)
	for _, object := range taken {
		f.refuse("%s has a name that the migration needs; finish or abandon the migration that made it, or rename it", object)
	}
	return err
}
