package migrations_test

// What Citus needs of the schema, as far as that shows without Citus. internal/test/citus has the rest.

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/pgsnow/pgsnow/db"
	"github.com/pgsnow/pgsnow/idprovider"
	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
	"github.com/pgsnow/pgsnow/migrations"
	"github.com/pgsnow/pgsnow/snowflake"
)

// Citus passes a subtransaction on to its nodes as a SAVEPOINT, which breaks a COPY. In PL/pgSQL only a
// block with an EXCEPTION clause opens one.
func TestMintingOpensNoSubtransaction(t *testing.T) {
	t.Parallel()
	pool := pgtest.Pool(t)
	must.OK(t, migrations.Up(t.Context(), pool, migrations.Config{}))
	handlers := pgtest.Value[[]string](t, pool, `SELECT ARRAY(SELECT proname::text FROM pg_proc
		WHERE pronamespace = 'pgsnow'::regnamespace AND prosrc ~* '\mEXCEPTION\s+WHEN\M')`)
	if len(handlers) > 0 {
		t.Fatalf("these functions open subtransactions: %v", handlers)
	}
}

// Citus takes a CASE apart, unless it is inside an operator.
func TestNextIDIsInlinedAsAnOperator(t *testing.T) {
	t.Parallel()
	pool := pgtest.Pool(t)
	for _, name := range []string{"default", "javascript"} {
		must.OK(t, migrations.Up(t.Context(), pool, migrations.Config{Schema: name, Layout: layout(t, name)}))
		plan := pgtest.Value[string](t, pool, `EXPLAIN (VERBOSE, FORMAT JSON) SELECT "`+name+`".next_id()`)
		if !strings.Contains(plan, `"(CASE WHEN`) {
			t.Errorf("layout %s: %s", name, plan)
		}
	}
}

func TestDDLIsKeptFromCitus(t *testing.T) {
	t.Parallel()
	url := pgtest.URL(t)
	// Without Citus, the server takes this for a setting of the user's.
	pool := pgtest.Connect(t, url+"&citus.enable_ddl_propagation=on")
	pgtest.Exec(t, pool, `
		CREATE FUNCTION refuse() RETURNS event_trigger LANGUAGE plpgsql AS $$ BEGIN
		  IF current_setting('citus.enable_ddl_propagation')::boolean THEN RAISE 'Citus would pass on this %', tg_tag; END IF;
		END $$;
		CREATE EVENT TRIGGER refuse ON ddl_command_start WHEN TAG IN ('CREATE FUNCTION', 'CREATE SEQUENCE', 'ALTER SEQUENCE', 'GRANT') EXECUTE FUNCTION refuse()`)
	role, _ := pgtest.Role(t, url)
	must.OK(t, migrations.Up(t.Context(), pool, migrations.Config{Grant: []string{role}}))
	script, _, err := migrations.Script(migrations.Config{Schema: "exported"})
	must.OK(t, err)
	for _, sql := range []string{
		script,
		`SELECT pgsnow.fence()`,
		`SELECT pgsnow.set_worker_range(40, 900)`,
		`SELECT pgsnow.announce_horizon(60000)`,
		`SELECT pgsnow.await_cutover(gen_random_uuid())`,
		`SELECT pgsnow.retire(1, gen_random_uuid(), 'elsewhere')`,
		`SELECT pgsnow.take_over(2)`,
	} {
		tx := must.Get(pool.Begin(t.Context()))
		var setting string
		_, err := tx.Exec(t.Context(), sql)
		err = errors.Join(err, tx.QueryRow(t.Context(), `SHOW citus.enable_ddl_propagation`).Scan(&setting), tx.Commit(t.Context()))
		if err != nil || setting != "on" {
			t.Fatalf("%.60s: the setting is %q afterwards: %v", sql, setting, err)
		}
	}
}

// Citus starts its copy of the counter on the node of group 1 at 2^48 + 1, and gives it the coordinator's worker.
func TestCopyOfTheCounterRepeatsNothing(t *testing.T) {
	t.Parallel()
	const copyStart = 1 << 26 // the millisecond of that value
	layout := snowflake.DefaultLayout()
	layout.EpochMillis = time.Now().Add(-time.Hour).UnixMilli()
	pool := pgtest.Pool(t)
	must.OK(t, migrations.Up(t.Context(), pool, migrations.Config{Layout: layout}))

	// The coordinator passes over that millisecond.
	pgtest.Exec(t, pool, `SELECT setval('pgsnow.counter', ($1::bigint - 1) << 22)`, copyStart)
	times := pgtest.Value[[]int64](t, pool, `SELECT array_agg(DISTINCT pgsnow.next_id() >> 22) FROM generate_series(1, 5000)`)
	if len(times) < 2 || times[0] != copyStart-1 || times[1] != copyStart+1 {
		t.Fatalf("the coordinator minted in the milliseconds %v, and a copy starts in %d", times, copyStart)
	}

	// The copy gets no further.
	pgtest.Exec(t, pool, `ALTER SEQUENCE pgsnow.counter MINVALUE 281474976710657 START 281474976710657 RESTART`)
	_, err := pool.Exec(t.Context(), `SELECT pgsnow.next_id() FROM generate_series(1, 4096)`)
	if err == nil || !strings.Contains(err.Error(), "run 'pgsnow migrate' on the coordinator") {
		t.Fatalf("a copy of the counter went on to another millisecond: %v", err)
	}
}

func TestWorkerOfANodeStaysOutOfUse(t *testing.T) {
	t.Parallel()
	pool := pgtest.Pool(t)
	must.OK(t, migrations.Up(t.Context(), pool, migrations.Config{WorkerRange: db.WorkerRange{First: 32, Last: 34}}))
	pgtest.Exec(t, pool, `SELECT pgsnow.lock_space(); SELECT pgsnow.take_out_worker(32, NULL)`)
	pgtest.Exec(t, pool, `INSERT INTO pgsnow.worker (worker, reserved_until) VALUES (32, 0)`) // as a load of rows may
	claimed := pgtest.Value[[]int](t, pool, `SELECT array_agg(worker) FROM pgsnow.space,
		pgsnow.acquire(identity, 3, 9000000000000, 'test', '{}', '{}', 2, 0) WHERE status = 'ok'`)
	if len(claimed) != 1 || claimed[0] != 33 {
		t.Fatalf("a provider got the workers %v", claimed)
	}
	for _, r := range []db.WorkerRange{{First: 20, Last: 32}, {First: 32, Last: 33}} {
		if err := db.SetWorkerRange(t.Context(), pool, "", r); !errors.Is(err, db.ErrInvalidConfig) {
			t.Fatalf("range %s: %v", r, err)
		}
	}
}

func TestWorkerNodeIsPassedOver(t *testing.T) {
	t.Parallel()
	pool := pgtest.Pool(t)
	must.OK(t, migrations.Up(t.Context(), pool, migrations.Config{}))
	pgtest.Exec(t, pool, `SET LOCAL allow_system_table_mods = on;
		CREATE TABLE pg_catalog.pg_dist_local_group AS SELECT 1 AS groupid;
		CREATE TABLE pg_catalog.pg_dist_node ()`)
	for name, use := range map[string]func(*pgxpool.Pool) error{
		"Up": func(pool *pgxpool.Pool) error { return migrations.Up(t.Context(), pool, migrations.Config{}) },
		"New": func(pool *pgxpool.Pool) error {
			_, err := idprovider.New(t.Context(), pool, idprovider.Config{})
			return err
		},
	} {
		if err := use(pool); !errors.Is(err, db.ErrReadOnly) || !strings.Contains(err.Error(), "Citus worker node") {
			t.Errorf("%s: %v", name, err)
		}
	}
}
