package doctor

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/pgsnow/pgsnow/db"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
	"github.com/pgsnow/pgsnow/migrations"
)

func TestMain(m *testing.M) { os.Exit(pgtest.Main(m)) }

// problems returns the problems that one check finds.
func problems(t *testing.T, pool *pgxpool.Pool, schema, check string) []Finding {
	t.Helper()
	others := slices.DeleteFunc(Names(), func(name string) bool { return name == check })
	findings, err := Run(t.Context(), pool, schema, others)
	if err != nil {
		t.Fatal(err)
	}
	return slices.DeleteFunc(findings, func(f Finding) bool { return f.Status != Problem })
}

func TestColumns(t *testing.T) {
	t.Parallel()
	url := pgtest.URL(t)
	owner := pgtest.Connect(t, url)
	role, roleURL := pgtest.Role(t, url)
	if err := migrations.Up(t.Context(), owner, migrations.Config{Grant: []string{role}}); err != nil {
		t.Fatal(err)
	}
	tables, err := os.ReadFile("testdata/columns.sql")
	if err != nil {
		t.Fatal(err)
	}
	pgtest.Exec(t, owner, string(tables))

	fromCatalog := []string{
		`"Odd's"."Line Items".order_id is integer, but by its name refers to public.orders.id, which defaults to next_id()`,
		`"Odd's"."Line Items"."Order" is smallint, but refers to public.orders.id, which defaults to next_id()`,
		`public.by_domain.ref is public.small_ref, but refers to public.orders.id, which defaults to next_id()`,
		`public.by_name."orderId" is integer, but by its name refers to public.orders.id, which defaults to next_id()`,
		`public.composite_ref.id is integer, but refers to public.composite.id, which defaults to next_id()`,
		`public.indirect.ref is integer, but refers to public.orders.id, which defaults to next_id()`,
		`public.narrow_key.id is integer, but defaults to next_id()`,
		`public.parted.ref is integer, but refers to public.orders.id, which defaults to next_id()`,
		`public.refs.to_empty is integer, but refers to public.empty.id, which is a bigint with no default, as a key minted in Go is`,
	}
	check := func(pool *pgxpool.Pool, want ...string) []Finding {
		t.Helper()
		findings := problems(t, pool, "pgsnow", "columns")
		var got []string
		for _, f := range findings {
			got = append(got, f.Detail)
		}
		if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
			t.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
		}
		return findings
	}
	// A role that reads no table has only the catalog to go by.
	check(pgtest.Connect(t, roleURL), slices.Concat(fromCatalog, []string{
		`public.refs.to_categories is integer, but refers to public.categories.id, which is a bigint with no default, as a key minted in Go is`,
		`public.refs.to_lookup is integer, but refers to public.lookup.id, which is a bigint with no default, as a key minted in Go is`,
	})...)
	findings := check(owner, slices.Concat(fromCatalog, []string{
		`public.by_name.category_id is integer, but by its name refers to public.categories.id, which already holds IDs beyond 32 bits`,
		`public.refs.to_categories is integer, but refers to public.categories.id, which already holds IDs beyond 32 bits`,
		`public.refs.to_overridden is integer, but refers to public.overridden.id, which already holds IDs beyond 32 bits`,
	})...)

	for _, f := range findings {
		_, statement, _ := strings.Cut(f.Advice, ": ")
		pgtest.Exec(t, owner, statement)
	}
	check(owner)
}

func TestNextID(t *testing.T) {
	t.Parallel()
	const schema = "Our IDs"
	url := pgtest.URL(t)
	owner := pgtest.Connect(t, url)
	role, roleURL := pgtest.Role(t, url)
	if err := migrations.Up(t.Context(), owner, migrations.Config{Schema: schema, Grant: []string{role}}); err != nil {
		t.Fatal(err)
	}
	minter := pgtest.Connect(t, roleURL)
	advice := func(detail string) string {
		t.Helper()
		found := problems(t, minter, schema, "next_id")
		if len(found) != 1 || !strings.Contains(found[0].Detail, detail) {
			t.Fatalf("want one problem with %q, got %v", detail, found)
		}
		_, action, _ := strings.Cut(found[0].Advice, ": ")
		return action
	}

	pgtest.Exec(t, owner, `ALTER SEQUENCE "Our IDs".counter CACHE 20`)
	pgtest.Exec(t, owner, advice("caches 20 values"))

	pgtest.Exec(t, owner, `UPDATE "Our IDs".space SET last_worker = 511`) // as another database's rows would
	if got := advice("worker 1023, not on the last of the range 32-511"); got != "pgsnow set-range 32-511 --schema 'Our IDs' && pgsnow fence --schema 'Our IDs'" {
		t.Errorf("the advice is %q", got)
	}
	if err := db.SetWorkerRange(t.Context(), owner, schema, db.WorkerRange{First: 32, Last: 511}); err != nil {
		t.Fatal(err)
	}
	if found := problems(t, minter, schema, "next_id"); len(found) != 0 {
		t.Errorf("after the advice: %v", found)
	}

	// Minting does not need this right, so the examination must go on without it.
	pgtest.Exec(t, owner, `REVOKE EXECUTE ON FUNCTION "Our IDs".next_id_slot FROM PUBLIC`)
	if found := problems(t, minter, schema, "next_id"); len(found) != 0 {
		t.Errorf("without the right to look: %v", found)
	}
}

// The list in rights.sql is held to what grant_minting() really grants.
func TestEveryMissingRightIsFound(t *testing.T) {
	t.Parallel()
	const schema = "Our IDs"
	url := pgtest.URL(t)
	owner := pgtest.Connect(t, url)
	role, roleURL := pgtest.Role(t, url)
	pgtest.Exec(t, owner, "ALTER DEFAULT PRIVILEGES REVOKE EXECUTE ON FUNCTIONS FROM PUBLIC")
	if err := migrations.Up(t.Context(), owner, migrations.Config{Schema: schema, Grant: []string{role}}); err != nil {
		t.Fatal(err)
	}
	minter := pgtest.Connect(t, roleURL)
	if found := problems(t, minter, schema, "rights"); len(found) != 0 {
		t.Fatalf("with every right: %v", found)
	}

	rows, _ := owner.Query(t.Context(), `
		SELECT format('%s ON %s %s', privilege_type, kind, name)
		  FROM (SELECT 'SCHEMA', oid::regnamespace::text, nspacl FROM pg_namespace
		        UNION ALL SELECT CASE relkind WHEN 'S' THEN 'SEQUENCE' ELSE 'TABLE' END, oid::regclass::text, relacl FROM pg_class
		        UNION ALL SELECT 'FUNCTION', oid::regprocedure::text, proacl FROM pg_proc) AS objects (kind, name, acl), aclexplode(acl)
		 WHERE grantee = $1::text::regrole`, role)
	rights, err := pgx.CollectRows(rows, pgx.RowTo[string])
	if err != nil || len(rights) < 8 {
		t.Fatalf("granted %v, %v", rights, err)
	}
	for _, right := range rights {
		pgtest.Exec(t, owner, "REVOKE "+right+" FROM "+role)
		found := problems(t, minter, schema, "rights")
		if len(found) != 1 || !strings.HasSuffix(found[0].Advice, "pgsnow migrate --grant "+role+" --schema 'Our IDs'") {
			t.Errorf("without %s: %v", right, found)
		}
		pgtest.Exec(t, owner, "GRANT "+right+" TO "+role)
	}
}
