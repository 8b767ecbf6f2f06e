// Package doctor examines a database for what endangers an ID space, and says
// what to do about it. It only reads, needs no more than the minting role's
// rights, and works on a standby and through PgBouncer.
package doctor

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/pgsnow/pgsnow/db"
	"github.com/pgsnow/pgsnow/internal/pg"
)

// patience bounds a whole examination.
const patience = 2 * time.Minute

// Status is the outcome of a check.
type Status string

// The outcomes.
const (
	OK      Status = "ok"
	Problem Status = "problem"
	Skipped Status = "skipped" // on request, or because of a problem that another finding names
)

// Finding is one result of a check. A check may have several.
type Finding struct {
	Check  string `json:"check"`
	Status Status `json:"status"`
	Detail string `json:"detail"`
	Advice string `json:"advice,omitempty"` // what to do about a problem
}

type check struct {
	name       string
	needsSpace bool
	run        func(*exam, context.Context) ([]Finding, error)
}

func checks() []check {
	return []check{
		{"primary", false, (*exam).primary},
		{"fsync", false, (*exam).fsync},
		{"clock", false, (*exam).clock},
		{"schema", false, (*exam).version},
		{"retired", true, (*exam).retired},
		{"rights", false, (*exam).rights},
		{"writers", true, (*exam).writers},
		{"defaults", true, (*exam).defaults},
		{"layout", true, (*exam).layout},
		{"workers", true, (*exam).freeWorkers},
		{"fence", true, (*exam).fence},
		{"next_id", true, (*exam).nextID},
		{"columns", false, (*exam).columns},
		{"partitions", true, (*exam).partitions},
	}
}

// Names lists the checks in the order in which they run.
func Names() []string {
	var names []string
	for _, c := range checks() {
		names = append(names, c.name)
	}
	return names
}

// exam is what the checks share.
type exam struct {
	pool   *pgxpool.Pool
	schema string

	space    db.Space
	spaceErr error // why space and workers are unknown
	workers  []db.Worker
}

// Run makes every check that skip does not name, on the ID space in schema. An
// error means that the examination itself failed.
func Run(ctx context.Context, pool *pgxpool.Pool, schema string, skip []string) ([]Finding, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	e := &exam{pool: pool, schema: schema}
	// The workers first: no mark is then younger than the space's reading of the clock.
	var workersErr error
	e.workers, workersErr = db.ReadWorkers(ctx, pool, schema)
	e.space, e.spaceErr = db.ReadSpace(ctx, pool, schema)
	e.spaceErr = cmp.Or(e.spaceErr, workersErr)
	diagnoses := []error{nil, db.ErrNotInstalled, db.ErrSchemaTooOld, db.ErrLibraryTooOld, db.ErrPermission}
	if !slices.ContainsFunc(diagnoses, func(target error) bool { return errors.Is(e.spaceErr, target) }) {
		return nil, e.spaceErr
	}

	var all []Finding
	for _, c := range checks() {
		var findings []Finding
		var err error
		switch {
		case slices.Contains(skip, c.name):
			findings = skipped("left out on request")
		case c.needsSpace && e.spaceErr != nil:
			findings = skipped("the ID space cannot be read")
		default:
			if findings, err = c.run(e, ctx); err != nil {
				return nil, fmt.Errorf("check %s: %w", c.name, pg.ExplainServer(err))
			}
		}
		for _, f := range findings {
			f.Check = c.name
			all = append(all, f)
		}
	}
	return all, nil
}

func ok(detail string) []Finding      { return []Finding{{Status: OK, Detail: detail}} }
func skipped(detail string) []Finding { return []Finding{{Status: Skipped, Detail: detail}} }

func problem(detail, advice string) []Finding {
	return []Finding{{Status: Problem, Detail: detail, Advice: advice}}
}

//go:embed begin.sql
var beginSQL string

// query returns the rows of a statement, which runs in a read-only transaction.
func query[T any](ctx context.Context, pool *pgxpool.Pool, scan pgx.RowToFunc[T], sql string, args ...any) (result []T, err error) {
	err = pgx.BeginTxFunc(ctx, pool, pgx.TxOptions{BeginQuery: beginSQL}, func(tx pgx.Tx) error {
		rows, _ := tx.Query(ctx, sql, append([]any{pgx.QueryExecModeExec}, args...)...) // CollectRows reports the error
		result, err = pgx.CollectRows(rows, scan)
		return err
	})
	return result, err
}
