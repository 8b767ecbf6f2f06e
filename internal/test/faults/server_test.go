//go:build unix

package faults

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/pgsnow/pgsnow/internal/pgimage"
	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
)

const baseSettings = `
shared_buffers = 16MB
max_wal_size = 64MB
wal_keep_size = 32MB
wal_sender_timeout = 0
wal_receiver_timeout = 0
wal_retrieve_retry_interval = 100ms
log_min_messages = log
log_checkpoints = off
max_connections = 40
`

// server is a PostgreSQL server of one scenario. Its folder is named after its port.
type server struct {
	port
	host    *host
	t       *testing.T
	pool    *pgxpool.Pool
	faked   bool // its clock is libfaketime's
	discard func()
}

// newServer starts an empty server with these lines added to its configuration.
func newServer(t *testing.T, settings ...string) *server {
	t.Helper()
	return allocate(t, usual, false).create(settings...)
}

// newServerWithClock is newServer for a scenario that calls setClock.
func newServerWithClock(t *testing.T, settings ...string) *server {
	t.Helper()
	return allocate(t, usual, true).create(settings...)
}

func allocate(t *testing.T, h *host, faked bool) *server {
	t.Helper()
	h.need(t)
	if faked {
		if _, err := h.shell(`test -e "$1"`, pgimage.Faketime); err != nil {
			pgtest.Missing(t, "the image lacks libfaketime: "+err.Error())
		}
	}
	s := &server{t: t, host: h, faked: faked}
	select {
	case s.port = <-h.free:
	case <-time.After(patience):
		t.Fatalf("no port is free: run at most %d tests in parallel", atOnce)
	}
	s.pool = pgtest.Connect(t, s.url())
	s.discard = sync.OnceFunc(func() {
		if t.Failed() {
			log, _ := h.shell(`tail -n 8 "$1.log"`, s.dir()) // there may be none
			t.Logf("the log of server %d ends:\n%s", s.number, log)
		}
		if _, err := h.shell(`pg_ctl stop -D "$1" -m immediate -t 100 || ! test -e "$1/postmaster.pid"; rm -rf "$1" "$1".*`, s.dir()); err != nil {
			t.Error(err)
			return
		}
		h.free <- s.port
	})
	t.Cleanup(s.discard)
	return s
}

func (s *server) url() string { return databaseURL(s.addr) }
func (s *server) dir() string { return root + "/" + strconv.Itoa(s.number) }

// conninfo is how another server, or a program beside it, connects to this one.
func (s *server) conninfo() string {
	return fmt.Sprintf("host=%s port=%d dbname=postgres user=postgres password=%s", s.host.ip, s.number, password)
}

// sh runs a script in which PostgreSQL's programs mean this server.
func (s *server) sh(script string, args ...string) {
	s.t.Helper()
	_, err := s.host.shell(fmt.Sprintf("export PGDATA=%s PGPORT=%d\n%s", s.dir(), s.number, script), args...)
	must.OK(s.t, err)
}

func (s *server) create(settings ...string) *server {
	s.t.Helper()
	s.startAfter(`cp -a template "$PGDATA"; echo "$1" >>"$PGDATA/postgresql.conf"`, baseSettings+strings.Join(settings, "\n"))
	return s
}

func (s *server) start() {
	s.t.Helper()
	s.startAfter("")
}

// startAfter runs a script, starts the server and waits until it answers.
func (s *server) startAfter(script string, args ...string) {
	s.t.Helper()
	var env string
	if s.faked {
		script += "\n" + `test -e "$PGDATA.clock" || echo +0 >"$PGDATA.clock"`
		env = "LD_PRELOAD=" + pgimage.Faketime + ` FAKETIME_TIMESTAMP_FILE="$PGDATA.clock" FAKETIME_NO_CACHE=1 FAKETIME_DONT_FAKE_MONOTONIC=1 `
	}
	s.sh(script+"\n"+env+`postgres >>"$PGDATA.log" 2>&1 &`, args...)
	s.awaitUp()
}

func (s *server) awaitUp() {
	s.t.Helper()
	s.pool.Reset()
	await(s.t, "the server answers", func() bool {
		ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
		defer cancel()
		return s.pool.Ping(ctx) == nil
	})
}

// crash ends the server at once, with no checkpoint and no flush.
func (s *server) crash() {
	s.t.Helper()
	s.sh(`pg_ctl stop -m immediate -t 100`)
}

func (s *server) stop() {
	s.t.Helper()
	s.sh(`pg_ctl stop -m fast -t 100`)
}

func (s *server) restart() {
	s.t.Helper()
	before := s.text(`SELECT pg_postmaster_start_time()::text`)
	s.startAfter(`pg_ctl stop -m fast -t 100`)
	if s.text(`SELECT pg_postmaster_start_time()::text`) == before {
		s.t.Fatal("the server did not restart")
	}
}

func (s *server) exec(sql string, args ...any) {
	s.t.Helper()
	pgtest.Exec(s.t, s.pool, sql, args...)
}

func (s *server) is(sql string, args ...any) bool {
	s.t.Helper()
	return pgtest.Value[bool](s.t, s.pool, sql, args...)
}

func (s *server) int(sql string, args ...any) int64 {
	s.t.Helper()
	return pgtest.Value[int64](s.t, s.pool, sql, args...)
}

func (s *server) text(sql string, args ...any) string {
	s.t.Helper()
	return pgtest.Value[string](s.t, s.pool, sql, args...)
}

func (s *server) await(what, sql string, args ...any) {
	s.t.Helper()
	await(s.t, what, func() bool { return s.is(sql, args...) })
}

// setClock puts the server's clock this far from the machine's, and sees that it moved.
func (s *server) setClock(offset time.Duration) {
	s.t.Helper()
	s.sh(`echo "$1" >"$PGDATA.next"; mv "$PGDATA.next" "$PGDATA.clock"`, fmt.Sprintf("%+.3f", offset.Seconds()))
	before := time.Now()
	got := pgtest.Value[time.Time](s.t, s.pool, `SELECT clock_timestamp()`).Add(-offset)
	if got.Before(before.Add(-10*time.Millisecond)) || got.After(time.Now().Add(10*time.Millisecond)) {
		s.t.Fatalf("the server's clock is %s off the offset of %s", got.Sub(before), offset)
	}
}

// standby starts an asynchronous replica.
func (s *server) standby() *server {
	s.t.Helper()
	r := allocate(s.t, s.host, s.faked)
	r.startAfter(`pg_basebackup --port "$1" --pgdata "$PGDATA" --write-recovery-conf --checkpoint fast --no-sync --no-manifest`, strconv.Itoa(s.number))
	r.await("the standby streams", `SELECT EXISTS (SELECT FROM pg_stat_wal_receiver WHERE status = 'streaming')`)
	return r
}

// detachFrom lets a standby catch up and then cuts it off, so that it misses every later commit.
func (s *server) detachFrom(primary *server) {
	s.t.Helper()
	s.await("the standby has caught up", `SELECT pg_last_wal_replay_lsn() >= $1::pg_lsn`, primary.text(`SELECT pg_current_wal_flush_lsn()::text`))
	s.exec(`ALTER SYSTEM SET primary_conninfo = ''`)
	s.exec(`SELECT pg_reload_conf()`)
	s.await("replication has stopped", `SELECT current_setting('primary_conninfo') = '' AND NOT EXISTS (SELECT FROM pg_stat_wal_receiver)`)
}

func (s *server) promote() {
	s.t.Helper()
	s.exec(`SELECT pg_promote(wait => false)`)
	s.awaitEndOfRecovery()
}

func (s *server) awaitEndOfRecovery() {
	s.t.Helper()
	s.await("recovery has ended", `SELECT NOT pg_is_in_recovery()`)
}

// holdWAL stops the WAL writer, so that asynchronous commits stay in memory. The
// function returned kills it. That makes the server recover without restarting
// its postmaster, so its incarnation stays the same and no fence goes up.
func (s *server) holdWAL() (crash func()) {
	s.t.Helper()
	const writer = `SELECT coalesce(max(pid), 0) FROM pg_stat_activity WHERE backend_type = 'walwriter' AND wait_event = 'WalWriterMain'`
	var pid int64
	await(s.t, "the WAL writer is stopped outside its locks", func() bool {
		if pid = s.int(writer); pid == 0 {
			return false
		}
		s.sh(`kill -STOP "$1"`, fmt.Sprint(pid))
		if s.int(writer) == pid {
			return true
		}
		s.sh(`kill -CONT "$1"`, fmt.Sprint(pid))
		return false
	})
	return func() {
		s.t.Helper()
		s.sh(`kill -KILL "$1"`, fmt.Sprint(pid))
		await(s.t, "the server has recovered", func() bool {
			var now int64
			return s.pool.QueryRow(s.t.Context(), writer).Scan(&now) == nil && now != 0 && now != pid
		})
		s.awaitUp()
	}
}

// asyncSettings leave the WAL writer alone in flushing a commit that nobody waits for.
var asyncSettings = []string{"synchronous_commit = off", "autovacuum = off", "bgwriter_lru_maxpages = 0", "wal_buffers = 8MB"}

// dump runs pg_dump, and returns a function that restores the result into a server.
func (s *server) dump() (restore func(into *server, options ...string)) {
	s.t.Helper()
	s.sh(`pg_dump --format custom --file "$PGDATA.dump"`)
	return func(into *server, options ...string) {
		s.t.Helper()
		into.sh(`pg_restore --dbname postgres --exit-on-error "$@"`, append(options, s.dir()+".dump")...)
	}
}
