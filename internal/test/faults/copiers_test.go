//go:build unix && realtools

package faults

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/pgsnow/pgsnow/internal/localpg"
	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
	"github.com/pgsnow/pgsnow/internal/test/released"
)

// These follow docs/moving.md with the real pgcopydb and pglogical.

// move is two empty servers that can decode their WAL.
type move struct {
	t         *testing.T
	old, next *server
}

func newMove(t *testing.T, preload string) *move {
	t.Helper()
	pgtest.Full(t)
	must.OK(t, buildPrograms())
	start := func() *server {
		local, err := localpg.Start(t.Context(), localpg.Options{Settings: map[string]string{
			"wal_level": "logical", "fsync": "off", "shared_buffers": "16MB", "shared_preload_libraries": preload,
		}})
		must.OK(t, err)
		t.Cleanup(func() { _ = local.Stop() })
		pgtest.Exec(t, pgtest.Connect(t, local.URL()), `ALTER ROLE postgres PASSWORD '`+password+`'`)
		return localServer(t, must.Get(strconv.Atoi(must.Get(url.Parse(local.URL())).Port())))
	}
	return &move{t, start(), start()}
}

// newMoveForPgcopydb makes the test parallel, and returns servers whose clocks are a minute past a multiple of 10,000 s.
//
// pgcopydb 0.10 rounds every number that it replays to six digits, and so every mark to such a multiple. With the
// real clock it would lower the marks at some times of day, and raise them at others. Only the former can repeat IDs.
func newMoveForPgcopydb(t *testing.T) *move {
	t.Helper()
	pgtest.Full(t)
	pgtest.Program(t, "pgcopydb")
	faketime := must.Get(filepath.Glob("/usr/lib/*/faketime/libfaketime.so.1"))
	if len(faketime) == 0 {
		pgtest.Missing(t, "libfaketime is not installed")
	}
	must.OK(t, buildPrograms())
	behind := (time.Now().Unix() - 60) % 10_000
	// Only these two servers get the variables, since no other test runs before t.Parallel.
	clock := map[string]string{"LD_PRELOAD": faketime[0], "FAKETIME": fmt.Sprint("-", behind), "FAKETIME_DONT_FAKE_MONOTONIC": "1"}
	m := func() *move {
		for name, value := range clock {
			must.OK(t, os.Setenv(name, value))
			defer func() { must.OK(t, os.Unsetenv(name)) }()
		}
		return newMove(t, "")
	}()
	t.Parallel()
	return m
}

// command returns the page's block of commands that holds these words. Its programs keep their files in dir.
func (m *move) command(ctx context.Context, dir, words string) *exec.Cmd {
	script := strings.ReplaceAll(fromPage(m.t, "moving.md", words), "--plugin test_decoding", "") // Debian's version lacks it
	cmd := exec.CommandContext(ctx, "sh", "-ec", script)
	path := strings.Join([]string{binDir, filepath.Dir(pgtest.Tool(m.t, "psql")), os.Getenv("PATH")}, ":")
	cmd.Env = append(os.Environ(), "OLD="+m.old.url(), "NEW="+m.next.url(), "PATH="+path, "TMPDIR="+dir, "XDG_DATA_HOME="+dir)
	return cmd
}

func (m *move) run(dir, words string) string {
	m.t.Helper()
	ctx, cancel := context.WithTimeout(m.t.Context(), patience)
	defer cancel()
	out, err := m.command(ctx, dir, words).CombinedOutput()
	if err != nil || strings.Contains(string(out), "ERROR") {
		m.t.Fatalf("%s: %v\n%s", words, err, out)
	}
	return string(out)
}

// copier is pgcopydb, with its processes in a group of their own.
type copier struct {
	dir   string
	ended chan struct{}
	err   error
}

// startCopier returns once pgcopydb has copied the old database and replays its changes.
func (m *move) startCopier() *copier {
	m.t.Helper()
	m.old.exec(`CREATE TABLE gate (id integer PRIMARY KEY)`)
	c := &copier{dir: m.t.TempDir(), ended: make(chan struct{})}
	log := must.Get(os.Create(filepath.Join(c.dir, "log")))
	cmd := m.command(context.Background(), c.dir, "pgcopydb clone")
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = log, log, &syscall.SysProcAttr{Setpgid: true}
	must.OK(m.t, cmd.Start())
	go func() {
		c.err = cmd.Wait()
		close(c.ended)
	}()
	m.t.Cleanup(func() {
		// They may all have ended. Otherwise give them a moment to remove their message queues.
		if syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) == nil {
			time.Sleep(3 * time.Second)
			_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
		}
		<-c.ended
		if text := must.Get(os.ReadFile(log.Name())); m.t.Failed() {
			m.t.Logf("pgcopydb's log ends:\n%s", text[max(0, len(text)-4000):])
		}
		_ = log.Close()
	})
	m.next.await("the tables are copied", `SELECT to_regclass('orders_pkey') IS NOT NULL`)
	m.drain()
	return c
}

// nudge ends a WAL file on the old database. pgcopydb 0.10 replays only whole files, and notices its end only with a later change.
func (m *move) nudge() {
	m.t.Helper()
	m.old.exec(`INSERT INTO orders VALUES (-pg_current_xact_id()::text::bigint); SELECT pg_switch_wal()`)
	time.Sleep(3 * time.Second)
}

// drain waits until all that was committed so far has arrived.
func (m *move) drain() {
	m.t.Helper()
	marker := m.old.int(`INSERT INTO orders VALUES (-pg_current_xact_id()::text::bigint) RETURNING id`)
	await(m.t, "the changes have arrived", func() bool {
		m.nudge()
		return m.next.is(`SELECT EXISTS (SELECT FROM orders WHERE id = $1)`, marker)
	})
}

// lagThroughACutOver holds pgcopydb up at a lock, while the old database changes every worker's row. After
// the cut-over, holders take every worker of the new one and go out of reach. Then the lag drains.
func (m *move) lagThroughACutOver(sc *scene, cutOver func()) {
	m.t.Helper()
	gate := must.Get(m.next.pool.Begin(m.t.Context()))
	defer gate.Rollback(context.Background())
	must.Get(gate.Exec(m.t.Context(), `LOCK gate`))
	m.old.exec(`INSERT INTO gate VALUES (1)`)
	sc.sweep(m.old, Spec{Name: "old visitor"})
	cutOver()
	route := newProxy(m.t, m.next)
	holders := sc.startEach(Spec{Name: "early", URL: route.url(), Workers: roomy / 4})
	// From here on their leases reach well past the fence, and only the marks protect them.
	m.next.await("the fence has passed", `SELECT pgsnow.now_ms() > fence FROM pgsnow.space`)
	for _, early := range holders {
		early.renews()
	}
	route.set(partitioned)
	must.OK(m.t, gate.Rollback(m.t.Context()))
	m.drain()
}

// lagHorizon is long enough that the leases outlast the draining.
const lagHorizon = 45 * time.Second

func TestPgcopydbDrainsAfterACutOver(t *testing.T) {
	m := newMoveForPgcopydb(t)
	sc := newScene(m.old, space(t, roomy, lagHorizon))
	m.old.exec(ordersTable)
	c := m.startCopier()
	inSQL := &holder{name: "next_id()"}
	sc.mintInSQL(m.old, inSQL)

	var stop func() error
	m.lagThroughACutOver(sc, func() {
		if out := m.run(c.dir, "pgsnow cutover --from"); !strings.Contains(out, "rounds large numbers") {
			t.Errorf("the command does not warn of wal2json:\n%s", out)
		}
		stop = sc.placeOrders(m.next, inSQL)
	})
	sc.sweep(m.next, Spec{Name: "new visitor"})

	m.run(c.dir, "sentinel set endpos")
	await(t, "pgcopydb ends", func() bool {
		m.nudge()
		select {
		case <-c.ended:
			return true
		default:
			return false
		}
	})
	must.OK(t, c.err)
	if strings.Count(string(must.Get(os.ReadFile(filepath.Join(c.dir, "log")))), "Reset sequences values") < 2 {
		t.Error("pgcopydb has not set the sequences again")
	}
	time.Sleep(100 * time.Millisecond) // orders go on, on the counter that it has set back
	must.OK(t, stop())
	figure(t, "pgcopydb's lag drains after a cut-over, on schema 3: %d IDs, none repeated", sc.minted())
}

// This shows that the last test can fail, and why today's command refuses such a move.
func TestPgcopydbRepeatsIDsOnSchema2(t *testing.T) {
	m := newMoveForPgcopydb(t)
	sc := newReleasedScene(m.old, released.Second, space(t, roomy, lagHorizon))
	m.old.exec(ordersTable)
	args := []string{"cutover", "--from", m.old.url(), "--to", m.next.url()}
	m.startCopier()
	m.lagThroughACutOver(sc, func() {
		if _, err := m.next.tryPgsnow(args...); !strings.Contains(fmt.Sprint(err), "pgcopydb") {
			t.Fatalf("today's command should refuse, and returned %v", err)
		}
		must.Get(released.Second.Run(t, "", args...))
	})
	sc.launch(Spec{Name: "new visitor", URL: m.next.url(), Busy: true, Workers: roomy})
	figure(t, "pgcopydb's lag drains after v0.2's cut-over, on schema 2: the test stopped at %d worker-milliseconds used twice", sc.repeats())
}

func TestPglogical(t *testing.T) {
	t.Parallel()
	m, dir := newMove(t, "pglogical"), t.TempDir()
	sc := newScene(m.old, space(t, roomy, ample))
	m.old.exec(ordersTable)
	endpoint := newProxy(t, m.old)
	clients := sc.startAll("app", endpoint.url())
	inSQL := &holder{name: "next_id()"}
	stop := sc.placeOrders(m.old, inSQL)
	m.run(dir, "pglogical.create_subscription")
	m.next.catchUpWith(m.old)
	must.OK(t, stop())

	m.next.exec(`SELECT pglogical.alter_subscription_disable('move', true)`)
	sc.sweep(m.old, Spec{Name: "old visitor"})
	if out := m.run(dir, "pgsnow cutover --from"); strings.Contains(out, "Warning") {
		t.Errorf("the page's recipe gets a warning:\n%s", out)
	}
	stop = sc.placeOrders(m.next, inSQL)
	endpoint.redirect(m.next)
	follow(m.next, clients...)
	m.next.exec(`SELECT pglogical.alter_subscription_enable('move', true)`)
	m.next.catchUpWith(m.old)
	sc.sweep(m.next, Spec{Name: "new visitor"})
	must.OK(t, stop())

	m.old.exec(`SELECT pglogical.replication_set_add_all_sequences('default', '{pgsnow}')`)
	if out := m.run(dir, "pgsnow cutover --from"); !strings.Contains(out, "Warning: pglogical") {
		t.Errorf("with the counter in a replication set, the command says:\n%s", out)
	}
	figure(t, "a move by pglogical under live minting: %d IDs, none repeated", sc.minted())
}
