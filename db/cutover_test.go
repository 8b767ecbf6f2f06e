package db_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/pgsnow/pgsnow/db"
	"github.com/pgsnow/pgsnow/internal/pg"
	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
	"github.com/pgsnow/pgsnow/migrations"
	"github.com/pgsnow/pgsnow/snowflake"
)

const (
	claimSQL  = `SELECT count(*) FROM pgsnow.space, pgsnow.acquire(identity, 1, 9e15::bigint, 'test', NULL, NULL, 1, 0)`
	nextIDSQL = `SELECT pgsnow.next_id(), pgsnow.next_id()`
	// stateSQL is all that a cut-over can change.
	stateSQL = `SELECT concat(s, pgsnow.cutover_state(), pgsnow.is_retired(), pg_sequence_last_value('pgsnow.counter'),
		(SELECT md5(string_agg(w::text, '' ORDER BY worker)) FROM pgsnow.worker AS w)) FROM pgsnow.space AS s`
)

func installedWith(t *testing.T, cfg migrations.Config) *pgxpool.Pool {
	t.Helper()
	pool := pgtest.Pool(t)
	must.OK(t, migrations.Up(t.Context(), pool, cfg))
	return pool
}

// restored returns a new database with a dump of from in it.
func restored(t *testing.T, from *pgxpool.Pool) *pgxpool.Pool {
	t.Helper()
	to := pgtest.Pool(t)
	psql := exec.CommandContext(t.Context(), pgtest.Tool(t, "psql"), "-qX", "-v", "ON_ERROR_STOP=1", "-d", to.Config().ConnString())
	psql.Stdin = bytes.NewReader(must.Get(exec.CommandContext(t.Context(), pgtest.Tool(t, "pg_dump"), "-d", from.Config().ConnString()).Output()))
	if out, err := psql.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return to
}

func cutover(t *testing.T, from, to *pgxpool.Pool) db.CutoverReport {
	t.Helper()
	report, err := db.Cutover(t.Context(), from, to, "")
	must.OK(t, err)
	return report
}

func grants(t *testing.T, pool *pgxpool.Pool) bool {
	t.Helper()
	_, err := pool.Exec(t.Context(), claimSQL)
	if errors.Is(pg.ExplainServer(err), db.ErrRetired) {
		return false
	}
	must.OK(t, err)
	return true
}

// wantRefusal checks that a cut-over fails for a cause, and leaves the watched databases as they were.
func wantRefusal(t *testing.T, from, to *pgxpool.Pool, cause error, text string, watched ...*pgxpool.Pool) {
	t.Helper()
	state := func() (all string) {
		for _, pool := range watched {
			all += pgtest.Value[string](t, pool, stateSQL) + "\n"
		}
		return all
	}
	before := state()
	if _, err := db.Cutover(t.Context(), from, to, ""); !errors.Is(err, cause) || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want %v with %q", err, cause, text)
	}
	if after := state(); after != before {
		t.Errorf("a refused cut-over changed\n%sto\n%s", before, after)
	}
}

func TestCutoverStartsAboveAllThatWasGranted(t *testing.T) {
	t.Parallel()
	old := installedWith(t, migrations.Config{WorkerRange: db.WorkerRange{First: 100, Last: 200}})
	next := installedWith(t, migrations.Config{})
	// As if the old server's clock were hours ahead.
	pgtest.Exec(t, old, `UPDATE pgsnow.worker SET reserved_until = pgsnow.now_ms() + 7200000 WHERE worker = 100;
		UPDATE pgsnow.worker SET reserved_until = pgsnow.now_ms() + 3600000 WHERE worker = 103;
		SELECT setval('pgsnow.counter', pgsnow.min_id(now() + interval '3 hours'))`)
	last := pgtest.Value[snowflake.ID](t, old, "SELECT pgsnow.next_id()")
	mark := func(worker int) int64 {
		return pgtest.Value[int64](t, old, "SELECT reserved_until FROM pgsnow.worker WHERE worker = $1", worker)
	}
	report := cutover(t, old, next)

	was, is := must.Get(db.ReadSpace(t.Context(), old, "")), must.Get(db.ReadSpace(t.Context(), next, ""))
	if is.Identity != was.Identity || is.WorkerRange != was.WorkerRange || is.Retired || is.Fence.UnixMilli() != mark(100) || report.Fence != is.Fence {
		t.Errorf("the new space is %+v after %+v", is, was)
	}
	if quick := pgtest.Value[int64](t, next, "SELECT quick_fence FROM pgsnow.space"); quick != mark(103) {
		t.Errorf("the quick fence is %d, and the highest quick mark was %d", quick, mark(103))
	}
	if id := pgtest.Value[snowflake.ID](t, next, "SELECT pgsnow.next_id()"); id <= last || is.Layout.Worker(id) != 200 {
		t.Errorf("next_id() gives %d after %d", id, last)
	}
	if !was.Retired || !strings.HasSuffix(was.Successor, "/"+next.Config().ConnConfig.Database) {
		t.Errorf("the old space is %+v", was)
	}
}

func TestCutoverReadsTheOldFenceAfterItsOwnIsRaised(t *testing.T) {
	t.Parallel()
	old := installed(t)
	next := restored(t, old)
	pgtest.Exec(t, old, "VACUUM FULL pgsnow.worker") // as a restart, which nobody has noticed yet
	cutover(t, old, next)
	if s := must.Get(db.ReadSpace(t.Context(), old, "")); s.Fence.IsZero() {
		t.Error("the old database's forgotten leases were not counted")
	}
}

func TestRetiredSpaceStaysRetired(t *testing.T) {
	t.Parallel()
	old := installed(t)
	cutover(t, old, restored(t, old))
	for _, pool := range []*pgxpool.Pool{old, restored(t, old)} {
		must.Get(db.Fence(t.Context(), pool, ""))
		must.OK(t, migrations.Upgrade(t.Context(), pool, migrations.Config{}))
		for _, sql := range []string{claimSQL, "SELECT pgsnow.next_id()", "SELECT pgsnow.release(NULL, NULL, NULL)", "SELECT pgsnow.set_worker_range(1, 9)"} {
			if _, err := pool.Exec(t.Context(), sql); pg.State(err) != "25006" || !errors.Is(pg.ExplainServer(err), db.ErrRetired) {
				t.Errorf("%s: got %v, want the retirement as SQLSTATE 25006", sql, err)
			}
		}
		if _, err := pool.Exec(t.Context(), "SELECT pgsnow.catch_up()"); err == nil {
			t.Error("the counter still counts")
		}

		began := time.Now()
		if report := must.Get(db.TakeOver(t.Context(), pool, "")); len(report.Warnings) != 1 || !grants(t, pool) {
			t.Errorf("taking over gave %+v, and no grants", report)
		}
		if !pgtest.Value[bool](t, pool, `SELECT pgsnow.from_ms(least(fence, quick_fence)) > $1::timestamptz + interval '31.9 s'
			AND pgsnow.id_time(pgsnow.next_id()) > $1::timestamptz + interval '1.9 s' FROM pgsnow.space`, began) {
			t.Error("a fence or the counter is within reach of the database that is gone")
		}
	}
}

func TestCutoverRefusals(t *testing.T) {
	t.Parallel()
	old := installed(t)
	address := old.Config().ConnString()

	alias := must.Get(url.Parse(address))
	alias.RawQuery += "&application_name=twice"
	wantRefusal(t, old, pgtest.Connect(t, alias.String()), db.ErrInvalidConfig, "same database", old)
	wantRefusal(t, old, nil, db.ErrInvalidConfig, "nil", old)
	wantRefusal(t, nil, old, db.ErrInvalidConfig, "nil", old)
	wantRefusal(t, old, pgtest.Pool(t), db.ErrNotInstalled, "the new database", old)

	for _, cfg := range []migrations.Config{{Layout: must.Get(snowflake.ParseLayout("twitter"))}, {Skew: time.Second}} {
		other := installedWith(t, cfg)
		wantRefusal(t, old, other, db.ErrInvalidConfig, "same settings", old, other)
	}
	pgtest.Exec(t, old, claimSQL)
	for _, use := range []string{claimSQL, nextIDSQL} {
		other := installed(t)
		pgtest.Exec(t, other, use)
		wantRefusal(t, old, other, db.ErrInvalidConfig, "in use within the last", old, other)
	}

	next := restored(t, old)
	role, roleURL := pgtest.Role(t, next.Config().ConnString())
	pgtest.Exec(t, next, "SELECT pgsnow.grant_minting($1)", role)
	wantRefusal(t, old, pgtest.Connect(t, roleURL), db.ErrPermission, "owner", old, next)

	readOnly := "ALTER DATABASE " + next.Config().ConnConfig.Database + " SET default_transaction_read_only = "
	pgtest.Exec(t, next, readOnly+"on")
	wantRefusal(t, old, pgtest.Connect(t, next.Config().ConnString()+"&default_transaction_read_only=off"), db.ErrReadOnly, "ordinary sessions", old, next)
	pgtest.Exec(t, next, "BEGIN READ WRITE; "+readOnly+"off; COMMIT")
	next.Reset()

	// The old database alone may be read-only by default.
	cutover(t, pgtest.Connect(t, address+"&default_transaction_read_only=on"), next)
}

func TestCutoverGivesWayToOpenTransactions(t *testing.T) {
	pgtest.Full(t)
	t.Parallel()
	for _, busy := range []int{0, 1} {
		t.Run(fmt.Sprint(busy), func(t *testing.T) {
			t.Parallel()
			pools := []*pgxpool.Pool{installed(t), nil}
			pools[1] = restored(t, pools[0])
			tx := must.Get(pools[busy].Begin(t.Context()))
			defer tx.Rollback(t.Context())
			must.Get(tx.Exec(t.Context(), "SELECT pgsnow.next_id()"))
			wantRefusal(t, pools[0], pools[1], db.ErrBusy, "long transaction", pools...)
		})
	}
}

func TestStaleCutoverRevivesNothing(t *testing.T) {
	pgtest.Full(t)
	t.Parallel()
	a := installed(t)
	b, c := restored(t, a), restored(t, a)
	cutover(t, a, b)
	wantRefusal(t, a, c, db.ErrInvalidConfig, "does not await", a, c)
	cutover(t, b, c)
	wantRefusal(t, a, b, db.ErrInvalidConfig, "out of date", a, b)
	cutover(t, c, a)
	wantRefusal(t, b, c, db.ErrInvalidConfig, "out of date", b, c)
	wantRefusal(t, c, b, db.ErrInvalidConfig, "does not await", b, c)
	if !grants(t, a) || grants(t, b) || grants(t, c) {
		t.Error("A is not the only one that grants")
	}
}

func TestCutoverRevivesNothingThatWasRetiredLater(t *testing.T) {
	pgtest.Full(t)
	t.Parallel()
	a := installed(t)
	b, c := restored(t, a), restored(t, a)
	must.Get(db.TakeOver(t.Context(), b, "")) // so a is never retired
	cutover(t, b, c)
	wantRefusal(t, a, b, db.ErrInvalidConfig, "out of date", a, b)
	// A dump of the successor is not the successor.
	copyOfC := restored(t, c)
	wantRefusal(t, b, copyOfC, db.ErrInvalidConfig, "does not await", b)
	if report := cutover(t, copyOfC, b); len(report.Warnings) != 1 || !strings.Contains(report.Warnings[0], "a copy of") {
		t.Errorf("going back from a copy, while c still grants, gave the warnings %q", report.Warnings)
	}
}

func TestLeavingAnInterruptedCutover(t *testing.T) {
	pgtest.Full(t)
	t.Parallel()
	shard := installedWith(t, migrations.Config{WorkerRange: db.WorkerRange{First: 32, Last: 511}})
	next := installedWith(t, migrations.Config{})
	before := must.Get(db.ReadSpace(t.Context(), shard, ""))
	for steps := int64(0); !must.Get(db.ReadSpace(t.Context(), shard, "")).Retired; steps++ {
		if killedCutover(t, shard, next, steps) == nil {
			t.Fatal("the cut-over was not interrupted")
		}
	}
	third := installedWith(t, migrations.Config{})
	wantRefusal(t, next, third, db.ErrInvalidConfig, "run that one again first", next, third)

	pgtest.Exec(t, next, claimSQL) // a smoke test must not keep the move from finishing
	cutover(t, next, shard)
	if after := must.Get(db.ReadSpace(t.Context(), shard, "")); after.Retired || after.Identity != before.Identity || after.WorkerRange != before.WorkerRange || grants(t, next) {
		t.Errorf("the space was %+v, and came back as %+v", before, after)
	}
}

func TestStatementFromBeforeARevivalMints(t *testing.T) {
	pgtest.Full(t)
	t.Parallel()
	first := installedWith(t, migrations.Config{})
	second := restored(t, first)
	cutover(t, first, second)

	gate := must.Get(first.Begin(t.Context()))
	defer gate.Rollback(context.Background())
	must.Get(gate.Exec(t.Context(), "SELECT pg_advisory_xact_lock(1)"))
	minted := make(chan error)
	go func() {
		// Opening a table makes the statement see the catalog's changes.
		_, err := first.Exec(t.Context(), "SELECT pg_advisory_xact_lock(1), pg_relation_size('pg_seclabel'), pgsnow.next_id()")
		minted <- err
	}()
	waits := func() bool {
		return pgtest.Value[bool](t, first, "SELECT count(*) > 0 FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'advisory'")
	}
	if !must.Poll(waits) {
		t.Fatal("the statement never began")
	}
	cutover(t, second, first)
	must.OK(t, gate.Rollback(t.Context()))
	must.OK(t, <-minted)
}

func TestNewDatabaseThatCannotCommitLeavesTheOldOneAlone(t *testing.T) {
	pgtest.Full(t)
	t.Parallel()
	old := installed(t)
	next := restored(t, old)
	pgtest.Exec(t, next, `CREATE FUNCTION stall() RETURNS event_trigger LANGUAGE plpgsql AS $$
		BEGIN IF current_query() LIKE '%await_cutover%' THEN PERFORM pg_sleep(60); END IF; END $$;
		CREATE EVENT TRIGGER stall ON ddl_command_start EXECUTE FUNCTION stall()`)
	wantRefusal(t, old, next, db.ErrUnreachable, "did not commit within", old, next)
}

// killer ends a context when a number of transactions have begun or committed. In between,
// a kill leaves the databases as it does just before the commit.
type killer struct {
	left atomic.Int64
	kill context.CancelFunc
}

func (k *killer) TraceQueryStart(ctx context.Context, _ *pgx.Conn, data pgx.TraceQueryStartData) context.Context {
	if (strings.HasPrefix(data.SQL, "BEGIN ISOLATION") || data.SQL == "commit") && k.left.Add(-1) < 0 {
		k.kill()
	}
	return ctx
}

func (*killer) TraceQueryEnd(context.Context, *pgx.Conn, pgx.TraceQueryEndData) {}

func killedCutover(t *testing.T, from, to *pgxpool.Pool, steps int64) error {
	ctx, kill := context.WithCancel(t.Context())
	defer kill()
	k := &killer{kill: kill}
	k.left.Store(steps)
	doomed := func(like *pgxpool.Pool) *pgxpool.Pool {
		cfg := like.Config()
		cfg.MaxConns, cfg.ConnConfig.Tracer = 1, k
		pool := must.Get(pgxpool.NewWithConfig(t.Context(), cfg))
		t.Cleanup(pool.Close)
		return pool
	}
	_, err := db.Cutover(ctx, doomed(from), doomed(to), "")
	return err
}

// Each round is killed one step later, and goes the other way, so that the new database
// starts out retired and shows whether it has taken over.
func TestCutoverKilledAtEveryStep(t *testing.T) {
	pgtest.Full(t)
	t.Parallel()
	to := installed(t)
	from := restored(t, to)
	cutover(t, to, from)
	halfDone := 0
	for steps := int64(0); ; steps++ {
		err := killedCutover(t, from, to, steps)
		oldGrants, newGrants := grants(t, from), grants(t, to)
		if oldGrants && newGrants {
			t.Fatalf("killed after %d steps, both grant", steps)
		}
		if !oldGrants && !newGrants {
			halfDone++
		}

		cutover(t, from, to)
		if grants(t, from) || !grants(t, to) {
			t.Fatalf("killed after %d steps, a second run did not finish", steps)
		}
		before := pgtest.Value[string](t, from, stateSQL) + pgtest.Value[string](t, to, stateSQL)
		cutover(t, from, to)
		if pgtest.Value[string](t, from, stateSQL)+pgtest.Value[string](t, to, stateSQL) != before {
			t.Fatal("a run after the finished one changed something")
		}
		if err == nil {
			break
		}
		from, to = to, from
	}
	if halfDone == 0 {
		t.Error("no round was killed between retiring and taking over")
	}
}

func TestCutoverThroughPgBouncer(t *testing.T) {
	pgtest.NeedPgBouncer(t)
	t.Parallel()
	old := installed(t)
	next := restored(t, old)
	pooled := pgtest.Connect(t, pgtest.PgBouncer(t, old.Config().ConnString()))
	wantRefusal(t, pooled, old, db.ErrInvalidConfig, "same database", old)
	cutover(t, pooled, pgtest.Connect(t, pgtest.PgBouncer(t, next.Config().ConnString())))
	if grants(t, old) || !grants(t, next) {
		t.Error("the space has not moved")
	}
}

func TestReplicatedRowsLowerNothing(t *testing.T) {
	pgtest.Full(t)
	t.Parallel()
	old := installedWith(t, migrations.Config{})
	next := restored(t, old)
	// What pg_restore --disable-triggers and some fixture loaders leave behind.
	pgtest.Exec(t, next, "ALTER TABLE pgsnow.space ENABLE TRIGGER ALL; ALTER TABLE pgsnow.worker ENABLE TRIGGER ALL")
	cutover(t, old, next)
	pgtest.Exec(t, next, "UPDATE pgsnow.worker SET reserved_until = 9e12 WHERE worker IN (40, 41)")
	const heights = `SELECT concat_ws(' ', fence, quick_fence, (SELECT sum(reserved_until) FROM pgsnow.worker)) FROM pgsnow.space`
	before := pgtest.Value[string](t, next, heights)
	pgtest.Exec(t, next, `SET LOCAL session_replication_role = replica;
		UPDATE pgsnow.space SET fence = 1, quick_fence = 1;
		UPDATE pgsnow.worker SET reserved_until = 1, floor = 0, holder = '00000000-0000-0000-0000-000000000001' WHERE worker = 40;
		DELETE FROM pgsnow.worker WHERE worker = 41;
		INSERT INTO pgsnow.worker (worker, reserved_until) VALUES (41, 1);
		INSERT INTO pgsnow.pgsnow_version SELECT * FROM pgsnow.pgsnow_version`)
	pgtest.Exec(t, next, "SELECT pgsnow.release('{40}', '{00000000-0000-0000-0000-000000000001}', '{1}')")
	if after := pgtest.Value[string](t, next, heights); after != before {
		t.Errorf("the fences and the marks were %s and are %s", before, after)
	}
}
