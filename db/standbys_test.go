//go:build unix

package db_test

import (
	"context"
	"os/exec"
	"syscall"
	"testing"

	"github.com/pgsnow/pgsnow/db"
	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
	"github.com/pgsnow/pgsnow/internal/test/standby"
	"github.com/pgsnow/pgsnow/migrations"
)

func TestCutoverTellsTheTruthAboutStandbys(t *testing.T) {
	pair, archiver := standby.NewPair(t), pgtest.Tool(t, "pg_receivewal")
	t.Parallel()
	admin := pgtest.Connect(t, pair.Primary)
	role, roleURL := pgtest.Role(t, pair.Primary)
	pgtest.Exec(t, admin, `GRANT CREATE ON DATABASE postgres TO `+role)
	owner := pgtest.Connect(t, roleURL)
	must.OK(t, migrations.Up(t.Context(), owner, migrations.Config{}))

	// An archiver reports what it has stored only at the end of a WAL segment.
	ctx, stop := context.WithCancel(t.Context())
	archive := exec.CommandContext(ctx, archiver, "--dbname", pair.Primary, "--directory", t.TempDir(), "--no-loop")
	must.OK(t, archive.Start())
	defer func() { stop(); _ = archive.Wait() }()
	senders := func(n int) {
		must.Eventually(t, "the senders stream", func() bool {
			return pgtest.Value[int](t, admin, `SELECT count(*) FROM pg_stat_replication WHERE state = 'streaming'`) == n
		})
	}
	senders(2)

	// A take-over has one warning of its own.
	check := func(when string, report db.CutoverReport, step, warning string) {
		t.Helper()
		if says(report.Steps, "standbys") != (step != "") || !says(report.Steps, step) ||
			(len(report.Warnings) > 1) != (warning != "") || !says(report.Warnings, warning) {
			t.Errorf("%s: want the step %q and the warning %q, got %+v", when, step, warning, report)
		}
	}
	check("as a superuser", must.Get(db.TakeOver(t.Context(), admin, "")), "(1 connected) have stored", "")
	check("without pg_monitor", must.Get(db.TakeOver(t.Context(), owner, "")), "", "cannot see whether 1 standbys")

	replica := pgtest.Connect(t, pair.Standby)
	receiver := pgtest.Value[int](t, replica, `SELECT pid FROM pg_stat_wal_receiver`)
	must.OK(t, syscall.Kill(receiver, syscall.SIGSTOP))
	report, err := db.TakeOver(t.Context(), admin, "")
	must.OK(t, syscall.Kill(receiver, syscall.SIGCONT))
	must.OK(t, err)
	check("with a standby that hangs", report, "", "1 of the 1 standbys")

	// As Aurora does, the server now refuses to tell the WAL's position.
	pgtest.Exec(t, replica, `SELECT pg_promote()`)
	senders(1)
	pgtest.Exec(t, admin, `REVOKE EXECUTE ON FUNCTION pg_current_wal_flush_lsn, pg_current_wal_lsn FROM PUBLIC`)
	check("with an archiver alone", must.Get(db.TakeOver(t.Context(), owner, "")), "", "")
}
