package migrations_test

import (
	"context"
	"database/sql"
	"fmt"
	"testing"
	"testing/fstest"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	_ "github.com/lib/pq"
	"github.com/pressly/goose/v3"
	"golang.org/x/sync/errgroup"

	"github.com/pgsnow/pgsnow/db"
	"github.com/pgsnow/pgsnow/internal/localpg"
	"github.com/pgsnow/pgsnow/internal/pg"
	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
	"github.com/pgsnow/pgsnow/migrations"
	"github.com/pgsnow/pgsnow/snowflake"
)

func TestDefaults(t *testing.T) {
	t.Parallel()
	pool := installed(t, migrations.Config{})
	s, err := db.ReadSpace(t.Context(), pool, "")
	must.OK(t, err)
	want := db.Space{Identity: s.Identity, Now: s.Now, Version: 3, QuickWorkers: true, Layout: snowflake.DefaultLayout(),
		WorkerRange: db.WorkerRange{First: 32, Last: 1023}, Horizon: 30 * time.Second, Skew: 2 * time.Second}
	if s != want {
		t.Errorf("installed %+v, want %+v", s, want)
	}
	if got := pgtest.Value[string](t, pool, "SELECT concat_ws(' ', count(*), min(worker), max(worker)) FROM pgsnow.worker"); got != "991 32 1022" {
		t.Errorf("count, min and max of the worker rows: %s", got)
	}
	if n := pgtest.Value[int](t, pool, "SELECT count(*) FROM pg_tables WHERE schemaname = 'public'"); n != 0 {
		t.Errorf("%d tables were made in public", n)
	}
}

func TestTwentyReplicasAtOnce(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"direct", "PgBouncer", "serializable"} {
		t.Run(name, func(t *testing.T) {
			if name == "PgBouncer" {
				pgtest.NeedPgBouncer(t)
			}
			url := pgtest.URL(t)
			admin := pgtest.Connect(t, url)
			role, _ := pgtest.Role(t, url)
			if name == "PgBouncer" {
				url = pgtest.PgBouncer(t, url)
			}
			var replicas errgroup.Group
			start := make(chan struct{})
			for range 20 {
				pool := poolWith(t, url, func(cfg *pgxpool.Config) {
					cfg.MaxConns = 1
					if name == "serializable" {
						cfg.ConnConfig.RuntimeParams["default_transaction_isolation"] = "serializable"
					}
				})
				must.OK(t, pool.Ping(t.Context()))
				replicas.Go(func() error {
					<-start
					return migrations.Up(t.Context(), pool, migrations.Config{Grant: []string{role}})
				})
			}
			close(start)
			must.OK(t, replicas.Wait())
			if got := pgtest.Value[string](t, admin, "SELECT array_agg(version_id ORDER BY id)::text FROM pgsnow.pgsnow_version"); got != "{0,1,2,3}" {
				t.Errorf("versions %s, want each once", got)
			}
			if n := pgtest.Value[int](t, admin, `SELECT count(*) FROM pg_locks WHERE locktype = 'advisory'
				AND database = (SELECT oid FROM pg_database WHERE datname = current_database())`); n != 0 {
				t.Errorf("%d advisory locks are left", n)
			}
		})
	}
}

func TestNoSuperuserAndNoDDLRights(t *testing.T) {
	t.Parallel()
	url := pgtest.URL(t)
	admin := pgtest.Connect(t, url)
	owner, ownerURL := pgtest.Role(t, url)
	app, appURL := pgtest.Role(t, url)
	ownerPool, appPool := pgtest.Connect(t, ownerURL), pgtest.Connect(t, appURL)
	ctx := t.Context()

	wantError(t, migrations.Up(ctx, ownerPool, migrations.Config{}), db.ErrPermission, "CREATE on the database")
	// The owner gets a schema, and no right to create another. Its functions are private by default.
	pgtest.Exec(t, admin, "CREATE SCHEMA pgsnow AUTHORIZATION "+owner+
		"; ALTER DEFAULT PRIVILEGES FOR ROLE "+owner+" REVOKE EXECUTE ON FUNCTIONS FROM PUBLIC")
	must.OK(t, migrations.Up(ctx, ownerPool, migrations.Config{}))
	wantError(t, migrations.Up(ctx, appPool, migrations.Config{}), db.ErrPermission, "--grant")
	wantError(t, migrations.Up(ctx, ownerPool, migrations.Config{Grant: []string{"nobody"}}), db.ErrInvalidConfig, "nobody")
	must.OK(t, migrations.Up(ctx, ownerPool, migrations.Config{Grant: []string{app}}))

	// A read-only session shows that Up on a current schema writes nothing.
	readOnly := poolWith(t, appURL, func(cfg *pgxpool.Config) { cfg.ConnConfig.RuntimeParams["default_transaction_read_only"] = "on" })
	must.OK(t, migrations.Up(ctx, readOnly, migrations.Config{Grant: []string{app}}))

	mintOne(t, appPool, "")
	pgtest.Exec(t, appPool, `SELECT pgsnow.id_time(id), pgsnow.id_worker(id), pgsnow.id_sequence(id), pgsnow.min_id(now()), pgsnow.max_id(now()),
		pgsnow.id_from_crockford(pgsnow.id_to_crockford(id)), (SELECT count(*) FROM pgsnow.worker_status WHERE held) FROM pgsnow.next_id() AS id`)
	other, _ := pgtest.Role(t, url)
	for _, forbidden := range []string{
		"SELECT holder FROM pgsnow.worker", "UPDATE pgsnow.space SET fence = 0", "SELECT setval('pgsnow.counter', 1)",
		"SELECT pgsnow.reset_fence()", "SELECT pgsnow.set_worker_range(1, 5)", "SELECT pgsnow.grant_minting('" + other + "')",
	} {
		if _, err := appPool.Exec(ctx, forbidden); err == nil {
			t.Errorf("the minting role may %s", forbidden)
		}
	}
	wantError(t, migrations.Down(ctx, appPool, migrations.Config{}), db.ErrPermission)
}

func TestSettingsAreKept(t *testing.T) {
	t.Parallel()
	cfg := migrations.Config{Layout: layout(t, "instagram"), WorkerRange: db.WorkerRange{First: 5000, Last: 5100}, Horizon: time.Minute, Skew: time.Second}
	pool := installed(t, cfg)
	for _, same := range []migrations.Config{cfg, {}, {Horizon: time.Minute}, {Horizon: time.Second}, {WorkerRange: cfg.WorkerRange}} {
		must.OK(t, migrations.Up(t.Context(), pool, same))
	}
	for text, other := range map[string]migrations.Config{
		"layout is instagram, not default":         {Layout: snowflake.DefaultLayout()},
		"worker range is 5000-5100, not 0-9":       {WorkerRange: db.WorkerRange{Last: 9}},
		"horizon is 1m0s, not 2m0s; the skew is 1": {Horizon: 2 * time.Minute, Skew: 2 * time.Second},
	} {
		wantError(t, migrations.Up(t.Context(), pool, other), migrations.ErrSettingsDiffer, text)
	}
}

func TestBadSettingsInstallNothing(t *testing.T) {
	t.Parallel()
	pool := pgtest.Pool(t)
	for _, c := range []struct {
		cfg   migrations.Config
		cause error
		text  string
	}{
		{migrations.Config{Layout: layout(t, "sonyflake")}, snowflake.ErrInvalidLayout, "only decode"},
		{migrations.Config{Layout: snowflake.Layout{TickMillis: 1, TimeBits: 50, WorkerBits: 10, SequenceBits: 12}}, snowflake.ErrInvalidLayout, "bits"},
		{migrations.Config{Layout: layout(t, "epoch=2200-01-01T00:00:00Z,time=41,worker=10,sequence=12")}, snowflake.ErrTimeRange, "2200-01-01"},
		{migrations.Config{Layout: layout(t, "epoch=2020-01-01T00:00:00Z,time=30,worker=10,sequence=12")}, snowflake.ErrTimeRange, "2020-01-13"},
		{migrations.Config{WorkerRange: db.WorkerRange{First: 7, Last: 7}}, db.ErrInvalidConfig, "7-7"},
		{migrations.Config{WorkerRange: db.WorkerRange{Last: 1024}}, db.ErrInvalidConfig, "0-1023"},
		{migrations.Config{Horizon: time.Millisecond}, db.ErrInvalidConfig, "horizon"},
		{migrations.Config{Skew: -time.Second}, db.ErrInvalidConfig, "skew"},
		{migrations.Config{Schema: "a\nb"}, db.ErrInvalidConfig, "control"},
		{migrations.Config{Schema: "x$pgsnow$y"}, db.ErrInvalidConfig, "$pgsnow"},
		{migrations.Config{Schema: "pg_ids"}, db.ErrInvalidConfig, "reserves"},
		{migrations.Config{Grant: []string{""}}, db.ErrInvalidConfig, "role"},
	} {
		wantError(t, migrations.Up(t.Context(), pool, c.cfg), c.cause, c.text)
	}
	if n := pgtest.Value[int](t, pool, "SELECT count(*) FROM pg_tables WHERE tablename = 'pgsnow_version'"); n != 0 {
		t.Error("a refused installation left a table")
	}
	wantError(t, migrations.Up(t.Context(), nil, migrations.Config{}), db.ErrInvalidConfig, "nil")
}

func TestUnusableDatabase(t *testing.T) {
	t.Parallel()
	url := pgtest.URL(t)
	readOnly := poolWith(t, url, func(cfg *pgxpool.Config) { cfg.ConnConfig.RuntimeParams["default_transaction_read_only"] = "on" })
	wantError(t, migrations.Up(t.Context(), readOnly, migrations.Config{}), db.ErrReadOnly, "primary")
	missing := poolWith(t, url, func(cfg *pgxpool.Config) { cfg.ConnConfig.Database = "no_such_database" })
	wantError(t, migrations.Up(t.Context(), missing, migrations.Config{}), db.ErrInvalidConfig, "no_such_database")
	refused := poolWith(t, url, func(cfg *pgxpool.Config) { cfg.ConnConfig.Password = "wrong" })
	wantError(t, migrations.Up(t.Context(), refused, migrations.Config{}), db.ErrPermission, "login")
	port, err := localpg.FreePort()
	must.OK(t, err)
	wantError(t, migrations.Up(t.Context(), pgtest.Connect(t, fmt.Sprintf("postgres://127.0.0.1:%d/app", port)), migrations.Config{}), db.ErrUnreachable)
}

func TestSchemaNamesStayText(t *testing.T) {
	pgtest.Full(t)
	t.Parallel()
	pool := pgtest.Pool(t)
	role, _ := pgtest.Role(t, pool.Config().ConnString())
	for _, name := range []string{"public", "Mixed Case", `a"b'c\d; DROP --`, "100%s $$ $sql$ $1 {{schema}}", "select", "雪"} {
		cfg := migrations.Config{Schema: name, Horizon: 100 * time.Millisecond, Skew: time.Millisecond, Grant: []string{role}}
		must.OK(t, migrations.Up(t.Context(), pool, cfg))
		must.OK(t, migrations.Up(t.Context(), pool, cfg))
		mintOne(t, pool, name)
		must.OK(t, db.SetWorkerRange(t.Context(), pool, name, db.WorkerRange{First: 1, Last: 9}))
		if w := pgtest.Value[int](t, pool, fmt.Sprintf("SELECT %[1]s.id_worker(%[1]s.next_id())", pg.Ident(name))); w != 9 {
			t.Errorf("schema %q: next_id() minted on worker %d", name, w)
		}
		downWhenFree(t, pool, cfg)
	}
	if got := pgtest.Value[string](t, pool, "SELECT string_agg(nspname, ',' ORDER BY nspname) FROM pg_namespace WHERE nspname !~ '^pg_'"); got != "information_schema,public" {
		t.Errorf("schemas left: %s", got)
	}
}

func TestNewerSchema(t *testing.T) {
	t.Parallel()
	pool := installed(t, migrations.Config{})
	pgtest.Exec(t, pool, `INSERT INTO pgsnow.pgsnow_version (version_id, is_applied) VALUES (4, true);
		ALTER TABLE pgsnow.space ADD COLUMN later text; ALTER TABLE pgsnow.worker ADD COLUMN later text`)
	must.OK(t, migrations.Up(t.Context(), pool, migrations.Config{}))
	mintOne(t, pool, "")
	wantError(t, migrations.Down(t.Context(), pool, migrations.Config{}), db.ErrLibraryTooOld, "version 4")

	pgtest.Exec(t, pool, "UPDATE pgsnow.space SET oldest_library = 4")
	wantError(t, migrations.Up(t.Context(), pool, migrations.Config{}), db.ErrLibraryTooOld, "upgrade pgsnow")
}

// The application's own Go migration is registered globally, as goose's tutorials do.
var hostMigrationRan bool

func init() {
	goose.AddNamedMigrationContext("00001_host.go", func(context.Context, *sql.Tx) error {
		hostMigrationRan = true
		return nil
	}, nil)
}

func TestAsStepOfTheHost(t *testing.T) {
	t.Parallel()
	for _, driver := range []string{"pgx", "postgres"} {
		url := pgtest.URL(t)
		handle, err := sql.Open(driver, url)
		must.OK(t, err)
		defer handle.Close()
		host, err := goose.NewProvider(goose.DialectPostgres, handle, fstest.MapFS{"00020_orders.sql": {Data: []byte(
			"-- +goose Up\nCREATE TABLE orders (id bigint PRIMARY KEY DEFAULT pgsnow.next_id());\nINSERT INTO orders DEFAULT VALUES;\n-- +goose Down\nDROP TABLE orders;\n")}},
			goose.WithGoMigrations(migrations.Step(10, migrations.Config{})), goose.WithDisableGlobalRegistry(true))
		must.OK(t, err)
		_, err = host.Up(t.Context())
		must.OK(t, err)
		must.OK(t, migrations.UpDB(t.Context(), handle, migrations.Config{}))
		pool := pgtest.Connect(t, url)
		if got := pgtest.Value[string](t, pool, "SELECT array_agg(version_id ORDER BY id)::text FROM goose_db_version"); got != "{0,10,20}" {
			t.Errorf("%s: the host's versions are %s", driver, got)
		}
		_, err = host.DownTo(t.Context(), 0)
		must.OK(t, err)
		_, err = db.ReadSpace(t.Context(), pool, "")
		wantError(t, err, db.ErrNotInstalled, "pgsnow migrate")
	}
	if hostMigrationRan {
		t.Error("a migration of goose's global registry ran")
	}
}
