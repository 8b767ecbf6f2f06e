package doctor

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
	"github.com/pgsnow/pgsnow/sqlgen"
)

func TestRanges(t *testing.T) {
	t.Parallel()
	owner := pgtest.Pool(t)
	at := func(value int64) string { return fmt.Sprintf("SELECT setval('t_id_seq', %d);", value) }
	const serial, big = "CREATE TABLE t (id serial PRIMARY KEY);", "CREATE TABLE t (id bigserial PRIMARY KEY);"
	for _, c := range []struct {
		name, schema, want string
		widen              string // the column that the advice names, and whose widening ends the problem
	}{
		{"unused", serial, "", ""},
		{"under half", serial + at(1e9), "", ""},
		{"over half", serial + "CREATE TABLE r (t integer REFERENCES t);" + at(1.2e9), "55.8% of the range of the integer column public.r.t", "public.t.id"},
		{"a capped sequence", serial + "ALTER TABLE t ALTER id TYPE bigint;" + at(2147483000), "99.9% of its own range, which ends at 2147483647", "public.t.id"},
		{"a narrow column", big + "ALTER TABLE t ALTER id TYPE integer;" + at(2e9), "integer column public.t.id", "public.t.id"},
		{"a reference to a reference", big + `CREATE TABLE r (t bigint UNIQUE REFERENCES t); CREATE TABLE s (r smallint REFERENCES r (t));` + at(40000),
			"100.0% of the range of the smallint column public.s.r", "public.s.r"},
		{"a domain", big + "CREATE DOMAIN d AS integer; CREATE TABLE r (t d REFERENCES t);" + at(2e9), "column public.r.t", ""},
		{"an identity", "CREATE TABLE t (id smallint GENERATED ALWAYS AS IDENTITY PRIMARY KEY); ALTER TABLE t ALTER id RESTART 30000", "91.5%", "public.t.id"},
		{"all wide", big + "CREATE TABLE r (t bigint REFERENCES t);" + at(5e18), "", ""},
		{"no column", "CREATE SEQUENCE t_id_seq MAXVALUE 1000;" + at(900), "ALTER SEQUENCE public.t_id_seq AS bigint NO MAXVALUE", ""},
		{"descending", "CREATE SEQUENCE t_id_seq INCREMENT -1; CREATE TABLE t (id integer DEFAULT nextval('t_id_seq'));" + at(-2e9), "ends at -2147483648", ""},
		{"restarted below zero", serial + "ALTER SEQUENCE t_id_seq MINVALUE -2147483648 RESTART -2000000000", "", ""},
		{"cycling", serial + "ALTER SEQUENCE t_id_seq CYCLE;" + at(2e9), "", ""},
		{"computed", "CREATE SEQUENCE t_id_seq; CREATE TABLE t (shard smallint DEFAULT nextval('t_id_seq') % 16);" + at(1e6), "", ""},
		{"partitioned", "CREATE TABLE t (id serial) PARTITION BY HASH (id); CREATE TABLE p PARTITION OF t FOR VALUES WITH (MODULUS 1, REMAINDER 0);" + at(2e9),
			"sql widen public.t.id writes", ""},
		{"dismissed", serial + "COMMENT ON SEQUENCE t_id_seq IS 'pgsnow:ignore';" + at(2e9), "", ""},
	} {
		pgtest.Exec(t, owner, "DROP SCHEMA public CASCADE; CREATE SCHEMA public;"+c.schema)
		found := problems(t, owner, "pgsnow", "ranges")
		if len(found) != min(len(c.want), 1) || !strings.Contains(fmt.Sprint(found), c.want) {
			t.Errorf("%s: got %v, want %q", c.name, found, c.want)
		}
		if c.widen == "" {
			continue
		}
		file, err := sqlgen.Widen(t.Context(), owner, []string{c.widen}, sqlgen.WidenConfig{})
		if err != nil || !strings.Contains(fmt.Sprint(found), "sql widen "+c.widen+" writes") {
			t.Errorf("%s: the advice does not work: %v: %v", c.name, found, err)
			continue
		}
		up, _, _ := strings.Cut(file, "-- +goose Down")
		pgtest.Exec(t, owner, up)
		if found := problems(t, owner, "pgsnow", "ranges"); len(found) > 0 {
			t.Errorf("%s: after widening, got %v", c.name, found)
		}
	}
}

// A service's role seldom has a right on an identity's sequence.
func TestRangesWithFewRights(t *testing.T) {
	t.Parallel()
	url := pgtest.URL(t)
	owner := pgtest.Connect(t, url)
	role, roleURL := pgtest.Role(t, url)
	pgtest.Exec(t, owner, `
		CREATE TABLE by_rows (id integer GENERATED ALWAYS AS IDENTITY (START 2000000000) PRIMARY KEY);
		INSERT INTO by_rows DEFAULT VALUES;
		CREATE TABLE by_usage (id serial); SELECT setval('by_usage_id_seq', 2000000000);
		CREATE TABLE hidden (id serial PRIMARY KEY); ALTER TABLE hidden ENABLE ROW LEVEL SECURITY;
		GRANT SELECT ON by_rows, hidden TO `+role+"; GRANT USAGE ON by_usage_id_seq TO "+role)
	findings := func(pool *pgxpool.Pool) string {
		all := must.Get(Run(t.Context(), pool, "pgsnow", slices.DeleteFunc(Names(), func(name string) bool { return name == "ranges" })))
		return fmt.Sprint(slices.DeleteFunc(all, func(f Finding) bool { return f.Check != "ranges" }))
	}
	got := findings(pgtest.Connect(t, roleURL))
	for _, want := range []string{"by_rows_id_seq is at 2000000000", "by_usage_id_seq is at 2000000000", "1 of 3 limited sequences were not read"} {
		if !strings.Contains(got, want) {
			t.Errorf("got %s, want %q", got, want)
		}
	}

	tx := must.Get(owner.Begin(t.Context()))
	defer tx.Rollback(t.Context())
	must.Get(tx.Exec(t.Context(), "DROP TABLE hidden"))
	if got := findings(owner); !strings.Contains(got, "they are locked") {
		t.Errorf("during a migration, got %s", got)
	}
}
