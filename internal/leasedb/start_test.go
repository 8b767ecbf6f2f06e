package leasedb_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/pgsnow/pgsnow/db"
	"github.com/pgsnow/pgsnow/idprovider"
	"github.com/pgsnow/pgsnow/internal/lease"
	"github.com/pgsnow/pgsnow/internal/leasedb"
	"github.com/pgsnow/pgsnow/internal/localpg"
	"github.com/pgsnow/pgsnow/internal/pg"
	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
)

func TestStartNamesAMissingStandbyAndLeavesNothingWaiting(t *testing.T) {
	pgtest.Full(t)
	t.Parallel()
	pgtest.Tool(t, "initdb")
	server := must.Get(localpg.Start(t.Context(), localpg.Options{
		Settings: map[string]string{"fsync": "off", "synchronous_standby_names": "absent", "synchronous_commit": "local"},
	}))
	t.Cleanup(func() { _ = server.Stop() })
	s := siteAt(t, server.URL())
	s.exec(`ALTER ROLE ` + s.role + ` SET synchronous_commit = on`)
	waiting := func() int {
		return pgtest.Value[int](t, s.admin, `SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'SyncRep'`)
	}

	// One start runs out of patience, and the other's context ends first.
	// The server must answer a cancel promptly to name the cause, so a starved machine needs another try.
	must.Eventually(t, "both starts name the standby", func() bool {
		ctx, cancel := context.WithCancel(t.Context())
		var starts sync.WaitGroup
		var named, ended atomic.Int32
		for _, ctx := range []context.Context{t.Context(), ctx} {
			starts.Go(func() {
				defer ended.Add(1)
				_, err := idprovider.Open(ctx, s.url, idprovider.Config{})
				if names(err, db.ErrUnreachable, "synchronous standby") && (ctx.Err() == nil || errors.Is(err, ctx.Err())) {
					named.Add(1)
				} else {
					t.Logf("got %v", err)
				}
			})
		}
		must.Eventually(t, "both wait for the standby", func() bool { return waiting() == 2 || ended.Load() > 0 })
		cancel()
		starts.Wait()
		must.Eventually(t, "their sessions have ended", func() bool { return s.backend() == 0 })
		return named.Load() == 2
	})
}

// firstError returns the error of a store's first call, which a start would repeat for five seconds.
func (s *site) firstError() error {
	store := leasedb.New(s.pool, db.DefaultSchema, "test", patience)
	defer store.Close()
	_, err := store.Space(s.t.Context())
	return err
}

// posesAs makes PostgreSQL give another product's answer to version().
func posesAs(version string) func(*site) {
	return func(s *site) {
		s.exec(`CREATE FUNCTION public.version() RETURNS text RETURN '` + version + `'`)
		s.pool.ConnConfig.RuntimeParams["search_path"] = "public, pg_catalog"
	}
}

func TestErrorsNameTheirCause(t *testing.T) {
	pgtest.Full(t)
	t.Parallel()
	readToken := func() error {
		_, err := os.ReadFile(filepath.Join(t.TempDir(), "token"))
		return err
	}
	for text, c := range map[string]struct {
		arrange func(*site)
		cause   error
		passing bool
	}{
		"too many connections": {(*site).fillUp, db.ErrUnreachable, true},
		"holds a lock": {func(s *site) {
			tx := must.Get(s.admin.Begin(s.t.Context()))
			s.t.Cleanup(func() { _ = tx.Rollback(context.Background()) })
			must.Get(tx.Exec(s.t.Context(), `LOCK pgsnow.space`))
		}, db.ErrUnreachable, true},
		"BeforeConnect hook failed": {func(s *site) {
			s.pool.BeforeConnect = func(context.Context, *pgx.ConnConfig) error { return readToken() }
		}, fs.ErrNotExist, false},
		"AfterConnect hook failed": {func(s *site) {
			s.pool.AfterConnect = func(context.Context, *pgx.Conn) error { return readToken() }
		}, fs.ErrNotExist, false},
		"grant it CONNECT": {func(s *site) {
			s.exec(`REVOKE CONNECT ON DATABASE ` + s.pool.ConnConfig.Database + ` FROM PUBLIC`)
		}, db.ErrPermission, false},
		"YugabyteDB":        {posesAs("PostgreSQL 15.2-YB-2.25.0.0-b0"), db.ErrUnsupportedServer, false},
		"CockroachDB":       {posesAs("CockroachDB CCL v25.1.0"), db.ErrUnsupportedServer, false},
		"CACHE 1":           {func(s *site) { s.exec(`ALTER SEQUENCE pgsnow.counter CACHE 100`) }, db.ErrUnsupportedServer, false},
		"refuses a setting": {func(s *site) { s.pool.ConnConfig.RuntimeParams["no_such_setting"] = "1" }, db.ErrInvalidConfig, false},
	} {
		t.Run(text, func(t *testing.T) {
			s := newSite(t)
			c.arrange(s)
			if err := s.firstError(); !names(err, c.cause, text) || pg.WorthWaiting(err) != c.passing || strings.Contains(err.Error(), "unreachable") {
				t.Errorf("got %v; worth waiting: %t", err, pg.WorthWaiting(err))
			}
		})
	}
}

func TestEndlessTimeout(t *testing.T) {
	ids := newSite(t).start(math.MaxInt64)
	renews(t, ids)
	must.OK(t, ids.Close())
}

func TestStartWaitsForItsDatabase(t *testing.T) {
	s := newSite(t)
	nobody := fmt.Sprint("127.0.0.1:", must.Get(localpg.FreePort()))
	up, dial := time.Now().Add(lease.Patience+time.Second), s.pool.ConnConfig.DialFunc
	s.pool.ConnConfig.DialFunc = func(ctx context.Context, network, addr string) (net.Conn, error) {
		if time.Now().Before(up) {
			addr = nobody
		}
		return dial(ctx, network, addr)
	}
	ids, err := s.open(idprovider.Config{WaitForDatabase: true})
	must.OK(t, err)
	renews(t, ids)

	s.pool.ConnConfig.Password = "wrong"
	if _, err := s.open(idprovider.Config{WaitForDatabase: true}); !errors.Is(err, db.ErrPermission) {
		t.Errorf("with a wrong password: %v", err)
	}
}
