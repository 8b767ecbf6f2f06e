package protocol

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/pgsnow/pgsnow/idprovider"
	"github.com/pgsnow/pgsnow/internal/lease"
	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
)

// atCommit has the server run a PL/pgSQL statement as each grant commits.
func (s *space) atCommit(statement string) {
	s.t.Helper()
	s.exec(`
		CREATE FUNCTION public.at_commit() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN ` + statement + `; RETURN NULL; END $$;
		CREATE CONSTRAINT TRIGGER at_commit AFTER UPDATE ON pgsnow.worker
		  INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION public.at_commit()`)
}

func (s *space) setDefault(setting string) {
	s.t.Helper()
	s.exec(`ALTER DATABASE ` + pgtest.Value[string](s.t, s.pool, `SELECT current_database()::text`) + ` SET ` + setting)
}

func TestClaimOutlivesTheCallersTransaction(t *testing.T) {
	s := newSpace(t, 1, time.Hour)
	cfg := s.pool.Config()
	cfg.MaxConns = 1
	pool, err := pgxpool.NewWithConfig(t.Context(), cfg)
	must.OK(t, err)
	defer pool.Close()
	tx, err := pool.Begin(t.Context())
	must.OK(t, err)
	defer tx.Rollback(t.Context())

	ids, err := idprovider.New(t.Context(), pool, idprovider.Config{Timeout: patience})
	must.OK(t, err)
	defer ids.Close()
	must.OK(t, tx.Rollback(t.Context()))
	if a := s.ask(claim); a.Status != lease.Full {
		t.Errorf("got %+v while a provider mints on that worker", a)
	}
}

func TestRowsOfAFailedCommitAreNoGrant(t *testing.T) {
	s := newSpace(t, 1, time.Hour)
	s.atCommit(`RAISE 'the commit fails'`)
	if answers, err := s.call(s.store, claim); err == nil || !strings.Contains(err.Error(), "the commit fails") || len(answers) > 0 {
		t.Errorf("got %+v and the error %v; want only the commit's error", answers, err)
	}
}

func TestGrantsCommitSynchronously(t *testing.T) {
	s := newSpace(t, 4, time.Hour)
	s.exec(`CREATE TABLE seen (level text)`)
	s.atCommit(`INSERT INTO public.seen VALUES (current_setting('synchronous_commit'))`)
	for level, want := range map[string]string{"off": "on", "remote_apply": "remote_apply"} {
		s.setDefault(`synchronous_commit = ` + level)
		_, err := s.call(s.storeAt(s.url), claim)
		must.OK(t, err)
		if got := pgtest.Value[string](t, s.pool, `DELETE FROM seen RETURNING level`); got != want {
			t.Errorf("with synchronous_commit = %s a grant committed at the level %q; want %q", level, got, want)
		}
	}
}

func TestClaimsUnderASerializableDefault(t *testing.T) {
	const claims = 8
	s := newSpace(t, claims, time.Hour)
	s.setDefault(`default_transaction_isolation = serializable`)
	results := make(chan error)
	for range claims {
		store := s.storeAt(s.url)
		go func() {
			_, err := s.call(store, claim)
			results <- err
		}()
	}
	for range claims {
		if err := <-results; err != nil {
			t.Error(err)
		}
	}
	if held := s.int(`SELECT count(*) FROM pgsnow.worker_status WHERE held`); held != claims {
		t.Errorf("%d of %d claims hold a worker", held, claims)
	}
}

func TestCallsKeepNoSessionState(t *testing.T) {
	pgtest.NeedPgBouncer(t)
	s := newSpace(t, 4, time.Hour)
	pooled := pgtest.PgBouncer(t, s.url)
	// Two transactions at once make PgBouncer open two sessions, which it then takes in turns.
	var open []pgx.Tx
	for range 2 {
		tx, err := pgtest.Connect(t, pooled).Begin(t.Context())
		must.OK(t, err)
		open = append(open, tx)
	}
	for _, tx := range open {
		must.OK(t, tx.Rollback(t.Context()))
	}

	s.exec(`CREATE TABLE seen (pid integer)`)
	s.atCommit(`INSERT INTO public.seen VALUES (pg_backend_pid())`)
	for _, s.store = range slices.Repeat([]lease.Store{s.storeAt(pooled), s.storeAt(pooled)}, 2) {
		a := s.granted(claim)
		s.granted(renewal(a))
		s.release(a, 0)
	}
	if n := s.int(`SELECT count(DISTINCT pid) FROM seen`); n < 2 {
		t.Errorf("the calls met %d session; want several", n)
	}
}
