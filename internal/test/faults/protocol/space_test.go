package protocol

import (
	"os"
	"testing"
	"time"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/pgsnow/pgsnow/db"
	"github.com/pgsnow/pgsnow/internal/lease"
	"github.com/pgsnow/pgsnow/internal/leasedb"
	"github.com/pgsnow/pgsnow/internal/pg"
	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
	"github.com/pgsnow/pgsnow/internal/test/released"
	"github.com/pgsnow/pgsnow/migrations"
)

// patience bounds every wait. It is long, for the sake of loaded machines.
const patience = time.Minute

func TestMain(m *testing.M) { os.Exit(pgtest.Main(m)) }

// space is an ID space in a database of its own, and a store on it.
type space struct {
	t        *testing.T
	url      string
	pool     *pgxpool.Pool
	cfg      migrations.Config
	identity string
	store    lease.Store
}

func newSpace(t *testing.T, workers int, horizon time.Duration) *space {
	t.Parallel()
	s := spaceOf(t, workers, horizon)
	s.install()
	return s
}

// newReleasedSpace is newSpace at schema version 1, as v0.1 installs it.
func newReleasedSpace(t *testing.T, workers int, horizon time.Duration) *space {
	t.Parallel()
	s := spaceOf(t, workers, horizon)
	s.installReleased()
	return s
}

// spaceOf returns a space that is yet to be installed.
func spaceOf(t *testing.T, workers int, horizon time.Duration) *space {
	s := &space{t: t, url: pgtest.URL(t), cfg: migrations.Config{WorkerRange: db.WorkerRange{Last: workers}, Horizon: horizon, Skew: 50 * time.Millisecond}}
	s.pool = pgtest.Connect(t, s.url)
	s.store = s.storeAt(s.url)
	return s
}

func (s *space) install() {
	s.t.Helper()
	must.OK(s.t, migrations.Up(s.t.Context(), s.pool, s.cfg))
	s.identity = pgtest.Value[string](s.t, s.pool, `SELECT identity::text FROM pgsnow.space`)
}

func (s *space) installReleased() {
	s.t.Helper()
	_, err := released.First.Run(s.t, s.url, "migrate", "--worker-range", s.cfg.WorkerRange.String(), "--horizon", s.cfg.Horizon.String(), "--skew", s.cfg.Skew.String())
	must.OK(s.t, err)
	s.identity = pgtest.Value[string](s.t, s.pool, `SELECT identity::text FROM pgsnow.space`)
}

func (s *space) storeAt(url string) lease.Store {
	store := leasedb.New(pgtest.Connect(s.t, url).Config(), db.DefaultSchema, "test", patience)
	s.t.Cleanup(store.Close)
	return store
}

func (s *space) exec(sql string, args ...any) {
	s.t.Helper()
	pgtest.Exec(s.t, s.pool, sql, args...)
}

func (s *space) int(sql string) int64 {
	s.t.Helper()
	return pgtest.Value[int64](s.t, s.pool, sql)
}

// call makes one call of acquire.
func (s *space) call(store lease.Store, req lease.Request) ([]lease.Answer, error) {
	req.Identity, req.NotAfter = s.identity, time.Now().Add(time.Hour).UnixMilli()
	reply, err := store.Acquire(s.t.Context(), req)
	return reply.Answers, err
}

// ask returns the one answer to a claim or a renewal.
func (s *space) ask(req lease.Request) lease.Answer {
	s.t.Helper()
	answers, err := s.call(s.store, req)
	if err != nil || len(answers) != 1 {
		s.t.Fatalf("acquire: %+v, %v", answers, err)
	}
	return answers[0]
}

// granted asks until the answer is a grant.
func (s *space) granted(req lease.Request) (a lease.Answer) {
	s.t.Helper()
	must.Eventually(s.t, "a range is granted", func() bool {
		a = s.ask(req)
		return a.Status != lease.Wait
	})
	if a.Status != lease.OK {
		s.t.Fatalf("got %+v; want a grant", a)
	}
	return a
}

var claim = lease.Request{Needed: 1}

func renewal(a lease.Answer) lease.Request {
	return lease.Request{Renew: []lease.Lease{{Worker: a.Worker, Token: a.Token}}}
}

func (s *space) release(a lease.Answer, lastUsed int64) {
	s.t.Helper()
	must.OK(s.t, s.store.Release(s.t.Context(), []lease.Lease{{Worker: a.Worker, Token: a.Token, LastUsed: lastUsed}}))
}

// backUp saves the tables. restoreSQL then loses every later commit and, as any
// restore does, gives the worker table a new file.
func (s *space) backUp() {
	s.t.Helper()
	s.exec(`CREATE TABLE saved_space AS TABLE pgsnow.space; CREATE TABLE saved_worker AS TABLE pgsnow.worker`)
}

const restoreSQL = `
	SET LOCAL pgsnow.own_write = on; -- a real restore passes no trigger
	TRUNCATE pgsnow.worker;
	INSERT INTO pgsnow.worker TABLE saved_worker;
	UPDATE pgsnow.space SET (fence, incarnation) = (SELECT fence, incarnation FROM saved_space)`

// behind runs call while a transaction that has run sql is open, and commits
// that once the call waits for it or has ended. It reports false where the
// machine was so slow that the call gave up waiting.
func (s *space) behind(sql string, call func() error) bool {
	s.t.Helper()
	tx, err := s.pool.Begin(s.t.Context())
	must.OK(s.t, err)
	defer tx.Rollback(s.t.Context())
	_, err = tx.Exec(s.t.Context(), sql)
	must.OK(s.t, err)
	ended := make(chan error, 1)
	go func() { ended <- call() }()
	must.Eventually(s.t, "the call waits or ends", func() bool {
		return len(ended) > 0 || s.int(`SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'`) > 0
	})
	must.OK(s.t, tx.Commit(s.t.Context()))
	if err = <-ended; pg.State(err) == pgerrcode.LockNotAvailable {
		return false
	}
	must.OK(s.t, err)
	return true
}

// follows fails unless a grant starts after an earlier one on the same worker ends.
func follows(t *testing.T, later, earlier lease.Answer) {
	t.Helper()
	if later.Worker != earlier.Worker {
		t.Fatalf("the grants are on workers %d and %d", later.Worker, earlier.Worker)
	}
	if later.Lo < earlier.Hi {
		t.Errorf("the grant (%d, %d] starts %d ms before the end of (%d, %d]", later.Lo, later.Hi, earlier.Hi-later.Lo, earlier.Lo, earlier.Hi)
	}
}
