package main

import (
	"encoding/json"
	"fmt"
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
	wantWords(t, out, 0, "possible in place, but not online", "25.0%  8192 of 32767", "public.loans", "--accept 'public.keep()'",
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
	file := cli(t, "", "sql", "adopt", "books", "--format", "plain", "--database-url", url)
	wantWords(t, file, 0, names...)
	pgtest.Exec(t, pool, file.stdout)
	wantWords(t, cli(t, "", "doctor", "--skip", "fsync", "--database-url", url), 1, append(names, "found 3 problems", "pgsnow sql widen public.pulped.n")...)
	wantWords(t, cli(t, "", "plan", "--all", "--database-url", url), 0, append(names, "no key to adopt")...)
}
