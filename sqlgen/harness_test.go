package sqlgen_test

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"

	"github.com/pgsnow/pgsnow/internal/test/pgtest"
	"github.com/pgsnow/pgsnow/migrations"
	"github.com/pgsnow/pgsnow/sqlgen"
)

func TestMain(m *testing.M) { os.Exit(pgtest.Main(m)) }

// A database has an ID space, and belongs to a role that is no superuser.
type database struct {
	t         *testing.T
	admin     *pgxpool.Pool
	pool      *pgxpool.Pool // as the owner
	owner     string
	reader    string // a role of which the owner is a member
	readerURL string
}

func newDatabase(t *testing.T) *database {
	t.Helper()
	return newDatabaseWith(t, migrations.Config{})
}

func newDatabaseWith(t *testing.T, cfg migrations.Config) *database {
	t.Helper()
	url := pgtest.URL(t)
	owner, ownerURL := pgtest.Role(t, url)
	d := &database{t: t, admin: pgtest.Connect(t, url), pool: pgtest.Connect(t, ownerURL), owner: owner}
	d.reader, d.readerURL = pgtest.Role(t, url)
	pgtest.Exec(t, d.admin, "ALTER DATABASE "+d.admin.Config().ConnConfig.Database+" OWNER TO "+owner+"; GRANT "+d.reader+" TO "+owner)
	if err := migrations.Up(t.Context(), d.pool, cfg); err != nil {
		t.Fatal(err)
	}
	return d
}

func (d *database) exec(sql string) {
	d.t.Helper()
	pgtest.Exec(d.t, d.pool, strings.ReplaceAll(sql, "@reader", d.reader))
}

func (d *database) count(sql string) int64 {
	d.t.Helper()
	return pgtest.Value[int64](d.t, d.pool, sql)
}

// load runs a file of testdata with the given types for its key and its references.
func (d *database) load(name, key, ref string) {
	d.t.Helper()
	sql, err := os.ReadFile("testdata/" + name)
	if err != nil {
		d.t.Fatal(err)
	}
	_, body, _ := strings.Cut(string(sql), "CREATE")
	d.exec(strings.NewReplacer("@key", key, "@ref", ref).Replace("CREATE" + body))
}

func (d *database) adopt(table string, cfg sqlgen.AdoptConfig) *migration {
	d.t.Helper()
	file, err := sqlgen.Adopt(d.t.Context(), d.pool, table, cfg)
	if err != nil {
		d.t.Fatal(err)
	}
	return d.migration(file)
}

// A migration is one file, as stock goose applies it.
type migration struct {
	d       *database
	file    string
	version string
}

func (d *database) migration(file string) *migration {
	return &migration{d: d, file: file, version: "1"}
}

// run applies the file one way, on connections of its own.
func (m *migration) run(ctx context.Context, up bool) error {
	cfg := m.d.pool.Config().ConnConfig
	cfg.RuntimeParams["application_name"] = "goose"
	conn := stdlib.OpenDB(*cfg)
	defer conn.Close()
	files := fstest.MapFS{m.version + "_test.sql": {Data: []byte(m.file)}}
	provider, err := goose.NewProvider(goose.DialectPostgres, conn, files)
	if err != nil {
		return err
	}
	if up {
		_, err = provider.Up(ctx)
	} else {
		_, err = provider.Down(ctx)
	}
	return err
}

func (m *migration) up()   { m.d.t.Helper(); m.must(true) }
func (m *migration) down() { m.d.t.Helper(); m.must(false) }

func (m *migration) must(up bool) {
	m.d.t.Helper()
	if err := m.run(m.d.t.Context(), up); err != nil {
		m.d.t.Fatalf("%s\napplying the file above (up: %v): %v", m.file, up, err)
	}
}

// fails checks that applying the file fails with the given words and changes nothing.
func (m *migration) fails(up bool, words ...string) {
	m.d.t.Helper()
	before := m.d.snapshot()
	wantError(m.d.t, m.run(m.d.t.Context(), up), nil, words...)
	m.d.wantSnapshot("after the failure", before)
}

func wantError(t *testing.T, err, target error, words ...string) {
	t.Helper()
	if err == nil || (target != nil && !errors.Is(err, target)) {
		t.Fatalf("got the error %v, want one that is %v and says %q", err, target, words)
	}
	for _, word := range words {
		if !strings.Contains(err.Error(), word) {
			t.Errorf("the error does not say %q: %v", word, err)
		}
	}
}

// schema returns pg_dump's account of the user's objects, which owes nothing to
// the code under test. The lines are sorted, so the order of columns is left out.
func (d *database) schema() []string {
	d.t.Helper()
	dump := exec.CommandContext(d.t.Context(), pgtest.Tool(d.t, "pg_dump"), "--schema-only", "--exclude-schema=pgsnow",
		"--exclude-table=goose_db_version*", "--dbname="+d.admin.Config().ConnString())
	out, err := dump.CombinedOutput()
	if err != nil {
		d.t.Fatalf("pg_dump: %v\n%s", err, out)
	}
	var lines []string
	for line := range strings.Lines(strings.NewReplacer(d.owner, "owner", d.reader, "reader").Replace(string(out))) {
		if line != "\n" && line != "--\n" && !strings.HasPrefix(line, "-- Name: ") && !strings.Contains(line, "restrict ") {
			lines = append(lines, strings.TrimRight(line, ",\n"))
		}
	}
	slices.Sort(lines)
	return lines
}

// rows returns every row of every table and view of the user's.
func (d *database) rows() []string {
	d.t.Helper()
	var all []string
	for _, name := range d.strings(`SELECT oid::regclass::text FROM pg_class
		WHERE relkind IN ('r', 'p', 'v', 'm') AND relispopulated AND NOT relispartition AND relname <> 'goose_db_version'
		AND relnamespace::regnamespace::text NOT IN ('pg_catalog', 'information_schema', 'pgsnow')`) {
		for _, row := range d.strings("SELECT to_jsonb(r)::text FROM " + name + " AS r") {
			all = append(all, name+" "+row)
		}
	}
	slices.Sort(all)
	return all
}

func (d *database) strings(sql string) []string {
	d.t.Helper()
	rows, _ := d.admin.Query(d.t.Context(), sql, pgx.QueryExecModeExec)
	all, err := pgx.CollectRows(rows, pgx.RowTo[string])
	if err != nil {
		d.t.Fatalf("%s: %v", sql, err)
	}
	return all
}

func (d *database) snapshot() []string {
	d.t.Helper()
	return slices.Sorted(slices.Values(append(d.schema(), d.rows()...)))
}

func (d *database) wantSnapshot(when string, want []string) {
	d.t.Helper()
	wantSame(d.t, when, d.snapshot(), want)
}

// wantSame compares sorted lines.
func wantSame(t *testing.T, when string, got, want []string) {
	t.Helper()
	var diff []string
	for len(got)+len(want) > 0 {
		switch {
		case len(want) == 0 || (len(got) > 0 && got[0] < want[0]):
			diff, got = append(diff, "+ "+got[0]), got[1:]
		case len(got) == 0 || want[0] < got[0]:
			diff, want = append(diff, "- "+want[0]), want[1:]
		default:
			got, want = got[1:], want[1:]
		}
	}
	if len(diff) > 0 {
		t.Fatalf("%s, %d lines differ:\n%s", when, len(diff), strings.Join(diff[:min(len(diff), 30)], "\n"))
	}
}

// bothForms runs a test of adopt in place and online, in parallel.
func bothForms(t *testing.T, test func(t *testing.T, cfg sqlgen.AdoptConfig)) {
	t.Helper()
	for name, online := range map[string]bool{"in place": false, "online": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, sqlgen.AdoptConfig{Online: online})
		})
	}
}
