package doctor

import (
	"fmt"
	"strings"
	"testing"

	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
	"github.com/pgsnow/pgsnow/migrations"
)

func TestPartitionsThatRunOut(t *testing.T) {
	t.Parallel()
	url := pgtest.URL(t)
	owner := pgtest.Connect(t, url)
	role, roleURL := pgtest.Role(t, url)
	must.OK(t, migrations.Up(t.Context(), owner, migrations.Config{Grant: []string{role}}))
	minter := pgtest.Connect(t, roleURL)

	const minted, adder = "bigint DEFAULT pgsnow.next_id()", "CREATE FUNCTION t_add_partitions(ahead integer DEFAULT 14) RETURNS integer RETURN 0;"
	hours := func(from, to int) string {
		return fmt.Sprintf(`CREATE TABLE "t %d" PARTITION OF t FOR VALUES
			FROM (pgsnow.min_id(now() + interval '%[1]d hours')) TO (pgsnow.min_id(now() + interval '%d hours'));`, from, to)
	}
	for _, c := range []struct{ name, key, partitions, want string }{
		{"none at all", minted, "", "no partition for today's IDs"},
		{"only old ones", minted, hours(-48, -24), "no partition for today's IDs"},
		{"minted in Go", "bigint", hours(-48, -24), "no partition for today's IDs"},
		{"in the last one", minted, hours(-12, 12), "run out in 1"},
		{"a gap ahead", minted, hours(-12, 12) + hours(36, 900), "run out in 1"},
		{"a gap that the adder leaves", minted, adder + hours(-12, 12) + hours(36, 900), "Fill the gap"},
		{"one more", minted, hours(-12, 12) + hours(12, 36), ""},
		{"one more of 14", minted, adder + hours(-12, 12) + hours(12, 36), "SELECT public.t_add_partitions();"},
		{"by the hour", minted, hours(-1, 1) + hours(1, 2), ""},
		{"a year", minted, hours(-8000, 760), ""},
		{"open", minted, "CREATE TABLE rest PARTITION OF t FOR VALUES FROM (MINVALUE) TO (MAXVALUE)", ""},
		{"a default", minted, hours(-48, -24) + "CREATE TABLE rest PARTITION OF t DEFAULT", ""},
		{"a serial", "bigserial", hours(-48, -24), ""},
		{"other numbers", "bigint", "CREATE TABLE low PARTITION OF t FOR VALUES FROM (0) TO (4294967296)", ""},
	} {
		pgtest.Exec(t, owner, `DROP TABLE IF EXISTS t; DROP FUNCTION IF EXISTS t_add_partitions;
			CREATE TABLE t (id `+c.key+`) PARTITION BY RANGE (id);`+c.partitions)
		found := problems(t, minter, "pgsnow", "partitions")
		if (len(found) == 0) != (c.want == "") || !strings.Contains(fmt.Sprint(found), c.want) {
			t.Errorf("%s: got %v, want %q", c.name, found, c.want)
		}
	}
}

func TestLongTableTakesNoOtherTablesAdder(t *testing.T) {
	t.Parallel()
	owner := pgtest.Pool(t)
	must.OK(t, migrations.Up(t.Context(), owner, migrations.Config{}))
	pgtest.Exec(t, owner, "CREATE FUNCTION t_add_partitions(ahead integer DEFAULT 14) RETURNS integer RETURN 0;"+
		"CREATE TABLE "+strings.Repeat("x", 52)+" (id bigint DEFAULT pgsnow.next_id()) PARTITION BY RANGE (id)")
	if found := fmt.Sprint(problems(t, owner, "pgsnow", "partitions")); !strings.Contains(found, "Create the next partitions") {
		t.Errorf("got %s; want no function named", found)
	}
}
