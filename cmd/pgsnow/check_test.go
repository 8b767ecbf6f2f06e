package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
	"github.com/pgsnow/pgsnow/migrations"
	"github.com/pgsnow/pgsnow/sqlgen"
)

// The query that check names does fail with a new key, and the one that it passes works.
func TestCheckNamesWhatAnAdoptionBreaks(t *testing.T) {
	t.Parallel()
	url, path := pgtest.URL(t), filepath.Join(t.TempDir(), "queries.sql")
	pool := pgtest.Connect(t, url)
	check := func(content string, flags ...string) outcome {
		must.OK(t, os.WriteFile(path, []byte(content), 0o644))
		return cli(t, "", append([]string{"check", path, "--database-url", url}, flags...)...)
	}
	const broken = "SELECT id FROM t\nWHERE CASE WHEN $1 > 0 THEN id = $1 ELSE true END"
	mended := strings.Replace(broken, "$1", "$1::bigint", 1)

	pgtest.Exec(t, pool, "CREATE TABLE t (id serial PRIMARY KEY)")
	wantWords(t, check(broken), 1, "no table in this database has been adopted", "public.t.id")

	must.OK(t, migrations.Up(t.Context(), pool, migrations.Config{}))
	up, _, _ := strings.Cut(must.Get(sqlgen.Adopt(t.Context(), pool, "t", sqlgen.AdoptConfig{})), "-- +goose Down")
	pgtest.Exec(t, pool, up)
	id := pgtest.Value[int64](t, pool, "INSERT INTO t DEFAULT VALUES RETURNING id")
	if _, err := pool.Exec(t.Context(), broken, id); err == nil || pgtest.Value[int64](t, pool, mended, id) != id {
		t.Fatal("the broken query must fail, and the mended one find the row")
	}

	out := check("-- name: get\x1b[2J\n" + broken + ";\nSELECT nothing;\nVACUUM")
	wantWords(t, out, 1, path+`:3: $1 is inferred as integer, but meets the key public.t.id (in get\u001b[2J)`,
		path+`:4: column "nothing" does not exist`, "1 finding. Prepared 1 query, and could not prepare 1. Passed over 1 statement")
	wantWords(t, check(mended+"; SELECT nothing"), 0, "0 findings. Prepared 1 query, and could not prepare 1.")
	wantWords(t, check("SELECT nothing"), 1, "no query could be prepared")
	wantWords(t, check("-- nothing"), 1, "found no query")
	wantWords(t, check(mended, "--key", "t.nothing"), 2, "no bigint column t.nothing")

	var report struct {
		Prepared int
		Findings []struct {
			File string
			Line int
		}
	}
	out = check(broken, "--json")
	must.OK(t, json.Unmarshal([]byte(out.stdout), &report))
	if out.code != 1 || report.Prepared != 1 || len(report.Findings) != 1 || report.Findings[0].File != path || report.Findings[0].Line != 2 {
		t.Errorf("got %+v", out)
	}
}
