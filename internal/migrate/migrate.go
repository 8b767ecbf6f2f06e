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
// "$pgsnow". Files one folder down can be included by their base name, and
// may define these templates, which are no part of any migration:
//
//	afterInstall         runs in the transaction of the first migration
//	beforeScript         opens exported SQL
//	beforeUpgradeScript  follows it in an exported upgrade
//	afterScript          ends exported SQL
//	beforeRemove         runs before the Down halves, in their transaction
//	afterRemove          runs after them
//
// On Citus, migrations run on the coordinator only, and what they create stays local to it.
package migrate

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/jackc/pgerrcode"
	"github.com/pressly/goose/v3"

	"github.com/pgsnow/pgsnow/internal/pg"
)

const (
	lookTimeout  = 15 * time.Second
	applyTimeout = 2 * time.Minute
)

// ErrOvertaken says that another replica has just run the same migration.
var ErrOvertaken = errors.New("another process ran the migration first")

// Set is the migrations of one schema. T is the templates' data.
type Set[T any] struct {
	Schema       string // created if missing
	VersionTable string // in Schema
	Files        fs.FS  // the migrations, at its root
	Data         T
	// VersionSQL, if given, is an expression that tells the version from the catalog.
	// It overrules the version table, except on versions beyond the last migration.
	VersionSQL string
	// LockWait is how long to wait for other installers, as PostgreSQL reads it. The default is a minute.
	LockWait string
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
	for {
		version, err := s.Version(ctx, db)
		if err != nil || version >= s.latest() {
			return err
		}
		if err := s.UpFrom(ctx, db, version); !errors.Is(err, ErrOvertaken) {
			return err
		}
	}
}

// UpFrom applies the migrations after version, each in a transaction of its own.
// It returns [ErrOvertaken] once it finds the schema at another version than it
// expects, since the set's data may then be another replica's to decide.
func (s Set[T]) UpFrom(ctx context.Context, db *sql.DB, version int64) error {
	r, err := s.render()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, applyTimeout)
	defer cancel()
	store := s.store(db)
	var migrations []*goose.Migration
	for _, st := range r.steps {
		migrations = append(migrations, goose.NewGoMigration(st.Version, &goose.GoFunc{RunTx: store.guarded(st.Version-1, r.up(st))}, nil))
	}
	// The provider is not closed: that would close the caller's handle.
	provider, err := goose.NewProvider(goose.DialectCustom, db, nil,
		goose.WithStore(store), goose.WithGoMigrations(migrations...), goose.WithDisableGlobalRegistry(true))
	if err != nil {
		return err
	}
	for _, st := range r.steps[version:] {
		_, err := provider.ApplyVersion(ctx, st.Version, true)
		if partial, ok := errors.AsType[*goose.PartialError](err); ok {
			err = partial.Err
		}
		if errors.Is(err, goose.ErrAlreadyApplied) {
			return ErrOvertaken
		}
		if err != nil {
			return s.explain(err)
		}
	}
	return nil
}

// Record adds the rows that the version table lacks for a schema at version.
// Where it lacks none, Record only reads.
func (s Set[T]) Record(ctx context.Context, db *sql.DB, version int64) error {
	ctx, cancel := context.WithTimeout(ctx, applyTimeout)
	defer cancel()
	var recorded bool
	query := fmt.Sprintf("SELECT EXISTS (SELECT FROM %s WHERE version_id = %d)", s.table(), version)
	err := pg.RowOnPrimary(ctx, db, query, Unprepared(db)...).Scan(&recorded)
	if err == nil && !recorded {
		err = Exec(ctx, db, s.frame("begin")+recordSQL(s.table(), version))
	}
	return s.explain(err)
}

// Down reverts every migration and drops the version table, and the schema too
// if Up created it and nothing else is in it. It does all of that or nothing.
func (s Set[T]) Down(ctx context.Context, db *sql.DB) error {
	r, err := s.render()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, applyTimeout)
	defer cancel()
	return s.explain(inTransaction(ctx, db, func(tx *sql.Tx) error {
		store := s.store(db)
		if _, err := tx.ExecContext(ctx, s.frame("begin", "keepLocal")); err != nil {
			return err
		}
		// At version 0 there may still be the version table of a failed installation.
		if exists, err := store.TableExists(ctx, tx); err != nil || !exists {
			return err
		}
		version, err := store.GetLatestVersion(ctx, tx)
		if err != nil {
			return err
		}
		if version > s.latest() {
			return fmt.Errorf("%w: schema %q is at version %d and this library knows %d; remove it with the newer library",
				pg.ErrLibraryTooOld, s.Schema, version, s.latest())
		}
		_, err = tx.ExecContext(ctx, r.down(version)+s.frame("propagate", "tidy"))
		return err
	}))
}

// Exec runs statements in a transaction of their own, which a pooler sends to the primary.
func Exec(ctx context.Context, db *sql.DB, statements string) error {
	return inTransaction(ctx, db, func(tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, statements)
		return err
	})
}

func inTransaction(ctx context.Context, db *sql.DB, f func(*sql.Tx) error) error {
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer tx.Rollback()
	if err := f(tx); err != nil {
		return err
	}
	return tx.Commit()
}

func (s Set[T]) explain(err error) error {
	if pg.State(err) == pgerrcode.InsufficientPrivilege {
		return fmt.Errorf("%w: changing schema %q needs its owner, and creating it needs CREATE on the database (%w)",
			pg.ErrPermission, s.Schema, err)
	}
	return pg.ExplainServer(err)
}
