package main

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
	"github.com/pgsnow/pgsnow/internal/test/standby"
)

// statementIn returns the SQL that ends a piece of advice.
func statementIn(advice string) string { return advice[strings.LastIndex(advice, ": ")+2:] }

func TestMigrateWarnsOfAnOverlappingSpace(t *testing.T) {
	t.Parallel()
	owner := pgtest.URL(t)
	minter := statusSpace(t, owner, "--worker-range", "32-511")
	for _, flags := range [][]string{{"--schema", "apart", "--worker-range", "512-1023"}, {"--schema", "web", "--layout", "javascript"}} {
		if out := install(t, owner, flags...); out.stderr != "" {
			t.Errorf("%v: %+v", flags, out)
		}
	}
	wantSound(t, minter)

	out := install(t, owner, "--schema", `it's "odd"`, "--worker-range", "0-32", "--horizon", "5m")
	for _, want := range []string{`Warning: these have the same layout and share workers`, `schema "pgsnow" (workers 32-511)`, "Then wait 5m0s.",
		`pgsnow set-range 0-255 --schema 'it'\''s "odd"'` + "\n", "pgsnow set-range 256-511\n"} {
		if !strings.Contains(out.stderr, want) {
			t.Errorf("%q is missing from %s", want, out.stderr)
		}
	}
	wantProblem(t, minter, "spaces", "pgsnow set-range 256-511\n")
}

func TestDoctorSaysWhenAPeerWasNotCompared(t *testing.T) {
	t.Parallel()
	owner := pgtest.URL(t)
	minter := statusSpace(t, owner)
	wantSound(t, minter, "--peer", owner+"&pool_max_conns=3") // one database, and not two that grant
	wantFinding(t, examine(t, minter, "--peer", pgtest.URL(t)), "spaces", "holds no ID space")
	wantFinding(t, examine(t, owner, "--peer", strings.Replace(owner, "/test_", "/no_", 1)), "spaces", "cannot be examined", "does not exist")
	for _, peer := range []string{"", "postgres://app:hunter2@127.0.0.1:port/app"} {
		if out := cli(t, "", "doctor", "--database-url", minter, "--peer", peer); out.code != 2 || strings.Contains(out.stderr, "hunter2") {
			t.Errorf("--peer %q: %+v", peer, out)
		}
	}
}

func TestDoctorFindsARenamedSchema(t *testing.T) {
	pgtest.Full(t)
	t.Parallel()
	owner := pgtest.URL(t)
	minter := statusSpace(t, owner)
	pool := pgtest.Connect(t, owner)
	pgtest.Exec(t, pool, "ALTER SCHEMA pgsnow RENAME TO ids")
	wantFinding(t, examine(t, minter, "--schema", "ids"), "schema", `renamed to "ids"`)
	f := wantFinding(t, examine(t, minter), "schema", `renamed to "ids"`, "Do not install another")
	pgtest.Exec(t, pool, statementIn(f.Advice))
	wantSound(t, minter)
	must.OK(t, holdWorkers(t, minter, "", 1).Close())

	// A copy that was set aside grants nothing.
	pgtest.Exec(t, pool, "ALTER SCHEMA pgsnow RENAME TO ids")
	install(t, owner)
	wantSound(t, owner)
	wantFinding(t, examine(t, owner, "--schema", "ids"), "schema", "Another space has that name now")
}

func TestDoctorFindsUnloggedTables(t *testing.T) {
	t.Parallel()
	owner := pgtest.URL(t)
	minter := statusSpace(t, owner)
	pool := pgtest.Connect(t, owner)
	pgtest.Exec(t, pool, "ALTER TABLE pgsnow.worker SET UNLOGGED; ALTER TABLE pgsnow.space SET UNLOGGED; ALTER SEQUENCE pgsnow.counter SET UNLOGGED")
	f := wantFinding(t, examine(t, minter), "logged", "pgsnow.counter, pgsnow.space, pgsnow.worker")
	pgtest.Exec(t, pool, statementIn(f.Advice))
	wantSound(t, minter)
}

func TestDoctorFindsGuardsThatAToolTurnedOff(t *testing.T) {
	t.Parallel()
	owner := pgtest.URL(t)
	minter := statusSpace(t, owner)
	pgtest.Exec(t, pgtest.Connect(t, owner), "ALTER TABLE pgsnow.worker DISABLE TRIGGER ALL; ALTER TABLE pgsnow.worker ENABLE TRIGGER ALL")
	wantProblem(t, minter, "writers", "keep_marks", "pgsnow fence")
	cli(t, "", "fence", "--database-url", owner)
	wantSound(t, minter)
}

func TestDoctorNeverAdvisesAResetAfterFenceUntil(t *testing.T) {
	t.Parallel()
	owner := pgtest.URL(t)
	minter := statusSpace(t, owner)
	follow(t, owner, "pgsnow fence --until "+time.Now().Add(time.Hour).Format(time.RFC3339))
	problems := examine(t, minter)
	if f := wantFinding(t, problems, "fence", "fence --until", "Wait until then"); len(problems) != 1 || strings.Contains(f.Advice, "reset") {
		t.Errorf("got %+v", problems)
	}
}

// A change of the range puts the counter as far ahead as pgsnow ever does.
func TestDoctorPassesACounterAfterAChangeOfRange(t *testing.T) {
	t.Parallel()
	owner := pgtest.URL(t)
	minter := statusSpace(t, owner)
	follow(t, owner, "pgsnow set-range 32-511", "pgsnow fence")
	pgtest.Exec(t, pgtest.Connect(t, owner), "SELECT pgsnow.next_id()")
	wantSound(t, minter)
}

func TestDoctorFindsAPrimaryThatCannotCommit(t *testing.T) {
	t.Parallel()
	pgtest.Full(t)
	pgtest.Tool(t, "pg_basebackup")
	owner := ownServer(t, map[string]string{}).URL()
	minter := statusSpace(t, owner)
	primary := pgtest.Connect(t, owner)
	waitFor := func(standbys string) {
		pgtest.Exec(t, primary, "ALTER SYSTEM SET synchronous_standby_names = '"+standbys+"'")
		pgtest.Exec(t, primary, "SELECT pg_reload_conf()")
		must.Eventually(t, "the setting has changed", func() bool {
			return pgtest.Value[string](t, primary, "SHOW synchronous_standby_names") == standbys
		})
	}
	waitFor("*")
	wantFinding(t, examine(t, minter), "commit", "needs 1, and 0 are connected")
	wantSound(t, minter+"&synchronous_commit=local")

	standby := pgtest.Connect(t, copyOfServer(t, owner, owner, "--write-recovery-conf"))
	must.Eventually(t, "the standby streams", func() bool {
		return pgtest.Value[bool](t, primary, "SELECT EXISTS (SELECT FROM pg_stat_replication WHERE state = 'streaming')")
	})
	wantSound(t, minter)
	waitFor(`ANY 2 (WALreceiver, "no, such")`)
	wantFinding(t, examine(t, minter), "commit", "needs 2, and 1 are connected")
	waitFor(`gone, "walreceiver"`)
	wantSound(t, minter)

	// A standby that is connected, and yet does not confirm.
	pgtest.Exec(t, standby, "SELECT pg_wal_replay_pause()")
	stuck := make(chan error, 1)
	service := pgtest.Connect(t, minter+"&synchronous_commit=remote_apply")
	go func() {
		_, err := service.Exec(context.Background(), "SELECT pg_logical_emit_message(true, '', '')")
		stuck <- err
	}()
	must.Eventually(t, "the commit waits", func() bool {
		return pgtest.Value[bool](t, primary, "SELECT EXISTS (SELECT FROM pg_stat_activity WHERE wait_event = 'SyncRep')")
	})
	problems := examine(t, minter)
	pgtest.Exec(t, standby, "SELECT pg_wal_replay_resume()")
	must.OK(t, <-stuck)
	wantFinding(t, problems, "commit", "a commit has waited")
	wantSound(t, minter)
}

// The standby behind this pooler lags for good, so every answer of its own would be wrong.
func TestDoctorBehindAPoolerThatSplitsReads(t *testing.T) {
	t.Parallel()
	pair := standby.NewPair(t)
	pair.Freeze(t)
	install(t, pair.Primary)
	pooler := pair.Pooler(t)
	out := cli(t, "", "doctor", "--database-url", pooler, "--peer", pair.Primary, "--skip", "fsync,clock")
	if out.code != 0 || strings.Count(out.stdout, "skipped ") != 2 || !strings.Contains(out.stdout, "already examined") {
		t.Errorf("got %+v", out)
	}
	if out := install(t, pooler, "--schema", "second"); !strings.Contains(out.stderr, "share workers") {
		t.Errorf("migrate: %+v", out)
	}
	wantFinding(t, examine(t, pooler), "spaces", `"second"`)
	if out := cli(t, "", "uninstall", "--database-url", pooler, "--schema", "second"); out.code != 0 || !strings.Contains(out.stdout, "Removed") {
		t.Errorf("uninstall: %+v", out)
	}
	wantSound(t, pooler)
}
