package pgsnowtest

import (
	"bufio"
	"context"
	"crypto/rand"
	"fmt"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/pgsnow/pgsnow/internal/pg"
	check "github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
	"github.com/pgsnow/pgsnow/migrations"
	"github.com/pgsnow/pgsnow/snowflake"
)

// guest is a user of an existing server who is no superuser. What it made can be
// told from what other tests did.
type guest struct {
	name, url string
	admin     *pgxpool.Pool
}

func newGuest(t *testing.T) guest { return guestAt(t, pgtest.URL(t)) }

func guestAt(t *testing.T, adminURL string) guest {
	g := guest{admin: pgtest.Connect(t, adminURL)}
	g.name, g.url = pgtest.Role(t, adminURL)
	pgtest.Exec(t, g.admin, "ALTER ROLE "+g.name+" CREATEDB CREATEROLE")
	return g
}

// made lists the guest's databases, its login roles, and the roles named after it.
func (g guest) made(t *testing.T) string {
	return pgtest.Value[string](t, g.admin, `SELECT coalesce(string_agg(name, ' '), '') FROM (
		SELECT datname FROM pg_database WHERE datdba = $1::text::regrole
		UNION SELECT rolname FROM pg_roles WHERE starts_with(rolname, $1 || '_')
			OR oid IN (SELECT roleid FROM pg_auth_members WHERE member = $1::text::regrole)) AS made (name)`, g.name)
}

// tenants migrates a table of which app may read its own rows, and auditor all.
func tenants(app, auditor string) func(context.Context, *pgxpool.Pool) error {
	return func(ctx context.Context, pool *pgxpool.Pool) error {
		if err := migrations.Up(ctx, pool, migrations.Config{Grant: []string{app}}); err != nil {
			return err
		}
		_, err := pool.Exec(ctx, fmt.Sprintf(`
			CREATE TABLE notes (id bigint PRIMARY KEY DEFAULT pgsnow.next_id(), author text DEFAULT current_user);
			INSERT INTO notes (author) VALUES ('another');
			ALTER TABLE notes ENABLE ROW LEVEL SECURITY;
			CREATE POLICY own ON notes TO %[1]s USING (author = current_user);
			GRANT SELECT, INSERT ON notes TO %[1]s;
			GRANT SELECT ON notes TO %[2]s`, pg.Ident(app), pg.Ident(auditor)))
		return err
	}
}

func wantOrdinary(t *testing.T, d *Database, app string) {
	t.Helper()
	if got := pgtest.Value[string](t, d.Pool, "INSERT INTO notes (id) VALUES ($1) RETURNING author", d.IDs.MustNext()); got != app {
		t.Errorf("the test runs as %s, want %s", got, app)
	}
	const count = "SELECT count(*) FROM notes"
	if own, all := pgtest.Value[int](t, pgtest.Connect(t, d.URL), count), pgtest.Value[int](t, d.Owner, count); own != 1 || all != 2 {
		t.Errorf("the role sees %d rows and the owner %d, want 1 and 2", own, all)
	}
	if _, err := d.Pool.Exec(t.Context(), "DELETE FROM notes"); pg.State(err) != pgerrcode.InsufficientPrivilege {
		t.Errorf("DELETE without the grant: %v", err)
	}
}

func TestRolesAreSharedAndThenRemoved(t *testing.T) {
	t.Parallel()
	g := newGuest(t)
	app, auditor := g.name+`_A'p"p`, g.name+"_auditor"
	t.Run("together", func(t *testing.T) {
		for i := range 4 {
			t.Run(fmt.Sprint(i), func(t *testing.T) {
				t.Parallel()
				d := New(t, Config{ServerURL: g.url, Migrate: tenants(app, auditor), Role: app, Roles: []string{auditor}})
				wantOrdinary(t, d, app)
				_, err := pgx.Connect(t.Context(), d.URL) // left open
				check.OK(t, err)
			})
		}
	})
	if left := g.made(t); left != "" {
		t.Errorf("left on the server: %s", left)
	}
	if pgtest.Value[bool](t, g.admin, "SELECT to_regnamespace('pgsnow') IS NOT NULL") {
		t.Error("the database in the server's URL was migrated")
	}
}

func TestCleanUpSurvivesTheEndOfItsWaitingSession(t *testing.T) {
	t.Parallel()
	g := newGuest(t)
	t.Run("inner", func(t *testing.T) {
		New(t, Config{ServerURL: g.url, Role: g.name + "_app"})
		check.Eventually(t, "the waiting session is ended", func() bool {
			return pgtest.Value[int](t, g.admin, `SELECT count(pg_terminate_backend(pid, 60000)) FROM pg_stat_activity
				WHERE usename = $1 AND wait_event = 'advisory'`, g.name) == 1
		})
	})
	if left := g.made(t); left != "" {
		t.Errorf("left on the server: %s", left)
	}
}

func TestARoleThatWasThereStaysAsItWas(t *testing.T) {
	t.Parallel()
	server := pgtest.URL(t)
	admin := pgtest.Connect(t, server)
	app, _ := pgtest.Role(t, server)
	pgtest.Exec(t, admin, "ALTER ROLE "+app+" SET search_path = public, pgsnow")
	const state = `SELECT (a, (SELECT count(*) FROM pg_auth_members WHERE a.oid IN (roleid, member)))::text FROM pg_authid AS a WHERE rolname = $1`
	before := pgtest.Value[string](t, admin, state, app)
	t.Run("inner", func(t *testing.T) {
		d := New(t, Config{ServerURL: server, Migrate: tenants(app, app), Role: app})
		wantOrdinary(t, d, app)
		pgtest.Exec(t, d.Pool, "SELECT next_id()") // by the role's search_path
	})
	if after := pgtest.Value[string](t, admin, state, app); after != before {
		t.Errorf("the role was %s, and is %s", before, after)
	}
}

func TestCopiesOfATemplate(t *testing.T) {
	t.Parallel()
	for place, server := range map[string]string{"container": "", "existing server": newGuest(t).url} {
		var runs atomic.Int32
		cfg := Config{ServerURL: server, Template: rand.Text(), Role: "copies_app", Roles: []string{"copies_auditor"}}
		cfg.Migrate = func(ctx context.Context, pool *pgxpool.Pool) error {
			runs.Add(1)
			// A session that is left open, as many migration tools leave one.
			conn, err := pgx.Connect(ctx, pool.Config().ConnString())
			if err != nil {
				return err
			}
			if _, err := conn.Exec(ctx, fmt.Sprintf(`ALTER DATABASE %[1]s SET search_path = public, pgsnow; ALTER DATABASE %[1]s SET application_name = 'a=b';
				GRANT CREATE ON DATABASE %[1]s TO copies_app; REVOKE TEMP ON DATABASE %[1]s FROM PUBLIC`, conn.Config().Database)); err != nil {
				return err
			}
			return tenants("copies_app", "copies_auditor")(ctx, pool)
		}
		for i := range 3 {
			t.Run(fmt.Sprint(place, i), func(t *testing.T) {
				t.Parallel()
				d := New(t, cfg)
				wantOrdinary(t, d, "copies_app")
				for _, id := range []snowflake.ID{d.IDs.MustNext(), pgtest.Value[snowflake.ID](t, d.Pool, "SELECT next_id()")} {
					if lead := time.Until(d.IDs.Layout().Time(id)); lead > 100*time.Millisecond {
						t.Errorf("an ID leads the clock by %v", lead)
					}
				}
				if pgtest.Value[bool](t, d.Owner, "SELECT fence > pgsnow.now_ms() FROM pgsnow.space") {
					t.Error("the copy has a fence")
				}
				if !pgtest.Value[bool](t, d.Pool, `SELECT current_setting('application_name') = 'a=b'
					AND has_database_privilege(current_database(), 'CREATE') AND NOT has_database_privilege(current_database(), 'TEMP')`) {
					t.Error("the copy lacks what was set or granted on the template")
				}
				if n := runs.Load(); n != 1 {
					t.Errorf("the migrations ran %d times", n)
				}
			})
		}
	}
}

// The child has no engine, and makes a template, a copy and two roles.
func TestAnExistingServerIsLeftClean(t *testing.T) {
	t.Parallel()
	for _, end := range []string{"returns", "is killed"} {
		g := newGuest(t)
		pgtest.Exec(t, g.admin, "ALTER ROLE "+g.name+" SET lock_timeout = '1ms'")
		cmd := child(t, serverVariable+"="+g.url, childVariable+"_ROLE="+g.name+"_app", "DOCKER_HOST="+deadEngine(t), "PGSNOW_TEST_IMAGE="+noRegistry(t))
		stdin, stdout := check.Get(cmd.StdinPipe()), bufio.NewScanner(check.Get(cmd.StdoutPipe()))
		check.OK(t, cmd.Start())
		var said string
		for stdout.Scan() && !strings.HasPrefix(stdout.Text(), "container") {
			said += stdout.Text() + "\n"
		}
		if made := strings.Fields(g.made(t)); len(made) != 3 { // the copy and its login have one name
			t.Fatalf("the child made %v:\n%s", made, said)
		}
		if end == "is killed" {
			check.OK(t, cmd.Process.Kill())
		}
		check.OK(t, stdin.Close())
		if err := cmd.Wait(); err != nil && end == "returns" {
			t.Errorf("the child failed: %v", err)
		}
		check.Eventually(t, "nothing is left of a child that "+end, func() bool { return g.made(t) == "" })
	}
}

func TestEveryFormOfAddressLeadsToTheTestsDatabase(t *testing.T) {
	t.Parallel()
	server := pgtest.URL(t)
	c := check.Get(pgx.ParseConfig(server))
	parameters := url.Values{"dbname": {c.Database}, "user": {c.User}, "password": {c.Password}, "pool_max_conns": {"2"}}
	for _, address := range []string{
		fmt.Sprintf("host=%s port=%d user=%s password='%s' dbname=%s\n", c.Host, c.Port, c.User, c.Password, c.Database),
		fmt.Sprintf("postgresql://%s:%d?%s", c.Host, c.Port, parameters.Encode()),
	} {
		d := New(t, Config{ServerURL: address, Role: "address_app"})
		if got := pgtest.Value[string](t, d.Pool, "SELECT current_user || ' ' || current_database()"); !strings.HasPrefix(got, "address_app pgsnowtest_") {
			t.Errorf("%s: connected as %s", address, got)
		}
	}
}

func TestFailuresNameTheirCause(t *testing.T) {
	t.Parallel()
	server := pgtest.URL(t)
	_, powerless := pgtest.Role(t, server)
	wantFailure(t, Config{ServerURL: powerless}, "needs CREATEDB")
	wantFailure(t, Config{ServerURL: server, Role: check.Get(pgx.ParseConfig(server)).User}, "is a superuser")
	wantFailure(t, Config{ServerURL: server, Roles: []string{""}}, "the name is empty")
	wantFailure(t, Config{ServerURL: server, Role: "ungranted", Migrate: func(ctx context.Context, pool *pgxpool.Pool) error {
		return migrations.Up(ctx, pool, migrations.Config{})
	}}, "start a provider", "let it mint")

	wrong := check.Get(url.Parse(server))
	wrong.User = url.UserPassword("nobody", "hunter2")
	if said := wantFailure(t, Config{ServerURL: wrong.String()}, serverVariable); strings.Contains(said, "hunter2") {
		t.Errorf("the password is in %q", said)
	}
}
