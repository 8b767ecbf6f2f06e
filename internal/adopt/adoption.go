package adopt

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/pgsnow/pgsnow/internal/adopt/catalog"
	"github.com/pgsnow/pgsnow/internal/sqlfile"
	"github.com/pgsnow/pgsnow/snowflake"
)

// A request is a call of Adopt, Widen or Analyze with its defaults applied and its names read.
type request struct {
	schema         string
	layout         snowflake.Layout
	tables, except []catalog.SQL
	all            bool // every table with a sequence for its key
	widenOnly      bool // no key changes its default
	widen          []columnName
	widenLikely    bool
	accept         []string
	lockTimeout    time.Duration
	onlineTimeout  time.Duration
}

type columnName struct {
	table  catalog.SQL
	column string
}

// open starts an adoption on a snapshot of the catalog. The caller closes its reader.
func (req request) open(ctx context.Context, pool *pgxpool.Pool) (*adoption, error) {
	var lookUp []string
	for _, table := range slices.Concat(req.tables, req.except) {
		lookUp = append(lookUp, string(table))
	}
	for _, c := range req.widen {
		lookUp = append(lookUp, string(c.table))
	}
	r, err := catalog.Open(ctx, pool, lookUp...)
	if err != nil {
		return nil, err
	}
	return &adoption{
		request: req, reader: r, Space: ident(req.schema), LockTimeout: req.lockTimeout,
		keyOf: map[*catalog.Column]*key{}, holders: holders{holds: columnSet{}, isNarrow: columnSet{}},
	}, nil
}

// write returns the migration.
func (req request) write(ctx context.Context, pool *pgxpool.Pool, isOnline bool) (_ string, err error) {
	a, err := req.open(ctx, pool)
	if err != nil {
		return "", err
	}
	defer func() { err = a.reader.Close(ctx, err) }()
	if err := a.plan(ctx); err != nil {
		return "", err
	}
	a.reportSuspects(isOnline)
	if !isOnline || a.idle() {
		if err := a.noteLocks(ctx); err != nil {
			return "", err
		}
		return a.render("adopt.sql", a)
	}
	o, err := a.planOnline(ctx)
	if err != nil {
		return "", err
	}
	return a.render("online.sql", o)
}

// An adoption is the plan that both forms of the migration are written from.
// One without keys only widens. Its exported fields and methods are for the templates.
type adoption struct {
	request
	findings
	holders
	generators
	dependents
	suspects
	reader *catalog.Reader

	Space       catalog.SQL
	LockTimeout time.Duration
	Keys        []*key                   // those that are to take IDs
	settled     []*key                   // those that take IDs already
	keyOf       map[*catalog.Column]*key // of both lists, for their heirs too
	storage     script
}

func (a *adoption) plan(ctx context.Context) error {
	steps := []func(context.Context) error{
		a.findKeys, a.findHolders, a.planGenerators, a.findSuspects, a.planSequences,
		a.findDependents, a.planStorage, a.planNotNull, a.checkTables, a.checkKeys, a.checkHolders,
	}
	for _, step := range steps {
		if err := step(ctx); err != nil {
			return err
		}
	}
	a.checkObjects()
	if a.idle() && len(a.refusals) == 0 {
		a.refuseIdle()
	}
	return nil
}

func (a *adoption) findDependents(ctx context.Context) error {
	objects, err := a.reader.Dependents(ctx, a.narrow)
	if err != nil {
		return err
	}
	objects = slices.DeleteFunc(objects, func(o *catalog.Object) bool { return o.Kind == catalog.OwnedSequence && a.dropped[o.OID] })
	if err := a.reader.Probe(ctx, a.narrow, objects); err != nil {
		return err
	}
	// Locking a table locks its partitions. They are named only where row security must be lifted.
	locked := a.Changed()
	for _, c := range a.narrow {
		if c.Inherited && c.Table.ForceRowSecurity {
			locked = appendNew(locked, c.Table)
		}
	}
	a.dependents, err = gather(ctx, a.reader, &a.findings, locked, objects)
	return err
}

// idle reports whether the migration would change nothing.
func (a *adoption) idle() bool { return len(a.Keys) == 0 && len(a.narrow) == 0 }

func (a *adoption) refuseIdle() {
	switch {
	case a.all:
		a.refuse("no table is left that has a sequence for its key; name a table whose key has another default")
	case a.widenOnly:
		for _, c := range a.named {
			a.refuse("%s is a %s already, as is all that refers to it", c.FullName(), c.WideType())
		}
	default:
		for _, k := range a.settled {
			a.refuse("%s takes Snowflake IDs already, and no column is left to widen", k.FullName())
		}
	}
}

// render writes the file, unless something has been refused.
func (a *adoption) render(template string, data any) (string, error) {
	if len(a.refusals) == 0 {
		return sqlfile.Render(templates, template, data)
	}
	subject := "all tables"
	switch {
	case a.widenOnly:
		subject = join(a.widen, func(c columnName) string { return (c.table + "." + ident(c.column)).String() })
	case !a.all:
		subject = join(a.tables, catalog.SQL.String)
	}
	return "", fmt.Errorf("%w for %s:\n  - %s", ErrUnsupported, subject, strings.Join(a.refusals, "\n  - "))
}

// Changed returns the tables whose keys are adopted, and the widened ones.
func (a *adoption) Changed() tables {
	columns := make([]*catalog.Column, len(a.Keys))
	for i, k := range a.Keys {
		columns[i] = k.Column
	}
	return tablesOf(append(columns, a.Narrow()...))
}
