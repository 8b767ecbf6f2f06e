package queryfile

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/pgsnow/pgsnow/internal/test/must"
)

// folder writes files, given as names and contents in turn.
func folder(t *testing.T, files ...string) string {
	t.Helper()
	dir := t.TempDir()
	for file := range slices.Chunk(files, 2) {
		path := filepath.Join(dir, file[0])
		must.OK(t, os.MkdirAll(filepath.Dir(path), 0o755))
		must.OK(t, os.WriteFile(path, []byte(file[1]), 0o644))
	}
	return dir
}

// expect compares each query's place, name and first form.
func expect(t *testing.T, paths []string, want ...string) []Query {
	t.Helper()
	queries, err := Read(paths)
	must.OK(t, err)
	var got []string
	for _, q := range queries {
		if q.Partial {
			q.Name = "(part)"
		}
		got = append(got, strings.Join(strings.Fields(fmt.Sprintf("%s:%d %s %s", filepath.Base(q.File), q.Line, q.Name, q.Forms()[0].SQL)), " "))
	}
	if !slices.Equal(got, want) {
		t.Fatalf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
	return queries
}

func TestSQLAsEditorsSaveIt(t *testing.T) {
	t.Parallel()
	const text = `-- name: no-semicolon
SELECT 1 -- it's; a comment
-- name: GetUser :one
-- name: the user's own
SELECT ';', $$;$$, "a;"
  FROM users WHERE id = sqlc.arg(id) OR id = @id OR n = $5;;
/*
-- name: gone
SELECT 2; */
\echo it's psql
SELECT 3 \gset
SELECT 4`
	for name, saved := range map[string]string{
		"LF":      text,
		"CRLF":    strings.ReplaceAll(text, "\n", "\r\n"),
		"CR":      strings.ReplaceAll(text, "\n", "\r"),
		"BOM":     "\ufeff" + text,
		"Latin-1": strings.Replace(text, "a comment", "caf\xe9", 1),
		"UTF-16":  must.Get(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)),
	} {
		t.Run(name, func(t *testing.T) {
			expect(t, []string{folder(t, "q.SQL", saved)}, "q.SQL:2 no-semicolon SELECT 1",
				`q.SQL:5 GetUser SELECT ';', $$;$$, "a;" FROM users WHERE id = $1 OR id = $1 OR n = $2`, "q.SQL:11 SELECT 3", "q.SQL:12 SELECT 4")
		})
	}
}

func TestGoStrings(t *testing.T) {
	t.Parallel()
	dir := folder(t, "a.go", strings.ReplaceAll(`package p

const byID = 'SELECT ' + columns + '
	FROM users ' + (condition)

func f(columns string) {
	const local = "name"
	run("UPDATE users SET " + local + " = $1\n" + wrap("DELETE FROM notes"))
	run("select " + columns + " from users")
	query += " AND buyer = $2::int"
	fail("update failed", "delete the user", "select one", "with care", "insert", "")
}
`, "'", "`"), "b.go", "package p\n\nconst columns = \"id\"\nconst condition = `WHERE true\nAND id = $1::int`\nconst a, b = b + b, a + a\n")
	queries := expect(t, []string{dir},
		"a.go:3 SELECT id FROM users WHERE true AND id = $1::int",
		"a.go:8 UPDATE users SET name = $1 %s", "a.go:8 DELETE FROM notes",
		"a.go:9 select %s from users",
		"a.go:10 (part) AND buyer = $1::int")
	form := queries[0].Forms()[0]
	if got, want := form.Place(strings.Index(form.SQL, "$1")), (Place{filepath.Join(dir, "b.go"), 5}); got != want {
		t.Errorf("$1 is at %s, want %s", got, want)
	}
}

func TestConstantsThatDoubleAreCutShort(t *testing.T) {
	t.Parallel()
	source := "package p\nconst c0 = \"\"\nconst q = \"SELECT 1\" + c60\n"
	for i := range 60 {
		source += fmt.Sprintf("const c%d = c%d + c%[2]d\n", i+1, i)
	}
	queries := must.Get(Read([]string{folder(t, "a.go", source)}))
	if len(queries) != 1 || !strings.HasSuffix(queries[0].Forms()[0].SQL, "%s") {
		t.Errorf("got %v, want one query that ends in a blank", queries)
	}
}

func TestFoldersHoldOnlyTheApplicationsOwnFiles(t *testing.T) {
	t.Parallel()
	dir := folder(t, "db/a.sql", "SELECT 1", "vendor/b.sql", "SELECT 2", ".git/c.sql", "SELECT 3", "testdata/d.sql", "SELECT 4",
		"e_test.go", `package p; const q = "SELECT 5"`, "f.md", "SELECT 6")
	expect(t, []string{dir, filepath.Join(dir, "db", "a.sql")}, "a.sql:1 SELECT 1")
	expect(t, []string{filepath.Join(dir, "vendor"), filepath.Join(dir, "e_test.go")}, "b.sql:1 SELECT 2", "e_test.go:1 SELECT 5")
}

func TestRefusals(t *testing.T) {
	t.Parallel()
	dir := folder(t, "a.py", "", "b.sql", "S\x00E\x00", "c.go", "package p\nfunc {", "d.sql", "")
	must.OK(t, os.Truncate(filepath.Join(dir, "d.sql"), maxFile+1))
	for name, want := range map[string]string{"a.py": "neither", "b.sql": "UTF-16", "c.go": "c.go:2", "d.sql": "16 MiB", "e.sql": "e.sql"} {
		if _, err := Read([]string{filepath.Join(dir, name)}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", name, err, want)
		}
	}
}
