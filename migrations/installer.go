package migrations

import (
	"cmp"
	"context"
	"database/sql"
	_ "embed"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/pgsnow/pgsnow/db"
	"github.com/pgsnow/pgsnow/internal/migrate"
	"github.com/pgsnow/pgsnow/internal/pg"
)

const (
	// lockAttempts is how often an upgrade that insists tries for the tables' lock.
	// Each try holds up renewals for half a second at most.
	lockAttempts = 4
	retryPause   = 250 * time.Millisecond
)

//go:embed unattended.sql
var unattendedSQL string

// installer is one call that installs or upgrades.
type installer struct {
	handle  *sql.DB
	pool    *pgxpool.Pool // behind the handle, if the caller gave one
	cfg     Config
	insist  bool // fail, rather than leave an older schema that still serves
	onCitus bool
}

func (in installer) run(ctx context.Context) error {
	if err := errors.Join(checkHandle(in.handle), in.cfg.validate()); err != nil {
		return err
	}
	for {
		err := in.attempt(ctx)
		missing := pg.State(err) == pgerrcode.InvalidCatalogName
		if !in.cfg.WaitForDatabase || !pg.WorthWaiting(err) && !missing {
			return err
		}
		if !pause(ctx) {
			return fmt.Errorf("waiting for the database: %w: %w", ctx.Err(), err)
		}
	}
}

// pause waits before another try, and reports whether there is time for one.
func pause(ctx context.Context) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(retryPause):
		return true
	}
}

func (in installer) attempt(ctx context.Context) error {
	done, err := in.findCoordinator(ctx)
	if err != nil {
		return err
	}
	defer done()
	space, err := in.install(ctx)
	if err != nil {
		return err
	}
	if err := in.cfg.compare(space); err != nil { // also after installing: another replica may have been first
		return err
	}
	// Reading and revoking have no functions in version 1.
	in.insist = in.insist || space.Version == 1 && len(in.cfg.GrantReading)+len(in.cfg.Revoke) > 0
	err = in.upgrade(ctx, space)
	if err != nil && (in.insist || ctx.Err() != nil || space.Version < pg.OldestSchema) {
		return explain(err)
	}
	if err := in.setRoles(ctx); err != nil {
		return err
	}
	return in.prepareNodes(ctx)
}

// install returns the space, after installing it if there is none.
func (in installer) install(ctx context.Context) (db.Space, error) {
	applied, err := set(in.cfg).Version(ctx, in.handle)
	if err != nil {
		return db.Space{}, err
	}
	if err := in.checkServer(ctx); err != nil {
		return db.Space{}, err
	}
	if applied == 0 {
		settings, err := in.cfg.forInstall()
		if err != nil {
			return db.Space{}, err
		}
		// Whoever overtook us has installed it, perhaps with other settings or an older library.
		if err := set(settings).UpFrom(ctx, in.handle, 0); err != nil && !errors.Is(err, migrate.ErrOvertaken) {
			return db.Space{}, explain(err)
		}
	}
	space, err := db.ReadSpace(ctx, querier{in.handle}, in.cfg.Schema)
	if _, emptied := errors.AsType[pg.EmptiedError](err); emptied { // refilling it could spoil a restore that is under way
		err = fmt.Errorf("%w: %w", db.ErrInvalidConfig, err)
	}
	if err != nil { // Citus cannot run that query in a tenant's schema
		err = cmp.Or(in.expectLocalTables(ctx), err)
	}
	return space, err
}

func (in installer) checkServer(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, statementTimeout)
	defer cancel()
	return pg.CheckServer(ctx, querier{in.handle}, in.cfg.schema())
}

// upgrade applies the pending migrations, with the stored settings.
func (in installer) upgrade(ctx context.Context, space db.Space) error {
	migrations := set(in.cfg.forUpgrade(space))
	if space.Version >= pg.LibraryVersion {
		return migrations.Record(ctx, in.handle, pg.LibraryVersion)
	}
	if err := in.expectLocalTables(ctx); err != nil {
		return err
	}
	if !in.insist {
		if safe, err := in.safeUnattended(ctx); err != nil || !safe {
			return err
		}
		// Another replica is at it, or failing at it. Queueing would add up their waits for the tables.
		migrations.LockWait = "100ms"
		return migrations.Up(ctx, in.handle)
	}
	for attempt := 1; ; attempt++ {
		err := migrations.Up(ctx, in.handle)
		if !errors.Is(explain(err), db.ErrBusy) || attempt == lockAttempts || !pause(ctx) {
			return err
		}
	}
}

func (in installer) safeUnattended(ctx context.Context) (safe bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, statementTimeout)
	defer cancel()
	query := strings.ReplaceAll(unattendedSQL, "{{schemaText}}", pg.Literal(in.cfg.schema()))
	err = querier{in.handle}.QueryRow(ctx, query).Scan(&safe)
	return safe, err
}

func (in installer) setRoles(ctx context.Context) error {
	for _, change := range []struct {
		function string
		roles    []string
	}{{"grant_minting", in.cfg.Grant}, {"grant_reading", in.cfg.GrantReading}, {"revoke_minting", in.cfg.Revoke}} {
		for _, role := range change.roles {
			if err := call(ctx, in.handle, in.cfg, change.function+"("+pg.Literal(role)+")"); err != nil {
				return explain(err)
			}
		}
	}
	return nil
}
