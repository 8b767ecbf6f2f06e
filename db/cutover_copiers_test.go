package db_test

import (
	"testing"

	"github.com/pgsnow/pgsnow/db"
	"github.com/pgsnow/pgsnow/internal/localpg"
	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
	"github.com/pgsnow/pgsnow/internal/test/released"
	"github.com/pgsnow/pgsnow/migrations"
)

// These put the catalog rows of PostgreSQL 19 and of pglogical in by hand. The fault tests run the real pglogical.
func TestCutoverWarnsOfToolsThatCopyTheCounter(t *testing.T) {
	pgtest.Full(t)
	t.Parallel()
	old := installed(t)
	next := restored(t, old)
	pgtest.Exec(t, old, `CREATE SCHEMA pglogical; CREATE TABLE pglogical.replication_set_seq (set_seqoid regclass)`)
	if report := cutover(t, old, next); len(report.Warnings) > 0 {
		t.Errorf("nothing copies the counter, and the warnings are %q", report.Warnings)
	}

	pgtest.Exec(t, old, `INSERT INTO pglogical.replication_set_seq VALUES ('pgsnow.counter')`)
	if report := cutover(t, old, next); len(report.Warnings) != 1 || !says(report.Warnings, "pglogical") {
		t.Errorf("with pglogical, the warnings are %q", report.Warnings)
	}

	pgtest.Exec(t, old, `INSERT INTO pg_subscription_rel VALUES (1, 'pgsnow.counter'::regclass, 'r', NULL)`)
	if report := cutover(t, next, old); len(report.Warnings) != 1 || !says(report.Warnings, "REFRESH SEQUENCES") {
		t.Errorf("with a subscription, the warnings are %q", report.Warnings)
	}
	if report := must.Get(db.TakeOver(t.Context(), old, "")); !says(report.Warnings, "REFRESH SEQUENCES") {
		t.Errorf("with a subscription and no old database, the warnings are %q", report.Warnings)
	}
}

func TestCutoverKeepsReplayingToolsFromVersion2(t *testing.T) {
	pgtest.Full(t)
	pgtest.Tool(t, "initdb")
	t.Parallel()
	server := must.Get(localpg.Start(t.Context(), localpg.Options{Settings: map[string]string{"fsync": "off", "wal_level": "logical"}}))
	t.Cleanup(func() { _ = server.Stop() })
	old, next := installedBy(t, released.Second, server.URL()), installedBy(t, released.Second, pgtest.URL(t))

	pgtest.Exec(t, old, `SELECT pg_create_logical_replication_slot('subscription', 'pgoutput')`)
	cutover(t, old, next)
	cutover(t, next, old)

	pgtest.Exec(t, old, `SELECT pg_create_logical_replication_slot('copy', 'test_decoding')`)
	wantRefusal(t, old, next, db.ErrSchemaTooOld, `the slot "copy"`, old, next)
	must.OK(t, migrations.Upgrade(t.Context(), next, migrations.Config{}))
	cutover(t, old, next)
}
