package tools

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	atlas "ariga.io/atlas/sql/migrate"
	atlaspg "ariga.io/atlas/sql/postgres"
	"github.com/golang-migrate/migrate/v4"
	"github.com/golang-migrate/migrate/v4/database/postgres"
	_ "github.com/golang-migrate/migrate/v4/source/file"
	"github.com/jackc/pgx/v5/stdlib"
	tern "github.com/jackc/tern/v2/migrate"
	"github.com/pressly/goose/v3"

	"github.com/pgsnow/pgsnow/internal/test/pgtest"
	"github.com/pgsnow/pgsnow/sqlgen"
)

func TestMain(m *testing.M) {
	goose.SetLogger(goose.NopLogger())
	os.Exit(pgtest.Main(m))
}

// A tool applies the newest migration of a project's folder, or undoes the
// last one that it applied.
type tool struct {
	name     string
	format   sqlgen.Format
	driver   string // of database/sql
	up, down func(context.Context, *project) error
}

var (
	// goose.Up, unlike a goose.Provider, runs on the application's pool.
	gooseTool = tool{
		name: "goose", format: sqlgen.Goose, driver: "pgx",
		up:   func(ctx context.Context, p *project) error { return goose.UpContext(ctx, p.handle, p.dir) },
		down: func(ctx context.Context, p *project) error { return goose.DownContext(ctx, p.handle, p.dir) },
	}
	golangMigrateTool = tool{name: "golang-migrate", format: sqlgen.GolangMigrate, driver: "postgres", up: golangMigrate(1), down: golangMigrate(-1)}
	ternTool          = tool{name: "tern", format: sqlgen.Tern, driver: "pgx", up: ternStep(1), down: ternStep(-1)}
	psqlTool          = tool{name: "psql", format: sqlgen.Plain, driver: "pgx", up: psqlAsTheFileSays}
	atlasTool         = tool{name: "atlas", format: sqlgen.Plain, driver: "postgres", up: atlasApply}

	allTools = []tool{gooseTool, golangMigrateTool, ternTool, psqlTool, atlasTool}
)

func golangMigrate(steps int) func(context.Context, *project) error {
	return func(ctx context.Context, p *project) error {
		conn, err := p.handle.Conn(ctx)
		if err != nil {
			return err
		}
		defer conn.Close()
		driver, err := postgres.WithConnection(ctx, conn, &postgres.Config{})
		if err != nil {
			return err
		}
		m, err := migrate.NewWithDatabaseInstance("file://"+p.dir, "postgres", driver)
		if err != nil {
			return err
		}
		version, _, err := driver.Version()
		if err != nil {
			return err
		}
		if err := m.Steps(steps); err != nil {
			return errors.Join(err, m.Force(version)) // as its user must after a failure
		}
		return nil
	}
}

func ternStep(steps int32) func(context.Context, *project) error {
	return func(ctx context.Context, p *project) error {
		conn, err := p.handle.Conn(ctx)
		if err != nil {
			return err
		}
		defer conn.Close()
		return conn.Raw(func(raw any) error {
			m, err := tern.NewMigrator(ctx, raw.(*stdlib.Conn).Conn(), "public.schema_version")
			if err != nil {
				return err
			}
			if err := m.LoadMigrations(os.DirFS(p.dir)); err != nil {
				return err
			}
			version, err := m.GetCurrentVersion(ctx)
			if err != nil {
				return err
			}
			return m.MigrateTo(ctx, version+steps)
		})
	}
}

// psqlAsTheFileSays runs the command in the comment at the top of a plain file.
func psqlAsTheFileSays(ctx context.Context, p *project) error {
	_, text := p.newest()
	_, flags, _ := strings.Cut(text, ": psql ")
	flags, _, _ = strings.Cut(flags, " -f FILE")
	return psql(strings.Fields(flags)...)(ctx, p)
}

func psql(flags ...string) func(context.Context, *project) error {
	return func(ctx context.Context, p *project) error {
		path, _ := p.newest()
		cmd := exec.CommandContext(ctx, "psql", slices.Concat(flags, []string{"-X", "-q", "-f", path, p.url})...)
		if out, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("%w: %s", err, out)
		}
		return nil
	}
}

// atlasApply splits a file and reads its directive with Atlas's library. Atlas's
// command, which is no part of that, then runs the statements as this does.
func atlasApply(ctx context.Context, p *project) error {
	path, text := p.newest()
	file := atlas.NewLocalFile(filepath.Base(path), []byte(text))
	statements, err := atlas.FileStmts(new(atlaspg.Driver), file)
	if err != nil {
		return err
	}
	run := func(exec func(context.Context, string, ...any) (sql.Result, error)) error {
		for _, statement := range statements {
			if _, err := exec(ctx, statement); err != nil {
				return err
			}
		}
		return nil
	}
	if slices.Contains(file.Directive("txmode"), "none") {
		return run(p.handle.ExecContext)
	}
	tx, err := p.handle.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	if err := run(tx.ExecContext); err != nil {
		return errors.Join(err, tx.Rollback())
	}
	return tx.Commit()
}

// The programs that go.mod names as tools. Each is built once.
var (
	pgsnowProgram = program("pgsnow")
	sqlcProgram   = program("sqlc")
)

func program(name string) func() (string, error) {
	return sync.OnceValues(func() (string, error) {
		cmd := exec.CommandContext(context.Background(), "go", "tool", "-n", name)
		cmd.Stderr = os.Stderr
		path, err := cmd.Output()
		return strings.TrimSpace(string(path)), err
	})
}
