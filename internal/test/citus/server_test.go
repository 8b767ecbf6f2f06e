//go:build citus

package citus

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/pgsnow/pgsnow/internal/localpg"
	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
)

// Every server starts as a copy of the seed, whose database "app" has the extension.
var (
	seed     *localpg.Server
	password string // of every role
	command  string // the path of today's pgsnow
)

func TestMain(m *testing.M) {
	localpg.ClearEnv()
	box := must.Get(localpg.NewSandbox())
	command = filepath.Join(box.Dir(), "pgsnow")
	if out, err := exec.Command("go", "build", "-o", command, "../../../cmd/pgsnow").CombinedOutput(); err != nil {
		panic(fmt.Sprintf("build pgsnow: %v: %s", err, out))
	}
	if err := startSeed(context.Background()); err != nil {
		fmt.Fprintf(os.Stderr, "These tests need a PostgreSQL that has Citus installed; %s names its bin folder: %v\n", localpg.Variable, err)
		os.Exit(1)
	}
	code := pgtest.Main(m)
	_, _ = seed.Stop(), box.Close() // the watchdogs do the same
	os.Exit(code)
}

func startSeed(ctx context.Context) (err error) {
	if _, err := localpg.Find(ctx); err != nil { // a downloaded server would have no Citus
		return err
	}
	seed, err = localpg.Start(ctx, localpg.Options{Settings: map[string]string{
		"shared_preload_libraries": "citus", "citus.enable_statistics_collection": "off",
		"citus.node_conninfo": "sslmode=disable", "citus.local_hostname": "127.0.0.1", "citus.shard_count": "6",
		"citus.recover_2pc_interval": "1s", "wal_level": "logical", "fsync": "off", "shared_buffers": "32MB", "jit": "off",
	}})
	if err != nil {
		return err
	}
	address := must.Get(url.Parse(seed.URL()))
	password, _ = address.User.Password()
	for _, step := range []struct{ database, sql string }{{"postgres", "CREATE DATABASE app"}, {"app", "CREATE EXTENSION citus"}} {
		address.Path = step.database
		conn, err := pgx.Connect(ctx, address.String())
		if err != nil {
			return err
		}
		_, err = conn.Exec(ctx, step.sql)
		if _ = conn.Close(ctx); err != nil {
			return err
		}
	}
	return nil
}

// server is one PostgreSQL on loopback, which lasts until the test ends.
type server struct {
	t    testing.TB
	box  *localpg.Sandbox
	port int
}

func newServer(t testing.TB) *server { return copyOf(t, seed.URL()) }

// copyOf starts a server from a base backup, for which options are further arguments.
func copyOf(t testing.TB, source string, options ...string) *server {
	t.Helper()
	s := &server{t: t, box: must.Get(localpg.NewSandbox()), port: must.Get(localpg.FreePort())}
	t.Cleanup(func() {
		s.kill()
		must.OK(t, s.box.Close())
	})
	backup := must.Get(s.box.Start("sh", append([]string{"-ec", `"$@"; touch copied; exec sleep 1`, "sh", pgtest.Tool(t, "pg_basebackup"),
		"--dbname", source, "--pgdata", "data", "--checkpoint", "fast", "--no-sync", "--no-manifest"}, options...)...))
	must.OK(t, backup.Await(t.Context(), func() bool {
		_, err := os.Stat(filepath.Join(s.box.Dir(), "copied"))
		return err == nil
	}))
	s.start()
	return s
}

func (s *server) start() {
	s.t.Helper()
	passwords := must.Get(s.box.WriteFile("pgpass", []byte("127.0.0.1:*:*:*:"+password))) // for its logins at other nodes
	postmaster := must.Get(s.box.Start("env", "PGPASSFILE="+passwords, pgtest.Tool(s.t, "postgres"), "-D", "data", "-h", "127.0.0.1", "-p", strconv.Itoa(s.port)))
	must.OK(s.t, postmaster.Await(s.t.Context(), func() bool {
		conn, err := pgx.Connect(s.t.Context(), s.url("postgres"))
		return err == nil && conn.Close(s.t.Context()) == nil
	}))
}

// kill stops the server without a checkpoint, so that it loses the WAL that it has not written.
func (s *server) kill() {
	text, err := os.ReadFile(filepath.Join(s.box.Dir(), "data", "postmaster.pid"))
	if err != nil {
		return // it is not running
	}
	first, _, _ := strings.Cut(string(text), "\n")
	pid := must.Get(strconv.Atoi(first))
	_ = syscall.Kill(pid, syscall.SIGQUIT) // it may have ended
	must.Eventually(s.t, "the server has ended", func() bool { return syscall.Kill(pid, 0) != nil })
}

func (s *server) crash() {
	s.kill()
	s.start()
}

// standby starts an asynchronous standby, and returns once that streams.
func (s *server) standby() *server {
	standby := copyOf(s.t, s.url("postgres"), "--write-recovery-conf")
	must.Eventually(s.t, "the standby streams", func() bool {
		return value[bool](standby, "postgres", `SELECT EXISTS (SELECT FROM pg_stat_wal_receiver WHERE status = 'streaming')`)
	})
	return standby
}

// disconnect has a standby receive no more WAL.
func (s *server) disconnect() {
	s.exec("postgres", `ALTER SYSTEM SET primary_conninfo = ''`)
	s.exec("postgres", `SELECT pg_reload_conf()`)
	must.Eventually(s.t, "the standby has stopped streaming", func() bool {
		return value[bool](s, "postgres", `SELECT NOT EXISTS (SELECT FROM pg_stat_wal_receiver)`)
	})
}

// failOver kills the server and promotes its standby at the same address, as a failover tool does.
func (s *server) failOver(standby *server) {
	s.kill()
	standby.exec("postgres", `SELECT pg_promote()`)
	standby.kill()
	s.box, standby.box = standby.box, s.box
	s.start()
}

func (s *server) host() string { return "127.0.0.1:" + strconv.Itoa(s.port) }

func (s *server) url(role string) string { return urlOf(role, s.host()) }

func urlOf(role string, hosts ...string) string {
	return fmt.Sprintf("postgres://%s:%s@%s/app?sslmode=disable", role, password, strings.Join(hosts, ","))
}

// try runs statements in a new session.
func (s *server) try(role, sql string) error {
	pool := must.Get(pgxpool.New(s.t.Context(), s.url(role)))
	defer pool.Close()
	_, err := pool.Exec(s.t.Context(), sql)
	return err
}

func (s *server) exec(role, sql string) {
	s.t.Helper()
	if err := s.try(role, sql); err != nil {
		s.t.Fatalf("%.200s: %v", sql, err)
	}
}

// value returns the one value of a query, from a new session.
func value[T any](s *server, role, sql string, args ...any) T {
	s.t.Helper()
	pool := pgtest.Connect(s.t, s.url(role))
	defer pool.Close()
	return pgtest.Value[T](s.t, pool, sql, args...)
}

// stall has a standby stay connected and store no more WAL, until resume is called.
func (s *server) stall() (resume func()) {
	receiver := value[int](s, "postgres", `SELECT pid FROM pg_stat_wal_receiver`)
	must.OK(s.t, syscall.Kill(receiver, syscall.SIGSTOP))
	resume = sync.OnceFunc(func() { must.OK(s.t, syscall.Kill(receiver, syscall.SIGCONT)) })
	s.t.Cleanup(resume)
	return resume
}
