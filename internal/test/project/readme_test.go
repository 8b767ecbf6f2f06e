package project

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/pgsnow/pgsnow/internal/test/pgtest"
)

func TestMain(m *testing.M) { os.Exit(pgtest.Main(m)) }

const program = `package main

import (
	"context"
	"log"
	"os"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/pgsnow/pgsnow/idprovider"
	"github.com/pgsnow/pgsnow/migrations"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func main() {
	ctx := context.Background()
	pool, poolErr := pgxpool.New(ctx, os.Getenv("DATABASE_URL"))
	check(poolErr)
	%s
}
`

func TestFiveLinesOfTheREADMERun(t *testing.T) {
	t.Parallel()
	readme, err := os.ReadFile("../../../README.md")
	if err != nil {
		t.Fatal(err)
	}
	_, block, _ := strings.Cut(string(readme), "```go\n")
	block, _, _ = strings.Cut(block, "```")
	if n := strings.Count(block, "\n"); n != 5 {
		t.Fatalf("the first Go block has %d lines", n)
	}
	source := filepath.Join(t.TempDir(), "main.go")
	if err := os.WriteFile(source, fmt.Appendf(nil, program, strings.ReplaceAll(block, "\n", "\ncheck(err)\n")), 0o644); err != nil {
		t.Fatal(err)
	}
	url := pgtest.URL(t)
	pool := pgtest.Connect(t, url)
	pgtest.Exec(t, pool, "CREATE TABLE orders (id bigint PRIMARY KEY)")
	goTool(t, []string{"DATABASE_URL=" + url}, "run", source)
	if n := pgtest.Value[int](t, pool, "SELECT count(*) FROM orders WHERE pgsnow.id_time(id) > now() - interval '10 minutes'"); n != 1 {
		t.Errorf("%d rows with a fresh key, want 1", n)
	}
}

func TestLinksLeadSomewhere(t *testing.T) {
	t.Parallel()
	link := regexp.MustCompile(`\]\(([^):#]+)(#[^)]*)?\)`)
	err := filepath.WalkDir("../../..", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".md" {
			return err
		}
		text, err := os.ReadFile(path)
		for _, match := range link.FindAllSubmatch(text, -1) {
			if _, err := os.Stat(filepath.Join(filepath.Dir(path), string(match[1]))); err != nil {
				t.Errorf("%s: %v", path, err)
			}
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}
