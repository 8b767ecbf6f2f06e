package sqlgen_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode"

	"github.com/pgsnow/pgsnow/db"
	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/migrations"
	"github.com/pgsnow/pgsnow/snowflake"
	"github.com/pgsnow/pgsnow/sqlgen"
)

func (d *database) plan(tables ...string) string {
	d.t.Helper()
	text, err := sqlgen.Plan(d.t.Context(), d.pool, tables, sqlgen.AdoptConfig{})
	must.OK(d.t, err)
	return text
}

func (d *database) follow(plan string, cfg sqlgen.AdoptConfig) *migration {
	d.t.Helper()
	file, err := sqlgen.AdoptPlan(d.t.Context(), d.pool, plan, cfg)
	must.OK(d.t, err)
	return d.migration(file)
}

// wantDecisions checks a plan's lines, in their order, without comments and without the schema public.
func wantDecisions(t *testing.T, plan, want string) {
	t.Helper()
	var got []string
	for line := range strings.Lines(plan) {
		if decision, _, _ := strings.Cut(line, "#"); strings.TrimSpace(decision) != "" {
			got = append(got, strings.TrimSpace(strings.Replace(decision, "public.", "", 1)))
		}
	}
	if strings.Join(got, ", ") != strings.Join(strings.Fields(want), " ") {
		t.Errorf("got the decisions: %s\nin:\n%s", strings.Join(got, ", "), plan)
	}
}

const wiki = `
	CREATE TABLE users (id serial PRIMARY KEY);
	CREATE TABLE pages (id serial PRIMARY KEY, editor int REFERENCES users, x int, signer_id int, y int, "user" int CHECK ("user" IN (0, 1)), n serial);
	CREATE TABLE trail (what int);
	CREATE TABLE sessions (id uuid PRIMARY KEY);
	CREATE FUNCTION note_signer() RETURNS void LANGUAGE sql AS 'INSERT INTO trail (what) SELECT signer_id FROM pages';
	CREATE MATERIALIZED VIEW edits AS SELECT editor, count(*) FROM pages GROUP BY 1 WITH NO DATA;`

func TestAPlanFromProductionGivesTheSameFileOnAnEmptyCopy(t *testing.T) {
	t.Parallel()
	d := newDatabase(t)
	d.exec(wiki + `INSERT INTO users SELECT FROM generate_series(1, 3000); INSERT INTO users VALUES (-1);
		INSERT INTO pages (x, y) SELECT 1 + n * 37 % 3000, 3 FROM generate_series(1, 500) AS n; REFRESH MATERIALIZED VIEW edits`)
	plan := d.plan()
	wantDecisions(t, plan, `widen pages.signer_id, widen trail.what, widen pages.x, keep pages.y, keep pages."user", keep pages.n,
		adopt pages.id, adopt users.id, resume pages.id 500, resume users.id 3000, refresh edits`)
	plan = strings.NewReplacer("keep public.pages.y", "widen pages.y", "widen public.pages.signer_id", "keep public.pages.signer_id").Replace(plan)
	m := d.follow(plan, sqlgen.AdoptConfig{})
	m.says("every new key is above 2^53", "the layout javascript", "not consecutive")
	m.up()
	d.want(`SELECT table_name || '.' || column_name FROM information_schema.columns
		WHERE table_name IN ('users', 'pages', 'trail') AND data_type = 'integer' ORDER BY 1`, "pages.n", "pages.signer_id", "pages.user")
	d.exec("TRUNCATE users, pages")
	m.down()
	d.want("INSERT INTO users DEFAULT VALUES RETURNING id::text", "3001")

	d.reset(wiki)
	lines := strings.Split(plan, "\n")
	slices.Reverse(lines)
	if copied := d.follow(strings.Join(lines, "\r\n"), sqlgen.AdoptConfig{}); copied.file != m.file {
		wantSame(t, "on the copy", slices.Sorted(strings.Lines(copied.file)), slices.Sorted(strings.Lines(m.file)))
		t.Error("the copy's file has its lines in another order")
	}
}

func TestMistakesInAPlanAreNamedByLine(t *testing.T) {
	t.Parallel()
	d := newDatabase(t)
	d.exec("CREATE TABLE a (id serial PRIMARY KEY, n int, name text); CREATE TABLE b (a int REFERENCES a)")
	const whole = "adopt a.id\nkeep a.n\n"
	for plan, want := range map[string]string{
		whole + "keep a.m":          "line 3: public.a has no column m",
		whole + "keep c.n":          "line 3: c does not exist",
		whole + "keep a.n why not":  `line 3: "a.n why not" is not a name`,
		whole + "widen public.a.n":  "line 3: it says widen, but line 2 says keep",
		whole + "widen a.name":      "line 3: public.a.name is not an integer column",
		whole + "keep b.a":          "line 3: public.b.a cannot be kept, because it holds the values of public.a.id",
		whole + "adopt b.a":         "line 3: public.b.a cannot be adopted: public.b has no primary key",
		whole + "accept f(integer)": "line 3: there is no function f(integer)",
		"adopt a.id\nadopt a.n":     "line 2: public.a.n cannot be adopted, because the table's key is public.a.id",
		"adopt a.id":                `add the line "widen public.a.n" or "keep public.a.n"`,
		"widen a.n":                 `add the line "adopt public.a.id" or "keep public.a.id"`,
	} {
		_, err := sqlgen.AdoptPlan(t.Context(), d.pool, plan, sqlgen.AdoptConfig{})
		wantError(t, err, db.ErrInvalidConfig, want)
	}
	_, err := sqlgen.AdoptPlan(t.Context(), d.pool, whole, sqlgen.AdoptConfig{WidenLikely: true})
	wantError(t, err, db.ErrInvalidConfig, "makes every decision")
	_, err = sqlgen.AdoptPlan(t.Context(), d.pool, "keep a.id\nkeep a.n", sqlgen.AdoptConfig{})
	wantError(t, err, sqlgen.ErrUnsupported, "adopts no key")
}

func TestAPlanLeavesOutJustTheKeysThatAreBlocked(t *testing.T) {
	t.Parallel()
	d := newDatabase(t)
	const two = "CREATE TABLE users (id serial PRIMARY KEY); CREATE TABLE tags (id serial PRIMARY KEY);"
	for _, c := range []struct{ setUp, want, why string }{
		{"CREATE TABLE e (u int REFERENCES users) PARTITION BY HASH (u)", "keep users.id, adopt tags.id", "blocked, because public.e.u is in its table's partition key"},
		{"CREATE TABLE e (user_id int) PARTITION BY HASH (user_id)", "keep users.id, keep e.user_id, adopt tags.id", "is named for public.users, whose key stays as it is"},
		{"CREATE TABLE e (shard_id int) PARTITION BY HASH (shard_id)", "keep e.shard_id, adopt tags.id, adopt users.id", "cannot be widened: public.e.shard_id is in"},
		{"CREATE VIEW v AS SELECT u.id AS u, t.id AS t FROM users u, tags t; CREATE VIEW w AS SELECT current_date + u, t FROM v",
			"keep users.id, adopt tags.id", "view public.w would not work"},
	} {
		d.reset(two + c.setUp)
		plan := d.plan()
		if wantDecisions(t, plan, c.want); !strings.Contains(plan, c.why) {
			t.Errorf("the plan does not say %q:\n%s", c.why, plan)
		}
		d.follow(plan, sqlgen.AdoptConfig{}).up()
	}

	d.reset(two + "CREATE TABLE e (u int REFERENCES users) PARTITION BY HASH (u)")
	_, err := sqlgen.AdoptAll(t.Context(), d.pool, sqlgen.AdoptConfig{})
	wantError(t, err, sqlgen.ErrUnsupported, "this blocks public.users.id", "To adopt the other keys, add: --except public.users")
	wantDecisions(t, d.plan("tags"), "adopt tags.id, keep users.id")
}

func TestACheckThatRulesOutIDsOverrulesAGuess(t *testing.T) {
	t.Parallel()
	d := newDatabase(t)
	d.exec("CREATE TABLE vote (id serial PRIMARY KEY); CREATE TABLE ballot (vote int CHECK (vote IN (-1, 0, 1)))")
	d.adoptAll(sqlgen.AdoptConfig{WidenLikely: true}).up()
	d.want("SELECT data_type::text FROM information_schema.columns WHERE table_name = 'ballot'", "integer")
}

// The functions are mended exactly as the error advises.
func TestATriggersFunctionStopsTheFileUntilItIsMended(t *testing.T) {
	t.Parallel()
	d := newDatabase(t)
	const authors = `CREATE FUNCTION authors(post %[1]s) RETURNS TABLE (author %[1]s) LANGUAGE plpgsql AS
		'DECLARE wanted %[1]s := post; BEGIN RETURN QUERY SELECT author_id::%[1]s FROM post p WHERE p.id = wanted; END';`
	d.exec(`CREATE TABLE person (id serial PRIMARY KEY);
		CREATE TABLE post (id serial PRIMARY KEY, author_id int REFERENCES person);` + fmt.Sprintf(authors, "integer") + `
		CREATE FUNCTION greet() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM authors(NEW.id::int); RETURN NULL; END';
		CREATE TRIGGER greet AFTER INSERT ON post FOR EACH ROW EXECUTE FUNCTION greet();
		CREATE FUNCTION unused() RETURNS integer LANGUAGE sql AS 'SELECT max(id) FROM post'`)
	plan := d.plan()
	wantDecisions(t, plan, "mend authors(integer), mend greet(), adopt person.id, adopt post.id")
	_, err := sqlgen.AdoptPlan(t.Context(), d.pool, plan, sqlgen.AdoptConfig{})
	wantError(t, err, sqlgen.ErrUnsupported, "is run by a trigger of public.post", "accept public.authors(integer)", "id::bigint after RETURN QUERY")
	_, err = sqlgen.AdoptAll(t.Context(), d.pool, sqlgen.AdoptConfig{})
	wantError(t, err, sqlgen.ErrUnsupported, "--accept 'public.authors(integer)'")
	d.follow(strings.ReplaceAll(plan, "\nmend ", "\naccept "), sqlgen.AdoptConfig{}).says("public.authors(integer) takes")
	d.widen(false, "post.id")

	d.exec("DROP FUNCTION authors;" + fmt.Sprintf(authors, "bigint") +
		"CREATE OR REPLACE FUNCTION greet() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM authors(NEW.id); RETURN NULL; END'")
	m := d.follow(plan, sqlgen.AdoptConfig{})
	for _, step := range []func(){func() {}, m.up, m.down} {
		step()
		d.pool.Reset() // a session keeps its plans for a function
		d.exec("BEGIN; INSERT INTO person DEFAULT VALUES; INSERT INTO post (author_id) SELECT id FROM person; ROLLBACK")
	}
}

func TestAPlanCarriesAnyName(t *testing.T) {
	t.Parallel()
	d := newDatabase(t)
	d.exec(`CREATE TABLE U&"a\001B[2J\202E\000A# --" (U&"i\009Bd" serial PRIMARY KEY, U&"by\0009_id" int DEFAULT length(E'\x1b'));
		CREATE VIEW v AS SELECT *, E'\u202e' AS mark FROM U&"a\001B[2J\202E\000A# --"`)
	plan, before := d.plan(), d.snapshot()
	table, err := sqlgen.Table("\"b\x1b\u202e\"", sqlgen.TableConfig{})
	must.OK(t, err)
	printed := plan + table
	for _, cfg := range []sqlgen.AdoptConfig{{}, online} {
		m := d.follow(plan, cfg)
		m.up()
		m.down()
		d.wantSnapshot("after Down", before)
		printed += m.file
	}
	up, _, _ := strings.Cut(table, "-- +goose Down")
	d.exec(up)
	printed += d.partitions("\"b\x1b\u202e\"", sqlgen.PartitionsConfig{}).file
	if i := strings.IndexFunc(printed, func(r rune) bool { return r != '\n' && !unicode.IsGraphic(r) }); i >= 0 {
		t.Errorf("a control character in: %q", printed[max(i-80, 0):i+10])
	}
}

func TestTheHeaderSaysWhenKeysPassWhatJavaScriptHolds(t *testing.T) {
	t.Parallel()
	write := func(layout snowflake.Layout) *migration {
		d := newDatabaseWith(t, migrations.Config{Layout: layout})
		d.exec("CREATE TABLE t (id serial PRIMARY KEY)")
		return d.adoptAll(sqlgen.AdoptConfig{})
	}
	layout := must.Get(snowflake.ParseLayout("javascript"))
	if strings.Contains(write(layout).file, "2^53") {
		t.Error("the file warns of 2^53")
	}
	end := layout.End().Format(time.DateOnly)
	layout.TimeBits++
	write(layout).says("new keys will pass 2^53 on " + end)
}
