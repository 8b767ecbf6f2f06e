package db

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/pgsnow/pgsnow/internal/pg"
)

// Fence makes the space skip every millisecond that a forgotten lease could cover, which
// is the next 32 s by default: the horizon plus the skew allowance. It returns the time
// at which that stretch ends. It also moves next_id() ahead by the skew allowance.
//
// Call it when the tables may have forgotten leases in a way that pgsnow cannot see, as
// when a server is resumed from a memory snapshot. It is always safe, and needs the
// schema's owner. To move to another database, use [Cutover].
func Fence(ctx context.Context, pool *pgxpool.Pool, schema string) (time.Time, error) {
	return fence(ctx, pool, schema, 1, "fence()")
}

// FenceUntil does what [Fence] does, and also skips every millisecond up to until. Call it
// after a restore or a failover, if the database's clock was ahead before that. Pass the
// highest time that the clock showed, plus the horizon. That may be at most seven days ahead.
//
// Providers get no IDs until one horizon before that time. next_id() goes on at once,
// with IDs dated after it. [ResetFence] does not lower the fence below the time that was
// last passed here. FenceUntil needs schema version 3.
func FenceUntil(ctx context.Context, pool *pgxpool.Pool, schema string, until time.Time) (time.Time, error) {
	return fence(ctx, pool, schema, 3, "fence_until($1::timestamptz)", until)
}

func fence(ctx context.Context, pool *pgxpool.Pool, schema string, version int, call string, args ...any) (time.Time, error) {
	ms, err := operate(ctx, pool, schema, version, "SELECT (extract(epoch FROM {{schema}}."+call+") * 1000)::bigint", args...)
	if err != nil {
		return time.Time{}, err
	}
	return time.UnixMilli(ms).UTC(), nil
}

// ResetFence lowers the fence to the present, and every worker's mark that lies
// beyond the horizon too. It returns how many marks it lowered. It is the way
// out after the database's clock was set far back, and needs the schema's owner.
//
// It gives up the promise: an ID that was minted with a time after the present
// can be minted again.
func ResetFence(ctx context.Context, pool *pgxpool.Pool, schema string) (int, error) {
	lowered, err := operate(ctx, pool, schema, 1, "SELECT {{schema}}.reset_fence()")
	return int(lowered), err
}

// SetWorkerRange changes the range of workers while providers run. The holder
// of a dropped worker takes another at its next renewal. A worker that is added,
// or passes to next_id(), starts a horizon plus the skew allowance from now.
//
// It needs the schema's owner. It waits up to two seconds for open transactions
// that have called next_id(), and otherwise returns [ErrBusy].
//
// On Citus the range must keep the workers on which the nodes mint. Otherwise it returns
// [ErrInvalidConfig], which says how to stop them first.
func SetWorkerRange(ctx context.Context, pool *pgxpool.Pool, schema string, r WorkerRange) error {
	if err := checkCitusSchema(ctx, pool, schema); err != nil {
		return err
	}
	_, err := operate(ctx, pool, schema, 1, "SELECT 0 FROM {{schema}}.set_worker_range($1, $2)", r.First, r.Last)
	return err
}

// operate runs one statement in a transaction of its own and returns its one value.
// The statement needs the given version of the schema.
func operate(ctx context.Context, pool *pgxpool.Pool, schema string, version int, sql string, args ...any) (result int64, err error) {
	if sql, schema, err = inSchema(sql, schema); err != nil {
		return 0, err
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	space, err := ReadSpace(ctx, pool, schema)
	if err != nil {
		return 0, err
	}
	if space.Version < version {
		return 0, fmt.Errorf("%w: schema %q is at version %d, and this needs %d; run 'pgsnow migrate'", ErrSchemaTooOld, schema, space.Version, version)
	}
	err = pgx.BeginTxFunc(ctx, pool, pgx.TxOptions{IsoLevel: pgx.ReadCommitted}, func(tx pgx.Tx) error {
		return tx.QueryRow(ctx, sql, append([]any{pgx.QueryExecModeExec}, args...)...).Scan(&result)
	})
	if state := pg.State(err); state == pgerrcode.InvalidParameterValue || state == pgerrcode.NumericValueOutOfRange {
		return 0, fmt.Errorf("%w: %w", ErrInvalidConfig, err)
	}
	if err != nil {
		return 0, explainBusy(err, schema)
	}
	return result, nil
}

// explainBusy is pg.Explain for an operator's action, which may give up on a lock.
func explainBusy(err error, schema string) error {
	if pg.State(err) == pgerrcode.LockNotAvailable {
		return fmt.Errorf("%w: a long transaction uses next_id() or the tables, so this step changed nothing; try again when it has ended (%w)", ErrBusy, err)
	}
	return pg.Explain(err, schema)
}
