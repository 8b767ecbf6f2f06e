package leasedb_test

import (
	"context"
	"errors"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/pgsnow/pgsnow/db"
	"github.com/pgsnow/pgsnow/idprovider"
	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
)

func TestLockedRenewalKeepsItsConnectionOnAFullServer(t *testing.T) {
	pgtest.Full(t)
	t.Parallel()
	for name, c := range map[string]struct {
		timeout time.Duration
		lock    string
	}{
		"a table":            {0, `LOCK pgsnow.worker`},
		"a row":              {0, `SELECT FROM pgsnow.worker FOR UPDATE`},
		"a shorter time-out": {500 * time.Millisecond, `LOCK pgsnow.space`},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			ids := s.start(c.timeout)
			s.fillUp()
			tx := must.Get(s.admin.Begin(t.Context()))
			defer tx.Rollback(t.Context())
			must.Get(tx.Exec(t.Context(), c.lock))
			reports(t, ids, db.ErrUnreachable, "holds a lock")
			must.OK(t, tx.Rollback(t.Context()))
			renews(t, ids)
		})
	}
}

func TestSlowCommitKeepsItsConnectionOnAFullServer(t *testing.T) {
	pgtest.Full(t)
	s := newSite(t)
	ids := s.start(time.Second)
	s.fillUp()
	s.exec(`
		CREATE TABLE public.delay AS SELECT 3600 AS seconds;
		CREATE FUNCTION public.dawdle() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER
		  AS $$ BEGIN PERFORM pg_sleep(seconds) FROM public.delay; RETURN NULL; END $$;
		CREATE CONSTRAINT TRIGGER dawdle AFTER UPDATE ON pgsnow.worker INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION public.dawdle()`)
	reports(t, ids, db.ErrUnreachable, "overloaded")
	s.exec(`DELETE FROM public.delay`)
	renews(t, ids)
}

// stalledConn delivers no reply while its gate is locked.
type stalledConn struct {
	net.Conn
	gate *sync.RWMutex
}

func (c stalledConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	c.gate.RLock()
	defer c.gate.RUnlock()
	return n, err
}

func TestStalledConnectionIsKeptWhileThereIsNoOther(t *testing.T) {
	pgtest.Full(t)
	s := newSite(t)
	var gate sync.RWMutex
	var dialled atomic.Bool
	dial := s.pool.ConnConfig.DialFunc
	s.pool.ConnConfig.DialFunc = func(ctx context.Context, network, addr string) (net.Conn, error) {
		conn, err := dial(ctx, network, addr)
		if err == nil && !dialled.Swap(true) {
			conn = stalledConn{conn, &gate}
		}
		return conn, err
	}
	ids := s.start(time.Second)
	s.fillUp()
	func() {
		gate.Lock()
		defer gate.Unlock()
		reports(t, ids, db.ErrUnreachable, "too many connections")
	}()
	renews(t, ids)
}

func TestConnectionIsReplacedAtThePoolsLifetime(t *testing.T) {
	s := newSite(t)
	s.pool.MaxConnLifetime, s.pool.HealthCheckPeriod = 200*time.Millisecond, 50*time.Millisecond
	var tried, open atomic.Int64
	var replacing, bare atomic.Bool
	s.pool.BeforeConnect = func(context.Context, *pgx.ConnConfig) error { tried.Add(1); return nil }
	s.pool.AfterConnect = func(context.Context, *pgx.Conn) error { open.Add(1); return nil }
	s.pool.BeforeClose = func(*pgx.Conn) {
		replacing.Store(true)
		if open.Add(-1) == 0 {
			bare.Store(true)
		}
	}
	ids := s.start(patience)
	must.Eventually(t, "the connection is replaced", replacing.Load)

	s.fillUp()
	from := tried.Load()
	must.Eventually(t, "it has tried in vain", func() bool { return tried.Load() > from+2 })
	renews(t, ids)
	if failures := ids.Stats().Failures; failures > 0 || bare.Load() {
		t.Errorf("%d renewals failed; closed before its replacement was open: %t", failures, bare.Load())
	}
	must.OK(t, ids.Close())
	if n := open.Load(); n != 0 {
		t.Errorf("%d connections are left", n)
	}
}

func TestSlowReplacementHoldsUpNoRenewal(t *testing.T) {
	pgtest.Full(t)
	s := newSite(t)
	s.pool.MaxConnLifetime = time.Millisecond
	var tried atomic.Int64
	s.pool.BeforeConnect = func(ctx context.Context, _ *pgx.ConnConfig) error {
		if tried.Add(1) > 1 {
			<-ctx.Done()
		}
		return ctx.Err()
	}
	renews(t, s.start(time.Second))
	if n := tried.Load(); n > 3 { // a hook may take ten seconds
		t.Errorf("the renewals waited for %d dials", n)
	}
}

// An open session ignores both of these ways to stop the writes to a database.
func TestConnectionIsDroppedOnceNewOnesMayNotWrite(t *testing.T) {
	pgtest.Full(t)
	t.Parallel()
	for name, c := range map[string]struct {
		stop, resume string
		cause        error
	}{
		"read-only": {"SET default_transaction_read_only = on", "RESET ALL", db.ErrReadOnly},
		"closed":    {"ALLOW_CONNECTIONS false", "ALLOW_CONNECTIONS true", db.ErrUnreachable},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			s.pool.MaxConnLifetime = 200 * time.Millisecond
			ids := s.start(patience)
			elsewhere, alter := pgtest.Pool(t), "ALTER DATABASE "+s.pool.ConnConfig.Database+" "
			pgtest.Exec(t, elsewhere, alter+c.stop)
			must.Eventually(t, "the lease runs out", func() bool { return errors.Is(ids.Ready(), c.cause) })
			must.Eventually(t, "the session ends", func() bool { return s.backend() == 0 })
			pgtest.Exec(t, elsewhere, alter+c.resume)
			renews(t, ids)
		})
	}
}

func TestHooksCanRejectTheConnection(t *testing.T) {
	pgtest.Full(t)
	t.Parallel()
	for name, install := range map[string]func(*site, func() bool){
		"PrepareConn": func(s *site, valid func() bool) {
			s.pool.PrepareConn = func(context.Context, *pgx.Conn) (bool, error) { return valid(), nil }
		},
		"BeforeAcquire": func(s *site, valid func() bool) {
			s.pool.BeforeAcquire = func(context.Context, *pgx.Conn) bool { return valid() } //nolint:staticcheck // the pool still calls it
		},
		"AfterRelease": func(s *site, valid func() bool) { s.pool.AfterRelease = func(*pgx.Conn) bool { return valid() } },
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			var reject atomic.Bool
			install(s, func() bool { return !reject.Swap(false) })
			ids := s.start(patience)
			first := s.backend()
			renews(t, ids)
			if s.backend() != first {
				t.Error("a valid connection was replaced")
			}
			reject.Store(true)
			renews(t, ids)
			if s.backend() == first || ids.Stats().Failures > 0 {
				t.Errorf("the connection should be replaced without a failure: %+v", ids.Stats())
			}
		})
	}
}

func TestPrepareConnGetsTheValuesOfTheStart(t *testing.T) {
	s := newSite(t)
	type tenant struct{}
	var missing atomic.Bool
	s.pool.PrepareConn = func(ctx context.Context, _ *pgx.Conn) (bool, error) {
		if ctx.Value(tenant{}) == nil {
			missing.Store(true)
			return true, errors.New("no tenant")
		}
		return true, ctx.Err()
	}
	pool := must.Get(pgxpool.NewWithConfig(t.Context(), s.pool))
	defer pool.Close()
	ctx, cancel := context.WithCancel(context.WithValue(t.Context(), tenant{}, "system"))
	ids, err := idprovider.New(ctx, pool, idprovider.Config{Timeout: patience})
	cancel()
	must.OK(t, err)
	renews(t, ids)
	must.OK(t, ids.Close())
	if missing.Load() {
		t.Error("the hook was called without the values")
	}
}

func TestHooksForRequestsOnlyDoNotStopAProvider(t *testing.T) {
	t.Parallel()
	type tenant struct{}
	for name, prepare := range map[string]func(context.Context, *pgx.Conn) (bool, error){
		"an error":  func(context.Context, *pgx.Conn) (bool, error) { return true, errors.New("no tenant") },
		"a refusal": func(context.Context, *pgx.Conn) (bool, error) { return false, nil },
		"a panic":   func(ctx context.Context, _ *pgx.Conn) (bool, error) { return ctx.Value(tenant{}).(string) != "", nil },
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			s.pool.PrepareConn = prepare
			renews(t, s.start(patience))
		})
	}
}
