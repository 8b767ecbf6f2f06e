package tools

import (
	"database/sql"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
	"github.com/pgsnow/pgsnow/sqlgen"
)

// A project is a team's database and migrations folder.
type project struct {
	t      *testing.T
	tool   tool
	url    string
	dir    string
	pool   *pgxpool.Pool // the test's own
	handle *sql.DB       // the tool's, with one connection
}

// newProject returns a project whose first migration, testdata/shop.sql, is applied.
func newProject(t *testing.T, tool tool) *project {
	p := open(t, tool, pgtest.URL(t))
	must.Get(sqlgen.Save(p.dir, "shop", string(must.Get(os.ReadFile("testdata/shop.sql"))), tool.format))
	must.OK(t, tool.up(t.Context(), p))
	return p
}

// open returns a project with an empty folder.
func open(t *testing.T, tool tool, url string) *project {
	if _, err := exec.LookPath("psql"); err != nil {
		pgtest.Missing(t, err.Error())
	}
	p := &project{t: t, tool: tool, url: url, dir: filepath.Join(t.TempDir(), "migrations"), pool: pgtest.Connect(t, url)}
	must.OK(t, os.Mkdir(p.dir, 0o700))
	p.handle = must.Get(sql.Open(tool.driver, url))
	p.handle.SetMaxOpenConns(1)
	t.Cleanup(func() { must.OK(t, p.handle.Close()) })
	return p
}

// pgsnowSQL runs "pgsnow sql" and returns what it printed.
func (p *project) pgsnowSQL(args ...string) (string, error) {
	cmd := exec.CommandContext(p.t.Context(), must.Get(pgsnowProgram()), append([]string{"sql"}, args...)...)
	var stderr strings.Builder
	cmd.Env, cmd.Stderr = append(os.Environ(), "DATABASE_URL="+p.url), &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("pgsnow sql %v: %w: %s", args, err, &stderr)
	}
	return string(out), nil
}

// write saves a migration in the folder, in the tool's format.
func (p *project) write(command string) error {
	_, err := p.pgsnowSQL(append(strings.Fields(command), "--format", string(p.tool.format), "--dir", p.dir)...)
	return err
}

// files returns the paths of the folder's files, in order.
func (p *project) files() []string { return must.Get(filepath.Glob(filepath.Join(p.dir, "*.sql"))) }

// newest returns the path and the text of the folder's last file.
func (p *project) newest() (path, text string) {
	path = slices.Max(p.files())
	return path, string(must.Get(os.ReadFile(path)))
}

func (p *project) holds(condition string) bool {
	p.t.Helper()
	return pgtest.Value[bool](p.t, p.pool, "SELECT coalesce(("+condition+"), false)")
}

// session describes whatever a migration could leave on the tool's connection.
// transaction_isolation is always listed: SET TRANSACTION changes its source for
// good, though its value lasts for one transaction only.
func (p *project) session() (state string) {
	p.t.Helper()
	must.OK(p.t, p.handle.QueryRowContext(p.t.Context(), `SELECT concat_ws(' | ', pg_backend_pid(), current_user,
		(SELECT string_agg(name || '=' || setting, ' ' ORDER BY name) FROM pg_settings
			WHERE source = 'session' OR name = 'transaction_isolation'),
		(SELECT string_agg(relname, ' ') FROM pg_class WHERE relnamespace = pg_my_temp_schema()),
		(SELECT count(*) || ' advisory locks' FROM pg_locks WHERE pid = pg_backend_pid() AND locktype = 'advisory'))`).Scan(&state))
	return state
}
