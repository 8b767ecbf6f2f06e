package tools

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
)

// A step is one kind of file, and a condition that holds once it is applied.
type step struct{ command, done string }

func isBigint(table, column string) string {
	return "SELECT atttypid = 'bigint'::regtype FROM pg_attribute WHERE attrelid = '" + table + "'::regclass AND attname = '" + column + "'"
}

// steps are applied in turn to testdata/shop.sql.
var steps = []step{
	{"install", "to_regprocedure('pgsnow.next_id()') IS NOT NULL"},
	{"keys", "to_regprocedure('pgsnow_keys.mask(text, bigint)') IS NOT NULL"},
	{"table events", "to_regclass('events') IS NOT NULL"},
	{"adopt customers --widen audits.customer_id", isBigint("sales.orders", "customer_id")},
	{"adopt sales.orders --online", isBigint("lines", "order_id")},
	{"widen audits.order_id --online", isBigint("audits", "order_id")},
	{"widen audits.order_ids", "SELECT atttypid = 'bigint[]'::regtype FROM pg_attribute WHERE attrelid = 'audits'::regclass AND attname = 'order_ids'"},
	{"adopt --all", isBigint("visits", "tag_id")},
	{"partitions visits", "SELECT relkind = 'p' FROM pg_class WHERE oid = 'visits'::regclass"},
	{"partitions logs --interval day --ahead 1", "to_regclass('logs_old') IS NOT NULL"},
}

// writeStep saves a step's file. Where the tool cannot carry the online form,
// it checks the refusal and saves the other form.
func (p *project) writeStep(s step) {
	p.t.Helper()
	command, online := strings.CutSuffix(s.command, " --online")
	if !online || p.tool.name != golangMigrateTool.name {
		must.OK(p.t, p.write(s.command))
		return
	}
	before := len(p.files())
	if err := p.write(s.command); err == nil || !strings.Contains(err.Error(), "one transaction") || len(p.files()) != before {
		p.t.Fatalf("%s: got %v, want a refusal and no file", s.command, err)
	}
	must.OK(p.t, p.write(command))
}

// applyDespiteFailures makes the newest file fail later and later, until it gets
// through. Neither a failure nor success may leave anything on the connection.
func (p *project) applyDespiteFailures(s step) {
	p.t.Helper()
	before := p.session()
	for statements := 1; ; statements *= 3 {
		pgtest.Exec(p.t, p.pool, "SELECT setval('sabotage.countdown', $1)", statements)
		err := p.tool.up(p.t.Context(), p)
		if after := p.session(); after != before {
			p.t.Fatalf("%s (%v): the connection had\n%s\nand has\n%s", s.command, err, before, after)
		}
		if err == nil && statements > 1 {
			break
		}
		if err == nil || !strings.Contains(err.Error(), "sabotage") {
			p.t.Fatalf("%s: got %.2000v, want the failure of statement %d", s.command, err, statements)
		}
	}
	pgtest.Exec(p.t, p.pool, "SELECT setval('sabotage.countdown', -1)")
	if !p.holds(s.done) {
		p.t.Fatalf("%s succeeded, but this is false: %s", s.command, s.done)
	}
}

func TestEveryToolAppliesEveryFile(t *testing.T) {
	pgtest.Full(t)
	t.Parallel()
	for _, tool := range allTools {
		t.Run(tool.name, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, tool)
			pgtest.Exec(t, p.pool, string(must.Get(os.ReadFile("testdata/sabotage.sql"))))
			const texts = `SELECT concat(obj_description('order_notes'::regclass), pg_get_viewdef('order_notes'), (SELECT min(note) FROM order_notes))`
			textsBefore := pgtest.Value[string](t, p.pool, texts)
			for _, s := range steps {
				p.writeStep(s)
				p.applyDespiteFailures(s)
			}
			if after := pgtest.Value[string](t, p.pool, texts); after != textsBefore {
				t.Errorf("the schema's texts were %q, and are %q", textsBefore, after)
			}
			if tool.down == nil {
				return
			}
			before := p.session()
			for _, s := range slices.Backward(steps) {
				if err := tool.down(t.Context(), p); err != nil || p.holds(s.done) || p.session() != before {
					t.Fatalf("undoing %s: %.2000v; the connection had\n%s\nand has\n%s", s.command, err, before, p.session())
				}
			}
		})
	}
}

func TestGooseFilesFailUnderOtherTools(t *testing.T) {
	t.Parallel()
	p := newProject(t, gooseTool)
	for _, s := range steps {
		p.writeStep(s)
		_, text := p.newest()
		// The online form fails sooner: at its first commit, if not before.
		says := "this file is for goose"
		if strings.HasSuffix(s.command, "--online") {
			says = ""
		}
		for _, other := range []tool{
			golangMigrateTool,
			ternTool,
			atlasTool,
			{name: "psql -1 -v ON_ERROR_STOP=1", driver: "pgx", up: psql("-1", "-v", "ON_ERROR_STOP=1")},
		} {
			q := open(t, other, p.url)
			must.OK(t, os.WriteFile(filepath.Join(q.dir, "1_goose.up.sql"), []byte(text), 0o600))
			if err := other.up(t.Context(), q); err == nil || !strings.Contains(err.Error(), says) || p.holds(s.done) {
				t.Errorf("%s under %s: got %.500v, want an error that says %q and no change", s.command, other.name, err, says)
			}
		}
		must.OK(t, gooseTool.up(t.Context(), p))
	}
}

// Without ON_ERROR_STOP, psql goes on after an error and exits with 0.
func TestPsqlNeverReachesAGooseFilesDown(t *testing.T) {
	t.Parallel()
	p := newProject(t, gooseTool)
	for _, s := range []step{steps[0], steps[1], {"adopt sales.orders --online", isBigint("lines", "order_id")}} {
		p.writeStep(s)
		if !strings.HasSuffix(s.command, "--online") {
			if err := psql("-1")(t.Context(), p); err == nil || !strings.Contains(err.Error(), "this file is for goose") || p.holds(s.done) {
				t.Errorf("%s under psql -1: got %v, want the file's refusal and no change", s.command, err)
			}
		}
		if err := psql()(t.Context(), p); err == nil || !strings.Contains(err.Error(), "this file is for goose") || !p.holds(s.done) {
			t.Fatalf("%s under psql: got %v, want the Up and then the file's refusal", s.command, err)
		}
	}
}

func TestInstallNeedsNoCreateOnTheDatabase(t *testing.T) {
	t.Parallel()
	for _, tool := range allTools {
		url := pgtest.URL(t)
		role, roleURL := pgtest.Role(t, url)
		pgtest.Exec(t, pgtest.Connect(t, url), "CREATE SCHEMA pgsnow AUTHORIZATION "+role+"; GRANT CREATE ON SCHEMA public TO "+role)
		p := open(t, tool, roleURL)
		must.OK(t, p.write("install"))
		if err := tool.up(t.Context(), p); err != nil || !p.holds("pgsnow.next_id() > 0 AND NOT has_database_privilege(current_database(), 'CREATE')") {
			t.Errorf("%s: %.500v", tool.name, err)
		}
	}
}
