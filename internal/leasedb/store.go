// Package leasedb is the lease store on PostgreSQL. It has one connection of its
// own, so that an exhausted application pool cannot hold up a renewal and no
// caller's transaction can roll a grant back.
//
// store.go, space.go and idle.go have the calls, and session.go bounds each. conn.go decides when the
// connection is replaced, dial.go makes one, and inspect.go judges the server behind it.
//
// Every statement runs in a transaction, and every pipeline ends with its COMMIT.
// A pooler that splits reads from writes would send anything else to a standby.
package leasedb

import (
	"context"
	_ "embed"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/pgsnow/pgsnow/db"
	"github.com/pgsnow/pgsnow/internal/lease"
	"github.com/pgsnow/pgsnow/internal/pg"
)

var (
	//go:embed sql/acquire.sql
	acquireSQL string
	//go:embed sql/acquire_leases.sql
	acquireLeasesSQL string
	//go:embed sql/release.sql
	releaseSQL string
)

// toPrimary keeps Pgpool-II from sending a SELECT to a standby, whatever its list of writing functions.
const toPrimary = "/*NO LOAD BALANCE*/ "

// Store implements [lease.Store]. It is not safe for concurrent use.
type Store struct {
	// Logger is told when a connection that still works cannot be replaced. Set it before the first call.
	Logger *slog.Logger

	pool           *pgxpool.Config
	schema, holder string
	callTimeout    time.Duration

	start   context.Context // the values of the start's context
	life    context.Context // ends with Close
	end     context.CancelFunc
	current *session        // nil while there is no connection
	next    *dial           // the attempt to replace it, while one is under way
	stuck   []string        // addresses of servers that could not commit, which a dial tries last
	closing []chan struct{} // clean-ups of dropped connections
	synced  bool            // an Acquire has succeeded
	blocked error           // see Blocked

	prepareWorks   bool // the pool's PrepareConn has accepted a connection
	prepareWarning sync.Once
}

// New returns a store that connects as a pool with this config would. Holder
// names it to operators, and timeout bounds each dial and each call.
func New(pool *pgxpool.Config, schema, holder string, timeout time.Duration) *Store {
	life, end := context.WithCancel(context.Background())
	return &Store{
		Logger: slog.New(slog.DiscardHandler),
		pool:   pool, schema: schema, holder: holder, callTimeout: timeout, start: context.Background(), life: life, end: end,
	}
}

// Acquire implements [lease.Store].
func (s *Store) Acquire(ctx context.Context, req lease.Request) (lease.Reply, error) {
	timeout := s.timeout()
	if hasOtherHosts(&s.pool.ConnConfig.Config) {
		timeout = s.callTimeout // also at the start, which must have time left to try another
	}
	answers, err := do(ctx, s, timeout, func(ctx context.Context, c *session) ([]lease.Answer, error) {
		answers, err := s.acquire(ctx, c, req)
		return answers, pg.Explain(err, s.schema)
	})
	if err != nil {
		return lease.Reply{}, err // even where rows came: their commit may have failed
	}
	if len(answers) == 0 || answers[0].Status != "now" {
		return lease.Reply{}, fmt.Errorf("%w: the function acquire in schema %q is not pgsnow's", db.ErrNotInstalled, s.schema)
	}
	s.synced = true
	return lease.Reply{Now: time.UnixMicro(answers[0].Lo), Answers: answers[1:]}, nil
}

// acquire calls the newest function that the session may run.
func (s *Store) acquire(ctx context.Context, c *session, req lease.Request) (answers []lease.Answer, err error) {
	if answers, err = s.claimIdle(ctx, c, req); len(answers) > 0 || err != nil {
		return answers, err
	}
	collect := func(rows pgx.Rows) (err error) {
		answers, err = pgx.CollectRows(rows, func(row pgx.CollectableRow) (a lease.Answer, err error) {
			err = row.Scan(&a.Status, &a.Worker, &a.Token, &a.Lo, &a.Hi)
			return a, err
		})
		return err
	}
	workers, tokens, _ := columns(req.Renew)
	args := []any{req.Identity, pg.LibraryVersion, req.NotAfter, s.holder, workers, tokens, req.Needed, req.Extras}

	if c.server.upgraded {
		bridges, bridgeTokens, _ := columns(req.RenewBridges)
		err = c.commit(ctx, func(b *pgx.Batch) {
			b.Queue(s.statement(acquireLeasesSQL), append(args, bridges, bridgeTokens, req.BridgesWanted)...).Query(collect)
		})
		if state := pg.State(err); state != pgerrcode.UndefinedFunction && state != pgerrcode.InsufficientPrivilege {
			return answers, err
		}
		// A restore, or a failover behind a pooler, has lost the upgrade under this connection.
		c.server.upgraded = false
		if err := c.rollBack(ctx); err != nil {
			return nil, err
		}
	}
	err = c.commit(ctx, func(b *pgx.Batch) {
		b.Queue(s.statement(acquireSQL), args...).Query(collect)
		// An upgrade shows here, in the same round trip, and the next call makes use of it.
		b.Queue(toPrimary+inspectSQL, pg.Ident(s.schema)).QueryRow(func(row pgx.Row) error { return row.Scan(c.server.fields()...) })
	})
	return withoutBridges(answers, req), err
}

// withoutBridges completes an answer of the function acquire, which knows no bridges.
func withoutBridges(answers []lease.Answer, req lease.Request) []lease.Answer {
	refused := slices.ContainsFunc(answers, func(a lease.Answer) bool {
		return a.Status == lease.Replaced || a.Status == lease.Outdated || a.Status == lease.Clock
	})
	if refused || len(answers) == 0 {
		return answers
	}
	// The losses come before the claims, one of which may be of the same worker.
	for i, bridge := range req.RenewBridges {
		answers = slices.Insert(answers, 1+i, lease.Answer{Status: lease.BridgeLost, Worker: bridge.Worker})
	}
	if req.BridgesWanted > 0 {
		answers = append(answers, lease.Answer{Status: lease.NoBridge})
	}
	return answers
}

// Release implements [lease.Store].
func (s *Store) Release(ctx context.Context, leases []lease.Lease) error {
	workers, tokens, lastUsed := columns(leases)
	_, err := do(ctx, s, s.timeout(), func(ctx context.Context, c *session) (struct{}, error) {
		err := c.commit(ctx, func(b *pgx.Batch) {
			// A release that is lost only leaves its lease to expire. So wait for no disk and no standby.
			b.Queue("SET LOCAL synchronous_commit = off")
			b.Queue(s.statement(releaseSQL), workers, tokens, lastUsed)
		})
		return struct{}{}, pg.Explain(err, s.schema)
	})
	return err
}

// Blocked returns the error of the latest call if the server was reached and held that call up,
// and otherwise nil. A start that gave up before its call ended learns the cause here.
func (s *Store) Blocked() error { return s.blocked }

func (s *Store) statement(sql string) string {
	return toPrimary + strings.ReplaceAll(sql, "{{schema}}", pg.Ident(s.schema))
}

func columns(leases []lease.Lease) (workers []int, tokens []string, lastUsed []int64) {
	workers, tokens, lastUsed = make([]int, len(leases)), make([]string, len(leases)), make([]int64, len(leases))
	for i, l := range leases {
		workers[i], tokens[i], lastUsed[i] = l.Worker, l.Token, l.LastUsed
	}
	return workers, tokens, lastUsed
}
