package sqlkeys_test

import (
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/pgsnow/pgsnow/internal/pg"
	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
)

const denied = "42501"

func TestOnlyGrantedRolesMaskAndNoneReadsTheSecrets(t *testing.T) {
	t.Parallel()
	d := newDatabase(t)
	granted, grantedPool := d.role()
	other, otherPool := d.role()
	odd := granted + ` "'\$body$ -- {{`
	pgtest.Exec(t, d.admin, "CREATE ROLE "+pg.Ident(odd))
	for _, kind := range []string{"TABLES", "FUNCTIONS", "SCHEMAS"} {
		pgtest.Exec(t, d.owner, "ALTER DEFAULT PRIVILEGES GRANT ALL ON "+kind+" TO PUBLIC, "+granted+", "+other)
	}
	d.install(granted, odd)
	d.store(secretA)

	expectExample(t, grantedPool)
	expect(t, d.owner, "true", "has_function_privilege($1::name, 'pgsnow_keys.mask(text, bigint)', 'EXECUTE')", odd)
	expect(t, grantedPool, denied, "SELECT count(*) FROM pgsnow_keys.secrets")
	expect(t, grantedPool, "false", "has_schema_privilege('pgsnow_keys', 'CREATE')")
	expect(t, otherPool, "false", "has_schema_privilege('pgsnow_keys', 'USAGE')")
	pgtest.Exec(t, d.owner, "GRANT USAGE ON SCHEMA pgsnow_keys TO "+other)
	expect(t, otherPool, denied, maskSQL, "usr", 1)
	expect(t, otherPool, denied, unmaskSQL, "usr", exampleKey)
}

// mask sets no search_path, and runs with its owner's rights. Here the caller's path has
// a failing twin of every operator, type and function that such a body might name.
func TestTheCallersSearchPathChangesNothing(t *testing.T) {
	t.Parallel()
	d := newDatabase(t)
	role, pool := d.role()
	d.install(role)
	d.store(secretA)
	pgtest.Exec(t, d.admin, `
		CREATE SCHEMA twins; GRANT USAGE ON SCHEMA twins TO PUBLIC;
		DO $$
		DECLARE
			types CONSTANT regtype[] := '{text, bytea, bigint, integer, boolean}';
			r record;
		BEGIN
			FOR r IN SELECT proname, oidvectortypes(proargtypes) AS args, prorettype::regtype AS result FROM pg_proc
			          WHERE pronamespace = 'pg_catalog'::regnamespace AND proargtypes::regtype[] <@ types AND prorettype::regtype = ANY (types) LOOP
				EXECUTE format('CREATE FUNCTION twins.%I(%s) RETURNS %s LANGUAGE plpgsql AS ''BEGIN ASSERT false; END''', r.proname, r.args, r.result);
			END LOOP;
			FOR r IN SELECT oprname, oprleft::regtype, oprright::regtype, proname FROM pg_operator JOIN pg_proc AS p ON p.oid = oprcode
			          WHERE ARRAY[oprleft, oprright, oprresult]::regtype[] <@ types LOOP
				EXECUTE format('CREATE OPERATOR twins.%s (LEFTARG = %s, RIGHTARG = %s, FUNCTION = twins.%I)', r.oprname, r.oprleft, r.oprright, r.proname);
			END LOOP;
		END $$;
		CREATE DOMAIN twins.bytea AS bytea CHECK (false);
		CREATE DOMAIN twins.text AS text CHECK (false);
		ALTER ROLE `+role+` SET search_path = twins, pg_catalog`)
	if _, err := pool.Exec(t.Context(), "SELECT 1::bigint <= 2::bigint"); pg.State(err) != "P0004" {
		t.Fatalf("the twins are not in use: %v", err)
	}
	if key := pgtest.Value[string](t, pool, "SELECT pgsnow_keys.mask('usr', pgsnow_keys.unmask('usr', $1))", exampleKey); key != exampleKey {
		t.Errorf("got %s", key)
	}
	if _, err := pool.Exec(t.Context(), "SELECT pgsnow_keys.mask('usr', -1)"); pg.State(err) != "22003" {
		t.Errorf("a negative ID: got %v", err)
	}
}

// Any role may have the server send it the plan of each query, with the bytes of its constants.
func TestNoPlanOrErrorShowsASecret(t *testing.T) {
	t.Parallel()
	d := installed(t)
	var said strings.Builder
	cfg := d.owner.Config().ConnConfig
	cfg.OnNotice = func(_ *pgconn.PgConn, n *pgconn.Notice) { said.WriteString(n.Detail) }
	conn := must.Get(pgx.ConnectConfig(t.Context(), cfg))
	defer conn.Close(t.Context())
	must.Get(conn.Exec(t.Context(), "SET debug_print_plan = on; SET client_min_messages = log; SET plan_cache_mode = force_custom_plan"))
	shows := func(query string) bool {
		said.Reset()
		if _, err := conn.Exec(t.Context(), query); err != nil {
			said.WriteString(err.Error())
		}
		text := strings.Join(strings.Fields(said.String()), " ")
		return strings.Contains(text, "9 10 11 12 13 14 15") || strings.Contains(text, secretA) || strings.Contains(text, "1541815603606036480")
	}
	if !shows(`SELECT '\x` + secretA + `'::bytea`) {
		t.Fatal("the test cannot see a constant in a plan")
	}
	for _, call := range []string{"mask('usr', 1)", "mask('?', 1)", "unmask('usr', '" + exampleKey + "')",
		"unmask('org', 'org" + exampleKey[3:] + "')", "unmask('usr', '1541815603606036480')"} {
		if shows("SELECT pgsnow_keys." + call) {
			t.Errorf("%s shows a secret or a plain ID", call)
		}
	}
}

func TestPgcryptoMayBeInAnySchema(t *testing.T) {
	pgtest.Full(t)
	t.Parallel()
	d := newDatabase(t)
	pgtest.Exec(t, d.owner, `CREATE SCHEMA "Odd %s one"; CREATE EXTENSION pgcrypto SCHEMA "Odd %s one"`)
	d.install()
	d.store(secretA)
	expectExample(t, d.owner)
	pgtest.Exec(t, d.admin, "ALTER EXTENSION pgcrypto SET SCHEMA public")
	d.owner.Reset()
	expectExample(t, d.owner)

	pgtest.Exec(t, d.owner, migration().Down)
	expect(t, d.owner, "NULL", "to_regnamespace('pgsnow_keys')")
	expect(t, d.owner, "1", "SELECT count(*) FROM pg_extension WHERE extname = 'pgcrypto'")
}

func TestASchemaThatWasMadeBeforeMustBeTheRolesOwn(t *testing.T) {
	t.Parallel()
	d := newDatabase(t)
	role, pool := d.role()
	pgtest.Exec(t, d.admin, "CREATE EXTENSION pgcrypto; CREATE SCHEMA pgsnow_keys AUTHORIZATION "+role)
	if _, err := d.admin.Exec(t.Context(), migration().Up); pg.State(err) != denied {
		t.Errorf("in another's schema: got %v", err)
	}
	d.owner = pool // which may create nothing else
	d.install()
	d.store(secretA)
	expectExample(t, pool)
}
