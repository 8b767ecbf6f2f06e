package leasedb

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"math/rand/v2"
	"net"
	"slices"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgconn/ctxwatch"

	"github.com/pgsnow/pgsnow/db"
	"github.com/pgsnow/pgsnow/internal/citus"
	"github.com/pgsnow/pgsnow/internal/pg"
)

// hookTimeout bounds each of the pool's hooks, which may fetch credentials.
const hookTimeout = 10 * time.Second

// dial is an attempt to connect. It runs beside the calls on the connection that it is to replace.
type dial struct {
	cancel context.CancelFunc
	done   chan struct{} // closed once one of the next two is set

	session *session
	err     error
}

func (s *Store) startDial(ctx context.Context) *dial {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	d := &dial{cancel: cancel, done: make(chan struct{})}
	timeout, starting, stuck := s.timeout(), !s.synced, slices.Clone(s.stuck)
	go func() {
		defer close(d.done)
		defer cancel()
		d.session, d.err = s.open(ctx, timeout, starting, stuck)
		if d.err != nil && len(stuck) > 0 && ctx.Err() == nil {
			d.session, d.err = s.open(ctx, timeout, starting, nil)
		}
	}()
	return d
}

// hasOtherHosts reports whether a URL names several hosts. A fallback may also be the same host without TLS.
func hasOtherHosts(cfg *pgconn.Config) bool {
	return slices.ContainsFunc(cfg.Fallbacks, func(f *pgconn.FallbackConfig) bool { return f.Host != cfg.Host || f.Port != cfg.Port })
}

// open connects as the pool would, but to none of the addresses to avoid.
// It reads only those fields of the store that never change.
func (s *Store) open(ctx context.Context, timeout time.Duration, starting bool, avoid []string) (*session, error) {
	cfg := s.pool.ConnConfig.Copy()
	if s.pool.BeforeConnect != nil {
		if err := hook(ctx, "BeforeConnect", func(ctx context.Context) error { return s.pool.BeforeConnect(ctx, cfg) }); err != nil {
			return nil, err
		}
	}
	if cfg.ConnectTimeout == 0 || !starting && cfg.ConnectTimeout > timeout {
		cfg.ConnectTimeout = timeout // for each host
	}
	c := &session{idle: make(chan struct{})}
	close(c.idle)
	s.adapt(cfg, c, avoid)
	dialCtx, cancel := context.WithTimeout(ctx, hookTimeout+cfg.ConnectTimeout*time.Duration(1+len(cfg.Fallbacks)))
	defer cancel()
	var err error
	if c.conn, err = citus.Connect(dialCtx, cfg); err != nil {
		return nil, pg.ExplainServer(err)
	}
	if s.pool.AfterConnect != nil {
		if err := hook(ctx, "AfterConnect", func(ctx context.Context) error { return s.pool.AfterConnect(ctx, c.conn) }); err != nil {
			_ = c.conn.Close(dialCtx) // as in the pool, BeforeClose is not for a connection that was never in use
			return nil, err
		}
	}
	c.life, c.end = context.WithCancel(s.life)
	c.expires = s.expiry()
	return c, nil
}

// expiry returns when the pool would close a connection made now.
func (s *Store) expiry() time.Time {
	lifetime := s.pool.MaxConnLifetime
	if lifetime <= 0 {
		lifetime = math.MaxInt64
	}
	return time.Now().Add(lifetime).Add(rand.N(max(s.pool.MaxConnLifetimeJitter, 1)))
}

// prepare runs the pool's hook for a connection that is about to be used.
//
// Such hooks often look for a request's tenant in their context. A renewal belongs to no request, so
// the hook gets the values of the context that New was given. A hook that has never once succeeded with
// those is probably meant for requests only. Its refusals are ignored, or the provider could never start.
func (s *Store) prepare(ctx context.Context, conn *pgx.Conn) (valid bool, err error) {
	valid, err = s.callPrepare(ctx, conn)
	s.prepareWorks = s.prepareWorks || valid && err == nil
	if s.prepareWorks {
		return valid, err
	}
	s.prepareWarning.Do(func() {
		s.Logger.LogAttrs(ctx, slog.LevelWarn, "pgsnow: the pool's PrepareConn or BeforeAcquire hook refuses the provider's connection, which is used all the same",
			slog.Any("error", err))
	})
	return true, nil
}

func (s *Store) callPrepare(ctx context.Context, conn *pgx.Conn) (valid bool, err error) {
	defer func() {
		if cause := recover(); cause != nil { // as from a type assertion on a value that is not there
			valid, err = true, fmt.Errorf("the pool's PrepareConn hook panicked: %v", cause)
		}
	}()
	withValues, cancel := context.WithCancel(s.start)
	defer cancel()
	defer context.AfterFunc(ctx, cancel)()
	err = hook(withValues, "PrepareConn", func(ctx context.Context) (err error) {
		switch beforeAcquire := s.pool.BeforeAcquire; { //nolint:staticcheck // the pool still calls it
		case s.pool.PrepareConn != nil:
			valid, err = s.pool.PrepareConn(ctx, conn)
		case beforeAcquire != nil:
			valid = beforeAcquire(ctx, conn)
		default:
			valid = true
		}
		return err
	})
	return valid, err
}

// hook runs one of the pool's hooks, and names it if it fails.
func hook(ctx context.Context, name string, f func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, hookTimeout)
	defer cancel()
	err := f(ctx)
	if err == nil {
		return nil
	}
	err = fmt.Errorf("the pool's %s hook failed: %w", name, err)
	if errors.Is(pg.ExplainServer(err), db.ErrUnreachable) { // what it called may come back
		return pg.Unavailable(err)
	}
	return err
}

// adapt changes the application's settings where the protocol depends on them.
func (s *Store) adapt(cfg *pgx.ConnConfig, c *session, avoid []string) {
	// No prepared statements: a pooler may give each transaction another server connection.
	cfg.DefaultQueryExecMode = pgx.QueryExecModeExec
	// A context ends only when the connection is given up, and the call must then end at once.
	cfg.BuildContextWatcherHandler = func(conn *pgconn.PgConn) ctxwatch.Handler {
		return &pgconn.DeadlineContextWatcherHandler{Conn: conn.Conn()}
	}
	onNotice := cfg.OnNotice
	cfg.OnNotice = func(conn *pgconn.PgConn, n *pgconn.Notice) {
		c.notice(n)
		if onNotice != nil {
			onNotice(conn, n)
		}
	}
	var dialled atomic.Pointer[string] // the latest address; cancel requests dial too
	validate := cfg.ValidateConnect
	cfg.ValidateConnect = func(ctx context.Context, conn *pgconn.PgConn) (err error) {
		c.address = *dialled.Load()
		if c.server, err = s.inspect(ctx, conn); err != nil || validate == nil {
			return err
		}
		return validate(ctx, conn)
	}
	dial := cfg.DialFunc
	cfg.DialFunc = func(ctx context.Context, network, addr string) (net.Conn, error) {
		if slices.Contains(avoid, addr) {
			return nil, errNoStandby
		}
		dialled.Store(&addr)
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(s.life, cancel)()
		conn, err := dial(ctx, network, addr)
		if err != nil {
			return nil, err
		}
		return &socket{conn, context.AfterFunc(s.life, func() { _ = conn.Close() })}, nil
	}
}

// socket closes with its store. After a failure pgx cleans up in the background,
// which on a dead network would outlast Close by many seconds.
type socket struct {
	net.Conn
	detach func() bool
}

func (s *socket) Close() error {
	s.detach()
	return s.Conn.Close()
}
