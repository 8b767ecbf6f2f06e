// Package migrations installs, upgrades and removes the schema of an ID space.
//
// The migrations are embedded SQL, applied by goose. They have their own version
// table, in the space's schema, and leave the application's numbering and
// goose's global registry alone. They need no superuser. Any number of replicas
// may run them at once, through PgBouncer too, and every call ends within a few
// minutes at the worst.
package migrations

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"

	"github.com/pgsnow/pgsnow/db"
	"github.com/pgsnow/pgsnow/internal/migrate"
	"github.com/pgsnow/pgsnow/internal/pg"
	"github.com/pgsnow/pgsnow/snowflake"
)

var (
	// ErrSettingsDiffer is returned by Up when a setting is not the installed one.
	ErrSettingsDiffer = errors.New("the settings differ from those installed")
	// ErrInUse is returned by Down while an ID could still repeat, or while an
	// object of the user's depends on the space.
	ErrInUse = errors.New("the ID space is still in use")
)

const statementTimeout = 75 * time.Second // the SQL waits 60 s for other installers

// Up installs or upgrades the space. On a current or newer schema it writes
// nothing and needs only the minting role, so every replica can call it at start.
//
// Besides [ErrSettingsDiffer] it returns the errors of package db, and
// snowflake.ErrInvalidLayout or snowflake.ErrTimeRange for a layout that cannot
// mint today.
func Up(ctx context.Context, pool *pgxpool.Pool, cfg Config) error {
	return withDB(pool, func(handle *sql.DB) error { return UpDB(ctx, handle, cfg) })
}

// UpDB is [Up] for a database/sql handle, which it leaves open.
func UpDB(ctx context.Context, handle *sql.DB, cfg Config) error {
	if err := errors.Join(checkHandle(handle), cfg.validate()); err != nil {
		return err
	}
	applied, err := set(cfg).Version(ctx, handle)
	if err != nil {
		return err
	}
	if applied < pg.LibraryVersion {
		settings, err := settingsFor(ctx, handle, cfg, applied)
		if err != nil {
			return err
		}
		if err := set(settings).Up(ctx, handle); err != nil {
			return explain(err)
		}
	}
	// Also after installing: another replica may have been first, with other settings.
	space, err := db.ReadSpace(ctx, querier{handle}, cfg.Schema)
	if err != nil {
		return err
	}
	if err := cfg.compare(space); err != nil {
		return err
	}
	for _, role := range cfg.Grant {
		if err := call(ctx, handle, cfg, "grant_minting("+pg.Literal(role)+")"); err != nil {
			return explain(err)
		}
	}
	return nil
}

// settingsFor returns what the pending migrations are rendered with: the given
// settings for a new space, the stored ones for an upgrade.
func settingsFor(ctx context.Context, handle *sql.DB, cfg Config, applied int64) (Config, error) {
	if applied == 0 {
		return cfg.forInstall()
	}
	s, err := db.ReadSpace(ctx, querier{handle}, cfg.Schema)
	if err != nil {
		return Config{}, err
	}
	return Config{Schema: cfg.Schema, Layout: s.Layout, WorkerRange: s.WorkerRange, Horizon: s.Horizon, Skew: s.Skew}, cfg.compare(s)
}

// Down removes the space; of cfg it reads only Schema. It returns [ErrInUse],
// and removes nothing, until every lease, the fence and next_id() lie in the
// past, because a new installation could otherwise repeat an ID.
func Down(ctx context.Context, pool *pgxpool.Pool, cfg Config) error {
	return withDB(pool, func(handle *sql.DB) error { return DownDB(ctx, handle, cfg) })
}

// DownDB is [Down] for a database/sql handle, which it leaves open.
func DownDB(ctx context.Context, handle *sql.DB, cfg Config) error {
	if err := checkHandle(handle); err != nil {
		return err
	}
	cfg = Config{Schema: cfg.Schema}
	applied, err := set(cfg).Version(ctx, handle)
	if err != nil {
		return err
	}
	if applied == 0 {
		return set(cfg).Down(ctx, handle)
	}
	if cfg, err = settingsFor(ctx, handle, cfg, applied); err != nil {
		return err
	}
	// A fence that is due must commit even though the removal then fails.
	if err := call(ctx, handle, cfg, "lock_space()"); err != nil {
		return err
	}
	return explain(set(cfg).Down(ctx, handle))
}

// Step returns [UpDB] and [DownDB] as one step, numbered version, of the
// application's own goose migrations; pass it to goose.WithGoMigrations. It needs
// a connection besides the one that goose holds. After an upgrade of pgsnow that
// brings new migrations, add another step.
func Step(version int64, cfg Config) *goose.Migration {
	return goose.NewGoMigration(version,
		&goose.GoFunc{RunDB: func(ctx context.Context, handle *sql.DB) error { return UpDB(ctx, handle, cfg) }},
		&goose.GoFunc{RunDB: func(ctx context.Context, handle *sql.DB) error { return DownDB(ctx, handle, cfg) }})
}

// Script returns the installation and the removal as plain SQL, for a migration
// tool that runs each in one transaction. A later [Up] applies nothing twice.
// For a goose file, see sqlgen.Install.
func Script(cfg Config) (up, down string, err error) {
	if cfg, err = cfg.forInstall(); err != nil {
		return "", "", err
	}
	return set(cfg).Script()
}

func withDB(pool *pgxpool.Pool, f func(*sql.DB) error) error {
	if pool == nil {
		return fmt.Errorf("%w: the pool is nil", db.ErrInvalidConfig)
	}
	handle := stdlib.OpenDBFromPool(pool)
	return errors.Join(f(handle), handle.Close()) // leaves the pool open
}

func checkHandle(handle *sql.DB) error {
	if handle == nil {
		return fmt.Errorf("%w: the database handle is nil", db.ErrInvalidConfig)
	}
	return nil
}

// call runs a function of the space in a transaction of its own.
func call(ctx context.Context, handle *sql.DB, cfg Config, function string) error {
	ctx, cancel := context.WithTimeout(ctx, statementTimeout)
	defer cancel()
	// Statements that are sent together are one transaction.
	_, err := handle.ExecContext(ctx, "SET TRANSACTION ISOLATION LEVEL READ COMMITTED; SELECT "+pg.Ident(cfg.schema())+"."+function)
	return pg.Explain(err, cfg.schema())
}

// explain names the causes that the migrations' own SQL reports.
func explain(err error) error {
	switch pg.State(err) {
	case "PS001":
		return fmt.Errorf("%w: %w", ErrInUse, err)
	case "2BP01":
		return fmt.Errorf("%w: drop the defaults, indexes and views that use its functions first: %w%s", ErrInUse, err, pg.Detail(err))
	case "22008":
		return fmt.Errorf("%w, by the database's clock: %w", snowflake.ErrTimeRange, err)
	case "42704":
		return fmt.Errorf("%w: create the role before granting to it: %w", db.ErrInvalidConfig, err)
	case "42P07", "42710", "42723":
		return fmt.Errorf("%w: the schema already holds an object with one of pgsnow's names. If it is pgsnow's, restored without its rows, "+
			"call its SQL function initialize(); else use another schema: %w", db.ErrInvalidConfig, err)
	}
	return err
}

// querier lets package db read through database/sql.
type querier struct{ handle *sql.DB }

// QueryRow takes no parameters; the only argument that db passes is pgx's mode.
func (q querier) QueryRow(ctx context.Context, query string, _ ...any) pgx.Row {
	return q.handle.QueryRowContext(ctx, query, migrate.Unprepared(q.handle)...)
}
