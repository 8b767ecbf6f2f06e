package pgstore

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/pgsnow/pgsnow/internal/citus"
	"github.com/pgsnow/pgsnow/internal/migrate"
	"github.com/pgsnow/pgsnow/internal/pg"
	"github.com/pgsnow/pgsnow/rolling"
)

//go:embed migrations
var migrationFiles embed.FS

type migrationSet = migrate.Set[struct{}]

// Up creates or upgrades the schema and tables of both stores. Any number of
// processes may call it at once. Where there is nothing to do it writes nothing.
//
// Version 1 of the schema still counts, although it cannot record the retention
// of each store. So Up leaves it as it is, and returns nil, if the role may
// not upgrade it, the server is read-only or the migration lock is not to be had.
// It does so too where logical replication publishes rolling_version, since the
// upgrade would stop the subscribers. There, create the table rolling_retention of
// migrations/00002_retention.sql by hand, on the subscribers first, and grant it
// as the others.
//
// On Citus the tables are local ones of the coordinator, so a store's pool must lead
// there. Up refuses a worker node, and tables that have been distributed.
func Up(ctx context.Context, pool *pgxpool.Pool, cfg Config) error {
	return runMigrations(pool, cfg, "install", func(b *base, set migrationSet, db *sql.DB) error {
		if err := b.expectLocalTables(ctx); err != nil {
			return err
		}
		version, err := set.Version(ctx, db)
		published := false
		if err == nil && version == 1 {
			err = b.read(ctx, "isPublished", unprepared(b.schema), func(row pgx.Rows) error { return row.Scan(&published) })
		}
		if err != nil || published {
			return err
		}
		err = set.Up(ctx, db)
		mayNot := errors.Is(err, pg.ErrPermission) || errors.Is(err, pg.ErrReadOnly) || pg.State(err) == pgerrcode.LockNotAvailable
		if mayNot && version > 0 {
			return nil
		}
		return err
	})
}

// expectLocalTables refuses tables that Citus has spread, because pruning finds rows by their place on disk.
func (b *base) expectLocalTables(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, b.timeout)
	defer cancel()
	if onCitus, err := citus.Installed(ctx, b.pool); !onCitus {
		return err
	}
	tables, err := citus.SpreadTables(ctx, b.pool, b.schema, "rolling_id", "rolling_sketch", "rolling_retention")
	if tables != "" {
		return fmt.Errorf("%w: Citus distributes %s, and the stores work only on local tables; run undistribute_table() on each", rolling.ErrInvalidConfig, tables)
	}
	return err
}

// Down drops the tables with all their counts, and the schema too if [Up]
// created it and it holds nothing else.
func Down(ctx context.Context, pool *pgxpool.Pool, cfg Config) error {
	return runMigrations(pool, cfg, "remove", func(_ *base, set migrationSet, db *sql.DB) error { return set.Down(ctx, db) })
}

func runMigrations(pool *pgxpool.Pool, cfg Config, doing string, run func(*base, migrationSet, *sql.DB) error) error {
	store, err := NewExact(pool, cfg) // checks cfg
	if err != nil {
		return err
	}
	files, err := fs.Sub(migrationFiles, "migrations")
	if err != nil {
		return err
	}
	db := stdlib.OpenDBFromPool(pool)
	err = run(&store.base, migrationSet{Schema: store.schema, VersionTable: "rolling_version", Files: files}, db)
	if err := errors.Join(err, db.Close()); err != nil {
		return fmt.Errorf("%s the rolling tables: %w", doing, err)
	}
	return nil
}
