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
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/pgsnow/pgsnow/internal/pg"
	"github.com/pgsnow/pgsnow/rolling"
	"github.com/pgsnow/pgsnow/rolling/internal/remote"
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

type link = remote.Link

// base is what both stores are made of.
type base struct {
	link
	store remote.Store

	pool    *pgxpool.Pool
	schema  string
	table   string
	timeout time.Duration
	sql     map[string]string // the statements of queries.sql, by name

	hasClaims atomic.Bool // the role was last found able to read rolling_retention
}

// init sets up all of the public store but its backend.
func (b *base) init(public rolling.Store, pool *pgxpool.Pool, cfg Config, table string) (err error) {
	b.pool, b.table = pool, table
	b.schema, b.timeout = cmp.Or(cfg.Schema, "pgsnow_rolling"), cmp.Or(cfg.Timeout, 30*time.Second)
	if pool == nil {
		return fmt.Errorf("%w: the pool is nil", rolling.ErrInvalidConfig)
	}
	if cfg.Timeout < 0 {
		return fmt.Errorf("%w: Timeout is %v; make it positive, or zero for 30s", rolling.ErrInvalidConfig, cfg.Timeout)
	}
	if err := pg.CheckName(b.schema); err != nil {
		return fmt.Errorf("%w: Schema: %w", rolling.ErrInvalidConfig, err)
	}
	if strings.HasPrefix(b.schema, "pg_") {
		return fmt.Errorf("%w: Schema is %q; PostgreSQL reserves names that start with pg_", rolling.ErrInvalidConfig, b.schema)
	}
	if b.sql, err = render(b.schema); err != nil {
		return err
	}
	b.link = remote.NewLink(public, &b.store)
	b.store.Server = remote.Server{Name: "PostgreSQL", Explain: b.explain, Claims: b.claims, Claim: b.claim}
	b.store.Rule, err = rule.New(cfg.Policy)
	return err
}

// Policy implements [rolling.Store].
func (b *base) Policy() rolling.Policy { return b.store.Rule.Policy }

// Add implements [rolling.Store].
func (b *base) Add(ctx context.Context, s scope.Scope, events ...rolling.Event) error {
	return b.store.Add(ctx, s, events)
}

// Count implements [rolling.Store].
func (b *base) Count(ctx context.Context, s scope.Scope, window time.Duration) (rolling.Result, error) {
	return b.store.Count(ctx, s, window)
}

// claims reads the retentions in use. A schema that has not been upgraded has no
// record of them, and there each counter goes by its own.
func (b *base) claims(ctx context.Context) (claims []remote.Claim, err error) {
	has := b.hasClaims.Load()
	if !has {
		err = b.read(ctx, "hasClaims", unprepared(b.schema), func(row pgx.Rows) error { return row.Scan(&has) })
	}
	if has {
		err = b.read(ctx, "readClaims", unprepared(b.table), func(row pgx.Rows) error {
			c, err := pgx.RowToStructByPos[remote.Claim](row)
			claims = append(claims, c)
			return err
		})
	}
	if state := pg.State(err); err == nil {
		b.hasClaims.Store(has)
	} else if state == pgerrcode.UndefinedTable || state == pgerrcode.InsufficientPrivilege {
		b.hasClaims.Store(false)
	}
	return claims, err
}

func (b *base) claim(ctx context.Context, c remote.Claim, now int64) error {
	if !b.hasClaims.Load() {
		return nil
	}
	_, err := b.exec(ctx, "saveClaim", unprepared(b.table, c.Retention, c.Since, c.Until, now))
	return err
}

// explain says what to do about err.
func (b *base) explain(err error) error {
	switch state := pg.State(err); {
	case state == pgerrcode.InvalidSchemaName, state == pgerrcode.UndefinedTable:
		return fmt.Errorf("%w in schema %q: call pgstore.Up (%w)", ErrNotInstalled, b.schema, err)
	case state == pgerrcode.InsufficientPrivilege:
		return fmt.Errorf("%w: grant the role USAGE on schema %q, and SELECT, INSERT, UPDATE and DELETE on its tables (%w)",
			pg.ErrPermission, b.schema, err)
	case state == pgerrcode.InvalidCatalogName:
		return fmt.Errorf("%w: create the database, or correct its name in the URL (%w)", rolling.ErrInvalidConfig, err)
	case errors.Is(err, context.DeadlineExceeded): // as likely a lock as the network
		return err
	}
	return pg.ExplainServer(err)
}
