package main

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
)

// benchTable is table %[1]d, which refers to table %[2]d with a foreign key and without.
const benchTable = `
	CREATE TABLE t%[1]d (id serial PRIMARY KEY, up integer REFERENCES t%[2]d, last_t%[2]d_id integer, signer_id integer, x integer, quantity integer);
	CREATE INDEX ON t%[1]d (up);
	INSERT INTO t%[1]d (up, last_t%[2]d_id, signer_id, x, quantity) SELECT 1, n, n %% 4, 1000 + n %% 200, n %% 9 FROM generate_series(1, 1200) AS n;
	CREATE VIEW v%[1]d AS SELECT a.id, b.quantity FROM t%[1]d AS a JOIN t%[2]d AS b ON b.id = a.up;
	CREATE FUNCTION f%[1]d() RETURNS trigger LANGUAGE plpgsql AS $$ DECLARE n integer := NEW.id; BEGIN RETURN NEW; END $$;
	CREATE TRIGGER f BEFORE UPDATE ON t%[1]d FOR EACH ROW EXECUTE FUNCTION f%[1]d()`

// BenchmarkPlanAll times plan --all on 300 tables and on 3,000. Each has 1,200
// rows, a foreign key, a view, a trigger and four integer columns to judge.
// A ratio of 10 means that the time is linear.
func BenchmarkPlanAll(b *testing.B) {
	timer := func(tables int) func() float64 {
		url := pgtest.URL(b)
		pool := pgtest.Connect(b, url)
		for n := range tables {
			pgtest.Exec(b, pool, fmt.Sprintf(benchTable, n, n/2))
		}
		pgtest.Exec(b, pool, "VACUUM ANALYZE")
		return func() float64 {
			var stdout, stderr strings.Builder
			start := time.Now()
			if run(b.Context(), []string{"plan", "--all", "--json", "--save", filepath.Join(b.TempDir(), "plan"), "--database-url", url}, nil, &stdout, &stderr) != 0 {
				b.Fatal(stderr.String())
			}
			seconds := time.Since(start).Seconds()
			var report planJSON
			must.OK(b, json.Unmarshal([]byte(stdout.String()), &report))
			if len(report.Rewrites) != tables || len(report.Functions) != tables || len(report.Suspects) < 3*tables || len(report.Obstacles) != tables {
				b.Fatalf("an incomplete plan: %.2000s", stdout.String())
			}
			return seconds
		}
	}
	few, many := timer(300), timer(3000)
	var ofFew, ofMany float64
	for b.Loop() {
		ofFew, ofMany = ofFew+few(), ofMany+many()
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(ofFew/float64(b.N), "s/300-tables")
	b.ReportMetric(ofMany/float64(b.N), "s/3000-tables")
	b.ReportMetric(ofMany/ofFew, "ratio")
}
