package leasedb

import (
	"context"
	_ "embed"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/pgsnow/pgsnow/db"
	"github.com/pgsnow/pgsnow/internal/lease"
	"github.com/pgsnow/pgsnow/internal/pg"
)

//go:embed sql/settings.sql
var settingsSQL string

// limitLockWait makes an error name a lock as its cause, as the SQL functions do.
const limitLockWait = "SET LOCAL lock_timeout = '1500ms'"

// Space implements [lease.Store].
func (s *Store) Space(ctx context.Context) (lease.Space, error) {
	s.start = context.WithoutCancel(ctx)
	return do(ctx, s, s.timeout(), func(ctx context.Context, c *session) (lease.Space, error) {
		if err := pg.JudgeServer(c.server.version, c.server.counterCache, s.schema); err != nil {
			return lease.Space{}, err
		}
		if c.server.upgraded {
			if space, err := s.readSettings(ctx, c); !errors.Is(err, pgx.ErrNoRows) {
				return space, pg.Explain(err, s.schema)
			}
		}
		// This takes several times as long. It knows every version, and says what is wrong.
		for _, statement := range []string{"BEGIN", limitLockWait} { // the session ends the transaction
			if _, err := c.conn.Exec(ctx, statement); err != nil {
				return lease.Space{}, pg.ExplainServer(err)
			}
		}
		space, err := db.ReadSpace(ctx, c.conn, s.schema)
		return ForEngine(space), err
	})
}

// readSettings reads a space of version 2 or later in one round trip.
// It returns pgx.ErrNoRows where a table is empty, or the space needs a newer library.
func (s *Store) readSettings(ctx context.Context, c *session) (lease.Space, error) {
	space := lease.Space{KnowsBridges: true}
	var horizon, skew int64
	var quickWorkers bool
	err := c.commit(ctx, func(b *pgx.Batch) {
		b.Queue(limitLockWait)
		b.Queue(s.statement(settingsSQL), pg.LibraryVersion, pg.Ident(s.schema)+".worker").QueryRow(func(row pgx.Row) error {
			l := &space.Layout
			return row.Scan(&space.Identity, &l.EpochMillis, &l.TimeBits, &l.WorkerBits, &l.SequenceBits, &l.DatacenterBits,
				&horizon, &skew, &space.FirstWorker, &space.LastWorker, &quickWorkers)
		})
	})
	if err != nil {
		return lease.Space{}, err
	}
	c.candidate = pickCandidate(space, quickWorkers)
	space.Layout.TickMillis = 1
	space.Horizon, space.Skew = time.Duration(horizon)*time.Millisecond, time.Duration(skew)*time.Millisecond
	return space, nil
}

// ForEngine returns what a lease engine needs to know of an installed space.
func ForEngine(space db.Space) lease.Space {
	const firstSchemaWithQuickWorkers = 2
	return lease.Space{
		Identity: space.Identity, Layout: space.Layout, Horizon: space.Horizon, Skew: space.Skew,
		FirstWorker: space.WorkerRange.First, LastWorker: space.WorkerRange.Last,
		KnowsBridges: space.Version >= firstSchemaWithQuickWorkers,
	}
}
