// Package project tests the repository as a whole: its imports and its README.
package project

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/pgsnow/pgsnow/"

func goTool(t *testing.T, env []string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "go", args...)
	cmd.Dir, cmd.Env, cmd.Stderr = "../../..", append(os.Environ(), env...), os.Stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("go %s: %v", strings.Join(args, " "), err)
	}
	return string(out)
}

// Imports run one way. Each public package may reach, directly or not, snowflake
// and the public packages and heavy libraries that are listed for it.
func TestImportsRunOneWay(t *testing.T) {
	t.Parallel()
	const pgx, goose, cobra, redis = "github.com/jackc/pgx", "github.com/pressly/goose", "github.com/spf13/cobra", "github.com/redis"
	const containers, otel = "github.com/testcontainers", "go.opentelemetry.io"
	allowed := map[string][]string{
		"github.com/pgsnow/pgsnow": {},
		"scope":                    {},
		"snowflake":                {pgx},
		"db":                       {pgx},
		"migrations":               {pgx, goose, "db"},
		"idprovider":               {pgx, "db"},
		"idprovider/otelmetrics":   {pgx, otel, "db", "idprovider"},
		"sqlgen":                   {pgx, goose, "db", "migrations"},
		"rolling":                  {pgx, "scope"},
		"rolling/buffer":           {pgx, "scope", "rolling"},
		"rolling/memstore":         {pgx, "scope", "rolling"},
		"rolling/influxstore":      {pgx, "scope", "rolling"},
		"rolling/redisstore":       {pgx, redis, "scope", "rolling"},
		"rolling/pgstore":          {pgx, goose, "scope", "rolling"},
		"pgsnowtest":               {pgx, goose, containers, otel, "db", "migrations", "idprovider"},
		"cmd/pgsnow":               {pgx, goose, cobra, "db", "migrations", "idprovider", "sqlgen", "scope", "rolling", "rolling/memstore"},
	}
	for line := range strings.Lines(goTool(t, nil, "list", "-f", `{{if .GoFiles}}{{.ImportPath}} {{join .Deps " "}}{{end}}`, "./...")) {
		paths := strings.Fields(line)
		name := strings.TrimPrefix(paths[0], module)
		if strings.Contains(name, "internal/") {
			continue
		}
		may, listed := allowed[name]
		if !listed {
			t.Errorf("%s is public, and not in this table", name)
		}
		for _, dep := range paths[1:] {
			own, isOwn := strings.CutPrefix(dep, module)
			foreign := strings.Contains(strings.Split(dep, "/")[0], ".")
			bad := name == "scope" && foreign ||
				name == "snowflake" && dep == pgx+"/v5/pgconn" ||
				isOwn && own != "snowflake" && !strings.Contains(own, "internal/") && !slices.Contains(may, own)
			for _, heavy := range []string{pgx, goose, cobra, redis, containers, otel} {
				bad = bad || strings.HasPrefix(dep, heavy) && !slices.Contains(may, heavy)
			}
			if bad {
				t.Errorf("%s reaches %s", name, dep)
			}
		}
	}
}

func TestRootModuleHasNoReplace(t *testing.T) {
	t.Parallel()
	if replaced := goTool(t, nil, "mod", "edit", "-print"); strings.Contains(replaced, "=>") {
		t.Error("go install refuses a module with a replace directive")
	}
}

// The product's internal packages lie below the public ones that they serve: they know
// the key types and package db, and nothing of the test harness.
func TestInternalPackagesLieBelow(t *testing.T) {
	t.Parallel()
	for line := range strings.Lines(goTool(t, nil, "list", "-f", `{{.ImportPath}} {{join .Deps " "}}`, "./...")) {
		paths := strings.Fields(strings.ReplaceAll(line, module, "./"))
		name := paths[0]
		if strings.HasPrefix(name, "./internal/test/") || strings.HasSuffix(name, "/storetest") {
			continue
		}
		for _, dep := range paths[1:] {
			public := strings.HasPrefix(dep, "./") && !strings.Contains(dep, "/internal/")
			if strings.HasPrefix(dep, "./internal/test/") || strings.HasPrefix(name, "./internal/") && public && dep != "./snowflake" && dep != "./db" {
				t.Errorf("%s reaches %s", name, dep)
			}
		}
	}
}

// The lease engine knows no database, so that the simulation can run all of it.
func TestLeaseKnowsNoDatabase(t *testing.T) {
	t.Parallel()
	for _, dep := range strings.Fields(goTool(t, nil, "list", "-deps", "./internal/lease")) {
		if dep == module+"db" || strings.HasSuffix(dep, "/pgconn") || strings.HasSuffix(dep, "/pgerrcode") {
			t.Errorf("internal/lease reaches %s", dep)
		}
	}
}
