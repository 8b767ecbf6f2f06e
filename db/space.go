package db

import (
	"context"
	"database/sql"
	_ "embed"
	"errors"
	"fmt"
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
	Now         time.Time     // the database's clock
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
	}
	query, schema, err := inSchema(spaceSQL, schema)
	if err != nil {
		return Space{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	s := Space{Layout: snowflake.Layout{TickMillis: 1}}
	var oldestLibrary, horizon, skew, fence, now int64
	err = q.QueryRow(ctx, query, pgx.QueryExecModeExec).Scan(&s.Identity, &oldestLibrary, &s.Version,
		&s.Layout.EpochMillis, &s.Layout.TimeBits, &s.Layout.WorkerBits, &s.Layout.SequenceBits, &s.Layout.DatacenterBits,
		&horizon, &skew, &s.WorkerRange.First, &s.WorkerRange.Last, &fence, &now)
	switch {
	case errors.Is(err, sql.ErrNoRows): // which pgx's own wraps
		return Space{}, fmt.Errorf("%w as %q: its tables are empty; let the restore finish, or after one without rows run SELECT %s.initialize()",
			ErrNotInstalled, schema, pg.Ident(schema))
	case err != nil:
		return Space{}, pg.Explain(err, schema)
	case oldestLibrary > pg.LibraryVersion:
		return Space{}, fmt.Errorf("%w: schema %q needs a library that knows version %d, and this one knows %d; upgrade pgsnow",
			ErrLibraryTooOld, schema, oldestLibrary, pg.LibraryVersion)
	case s.Version < pg.OldestSchema:
		return Space{}, fmt.Errorf("%w: schema %q is at version %d and %d is needed; call migrations.Up or run 'pgsnow migrate'",
			ErrSchemaTooOld, schema, s.Version, pg.OldestSchema)
	}
	s.Horizon, s.Skew = time.Duration(horizon)*time.Millisecond, time.Duration(skew)*time.Millisecond
	s.Now = time.UnixMilli(now).UTC()
	if fence != 0 {
		s.Fence = time.UnixMilli(fence).UTC()
	}
	return s, nil
}
