package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
)

const library = `
	CREATE TABLE books (id smallserial PRIMARY KEY, year integer);
	CREATE TABLE loans (book smallint REFERENCES books, days integer);
	CREATE TABLE "wishes` + "\x1b" + `" (first_book_id integer, signer_id integer);
	CREATE TABLE pulped (n integer);
	CREATE FUNCTION keep() RETURNS trigger LANGUAGE plpgsql AS $$
	DECLARE gone integer := OLD.id;
	BEGIN INSERT INTO pulped VALUES (gone); INSERT INTO loans VALUES (NULL, 0); RETURN NULL; END $$;
	CREATE TRIGGER keep AFTER DELETE ON books FOR EACH ROW EXECUTE FUNCTION keep();
	INSERT INTO books (year) SELECT 1990 + n % 30 FROM generate_series(1, 8192) AS n`

func wantWords(t *testing.T, out outcome, code int, words ...string) {
	t.Helper()
	for _, word := range words {
		if out.code != code || !strings.Contains(out.stdout+out.stderr, word) {
			t.Fatalf("want status %d and %q, got %+v", code, word, out)
		}
	}
}

// plan needs no ID space, and no more than the right to read.
func TestPlanReports(t *testing.T) {
	t.Parallel()
	url := pgtest.URL(t)
	role, reader := pgtest.Role(t, url)
	pgtest.Exec(t, pgtest.Connect(t, url), library+"; GRANT pg_read_all_data TO "+role+"; ALTER ROLE "+role+" SET default_transaction_read_only = on")

	out := cli(t, "", "plan", "books", "--database-url", reader)
	wantWords(t, out, 0, "not possible yet", "25.0%  8192 of 32767", "public.loans", "is run by a trigger of public.books", "accept it in the saved plan", "2^53",
		"likely    public.pulped.n integer", "gets a copy of public.books.id from function public.keep()", `possible  public."wishes\u001b".signer_id`, "::int")
	if strings.Contains(out.stdout, "\x1b") || strings.Contains(out.stdout, "year") {
		t.Errorf("a control character or the year is in:\n%s", out.stdout)
	}

	var report struct {
		Online   bool
		Rewrites []struct{ Table string }
		Suspects []struct {
			Column   string
			Likely   bool
			Evidence []string
		}
	}
	out = cli(t, "", "plan", "--all", "--json", "--widen", "pulped.n", "--accept", "keep", "--database-url", reader)
	must.OK(t, json.Unmarshal([]byte(out.stdout), &report))
	want := "[{public.\"wishes\x1b\".first_book_id true [by its name refers to public.books.id]} " +
		"{public.\"wishes\x1b\".signer_id false [is named like a reference and has no foreign key]}]"
	if fmt.Sprint(report.Suspects) != want || !report.Online || len(report.Rewrites) != 3 || strings.Contains(out.stdout, "null") {
		t.Errorf("got %s", out.stdout)
	}

	wantWords(t, cli(t, "", "plan", "loans", "--database-url", reader), 0, "no key to adopt", "has no primary key")
	wantWords(t, cli(t, "", "plan", "missing", "--database-url", reader), 1, "no such table")
	wantWords(t, cli(t, "", "plan"), 2, "--all")
	wantWords(t, cli(t, "", "plan", "books", "--all"), 2, "not both")
}

func TestPlanTheFileAndDoctorNameTheSame(t *testing.T) {
	t.Parallel()
	url := pgtest.URL(t)
	statusSpace(t, url)
	pool := pgtest.Connect(t, url)
	pgtest.Exec(t, pool, library)
	names := []string{"public.pulped.n", "first_book_id", "signer_id", "public.keep()"}

	wantWords(t, cli(t, "", "plan", "books", "--database-url", url), 0, names...)
	file := cli(t, "", "sql", "adopt", "books", "--accept", "keep", "--format", "plain", "--database-url", url)
	wantWords(t, file, 0, names...)
	pgtest.Exec(t, pool, file.stdout)
	wantWords(t, cli(t, "", "doctor", "--skip", "fsync", "--database-url", url), 1, append(names, "found 3 problems", "pgsnow sql widen public.pulped.n")...)
	wantWords(t, cli(t, "", "plan", "--all", "--database-url", url), 0, append(names, "1 adopted already")...)
}

func TestPlanIsSavedEditedAndFollowed(t *testing.T) {
	t.Parallel()
	url := pgtest.URL(t)
	pool := pgtest.Connect(t, url)
	pgtest.Exec(t, pool, library)
	path := filepath.Join(t.TempDir(), "adopt.plan")
	pgsnow := func(args ...string) outcome { return cli(t, "", append(args, "--database-url", url)...) }

	wantWords(t, pgsnow("plan", "--all", "--save", path), 0, "No ID space is installed yet", "1 to mend or accept", "pgsnow sql adopt --plan "+path)
	statusSpace(t, url)
	wantWords(t, pgsnow("sql", "adopt", "--plan", path), 1, "put this in the plan: accept public.keep()")
	saved := string(must.Get(os.ReadFile(path)))
	must.OK(t, os.WriteFile(path, []byte(strings.Replace(saved, "\nmend ", "\naccept ", 1)), 0o600))
	wantWords(t, pgsnow("plan", "--all", "--save", path), 1, "may hold your decisions")
	wantWords(t, pgsnow("plan", "--plan", path), 0, "possible in place and online")
	file := pgsnow("sql", "adopt", "--plan", path, "--format", "plain")
	pgtest.Exec(t, pool, file.stdout)
	pgtest.Exec(t, pool, "INSERT INTO pulped VALUES (pgsnow.next_id())")

	wantWords(t, cli(t, "keep books.id\nwidne books.year", "sql", "adopt", "--plan", "-"), 2, `line 2: "widne"`)
	wantWords(t, pgsnow("sql", "adopt", "--plan", path, "--all"), 2, "neither tables nor --all")
	wantWords(t, pgsnow("sql", "adopt", "--plan", path+"s"), 1, "reading the plan")
}

func TestPlanOpensWithTotalsAndFoldsTenants(t *testing.T) {
	t.Parallel()
	url := pgtest.URL(t)
	pool := pgtest.Connect(t, url)
	for _, tenant := range []string{"t1", "t2", "t3", "odd"} {
		pgtest.Exec(t, pool, strings.ReplaceAll(`CREATE SCHEMA @; CREATE TABLE @.users (id serial PRIMARY KEY); CREATE TABLE @.tags (id serial PRIMARY KEY);
			CREATE TABLE @.accounts (id uuid PRIMARY KEY, user_id int); CREATE TABLE @.events (tag int REFERENCES @.tags) PARTITION BY HASH (tag)`, "@", tenant))
	}
	pgtest.Exec(t, pool, "ALTER TABLE odd.accounts ADD signer_id int; SELECT setval('t2.users_id_seq', 1 << 30)")
	out := cli(t, "", "plan", "--all", "--database-url", url)
	rest := out.stdout
	for _, part := range []string{
		"4 to adopt, 4 blocked", "3 schemas are alike", "this blocks t1.tags.id", "odd.accounts.signer_id", "t2.users.id", "50.0%", "t1.accounts\n", "type uuid",
	} {
		var found bool
		if _, rest, found = strings.Cut(rest, part); !found {
			t.Fatalf("%q is missing or out of order in %+v", part, out)
		}
	}
	if strings.Contains(out.stdout, "t3.") {
		t.Errorf("a tenant is not folded:\n%s", out.stdout)
	}
	wantWords(t, cli(t, "", "plan", "t1.accounts", "--database-url", url), 0, "type uuid", "can stay as it is")
}

func TestGuessingOnAnEmptyCopyIsRemarkedOn(t *testing.T) {
	t.Parallel()
	url := pgtest.URL(t)
	statusSpace(t, url)
	pool := pgtest.Connect(t, url)
	for _, step := range []struct {
		sql   string
		empty bool
	}{
		{"CREATE TABLE users (id serial PRIMARY KEY); CREATE TABLE pages (id serial PRIMARY KEY, x int)", true},
		{"INSERT INTO users DEFAULT VALUES", false},
	} {
		pgtest.Exec(t, pool, step.sql)
		for _, command := range []string{"plan --all", "sql adopt --all --widen-likely"} {
			out := cli(t, "", append(strings.Fields(command), "--database-url", url)...)
			if out.code != 0 || strings.Contains(out.stdout, "None of these keys has been used") != step.empty {
				t.Errorf("%s after %s: got %+v", command, step.sql, out)
			}
		}
	}
}

func TestTheGuideShowsARealPlan(t *testing.T) {
	t.Parallel()
	guide := string(must.Get(os.ReadFile("../../docs/adopting.md")))
	block := func(language string) string {
		_, rest, _ := strings.Cut(guide, "```"+language+"\n")
		text, _, _ := strings.Cut(rest, "```")
		return text
	}
	url, path := pgtest.URL(t), filepath.Join(t.TempDir(), "adopt.plan")
	pgtest.Exec(t, pgtest.Connect(t, url), block("sql"))
	out := cli(t, "", "plan", "--all", "--save", path, "--database-url", url)

	sizes := regexp.MustCompile(`\d+ kB`) // they depend on the server
	_, report, _ := strings.Cut(block("console"), "\n")
	if report == "" || !strings.HasPrefix(sizes.ReplaceAllString(out.stdout, ""), sizes.ReplaceAllString(report, "")) {
		t.Errorf("the guide shows another report than %+v", out)
	}
	if saved := string(must.Get(os.ReadFile(path))); block("text") == "" || !strings.HasSuffix(saved, block("text")) {
		t.Errorf("the guide shows another plan than:\n%s", saved)
	}
}
