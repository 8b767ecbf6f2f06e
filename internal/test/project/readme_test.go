package project

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/pgsnow/pgsnow/internal/test/must"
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

var (
	link        = regexp.MustCompile(`\]\(([^):# ]*)(?:#([^)]*))?\)`)
	code        = regexp.MustCompile("(?s)```.*?```|`[^`\n]*`") // where F[T](x) is no link
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	punctuation = regexp.MustCompile(`[^\w -]`)
)

// anchors returns the names that GitHub gives a page's headings.
func anchors(page []byte) (names []string) {
	for _, match := range heading.FindAllSubmatch(page, -1) {
		names = append(names, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(string(match[1])), ""), " ", "-"))
	}
	return names
}

func TestLinksLeadSomewhere(t *testing.T) {
	t.Parallel()
	must.OK(t, filepath.WalkDir("../../..", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".md" {
			return err
		}
		for _, match := range link.FindAllStringSubmatch(code.ReplaceAllString(string(must.Get(os.ReadFile(path))), ""), -1) {
			target := filepath.Join(filepath.Dir(path), cmp.Or(match[1], filepath.Base(path)))
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", path, err)
			} else if match[2] != "" && !slices.Contains(anchors(must.Get(os.ReadFile(target))), match[2]) {
				t.Errorf("%s: %s has no heading for #%s", path, target, match[2])
			}
		}
		return nil
	}))
}

func TestREADMEListsEveryPage(t *testing.T) {
	t.Parallel()
	readme := string(must.Get(os.ReadFile("../../../README.md")))
	for _, page := range must.Get(filepath.Glob("../../../docs/*.md")) {
		if !strings.Contains(readme, "(docs/"+filepath.Base(page)+")") {
			t.Errorf("the README does not list %s", filepath.Base(page))
		}
	}
}
