// Package migrate applies a set of embedded goose migrations to a schema, from
// any number of replicas at once, through PgBouncer too.
//
// A set has its own version table and ignores goose's global registry. Each
// migration runs in one transaction that first takes a transaction-level
// advisory lock and then checks that nobody else got there first. Unlike
// goose's own lockers, that needs one connection, keeps no state on it and is
// freed by a crash.
//
// Migrations are text/template files named like 00001_name.sql, with the
// lines "-- +goose Up" and "-- +goose Down". Each half is sent whole, with
// search_path set to pg_catalog. In a template, {{schema}} is the quoted
// schema name, {{schemaText}} the name as a string constant, and {{ident X}}
// and {{literal X}} quote other values. Dollar-quote tags must start with
// "$pgsnow". Files one folder down can be included by their base name.
package migrate

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/pressly/goose/v3"

	"github.com/pgsnow/pgsnow/internal/pg"
)

const (
	lookTimeout  = 15 * time.Second
	applyTimeout = 2 * time.Minute
)

// errOvertaken says that another replica has just run the same migration.
var errOvertaken = errors.New("another process ran the migration first")

// Set is the migrations of one schema. T is the templates' data.
type Set[T any] struct {
	Schema       string // created if missing
	VersionTable string // in Schema
	Files        fs.FS  // the migrations, at its root
	Data         T
}

// Version returns the last migration applied, or 0. It writes nothing.
func (s Set[T]) Version(ctx context.Context, db *sql.DB) (int64, error) {
	if err := s.check(); err != nil {
		return 0, err
	}
	ctx, cancel := context.WithTimeout(ctx, lookTimeout)
	defer cancel()
	store := s.store(db)
	exists, err := store.TableExists(ctx, db)
	if err != nil || !exists {
		return 0, pg.ExplainServer(err)
	}
	version, err := store.GetLatestVersion(ctx, db)
	return version, pg.Explain(err, s.Schema)
}

// Up applies the pending migrations. Where there are none, as on a newer
// schema, it writes nothing and only reads the version table. For a pgx pool,
// pass stdlib.OpenDBFromPool(pool).
func (s Set[T]) Up(ctx context.Context, db *sql.DB) error {
	steps, err := s.render()
	if err != nil {
		return err
	}
	version, err := s.Version(ctx, db)
	if err != nil || version >= steps[len(steps)-1].version {
		return err
	}
	return s.apply(ctx, db, steps, func(ctx context.Context, p *goose.Provider) error {
		_, err := p.Up(ctx)
		return err
	})
}

// Down reverts every migration. It then drops the version table, and the
// schema too if Up created it and nothing else is in it.
func (s Set[T]) Down(ctx context.Context, db *sql.DB) error {
	steps, err := s.render()
	if err != nil {
		return err
	}
	version, err := s.Version(ctx, db)
	if err != nil {
		return err
	}
	// At version 0 there may still be the version table of a failed installation.
	if exists, err := s.store(db).TableExists(ctx, db); err != nil || !exists {
		return pg.ExplainServer(err)
	}
	if known := steps[len(steps)-1].version; version > known {
		return fmt.Errorf("%w: schema %q is at version %d and this library knows %d; remove it with the newer library",
			pg.ErrLibraryTooOld, s.Schema, version, known)
	}
	return s.apply(ctx, db, steps, func(ctx context.Context, p *goose.Provider) error {
		if _, err := p.DownTo(ctx, 0); err != nil {
			return err
		}
		_, err := db.ExecContext(ctx, s.frame("begin")+s.frame("tidy"))
		return err
	})
}

// apply runs do on a goose provider until no other replica gets in its way.
func (s Set[T]) apply(ctx context.Context, db *sql.DB, steps []step, do func(context.Context, *goose.Provider) error) error {
	ctx, cancel := context.WithTimeout(ctx, applyTimeout)
	defer cancel()
	store := s.store(db)
	var migrations []*goose.Migration
	for _, st := range steps {
		migrations = append(migrations, goose.NewGoMigration(st.version,
			store.guarded(st.version-1, st.up), store.guarded(st.version, st.down)))
	}
	// The provider is not closed: that would close the caller's handle.
	provider, err := goose.NewProvider(goose.DialectCustom, db, nil,
		goose.WithStore(store), goose.WithGoMigrations(migrations...), goose.WithDisableGlobalRegistry(true))
	if err != nil {
		return err
	}
	for {
		err := do(ctx, provider)
		if errors.Is(err, errOvertaken) {
			continue
		}
		if partial, ok := errors.AsType[*goose.PartialError](err); ok {
			err = partial.Err
		}
		if pg.State(err) == "42501" {
			return fmt.Errorf("%w: changing schema %q needs its owner, and creating it needs CREATE on the database (%w)",
				pg.ErrPermission, s.Schema, err)
		}
		return pg.ExplainServer(err)
	}
}
