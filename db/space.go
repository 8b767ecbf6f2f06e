package db

import (
	"context"
	"database/sql"
	_ "embed"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/pgsnow/pgsnow/internal/pg"
	"github.com/pgsnow/pgsnow/snowflake"
)

//go:embed space.sql
var spaceSQL string

// Space describes an installed ID space at one moment.
type Space struct {
	Identity    string // random; differs between installations
	Version     int    // the last migration applied
	Layout      snowflake.Layout
	WorkerRange WorkerRange
	Horizon     time.Duration // how far ahead a lease reaches
	Skew        time.Duration // how far apart clocks may be at a failover
	Fence       time.Time     // nothing up to it is granted; zero if never set
	FencedUntil time.Time     // the time last given to [FenceUntil]; zero if none was
	Now         time.Time     // the database's clock

	QuickWorkers bool   // every fourth worker bridges restarts, from version 2 on
	Retired      bool   // a cut-over has moved the space away, and this database grants nothing
	Successor    string // where to, as host:port/database, if it is retired
}

// Querier is a pgx pool, connection or transaction. Its first argument may be a
// pgx.QueryExecMode.
type Querier interface {
	QueryRow(ctx context.Context, sql string, args ...any) pgx.Row
}

// ReadSpace reads the ID space in schema. It returns [ErrNotInstalled],
// [ErrSchemaTooOld] or [ErrLibraryTooOld] where this library cannot use it.
// It needs the minting role's rights and works on a standby.
func ReadSpace(ctx context.Context, q Querier, schema string) (Space, error) {
	if pool, isPool := q.(*pgxpool.Pool); q == nil || isPool && pool == nil {
		return Space{}, errNilPool
	} else if isPool {
		q = pg.OnPrimary(pool)
	}
	query, schema, err := inSchema(spaceSQL, schema)
	if err != nil {
		return Space{}, err
	}
	query = strings.Replace(query, "{{version}}", pg.VersionSQL(schema), 1)
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	s := Space{Layout: snowflake.Layout{TickMillis: 1}}
	var oldestLibrary, horizon, skew, fence, fencedUntil, now int64
	var recorded int
	var hasWorkers bool
	err = q.QueryRow(ctx, query, pgx.QueryExecModeExec).Scan(&s.Identity, &oldestLibrary, &s.Version, &recorded,
		&s.Layout.EpochMillis, &s.Layout.TimeBits, &s.Layout.WorkerBits, &s.Layout.SequenceBits, &s.Layout.DatacenterBits,
		&horizon, &skew, &s.WorkerRange.First, &s.WorkerRange.Last, &fence, &now, &fencedUntil, &s.QuickWorkers, &s.Retired, &hasWorkers)
	switch {
	case errors.Is(err, sql.ErrNoRows): // which pgx's own wraps
		return Space{}, emptied(schema, "space", "initialize()")
	case err != nil:
		return Space{}, pg.Explain(err, schema)
	case oldestLibrary > pg.LibraryVersion:
		return Space{}, fmt.Errorf("%w: schema %q needs a library that knows version %d, and this one knows %d; upgrade pgsnow",
			ErrLibraryTooOld, schema, oldestLibrary, pg.LibraryVersion)
	case s.Version < pg.OldestSchema:
		return Space{}, fmt.Errorf("%w: schema %q is at version %d and %d is needed; call migrations.Up or run 'pgsnow migrate'",
			ErrSchemaTooOld, schema, s.Version, pg.OldestSchema)
	case !hasWorkers && s.Version == 1: // whose initialize() looks only at the table space
		return Space{}, emptied(schema, "worker", fmt.Sprintf("set_worker_range(%d, %d)", s.WorkerRange.First, s.WorkerRange.Last))
	case !hasWorkers:
		return Space{}, emptied(schema, "worker", "initialize()")
	}
	if s.Version == pg.LibraryVersion {
		s.Version = max(s.Version, recorded)
	}
	if s.Retired {
		query := "SELECT coalesce(successor_name, '') FROM " + pg.Ident(schema) + ".cutover_state()"
		if err := q.QueryRow(ctx, query, pgx.QueryExecModeExec).Scan(&s.Successor); err != nil {
			return Space{}, pg.Explain(err, schema)
		}
	}
	s.Horizon, s.Skew = time.Duration(horizon)*time.Millisecond, time.Duration(skew)*time.Millisecond
	s.Now = time.UnixMilli(now).UTC()
	if fence != 0 {
		s.Fence = time.UnixMilli(fence).UTC()
	}
	if fencedUntil != 0 {
		s.FencedUntil = time.UnixMilli(fencedUntil).UTC()
	}
	return s, nil
}

// emptied returns the error for a table that has lost its rows, and names the call that repairs it.
func emptied(schema, table, repair string) error {
	return pg.EmptiedError{Table: pg.Ident(schema) + "." + table, Repair: "SELECT " + pg.Ident(schema) + "." + repair}
}
