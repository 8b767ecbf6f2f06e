package main

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"

	"github.com/pgsnow/pgsnow/internal/test/pgtest"
)

func TestSQLMigrationsApplyInTurn(t *testing.T) {
	t.Parallel()
	url := pgtest.URL(t)
	pool := pgtest.Connect(t, url)
	pgtest.Exec(t, pool, `CREATE TABLE a (id serial PRIMARY KEY); CREATE TABLE "B" (id serial PRIMARY KEY, a_id integer);
		CREATE TABLE c (id serial PRIMARY KEY, n integer); CREATE TABLE d (id serial PRIMARY KEY, c_id integer)`)
	conn := stdlib.OpenDB(*pool.Config().ConnConfig)
	defer conn.Close()

	files := fstest.MapFS{}
	for i, args := range [][]string{
		{"install"},
		{"table", "events"},
		{"partitions", "events", "--interval", "daily", "--ahead", "2"},
		{"adopt", "a", "--widen", `"B".a_id`, "--lock-timeout", "30s"},
		{"adopt", `public."B"`, "--online"},
		{"widen", "c.n", "--online"},
		{"adopt", "--all", "--except", "d", "--widen-likely"},
	} {
		got := cli(t, "", slices.Concat([]string{"sql"}, args, []string{"--database-url", url, "--schema", "ids"})...)
		if got.code != 0 || got.stderr != "" {
			t.Fatalf("%v: %+v", args, got)
		}
		files[fmt.Sprintf("%d_step.sql", i+1)] = &fstest.MapFile{Data: []byte(got.stdout)}
		provider, err := goose.NewProvider(goose.DialectPostgres, conn, files)
		if err == nil {
			_, err = provider.Up(t.Context())
		}
		if err != nil {
			t.Fatalf("%v: %v", args, err)
		}
	}
	if !strings.Contains(string(files["5_step.sql"].Data), "NO TRANSACTION") {
		t.Error("--online wrote the in-place form")
	}
	if !pgtest.Value[bool](t, pool, `WITH e AS (INSERT INTO events DEFAULT VALUES RETURNING id, tableoid::regclass::text AS part),
		a AS (INSERT INTO a DEFAULT VALUES RETURNING id), b AS (INSERT INTO "B" (a_id) TABLE a RETURNING id)
		SELECT part = 'events_' || to_char(ids.id_time(e.id) AT TIME ZONE 'UTC', 'YYYYMMDD') AND least(a.id, b.id) > 2^32 FROM e, a, b`) {
		t.Error("a new row has no Snowflake key, or is not in its day's partition")
	}

	pgtest.Exec(t, pool, `WITH c AS (INSERT INTO c (n) VALUES (2^40) RETURNING id), d AS (INSERT INTO d (c_id) TABLE c RETURNING *)
		SELECT 1 / count(*) FROM d WHERE id = 1 AND c_id > 2^32`)

	for _, c := range []struct {
		args []string
		code int
		says string
	}{
		{nil, 2, "name a migration"},
		{[]string{"adapt", "a"}, 2, "unknown command"},
		{[]string{"table"}, 2, "arg"},
		{[]string{"adopt"}, 2, "either tables as arguments or --all"},
		{[]string{"adopt", "a", "--all"}, 2, "either tables as arguments or --all"},
		{[]string{"widen", "a", "--database-url", url}, 2, "not a name"},
		{[]string{"table", "a b"}, 2, "not a name"},
		{[]string{"adopt", "a", "--lock-timeout", "0", "--database-url", url}, 2, "--lock-timeout"},
		{[]string{"partitions", "a", "--ahead", "0", "--database-url", url}, 2, "--ahead"},
		{[]string{"partitions", "a", "--interval", "year", "--database-url", url}, 2, "day, week or month"},
		{[]string{"adopt", "a", "--database-url", url}, 1, "pgsnow migrate"},
		{[]string{"adopt", "b", "--schema", "ids", "--database-url", url}, 1, "no such table"},
		{[]string{"adopt", "a", "--schema", "ids", "--database-url", url}, 1, "already"},
	} {
		got := cli(t, "", append([]string{"sql"}, c.args...)...)
		if got.code != c.code || got.stdout != "" || !strings.Contains(got.stderr, c.says) {
			t.Errorf("%v: got %+v, want the status %d and an error that says %q", c.args, got, c.code, c.says)
		}
	}
}
