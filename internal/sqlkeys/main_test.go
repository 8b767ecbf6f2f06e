package sqlkeys_test

import (
	"os"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/pgsnow/pgsnow/db"
	"github.com/pgsnow/pgsnow/internal/pg"
	"github.com/pgsnow/pgsnow/internal/sqlfile"
	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
	"github.com/pgsnow/pgsnow/snowflake"
	"github.com/pgsnow/pgsnow/sqlgen"
)

func TestMain(m *testing.M) { os.Exit(pgtest.Main(m)) }

// The example of the docs.
const (
	secretA    = "000102030405060708090a0b0c0d0e0f"
	exampleID  = 1541815603606036480
	exampleKey = "usr_6n6x88tv1n1jeh3hv5m1rwhf7r"
)

var secretB, secretC = strings.Repeat("b7", 24), strings.Repeat("c9", 32)

// A database belongs to a role that is no superuser.
type database struct {
	t            testing.TB
	url          string // the superuser's
	admin, owner *pgxpool.Pool
}

func newDatabase(t testing.TB) database {
	t.Helper()
	d := database{t: t, url: pgtest.URL(t)}
	d.admin = pgtest.Connect(t, d.url)
	var name string
	name, d.owner = d.role()
	pgtest.Exec(t, d.admin, "ALTER DATABASE "+d.admin.Config().ConnConfig.Database+" OWNER TO "+name)
	return d
}

// installed returns a database with the functions, and with secretA.
func installed(t testing.TB) database {
	t.Helper()
	d := newDatabase(t)
	d.install()
	d.store(secretA)
	return d
}

func migration(roles ...string) sqlfile.Parts {
	return must.Get(sqlfile.ParseGoose(must.Get(sqlgen.Keys(sqlgen.KeysConfig{Grant: roles}))))
}

func (d database) install(roles ...string) {
	d.t.Helper()
	pgtest.Exec(d.t, d.owner, migration(roles...).Up)
}

func (d database) store(list string) {
	d.t.Helper()
	must.OK(d.t, db.StoreSecrets(d.t.Context(), d.owner, list, db.SecretsConfig{Force: true}))
}

func (d database) role() (string, *pgxpool.Pool) {
	name, url := pgtest.Role(d.t, d.url)
	return name, pgtest.Connect(d.t, url)
}

// ask returns a query's one value as text, or the SQLSTATE of its error.
func ask(t testing.TB, pool *pgxpool.Pool, query string, args ...any) string {
	t.Helper()
	var answer string
	err := pool.QueryRow(t.Context(), "SELECT coalesce(("+query+")::text, 'NULL')", append([]any{pgx.QueryExecModeExec}, args...)...).Scan(&answer)
	if err != nil && pg.State(err) == "" {
		t.Fatal(err)
	}
	return answer + pg.State(err)
}

// expect checks the answer of [ask].
func expect(t testing.TB, pool *pgxpool.Pool, want, query string, args ...any) {
	t.Helper()
	if got := ask(t, pool, query, args...); got != want {
		t.Errorf("%s with %#v: got %s, want %s", query, args, got, want)
	}
}

const (
	maskSQL   = "pgsnow_keys.mask($1, $2::bigint)"
	unmaskSQL = "pgsnow_keys.unmask($1, $2)"
)

// expectExample checks both functions under secretA.
func expectExample(t testing.TB, pool *pgxpool.Pool) {
	t.Helper()
	expect(t, pool, exampleKey, maskSQL, "usr", exampleID)
	expect(t, pool, "1541815603606036480", unmaskSQL, "usr", exampleKey)
}

func masked(prefix, list string) snowflake.Form {
	return snowflake.Masked(prefix, must.Get(snowflake.ParseMask(list)))
}
