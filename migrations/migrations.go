// Package migrations installs, upgrades and removes the schema of an ID space.
//
// If in doubt, call [Up] when your program starts, or [UpDB] if you have a *sql.DB
// and no pgx pool. The other functions are for teams that run migrations apart
// from the program:
//
//   - [Upgrade] is for a deploy job. It fails where Up would leave an older schema as it is.
//   - [Step] and [UpgradeStep] are for your own goose migrations.
//   - [Script] and [UpgradeScript] return plain SQL, for a tool of your own.
//   - [Down] and [DownDB] remove the space.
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

	"github.com/jackc/pgerrcode"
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

const (
	lookTimeout      = 15 * time.Second
	statementTimeout = 75 * time.Second // the SQL waits 60 s for other installers
	stateInUse       = "PS001"          // the SQLSTATE of a refused removal
)

// Up installs the space, or upgrades it where that is safe to do unattended. On a
// current or newer schema it writes nothing and needs only the minting role, so
// every replica can call it at start.
//
// Up leaves an older schema as it is, and returns nil, in three cases: the role may
// not upgrade it, its tables are locked, or they are published for logical replication,
// whose subscribers must be upgraded first. To get an error instead, call [Upgrade].
//
// On Citus it finds the coordinator among the pool's hosts. As the owner, it also prepares
// any node that is new. If that fails, next_id() refuses on that node, and Up goes on.
//
// Besides [ErrSettingsDiffer] it returns the errors of package db, and
// snowflake.ErrInvalidLayout or snowflake.ErrTimeRange for a layout that cannot
// mint today.
func Up(ctx context.Context, pool *pgxpool.Pool, cfg Config) error {
	return withDB(pool, func(handle *sql.DB) error { return installer{handle: handle, pool: pool, cfg: cfg}.run(ctx) })
}

// UpDB is [Up] for a database/sql handle, which it leaves open. On Citus the handle must lead to the coordinator.
func UpDB(ctx context.Context, handle *sql.DB, cfg Config) error {
	return installer{handle: handle, cfg: cfg}.run(ctx)
}

// Upgrade is like [Up], but never leaves an older schema as it is. If it cannot upgrade, it
// returns the reason, such as [db.ErrPermission] or [db.ErrBusy]. Providers may be running.
// Where the tables are published, upgrade the subscribers first. On Citus it visits
// every node, and fails unless all of them can then mint.
func Upgrade(ctx context.Context, pool *pgxpool.Pool, cfg Config) error {
	return withDB(pool, func(handle *sql.DB) error {
		return installer{handle: handle, pool: pool, cfg: cfg, insist: true}.run(ctx)
	})
}

// Down removes the space; of cfg it reads only Schema. It returns [ErrInUse],
// and removes nothing, until every lease, the fence and next_id() lie in the
// past, because a new installation could otherwise repeat an ID.
func Down(ctx context.Context, pool *pgxpool.Pool, cfg Config) error {
	return withDB(pool, func(handle *sql.DB) error {
		in := installer{handle: handle, pool: pool}
		done, err := in.findCoordinator(ctx)
		if err != nil {
			return err
		}
		defer done()
		return DownDB(ctx, in.handle, cfg)
	})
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
	space, err := db.ReadSpace(ctx, querier{handle}, cfg.Schema)
	if err != nil {
		return err
	}
	cfg = cfg.forUpgrade(space)
	// A fence that is due must commit even though the removal then fails.
	if err := call(ctx, handle, cfg, "lock_space()"); err != nil {
		return err
	}
	return explain(set(cfg).Down(ctx, handle))
}

// Step returns [UpDB] and [DownDB] as one step, numbered version, of the
// application's own goose migrations; pass it to goose.WithGoMigrations. It needs
// a connection besides the one that goose holds. After an upgrade of pgsnow that
// brings new migrations, add an [UpgradeStep].
func Step(version int64, cfg Config) *goose.Migration {
	return goose.NewGoMigration(version,
		besideGoose(func(ctx context.Context, handle *sql.DB) error { return UpDB(ctx, handle, cfg) }),
		besideGoose(func(ctx context.Context, handle *sql.DB) error { return DownDB(ctx, handle, cfg) }))
}

// UpgradeStep returns [Upgrade] as a step that follows an earlier [Step] or an
// exported installation. Its Down removes nothing: the upgraded schema still
// serves the library that came before.
func UpgradeStep(version int64, cfg Config) *goose.Migration {
	return goose.NewGoMigration(version, besideGoose(func(ctx context.Context, handle *sql.DB) error {
		return installer{handle: handle, cfg: cfg, insist: true}.run(ctx)
	}), nil)
}

// besideGoose runs f on the handle of which goose holds one connection.
func besideGoose(f func(context.Context, *sql.DB) error) *goose.GoFunc {
	return &goose.GoFunc{RunDB: func(ctx context.Context, handle *sql.DB) error {
		if stats := handle.Stats(); stats.MaxOpenConnections == 1 && stats.InUse == 1 {
			return fmt.Errorf("%w: the database handle has one connection, and goose holds it; call SetMaxOpenConns with 2 or more", db.ErrInvalidConfig)
		}
		return f(ctx, handle)
	}}
}

// Script returns the installation and the removal as plain SQL, for a migration
// tool. Each is one statement. A later [Up] applies nothing twice. For a goose
// file, see sqlgen.Install.
func Script(cfg Config) (up, down string, err error) {
	if cfg, err = cfg.forInstall(); err != nil {
		return "", "", err
	}
	return set(cfg).Script()
}

// UpgradeScript returns the upgrade from schema version from as one statement of
// plain SQL. It has no Down. It fails, changing nothing, unless the layout and
// the skew allowance of cfg, or their defaults, are the installed ones, and the installed
// horizon is at least that of cfg.
// It applies nothing twice, so a schema that [Up] has upgraded meanwhile is fine.
func UpgradeScript(cfg Config, from int) (up string, err error) {
	if from < 1 || from >= pg.LibraryVersion {
		return "", fmt.Errorf("%w: there is no upgrade from version %d: the first is 1 and the current one %d", db.ErrInvalidConfig, from, pg.LibraryVersion)
	}
	cfg = cfg.withDefaults()
	if err := cfg.validate(); err != nil {
		return "", err
	}
	return set(cfg).UpgradeScript(int64(from))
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
	err := migrate.Exec(ctx, handle, "SET TRANSACTION ISOLATION LEVEL READ COMMITTED; SELECT "+pg.Ident(cfg.schema())+"."+function)
	return pg.Explain(err, cfg.schema())
}

// explain names the causes that the migrations' own SQL reports.
func explain(err error) error {
	switch pg.State(err) {
	case stateInUse:
		return fmt.Errorf("%w: %w", ErrInUse, err)
	case pgerrcode.DependentObjectsStillExist:
		return fmt.Errorf("%w: drop the defaults, indexes and views that use its functions first: %w%s", ErrInUse, err, pg.Detail(err))
	case pgerrcode.DatetimeFieldOverflow:
		return fmt.Errorf("%w, by the database's clock: %w", snowflake.ErrTimeRange, err)
	case pgerrcode.UndefinedObject:
		return fmt.Errorf("%w: create the role first: %w", db.ErrInvalidConfig, err)
	case pgerrcode.DuplicateTable, pgerrcode.DuplicateObject, pgerrcode.DuplicateFunction, pgerrcode.AmbiguousFunction:
		return fmt.Errorf("%w: the schema already holds an object with one of pgsnow's names; rename that object, or drop it if it is left from an earlier installation and run 'pgsnow fence' after installing: %w", db.ErrInvalidConfig, err)
	case pgerrcode.InvalidGrantOperation:
		return fmt.Errorf("%w: minting was not revoked: %w", db.ErrInvalidConfig, err)
	case pgerrcode.LockNotAvailable, pgerrcode.DeadlockDetected:
		return fmt.Errorf("%w, so nothing was changed: pg_dump or another long transaction uses its tables; try again when that has ended (%w)", db.ErrBusy, err)
	}
	return err
}

// querier lets package db read through database/sql.
type querier struct{ handle *sql.DB }

// QueryRow takes no parameters; the only argument that db passes is pgx's mode.
func (q querier) QueryRow(ctx context.Context, query string, _ ...any) pgx.Row {
	return pg.RowOnPrimary(ctx, q.handle, query, migrate.Unprepared(q.handle)...)
}
