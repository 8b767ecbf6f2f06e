package promises_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/pgsnow/pgsnow/db"
	"github.com/pgsnow/pgsnow/idprovider"
	"github.com/pgsnow/pgsnow/internal/pg"
	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
	"github.com/pgsnow/pgsnow/internal/test/promises"
	"github.com/pgsnow/pgsnow/migrations"
	"github.com/pgsnow/pgsnow/snowflake"
)

func TestMain(m *testing.M) { os.Exit(pgtest.Main(m)) }

// dumped is the space in every dump.
var dumped = migrations.Config{
	Layout: snowflake.DefaultLayout(), WorkerRange: db.WorkerRange{First: 32, Last: 36}, Horizon: 30 * time.Second, Skew: 50 * time.Millisecond,
}

func installed(t *testing.T) *pgxpool.Pool {
	t.Helper()
	pool := pgtest.Pool(t)
	must.OK(t, migrations.Up(t.Context(), pool, dumped))
	return pool
}

// Functions whose comment starts with "Internal" are the library's, not users'.
// Released libraries call acquire, acquire_leases and release, so those are promised too.
func TestSQLAPI(t *testing.T) {
	t.Parallel()
	promises.Keep(t, "testdata/sql-api.txt", pgtest.Value[[]string](t, installed(t), `
		SELECT array_agg(line) FROM (
		  SELECT format('function %s(%s) %s, volatility %s, parallel %s', proname, pg_get_function_arguments(oid), pg_get_function_result(oid), provolatile, proparallel)
		    FROM pg_proc WHERE pronamespace = 'pgsnow'::regnamespace
		     AND (obj_description(oid, 'pg_proc') NOT LIKE 'Internal%' OR proname IN ('acquire', 'acquire_leases', 'release'))
		  UNION ALL
		  SELECT format('column %s.%s %s', attrelid::regclass, attname, atttypid::regtype)
		    FROM pg_attribute WHERE attrelid IN ('pgsnow.worker_status'::regclass, 'pgsnow.answer'::regclass) AND attnum > 0
		) AS features (line)`))
}

func TestDumpsOfEveryVersionOpen(t *testing.T) {
	t.Parallel()
	fresh := pgDump(t, installed(t), "--schema-only", "--schema=pgsnow")
	for v := 1; v <= pg.LibraryVersion; v++ {
		file := fmt.Sprintf("testdata/schema-%d.sql", v)
		if _, err := os.Stat(file); err != nil && v == pg.LibraryVersion && promises.Recording() {
			record(t, file)
		}
		pool := restore(t, file)
		const state = "SELECT concat((SELECT identity FROM pgsnow.space), (SELECT array_agg(reserved_until ORDER BY worker) FROM pgsnow.worker))"
		before := pgtest.Value[string](t, pool, state)
		must.OK(t, migrations.Up(t.Context(), pool, dumped))
		if after := pgtest.Value[string](t, pool, state); after != before {
			t.Errorf("%s: the identity and marks were %s and are %s", file, before, after)
		}
		// This also fails when a released migration is edited.
		if upgraded := pgDump(t, pool, "--schema-only", "--schema=pgsnow"); upgraded != fresh {
			t.Errorf("%s, upgraded, differs from a new installation: %s", file, firstDifference(upgraded, fresh))
		}

		p, err := idprovider.New(t.Context(), pool, idprovider.Config{Timeout: time.Minute})
		must.OK(t, err)
		oldest := pgtest.Value[snowflake.ID](t, pool, "SELECT min(id) FROM orders")
		if at := pgtest.Value[time.Time](t, pool, "SELECT min(minted_at) FROM orders"); !p.Layout().Time(oldest).Equal(at) {
			t.Errorf("%s: Go dates ID %d at %s, not %s", file, oldest, p.Layout().Time(oldest), at)
		}
		if n := pgtest.Value[int](t, pool, "SELECT count(*) FROM orders WHERE pgsnow.id_time(id) = minted_at AND pgsnow.id_to_crockford(id) = code"); n != 10 {
			t.Errorf("%s: %d of 10 rows read as they were stored", file, n)
		}
		newest := pgtest.Value[snowflake.ID](t, pool, "SELECT max(id) FROM orders")
		if inGo, inSQL := p.MustNext(), pgtest.Value[snowflake.ID](t, pool, "INSERT INTO orders DEFAULT VALUES RETURNING id"); min(inGo, inSQL) <= newest {
			t.Errorf("%s: minted %d and %d after %d", file, inGo, inSQL, newest)
		}
		must.OK(t, p.Close())
	}
}

// restore loads a dump into a new database.
func restore(t *testing.T, file string) *pgxpool.Pool {
	t.Helper()
	pool := pgtest.Pool(t)
	psql := exec.CommandContext(t.Context(), pgtest.Tool(t, "psql"), "-qX", "-v", "ON_ERROR_STOP=1", "-f", file, "-d", pool.Config().ConnString())
	if out, err := psql.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", file, err, out)
	}
	return pool
}

// record dumps a space in use: with a worker held, and with rows from Go and from SQL.
func record(t *testing.T, file string) {
	pool := installed(t)
	p, err := idprovider.New(t.Context(), pool, idprovider.Config{Name: "orders-service"})
	must.OK(t, err)
	pgtest.Exec(t, pool, "CREATE TABLE orders (id bigint PRIMARY KEY DEFAULT pgsnow.next_id(), minted_at timestamptz, code text)")
	for range 5 {
		pgtest.Exec(t, pool, "INSERT INTO orders (id) VALUES ($1), (DEFAULT)", p.MustNext())
	}
	pgtest.Exec(t, pool, "UPDATE orders SET minted_at = pgsnow.id_time(id), code = pgsnow.id_to_crockford(id)")
	must.OK(t, errors.Join(os.WriteFile(file, []byte(pgDump(t, pool)), 0o644), p.Close()))
}

// chatter is what varies between runs and versions of pg_dump.
var chatter = regexp.MustCompile(`(?m)^(\\(un)?restrict .*|-- Dumped .*|SET transaction_timeout .*)\n`)

func pgDump(t *testing.T, pool *pgxpool.Pool, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), pgtest.Tool(t, "pg_dump"), append(args, "--no-owner", "-d", pool.Config().ConnString())...)
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	must.OK(t, err)
	return chatter.ReplaceAllString(string(out), "")
}

func firstDifference(a, b string) string {
	as, bs := strings.Split(a+"\n(end)", "\n"), strings.Split(b+"\n(end)", "\n")
	for i := range min(len(as), len(bs)) {
		if as[i] != bs[i] {
			return fmt.Sprintf("%q against %q", as[i], bs[i])
		}
	}
	return ""
}
