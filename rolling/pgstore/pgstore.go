// Package pgstore counts distinct IDs in PostgreSQL.
//
// [Exact] keeps a row for each ID and [Sketch] a sliding HyperLogLog for each
// scope. [Up] installs their tables, which are independent of the ID schema.
// Call Prune now and then to delete what has expired; counts are right without it.
//
// Writers never deadlock with each other or with Prune. Everything works through
// PgBouncer in transaction mode, and under any default isolation level. Besides
// the owner, a role needs USAGE on the schema and SELECT, INSERT, UPDATE and
// DELETE on its tables.
//
// A store's errors about the server wrap package db's ErrUnreachable, ErrReadOnly
// and ErrPermission.
package pgstore

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"strings"
	"text/template"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/pgsnow/pgsnow/internal/pg"
	"github.com/pgsnow/pgsnow/rolling"
	"github.com/pgsnow/pgsnow/rolling/internal/rule"
	"github.com/pgsnow/pgsnow/scope"
)

// batchSize bounds the rows that one transaction locks.
const batchSize = 5000

// ErrNotInstalled is returned when the schema lacks the tables that [Up] creates.
var ErrNotInstalled = errors.New("the rolling tables are not installed")

// Config configures a store, and [Up] and [Down]. The zero value works.
type Config struct {
	// Policy sets the retention and the clock.
	Policy rolling.Policy

	// Schema holds the tables. The default is "pgsnow_rolling".
	Schema string

	// Timeout bounds each of a store's transactions, including the wait for a
	// connection. The default is 30 seconds.
	Timeout time.Duration
}

//go:embed queries.sql
var queriesSQL string

// base is what both stores are made of.
type base struct {
	pool    *pgxpool.Pool
	rule    rule.Rule
	schema  string
	timeout time.Duration
	sql     map[string]string // the statements of queries.sql, by name
}

func newBase(pool *pgxpool.Pool, cfg Config) (base, error) {
	b := base{
		pool: pool, schema: cmp.Or(cfg.Schema, "pgsnow_rolling"),
		timeout: cmp.Or(cfg.Timeout, 30*time.Second), sql: map[string]string{},
	}
	if pool == nil {
		return base{}, fmt.Errorf("%w: the pool is nil", rolling.ErrInvalidConfig)
	}
	if cfg.Timeout < 0 {
		return base{}, fmt.Errorf("%w: Timeout is %v; make it positive, or zero for 30s", rolling.ErrInvalidConfig, cfg.Timeout)
	}
	if err := pg.CheckName(b.schema); err != nil {
		return base{}, fmt.Errorf("%w: Schema: %w", rolling.ErrInvalidConfig, err)
	}
	if strings.HasPrefix(b.schema, "pg_") {
		return base{}, fmt.Errorf("%w: Schema is %q; PostgreSQL reserves names that start with pg_", rolling.ErrInvalidConfig, b.schema)
	}
	for _, query := range template.Must(template.New("").Parse(queriesSQL)).Templates() {
		var text strings.Builder
		if err := query.Execute(&text, pg.Ident(b.schema)); err != nil {
			return base{}, err
		}
		b.sql[query.Name()] = strings.TrimSpace(text.String())
	}
	var err error
	b.rule, err = rule.New(cfg.Policy)
	return b, err
}

// transact runs do in a transaction of its own. That is READ COMMITTED whatever
// the role's default, under which concurrent upserts would fail.
func (b *base) transact(ctx context.Context, do func(context.Context, pgx.Tx) error) error {
	ctx, cancel := context.WithTimeout(ctx, b.timeout)
	defer cancel()
	return pgx.BeginTxFunc(ctx, b.pool, pgx.TxOptions{IsoLevel: pgx.ReadCommitted}, func(tx pgx.Tx) error {
		return do(ctx, tx)
	})
}

// exec runs one statement in a transaction, and returns the rows that it changed.
func (b *base) exec(ctx context.Context, query string, args []any) (int64, error) {
	var n int64
	err := b.transact(ctx, func(ctx context.Context, tx pgx.Tx) error {
		tag, err := tx.Exec(ctx, b.sql[query], args...)
		n = tag.RowsAffected()
		return err
	})
	if err != nil {
		return 0, err
	}
	return n, nil
}

// drain repeats a statement that deletes up to batchSize rows until it finds fewer.
func (b *base) drain(ctx context.Context, query string, args []any) (total int64, err error) {
	for n := int64(batchSize); err == nil && n == batchSize; total += n {
		n, err = b.exec(ctx, query, args)
	}
	return total, err
}

// explain says what was being done, and what to do about err. It keeps nil.
func (b *base) explain(err error, doing string) error {
	switch state := pg.State(err); {
	case err == nil:
		return nil
	case state == "3F000", state == "42P01": // no such schema, table
		err = fmt.Errorf("%w in schema %q: call pgstore.Up (%w)", ErrNotInstalled, b.schema, err)
	case state == "42501":
		err = fmt.Errorf("%w: grant the role USAGE on schema %q, and SELECT, INSERT, UPDATE and DELETE on its tables (%w)",
			pg.ErrPermission, b.schema, err)
	case state == "3D000":
		err = fmt.Errorf("%w: create the database, or correct its name in the URL (%w)", rolling.ErrInvalidConfig, err)
	case !errors.Is(err, context.DeadlineExceeded): // as likely a lock as the network
		err = pg.ExplainServer(err)
	}
	return fmt.Errorf("%s in PostgreSQL: %w", doing, err)
}

// unprepared returns the arguments of a statement that leaves no state on its connection.
func unprepared(args ...any) []any { return append([]any{pgx.QueryExecModeExec}, args...) }

// scoped is unprepared with the app, group and namespace of s in front.
func scoped(s scope.Scope, args ...any) []any {
	app, namespace, group := rule.Names(s)
	return append(unprepared(app, group, namespace), args...)
}
