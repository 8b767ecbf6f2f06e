package suspect_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/pgsnow/pgsnow/internal/adopt/suspect"
	"github.com/pgsnow/pgsnow/internal/test/must"
)

func TestHolders(t *testing.T) {
	tx := begin(t, `CREATE TABLE ship (id bigint PRIMARY KEY, tons bigint); INSERT INTO ship VALUES (1::bigint << 40);
		CREATE TABLE call (vessel bigint REFERENCES ship, ship_id bigint, days integer);
		CREATE VIEW calls AS SELECT vessel AS v, days FROM call`)
	var got []string
	for c, key := range must.Get(suspect.Holders(t.Context(), tx)) {
		var name string
		must.OK(t, tx.QueryRow(t.Context(), "SELECT attname FROM pg_attribute WHERE attrelid = $1 AND attnum = $2", c.Table, c.Number).Scan(&name))
		got = append(got, name+"="+key)
	}
	if slices.Sort(got); strings.ReplaceAll(strings.Join(got, " "), "=public.ship.id", "") != "id ship_id v vessel" {
		t.Errorf("got %q", got)
	}
}

// Once the keys have moved, a quantity whose values are all old keys must not raise an alarm.
func TestValuesAloneCountForLessAfterAdoption(t *testing.T) {
	tx := begin(t, `CREATE TABLE ship (id bigint PRIMARY KEY); INSERT INTO ship SELECT generate_series(1, 6000) UNION SELECT 1::bigint << 40;
		CREATE TABLE t AS SELECT 1000 + n * 13 AS price, n * 19 AS signer_id FROM generate_series(1, 300) AS n`)
	if got := summary(must.Get(suspect.Find(t.Context(), tx, suspect.Request{Adopted: true}))); got != "t.price? t.signer_id" {
		t.Errorf("found %q", got)
	}
}
