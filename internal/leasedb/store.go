// Package leasedb is the lease store on PostgreSQL. It has one connection of its
// own, so that an exhausted application pool cannot hold up a renewal and no
// caller's transaction can roll a grant back.
package leasedb

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/pgsnow/pgsnow/db"
	"github.com/pgsnow/pgsnow/internal/lease"
	"github.com/pgsnow/pgsnow/internal/pg"
)

// hookTimeout bounds each of the pool's hooks, which may fetch credentials.
const hookTimeout = 10 * time.Second

// Store implements [lease.Store]. It is not safe for concurrent use.
type Store struct {
	pool                   *pgxpool.Config
	schema, holder         string
	callTimeout            time.Duration
	acquireSQL, releaseSQL string

	life    context.Context // ends with Close
	end     context.CancelFunc
	conn    *pgx.Conn
	closing []chan struct{} // clean-ups of dropped connections
	synced  bool            // an Acquire has succeeded
}

// New returns a store that connects as a pool with this config would. Holder
// names it to operators, and timeout bounds each dial and each call.
func New(pool *pgxpool.Config, schema, holder string, timeout time.Duration) *Store {
	life, end := context.WithCancel(context.Background())
	return &Store{
		pool: pool, schema: schema, holder: holder, callTimeout: timeout, life: life, end: end,
		acquireSQL: "SELECT status, coalesce(worker, 0), coalesce(token::text, ''), coalesce(lo, 0), coalesce(hi, 0) FROM " +
			pg.Ident(schema) + ".acquire($1::uuid, $2::integer, $3::bigint, $4::text, $5::integer[], $6::uuid[], $7::integer, $8::integer)",
		releaseSQL: "SELECT " + pg.Ident(schema) + ".release($1::integer[], $2::uuid[], $3::bigint[])",
	}
}

// timeout is longer at the start, when a database may have to wake up.
func (s *Store) timeout() time.Duration {
	if s.synced {
		return s.callTimeout
	}
	return max(s.callTimeout, lease.Patience)
}

// do runs f on the connection. Any failure drops it: it may be dead, left in a
// failed transaction, or lead to a server that has become a standby.
func (s *Store) do(ctx context.Context, f func(context.Context, *pgx.Conn) error) error {
	conn, err := s.connect(ctx)
	if err != nil {
		s.drop()
		return pg.ExplainServer(err)
	}
	ctx, cancel := context.WithTimeout(ctx, s.timeout())
	defer cancel()
	if err := f(ctx, conn); err != nil {
		s.drop()
		return err
	}
	return nil
}

// commit runs one statement in a transaction of its own, in one round trip.
// It returns nil only once the commit is acknowledged.
func (s *Store) commit(ctx context.Context, read func(pgx.Rows) error, sql string, args ...any) error {
	return s.do(ctx, func(ctx context.Context, conn *pgx.Conn) error {
		var batch pgx.Batch
		batch.Queue("BEGIN ISOLATION LEVEL READ COMMITTED")
		batch.Queue(sql, args...).Query(read)
		batch.Queue("COMMIT")
		err := conn.SendBatch(ctx, &batch).Close()
		if pg.State(err) == "55P03" {
			return fmt.Errorf("%w: another transaction holds a lock on schema %q, or waits for a synchronous standby (%w)",
				db.ErrUnreachable, s.schema, err)
		}
		return pg.Explain(err, s.schema)
	})
}

// Space implements [lease.Store].
func (s *Store) Space(ctx context.Context) (space db.Space, err error) {
	err = s.do(ctx, func(ctx context.Context, conn *pgx.Conn) (err error) {
		space, err = db.ReadSpace(ctx, conn, s.schema)
		return err
	})
	return space, err
}

// Acquire implements [lease.Store].
func (s *Store) Acquire(ctx context.Context, req lease.Request) (lease.Reply, error) {
	var answers []lease.Answer
	workers, tokens, _ := columns(req.Renew)
	err := s.commit(ctx, func(rows pgx.Rows) (err error) {
		answers, err = pgx.CollectRows(rows, func(row pgx.CollectableRow) (a lease.Answer, err error) {
			err = row.Scan(&a.Status, &a.Worker, &a.Token, &a.Lo, &a.Hi)
			return a, err
		})
		return err
	}, s.acquireSQL, req.Identity, pg.LibraryVersion, req.NotAfter, s.holder, workers, tokens, req.Needed, req.Extras)
	if err != nil {
		return lease.Reply{}, err // even where rows came: their commit may have failed
	}
	if len(answers) == 0 || answers[0].Status != "now" {
		return lease.Reply{}, fmt.Errorf("%w: the function acquire in schema %q is not pgsnow's", db.ErrNotInstalled, s.schema)
	}
	s.synced = true
	return lease.Reply{Now: time.UnixMicro(answers[0].Lo), Answers: answers[1:]}, nil
}

// Release implements [lease.Store].
func (s *Store) Release(ctx context.Context, leases []lease.Lease) error {
	workers, tokens, lastUsed := columns(leases)
	return s.commit(ctx, func(pgx.Rows) error { return nil }, s.releaseSQL, workers, tokens, lastUsed)
}

func columns(leases []lease.Lease) (workers []int, tokens []string, lastUsed []int64) {
	workers, tokens, lastUsed = make([]int, len(leases)), make([]string, len(leases)), make([]int64, len(leases))
	for i, l := range leases {
		workers[i], tokens[i], lastUsed[i] = l.Worker, l.Token, l.LastUsed
	}
	return workers, tokens, lastUsed
}
