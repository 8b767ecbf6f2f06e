package check

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/pgsnow/pgsnow/cmd/pgsnow/internal/queryfile"
	"github.com/pgsnow/pgsnow/db"
	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
	"github.com/pgsnow/pgsnow/migrations"
)

func TestMain(m *testing.M) { os.Exit(pgtest.Main(m)) }

func adopted(t *testing.T) (url string, owner *pgxpool.Pool) {
	t.Helper()
	url = pgtest.URL(t)
	owner = pgtest.Connect(t, url)
	must.OK(t, migrations.Up(t.Context(), owner, migrations.Config{}))
	pgtest.Exec(t, owner, string(must.Get(os.ReadFile("testdata/schema.sql"))))
	return url, owner
}

func checkFile(t *testing.T, pool *pgxpool.Pool, path string, keys ...string) *Report {
	t.Helper()
	report, err := Run(t.Context(), pool.Config().ConnConfig, db.DefaultSchema, keys, must.Get(queryfile.Read([]string{path})))
	must.OK(t, err)
	return report
}

func checkText(t *testing.T, pool *pgxpool.Pool, sql string) *Report {
	t.Helper()
	path := filepath.Join(t.TempDir(), "queries.sql")
	must.OK(t, os.WriteFile(path, []byte(sql), 0o644))
	return checkFile(t, pool, path)
}

func TestQueries(t *testing.T) {
	t.Parallel()
	url, owner := adopted(t)
	_, roleURL := pgtest.Role(t, url)
	stranger := pgtest.Connect(t, roleURL) // preparing takes no right on a table

	t.Run("narrow", func(t *testing.T) {
		const path = "testdata/narrow.sql"
		report := checkFile(t, stranger, path)
		found := map[int][]string{}
		for _, f := range report.Findings {
			found[f.Line] = append(found[f.Line], f.Detail)
		}
		for i, line := range strings.Split(string(must.Get(os.ReadFile(path))), "\n") {
			_, want, wanted := strings.Cut(line, "-- want: ")
			if got := found[i+1]; wanted && (len(got) != 1 || !strings.Contains(got[0], want)) || !wanted && got != nil {
				t.Errorf("line %d: %s\ngot %q", i+1, line, got)
			}
		}
		if len(report.Unprepared) != 4 {
			t.Errorf("want two templates and two that do not resolve, got %v", report.Unprepared)
		}
	})

	t.Run("honest", func(t *testing.T) {
		r := checkFile(t, stranger, "testdata/honest.sql")
		if len(r.Findings)+len(r.Unprepared) > 0 || r.Prepared != 19 || !r.Adopted {
			t.Errorf("got %+v", r)
		}
		if !slices.Equal(r.Undecided, []string{"public.notes.author", "public.users.bytes", "public.users.country_id"}) ||
			!slices.Equal(r.NarrowKeys, []string{"public.countries.id"}) {
			t.Errorf("got the undecided columns %q and the narrow keys %q", r.Undecided, r.NarrowKeys)
		}
	})

	t.Run("a named key", func(t *testing.T) {
		r := checkFile(t, stranger, "testdata/honest.sql", "Notes.author")
		if len(r.Findings) != 1 || !strings.Contains(r.Findings[0].Detail, "the key public.notes.author") {
			t.Errorf("got %v", r.Findings)
		}
		for _, name := range []string{"notes.auther", "other.notes.author", "notes.legacy", "author"} {
			if _, err := Run(t.Context(), owner.Config().ConnConfig, db.DefaultSchema, []string{name}, nil); !errors.Is(err, db.ErrInvalidConfig) {
				t.Errorf("%s: got %v", name, err)
			}
		}
	})

	t.Run("unprepared", func(t *testing.T) {
		r := checkText(t, stranger, "SELECT * FROM missing;\nSELEC 1;\nSELECT missing(id) FROM users;\n"+
			"SELECT * FROM %s\nWHERE id = $1::int;\nSELECT * FROM missing WHERE id = @id;\nSELECT 1;\nSELECT 1"+strings.Repeat("+1", maxStatement)+";\nSELECT 'open;\nSELECT 2")
		want := []string{`1: relation "missing" does not exist`, `2: syntax error at or near "SELEC"`, "3: function missing(bigint) does not exist",
			"4: it is a template; it casts to an integer at line 5", `6: relation "missing" does not exist`, "8: it is longer than 256 KiB", "9: unterminated quoted string"}
		if !slices.EqualFunc(r.Unprepared, want, func(u Remark, want string) bool {
			return strings.HasPrefix(fmt.Sprintf("%d: %s", u.Line, u.Detail), want)
		}) || r.Prepared != 1 || len(r.Findings) > 0 {
			t.Errorf("got %+v", r)
		}
	})
}

// A sequence shows what has run, since no rollback undoes nextval. A read-only transaction refuses
// nextval, but that would show too, as a statement that was not prepared.
func TestNothingRuns(t *testing.T) {
	t.Parallel()
	_, owner := adopted(t)
	pgtest.Exec(t, owner, `CREATE SEQUENCE ran; INSERT INTO users (name) VALUES ('a');
		CREATE FUNCTION run() RETURNS bigint LANGUAGE plpgsql IMMUTABLE AS $$BEGIN RETURN nextval('ran'); END$$;
		CREATE PROCEDURE runs() LANGUAGE sql AS 'SELECT run()';
		CREATE DOMAIN checked AS integer CHECK (run() > 0)`)
	r := checkText(t, owner, `COMMIT; SET default_transaction_read_only = off; BEGIN READ WRITE; ROLLBACK;
		SELECT run(); DELETE FROM users; WITH d AS (DELETE FROM users RETURNING run()) TABLE d;
		DO $$BEGIN PERFORM run(); END$$; CALL runs(); EXPLAIN ANALYZE SELECT run(); COPY (SELECT run()) TO STDOUT;
		CREATE TABLE made AS SELECT run(); SELECT run() INTO made; DROP TABLE users CASCADE; TRUNCATE users CASCADE;
		DECLARE c CURSOR WITH HOLD FOR SELECT run(); PREPARE p AS SELECT run();
		\! false
		SELECT '{1}'::checked[];`)
	if r.Prepared != 3 || r.Other != 14 || len(r.Unprepared) != 1 || !strings.Contains(r.Unprepared[0].Detail, "read-only") {
		t.Errorf("got %+v", r)
	}

	// Where the server ends a string sooner than we do, it sees several statements, and refuses them.
	pgtest.Exec(t, owner, `DO $$BEGIN EXECUTE format('ALTER DATABASE %I SET standard_conforming_strings = off', current_database()); END$$`)
	r = checkText(t, owner, `SELECT '\' ' ; COMMIT; SELECT run(); --'`)
	if len(r.Unprepared) != 1 || !strings.Contains(r.Unprepared[0].Detail, "multiple commands") {
		t.Errorf("got %+v", r)
	}
	if !pgtest.Value[bool](t, owner, "SELECT NOT is_called AND to_regclass('made') IS NULL AND EXISTS (TABLE users) FROM ran") {
		t.Error("a statement ran")
	}
}

func TestBrokenTreesAreRefused(t *testing.T) {
	t.Parallel()
	const whole = `({QUERY :name a\ \{b :value 4 [ 1 0 0 0 ] :none <> :list ({VAR :location 7})})`
	tree, err := parseTree(whole)
	must.OK(t, err)
	if q := tree.children()[0]; q.text("name") != `a\ \{b` || q.field("none") != nil || q.location() != 7 {
		t.Errorf("got %+v", q)
	}
	for n := range len(whole) {
		if _, err := parseTree(whole[:n]); !errors.Is(err, errTree) {
			t.Errorf("%q: got %v", whole[:n], err)
		}
	}
}
