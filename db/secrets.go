package db

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/pgsnow/pgsnow/internal/pg"
	"github.com/pgsnow/pgsnow/internal/secrets"
	"github.com/pgsnow/pgsnow/internal/sqlkeys"
	"github.com/pgsnow/pgsnow/snowflake"
)

// ErrKeysWouldChange reports that [StoreSecrets] refused a list, under which existing
// rows would get other keys, or some of their keys could no longer be read.
var ErrKeysWouldChange = errors.New("these secrets would change existing keys")

// SecretsConfig configures [StoreSecrets]. The zero value is ready to use.
type SecretsConfig struct {
	// Schema holds the ID space, which tells whether a secret's start still lies
	// in the future. The default is pgsnow.
	Schema string
	// Layout is used for that instead, if the database has no ID space.
	Layout snowflake.Layout
	// Force stores the list even if existing keys change, as they must after a leak.
	Force bool
}

// StoreSecrets stores the secrets of masked keys for the SQL functions that
// sqlgen.Keys installs. The list is the text that [snowflake.ParseMask] reads. It
// needs the role that applied that migration.
//
// Storing the same list again changes nothing. A new list may add a secret whose start
// lies in the future, or one that only reads keys. Any other change is an
// [ErrKeysWouldChange], unless cfg.Force is set. No error shows a secret.
func StoreSecrets(ctx context.Context, pool *pgxpool.Pool, list string, cfg SecretsConfig) error {
	if pool == nil {
		return errNilPool
	}
	entries, err := secrets.Parse(list)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrInvalidConfig, err)
	}
	next := sqlkeys.Fingerprints(entries)
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	err = pgx.BeginTxFunc(ctx, pool, pgx.TxOptions{IsoLevel: pgx.ReadCommitted}, func(tx pgx.Tx) error {
		stored, err := sqlkeys.Lock(ctx, tx)
		if err != nil || slices.Equal(stored, next) {
			return err
		}
		if change, changes := sqlkeys.FirstChange(stored, next); changes && !cfg.Force {
			if err := refuseIfReached(ctx, tx, change, cfg); err != nil {
				return err
			}
		}
		return sqlkeys.Replace(ctx, tx, entries)
	})
	return explainStoring(err)
}

// refuseIfReached returns an error unless the change is only to IDs that cannot exist yet.
func refuseIfReached(ctx context.Context, tx pgx.Tx, change sqlkeys.Change, cfg SecretsConfig) error {
	what := "a stored secret would no longer read the IDs"
	if change.Rewritten {
		what = "another secret would mask the IDs"
	}
	if change.From == 0 {
		return fmt.Errorf("%w: %s from the very first on", ErrKeysWouldChange, what)
	}
	layout, reached, err := timeReached(ctx, tx, cfg)
	if err != nil {
		return fmt.Errorf("%w, unless no ID has reached %d. To tell that needs the ID space, or its layout: %w", ErrKeysWouldChange, change.From, err)
	}
	if start := layout.Time(snowflake.ID(change.From)); !start.After(reached) {
		return fmt.Errorf("%w: %s from %d on, which is %s, and IDs may already exist up to %s", ErrKeysWouldChange,
			what, change.From, start.UTC().Format(time.RFC3339), reached.UTC().Format(time.RFC3339))
	}
	return nil
}

// timeReached returns the IDs' layout, and the latest time that one of them may have.
func timeReached(ctx context.Context, tx pgx.Tx, cfg SecretsConfig) (snowflake.Layout, time.Time, error) {
	if cfg.Layout != (snowflake.Layout{}) {
		return cfg.Layout, time.Now(), cfg.Layout.Validate()
	}
	space, err := ReadSpace(ctx, tx, cfg.Schema)
	if err != nil {
		return snowflake.Layout{}, time.Time{}, err
	}
	query, _, _ := inSchema("SELECT greatest(max(reserved_until), $1, $2) FROM {{schema}}.worker_status", cfg.Schema) // ReadSpace checked the name
	var reached time.Time
	err = tx.QueryRow(ctx, query, pgx.QueryExecModeExec, space.Now, space.Fence).Scan(&reached)
	return space.Layout, reached, err
}

func explainStoring(err error) error {
	switch state := pg.State(err); {
	case errors.Is(err, ErrKeysWouldChange):
		return err
	case state == pgerrcode.InvalidSchemaName, state == pgerrcode.UndefinedTable:
		return fmt.Errorf("%w as \"pgsnow_keys\": apply the migration that 'pgsnow sql keys' writes (%w)", ErrNotInstalled, err)
	case state == pgerrcode.InsufficientPrivilege:
		return fmt.Errorf("%w: store the secrets as the role that owns the schema pgsnow_keys (%w)", ErrPermission, err)
	}
	return pg.ExplainServer(err)
}
