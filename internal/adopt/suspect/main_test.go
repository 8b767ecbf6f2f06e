package suspect_test

import (
	"context"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/pgsnow/pgsnow/internal/adopt/suspect"
	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
)

func TestMain(m *testing.M) { os.Exit(pgtest.Main(m)) }

var sharedURL string

// begin runs the SQL in a transaction that ends with the test, so tests that use it take turns.
func begin(t *testing.T, sql string) pgx.Tx {
	t.Helper()
	if sharedURL == "" { // it stays so where there is no server, and then each test skips
		sharedURL = pgtest.URL(t)
	}
	tx := must.Get(pgtest.Connect(t, sharedURL).Begin(t.Context()))
	t.Cleanup(func() { must.OK(t, tx.Rollback(context.Background())) })
	_, err := tx.Exec(t.Context(), sql)
	must.OK(t, err)
	return tx
}

// adopting returns the request of a migration that adopts the tables, whose keys are their first columns.
func adopting(t *testing.T, tx pgx.Tx, tables ...string) (req suspect.Request) {
	t.Helper()
	for _, name := range tables {
		key := suspect.Column{Number: 1}
		var sequence *uint32
		must.OK(t, tx.QueryRow(t.Context(), `
			SELECT attrelid, pg_get_serial_sequence($1, attname)::regclass::oid
			FROM pg_attribute WHERE attrelid = $1::text::regclass AND attnum = 1`, name).Scan(&key.Table, &sequence))
		rows, _ := tx.Query(t.Context(), "SELECT conrelid, conkey[1] FROM pg_constraint WHERE confrelid = $1", key.Table)
		req.Keys = append(req.Keys, key)
		req.Widened = append(append(req.Widened, key), must.Get(pgx.CollectRows(rows, pgx.RowToStructByPos[suspect.Column]))...)
		if sequence != nil {
			req.Dropped = append(req.Dropped, *sequence)
		}
	}
	return req
}

// summary names each finding. A suffix says if it is not likely ("?"), certain to break ("!") or so online ("!online").
func summary(r *suspect.Report) string {
	var names []string
	for _, s := range r.Columns {
		names = append(names, s.Name+map[bool]string{false: "?"}[s.Likely])
	}
	for _, f := range r.Functions {
		name, _, _ := strings.Cut(f.Name, "(")
		switch {
		case len(f.Breaks) > 0:
			name += "!"
		case len(f.Positions) > 0:
			name += "!online"
		case !f.Likely:
			name += "?"
		}
		names = append(names, name)
	}
	slices.Sort(names)
	return strings.ReplaceAll(strings.Join(names, " "), "public.", "")
}

// A scene is SQL, and the summary of what is found in it.
type scene struct{ name, sql, want string }

// play runs each scene after the base, and adopts the table.
func play(t *testing.T, base, table string, scenes []scene) {
	t.Helper()
	tx := begin(t, base)
	for _, s := range scenes {
		t.Run(s.name, func(t *testing.T) {
			inner := must.Get(tx.Begin(t.Context()))
			defer inner.Rollback(t.Context())
			_, err := inner.Exec(t.Context(), s.sql)
			must.OK(t, err)
			report, err := suspect.Find(t.Context(), inner, adopting(t, inner, table))
			must.OK(t, err)
			if got := summary(report); got != s.want || len(report.Unread) > 0 {
				t.Errorf("found %q, want %q:\n%+v", got, s.want, report)
			}
		})
	}
}
