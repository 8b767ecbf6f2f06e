package migrations_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/pgsnow/pgsnow/db"
	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
	"github.com/pgsnow/pgsnow/migrations"
	"github.com/pgsnow/pgsnow/snowflake"
)

// mintingLayouts has each shape that the SQL treats differently.
var mintingLayouts = []string{
	"default", "javascript", "instagram",
	"epoch=1970-01-01T00:00:00Z,time=48,worker=2,sequence=13",
	"epoch=2026-01-01T00:00:00Z,time=40,worker=20,sequence=3",
}

func TestFunctionsAgreeWithGo(t *testing.T) {
	t.Parallel()
	pool := poolWith(t, pgtest.URL(t), func(cfg *pgxpool.Config) { cfg.ConnConfig.RuntimeParams["TimeZone"] = "Pacific/Chatham" })
	random := rand.New(rand.NewPCG(1, 2))
	for i, name := range mintingLayouts {
		l, schema := layout(t, name), fmt.Sprint("s", i)
		must.OK(t, migrations.Up(t.Context(), pool, migrations.Config{Schema: schema, Layout: l, WorkerRange: db.WorkerRange{Last: 3}}))
		highest, err := l.MaxID(l.End().Add(-1))
		must.OK(t, err)
		ids := snowflake.IDs{0, 1, highest - 1, highest}
		for range 2000 {
			ids = append(ids, snowflake.ID(random.Int64N(int64(highest))>>random.IntN(4)))
		}
		rows, _ := pool.Query(t.Context(), strings.ReplaceAll(`
			SELECT id, @.id_time(id), @.id_worker(id), @.id_sequence(id), @.min_id(t), @.max_id(t),
			       @.id_to_crockford(id), @.id_from_crockford(translate(lower(@.id_to_crockford(id)), '01', 'oL'))
			  FROM unnest($1::bigint[]) AS id, LATERAL (SELECT @.id_time(id) + id % 1000 * interval '1 microsecond') AS x (t)`, "@", schema), ids)
		type fields struct {
			ID               snowflake.ID
			Time             time.Time
			Worker, Sequence int
			Min, Max         snowflake.ID
			Text             string
			Back             snowflake.ID
		}
		all, err := pgx.CollectRows(rows, pgx.RowToStructByPos[fields])
		must.OK(t, err)
		if len(all) != len(ids) {
			t.Fatalf("%s: %d rows for %d IDs", name, len(all), len(ids))
		}
		for _, got := range all {
			id := got.ID
			want := fields{ID: id, Time: l.Time(id).UTC(), Worker: l.Worker(id), Sequence: l.Sequence(id), Text: snowflake.Crockford.Format(id), Back: id}
			want.Min, _ = l.MinID(want.Time)
			want.Max, _ = l.MaxID(want.Time)
			if got.Time = got.Time.UTC(); got != want {
				t.Fatalf("%s: SQL has %+v, Go %+v", name, got, want)
			}
		}
	}
}

func TestFunctionsNeverWrap(t *testing.T) {
	t.Parallel()
	pool := installed(t, migrations.Config{Layout: layout(t, "javascript")})
	for call, want := range map[string]string{
		"min_id('2024-12-31 23:59:59.999999Z')":  "before the epoch of the ID layout, 2025-01-01",
		"max_id('2059-11-04 19:53:47.776Z')":     "past the end of the ID layout, 2059-11-04",
		"min_id('infinity')":                     "past the end",
		"max_id('-infinity')":                    "before the epoch",
		"id_time(-1)":                            "not an ID",
		"id_worker(9007199254740992)":            "not an ID",
		"id_sequence(-5)":                        "not an ID",
		"id_to_crockford(-1)":                    "not an ID",
		"id_from_crockford('8000000000000')":     "Crockford",
		"id_from_crockford('000000000000U')":     "Crockford",
		"id_from_crockford(E'0000000000001\\n')": "Crockford",
		"id_from_crockford('')":                  "Crockford",
	} {
		if _, err := pool.Exec(t.Context(), "SELECT pgsnow."+call); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error with %q", call, err, want)
		}
	}
	if n := pgtest.Value[int](t, pool, `SELECT num_nonnulls(pgsnow.id_time(NULL), pgsnow.id_worker(NULL), pgsnow.id_sequence(NULL),
		pgsnow.min_id(NULL), pgsnow.max_id(NULL), pgsnow.id_to_crockford(NULL), pgsnow.id_from_crockford(NULL))`); n != 0 {
		t.Errorf("%d functions turn NULL into a value", n)
	}
}

func TestPlanner(t *testing.T) {
	t.Parallel()
	pool := installed(t, migrations.Config{})
	pgtest.Exec(t, pool, `
		CREATE TABLE events (id bigint PRIMARY KEY, at timestamptz GENERATED ALWAYS AS (pgsnow.id_time(id)) STORED) PARTITION BY RANGE (id);
		CREATE TABLE old PARTITION OF events FOR VALUES FROM (MINVALUE) TO (pgsnow.min_id('2025-01-01Z'));
		CREATE TABLE new PARTITION OF events FOR VALUES FROM (pgsnow.min_id('2025-01-01Z')) TO (MAXVALUE);
		INSERT INTO events SELECT pgsnow.min_id(t) FROM generate_series('2024-01-01Z'::timestamptz, '2026-01-01Z', '1 hour') AS t;
		ANALYZE events`)
	plan := func(query string) string {
		rows, _ := pool.Query(t.Context(), "EXPLAIN (VERBOSE) "+query)
		lines, err := pgx.CollectRows(rows, pgx.RowTo[string])
		must.OK(t, err)
		return strings.Join(lines, "\n")
	}
	for _, where := range []string{"id BETWEEN pgsnow.min_id('2025-03-01Z') AND pgsnow.max_id('2025-03-02Z')", "id >= pgsnow.min_id(now() - interval '1 hour')"} {
		if p := plan("SELECT * FROM events WHERE " + where); !strings.Contains(p, "new_pkey") || strings.Contains(p, "old") {
			t.Errorf("want one partition, by its index:\n%s", p)
		}
	}
	if p := plan("SELECT pgsnow.next_id(), pgsnow.id_time(id) FROM new"); strings.Contains(p, "next_id") || strings.Contains(p, "id_time") {
		t.Errorf("want both inlined:\n%s", p)
	}
	if n := pgtest.Value[int](t, pool, `SELECT count(*) FROM pg_proc WHERE pronamespace = 'pgsnow'::regnamespace
		AND proname ~ '^(id_|min_id|max_id)' AND provolatile = 'i' AND proparallel = 's'`); n != 7 {
		t.Errorf("%d of 7 functions are immutable and parallel safe", n)
	}
}

func TestEveryObjectHasAComment(t *testing.T) {
	t.Parallel()
	pool := installed(t, migrations.Config{})
	bare := pgtest.Value[[]string](t, pool, `
		SELECT array_agg(pg_describe_object(classid, objid, 0)) FROM pg_depend
		 WHERE refobjid = 'pgsnow'::regnamespace AND NOT EXISTS (SELECT FROM pg_description WHERE classoid = classid AND objoid = objid AND objsubid = 0)`)
	if len(bare) > 0 || !pgtest.Value[bool](t, pool, "SELECT obj_description('pgsnow'::regnamespace, 'pg_namespace') IS NOT NULL") {
		t.Errorf("without a comment: %v, or the schema", bare)
	}
}

// A search_path that puts look-alikes before pg_catalog changes nothing, at
// installation or later.
func TestAnySearchPath(t *testing.T) {
	t.Parallel()
	url := pgtest.URL(t)
	setup := "CREATE SCHEMA other;"
	for _, f := range []string{"clock_timestamp() RETURNS timestamptz", "nextval(regclass) RETURNS bigint", "floor(numeric) RETURNS numeric",
		"gen_random_uuid() RETURNS uuid", "op(bigint, integer) RETURNS bigint", "op(bigint, bigint) RETURNS bigint", "substr(text, int, int) RETURNS text"} {
		setup += "CREATE FUNCTION other." + f + " LANGUAGE plpgsql AS $$BEGIN RAISE 'a look-alike ran'; END$$;"
	}
	for _, op := range []string{"<<", ">>", "&", "|", "+", "-"} {
		for _, right := range []string{"integer", "bigint"} {
			setup += fmt.Sprintf("CREATE OPERATOR other.%s (FUNCTION = other.op, LEFTARG = bigint, RIGHTARG = %s);", op, right)
		}
	}
	pgtest.Exec(t, pgtest.Connect(t, url), setup)
	for i, path := range []string{"other, pg_catalog", `""`} {
		pool := poolWith(t, url, func(cfg *pgxpool.Config) { cfg.ConnConfig.RuntimeParams["search_path"] = path })
		schema := fmt.Sprint("s", i)
		must.OK(t, migrations.Up(t.Context(), pool, migrations.Config{Schema: schema}))
		mintOne(t, pool, schema)
		must.OK(t, db.SetWorkerRange(t.Context(), pool, schema, db.WorkerRange{First: 1, Last: 9}))
		pgtest.Exec(t, pool, strings.ReplaceAll(`SELECT @.id_time(id), @.id_worker(id), @.id_sequence(id), @.max_id(now()),
			@.id_from_crockford(@.id_to_crockford(id)), @.next_id(), (SELECT count(*) FROM @.worker_status WHERE held) FROM @.next_id() AS id`, "@", schema))
		if got := pgtest.Value[string](t, pool, "SHOW search_path"); got != path {
			t.Errorf("search_path became %s", got)
		}
	}
}
