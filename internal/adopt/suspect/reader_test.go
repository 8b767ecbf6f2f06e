package suspect_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/pgsnow/pgsnow/internal/adopt/suspect"
	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
)

func TestWhatCannotBeReadIsNamed(t *testing.T) {
	t.Parallel()
	url := pgtest.URL(t)
	owner := pgtest.Connect(t, url)
	role, roleURL := pgtest.Role(t, url)
	pgtest.Exec(t, owner, `CREATE TABLE ship (id serial PRIMARY KEY);
		CREATE TABLE busy (ship_id integer);
		CREATE TABLE hidden (n integer); ALTER TABLE hidden ENABLE ROW LEVEL SECURITY;
		CREATE TABLE open (n integer);
		GRANT SELECT ON ALL TABLES IN SCHEMA public TO `+role+`;
		CREATE TABLE closed (n integer)`)
	locker := must.Get(owner.Begin(t.Context()))
	defer locker.Rollback(t.Context())
	must.Get(locker.Exec(t.Context(), "LOCK busy"))

	tx := must.Get(pgtest.Connect(t, roleURL).BeginTx(t.Context(), pgx.TxOptions{AccessMode: pgx.ReadOnly}))
	defer tx.Rollback(t.Context())
	state := func() (s string) {
		must.OK(t, tx.QueryRow(t.Context(), `SELECT concat_ws(' ', current_setting('search_path'), current_setting('lock_timeout'), current_setting('row_security'),
			(SELECT count(*) FROM pg_locks WHERE pid = pg_backend_pid() AND relation >= 16384))`).Scan(&s))
		return s
	}
	req := adopting(t, tx, "ship")
	before := state()
	report := must.Get(suspect.Find(t.Context(), tx, req))
	const want = "Not looked into, because they were locked: public.busy.\n" +
		"Not looked into, because this role may not read them, or row security hides rows: public.closed, public.hidden."
	if got := strings.Join(report.Unread, "\n"); got != want || summary(report) != "busy.ship_id" {
		t.Errorf("found %q, and:\n%s", summary(report), got)
	}
	if after := state(); after != before {
		t.Errorf("settings and locks went from %q to %q", before, after)
	}
}

func TestSamplesAreBounded(t *testing.T) {
	tx := begin(t, `CREATE TABLE ship (id serial, day integer, PRIMARY KEY (day, id));
		INSERT INTO ship (day) SELECT 1 FROM generate_series(1, 10);
		CREATE TABLE big AS SELECT n % 10 AS ship_id, repeat('x', 500) AS filler FROM generate_series(1, 20000) AS n`)
	report := must.Get(suspect.Find(t.Context(), tx, adopting(t, tx, "ship")))
	var rows int
	must.OK(t, tx.QueryRow(t.Context(), "SELECT pg_stat_get_xact_tuples_returned('big'::regclass)").Scan(&rows))
	if rows == 0 || rows > 1000 || !strings.Contains(fmt.Sprint(report.Columns), "all its 9 sampled values") {
		t.Errorf("it read %d of 20000 rows, and says %v", rows, report.Columns)
	}
}
