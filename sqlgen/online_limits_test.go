package sqlgen_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"

	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
	"github.com/pgsnow/pgsnow/sqlgen"
)

func (d *database) serverIs(major int64) bool {
	return d.count("SELECT current_setting('server_version_num')::bigint") >= major*10000
}

// The application's pool may apply the file, and may have settings of its own.
func TestAdoptLeavesNoSettingOnItsConnection(t *testing.T) {
	pgtest.Full(t)
	t.Parallel()
	bothForms(t, func(t *testing.T, cfg sqlgen.AdoptConfig) {
		d := newDatabase(t)
		d.exec(family)
		m := d.adopt("t", cfg)
		conn := stdlib.OpenDB(*d.pool.Config().ConnConfig)
		defer conn.Close()
		conn.SetMaxOpenConns(1)
		must.Get(conn.ExecContext(t.Context(), `DO $$ BEGIN END $$; -- loads PL/pgSQL, which has settings
			SET statement_timeout = '9min'; SET lock_timeout = '8min'; SET default_transaction_isolation = serializable`))
		settings := func() (all string) {
			must.OK(t, conn.QueryRowContext(t.Context(), "SELECT string_agg(name || '=' || setting, ' ') FROM pg_settings").Scan(&all))
			return all
		}
		before := settings()
		broken := strings.Replace(m.file, "\nANALYZE", "\nSELECT 1 / 0;\nANALYZE", 1)
		for _, file := range []string{broken, m.file} {
			_, err := must.Get(goose.NewProvider(goose.DialectPostgres, conn, fstest.MapFS{"1_test.sql": {Data: []byte(file)}})).Up(t.Context())
			if (err != nil) != (file == broken) {
				t.Fatalf("the broken file: %v; the error: %v", file == broken, err)
			}
			wantSame(t, "afterwards", strings.Fields(settings()), strings.Fields(before))
		}
	})
}

func TestOnlineStopsAtATimeoutBeforeAnyChange(t *testing.T) {
	pgtest.Full(t)
	t.Parallel()
	d := newDatabase(t)
	d.exec(`CREATE TABLE t (id serial PRIMARY KEY, filler text); ALTER TABLE t ALTER filler SET STORAGE EXTERNAL;
		INSERT INTO t (filler) VALUES (repeat('x', 20000000))`)
	m := d.adopt("t", online)
	timeouts := map[string]string{"statement_timeout": "20s"}
	if d.serverIs(17) {
		timeouts["transaction_timeout"] = "1h"
	}
	before := d.schema()
	for name, value := range timeouts {
		d.exec("ALTER ROLE CURRENT_USER SET " + name + " = '" + value + "'")
		wantError(t, m.run(t.Context(), true), nil, name+" is "+value, "PGOPTIONS")
		d.exec("ALTER ROLE CURRENT_USER RESET ALL")
	}
	wantSame(t, "afterwards", d.schema(), before)
}

func TestOnlineProgressIsTheOwnersAlone(t *testing.T) {
	pgtest.Full(t)
	t.Parallel()
	d := newDatabase(t)
	d.exec("CREATE TABLE t (id serial PRIMARY KEY);" + defaultPrivileges)
	m := d.adopt("t", online)
	m.killAt(strings.Index(m.file, "INSERT INTO public.pgsnow_t_progress"))
	d.want("SELECT DISTINCT grantee::regrole::text FROM pg_class, aclexplode(relacl) WHERE relname = 'pgsnow_t_progress'", d.owner)
}

// ballast makes a table too large to be rewritten within the swap, at the cost of one row.
func ballast(table string, megabytes int) string {
	return fmt.Sprintf(`; ALTER TABLE %[1]s ADD ballast text; ALTER TABLE %[1]s ALTER ballast SET STORAGE EXTERNAL;
		INSERT INTO %[1]s (ballast) VALUES (repeat('x', %[2]d << 20))`, table, megabytes)
}

// Each table that cannot have shadows is rewritten within the swap while it is small, and refused once it is large.
func TestOnlineRewritesSmallTablesInPlace(t *testing.T) {
	t.Parallel()
	const tables = `CREATE TABLE t (id serial PRIMARY KEY); INSERT INTO t DEFAULT VALUES;
		CREATE TABLE r (id serial, t integer REFERENCES t CHECK (t > 0), n integer)`
	const filled = "; CREATE INDEX ON r ((t + 1)); ALTER INDEX r_expr_idx ALTER 1 SET STATISTICS 7; CREATE VIEW v AS SELECT t FROM r; INSERT INTO r (t) VALUES (1)"
	const partitioned = " PARTITION BY LIST (n); CREATE TABLE rest PARTITION OF r DEFAULT"
	cases := map[string]string{
		"public.r is inherited from": "; CREATE TABLE child (also integer REFERENCES t) INHERITS (r)",
		"public.r is partitioned":    partitioned,
		"constraint, which cannot":   "; ALTER TABLE r ADD UNIQUE (t) DEFERRABLE",
		"without a list of columns":  "; CREATE FUNCTION f() RETURNS void LANGUAGE sql AS 'INSERT INTO r VALUES (1, 1, 1)'",
	}
	d := newDatabase(t)
	if d.serverIs(18) {
		cases["check later on public.r is NOT VALID"] = "; ALTER TABLE r ALTER n SET DEFAULT 1, ADD CONSTRAINT later NOT NULL n NOT VALID"
	}
	for want, setUp := range cases {
		d.reset(tables + setUp + filled)
		before, inPlace := d.snapshot(), d.adopt("t", sqlgen.AdoptConfig{})
		m := d.adopt("t", online)
		m.says("The swap rewrites these small tables", "public.r")
		inPlace.up()
		adopted := d.snapshot()
		inPlace.down()
		m.up()
		d.wantSnapshot(want+": after Up", adopted)
		m.down()
		d.wantSnapshot(want+": after Down", before)

		d.exec(ballast("r", 11))
		_, err := sqlgen.Adopt(t.Context(), d.pool, "t", online)
		wantError(t, err, sqlgen.ErrUnsupported, want)
	}
}

// A file that was written from a copy without rows must not hold a large table under its lock.
func TestOnlineStopsAtASmallTableThatIsLarge(t *testing.T) {
	t.Parallel()
	d := newDatabase(t)
	d.exec("CREATE TABLE t (id serial PRIMARY KEY); CREATE TABLE child () INHERITS (t)")
	m := d.adopt("t", online)
	d.exec(ballast("child", 21))
	before := d.schema()
	wantError(t, m.run(t.Context(), true), nil, "t cannot be changed online, and at 2")
	wantSame(t, "afterwards", d.schema(), before)
}

func TestOnlineRefusesWhatOnlyInPlaceCanDo(t *testing.T) {
	pgtest.Full(t)
	t.Parallel()
	const table = "CREATE TABLE t (id serial PRIMARY KEY, n integer);"
	d := newDatabase(t)
	cases := map[string]string{
		"materialized view public.m would be":    table + "CREATE VIEW v AS TABLE t; CREATE MATERIALIZED VIEW m AS TABLE v",
		"public.wipe() has a statement that can": table + "CREATE PROCEDURE wipe() BEGIN ATOMIC DELETE FROM t WHERE id > 0; END",
		"its foreign keys cannot be restored": table + "CREATE TABLE r (t bigint REFERENCES t, n integer) PARTITION BY LIST (n); CREATE TABLE rest PARTITION OF r DEFAULT" +
			ballast("r", 11),
	}
	if d.serverIs(18) {
		cases["WITHOUT OVERLAPS"] = "CREATE EXTENSION btree_gist; CREATE TABLE t (id serial, during tstzrange DEFAULT '(,)', PRIMARY KEY (id, during WITHOUT OVERLAPS))" +
			ballast("t", 11)
	}
	for want, setUp := range cases {
		d.reset(setUp)
		_, err := sqlgen.Adopt(t.Context(), d.pool, "t", online)
		wantError(t, err, sqlgen.ErrUnsupported, want, "adopt in place")
		d.adopt("t", sqlgen.AdoptConfig{}).up()
	}
}

// The file tells from its first column whether the swap has been run.
func TestOnlineDoesNotTakeAPartForTheWhole(t *testing.T) {
	pgtest.Full(t)
	t.Parallel()
	d := newDatabase(t)
	d.exec("CREATE TABLE a (id bigserial PRIMARY KEY, x integer, y integer); CREATE TABLE b (id bigserial PRIMARY KEY)")
	files := []*migration{d.widen(true, "a.x", "a.y"), d.adoptAll(online)}
	d.exec("ALTER TABLE a ALTER x TYPE bigint, ALTER id SET DEFAULT pgsnow.next_id()")
	for _, m := range files {
		wantError(t, m.run(t.Context(), true), nil, "a part of it has been done otherwise")
	}
}
