package tools

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
	"github.com/pgsnow/pgsnow/internal/test/released"
)

const sqlcEntry = `
  - engine: postgresql
    schema: [pgsnow.sql, %[1]s]
    queries: queries.sql
    gen: {go: {package: store, out: %[1]s-store, sql_package: pgx/v5}}`

// wantModels are all of the shop's models, after every step.
const wantModels = `
Audit { CustomerID int64 OrderID pgtype.Int8 OrderIds []int64 }
Customer { ID int64 Name string }
CustomerName { ID int64 Name string }
Event { ID int64 }
Line { OrderID int64 GiftFor pgtype.Int8 Item string }
Log { ID int64 }
OrderNote { ID int64 Note string }
SalesOrder { ID int64 CustomerID int64 Note string }
Tag { ID int64 }
Visit { ID int64 TagID pgtype.Int8 }
VisitTag { ID int64 TagID pgtype.Int8 }`

var (
	goComment = regexp.MustCompile(`(?m)^\s*//.*`)
	goStruct  = regexp.MustCompile(`type (\w+) struct (\{.*?\})`)
)

// generated returns a file of sqlc's on one line, without comments.
func generated(t *testing.T, path ...string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(path...))
	must.OK(t, err)
	return strings.Join(strings.Fields(goComment.ReplaceAllString(string(text), "")), " ")
}

// runSqlc generates FOLDER-store from each folder in root, with the declarations.
func (p *project) runSqlc(root string, folders ...string) {
	p.t.Helper()
	config := "version: \"2\"\nsql:"
	for _, folder := range folders {
		config += fmt.Sprintf(sqlcEntry, folder)
	}
	for name, text := range map[string]string{
		"sqlc.yaml":   config,
		"pgsnow.sql":  must.Get(p.pgsnowSQL("declarations")),
		"queries.sql": string(must.Get(os.ReadFile("testdata/queries.sql"))),
	} {
		must.OK(p.t, os.WriteFile(filepath.Join(root, name), []byte(text), 0o600))
	}
	cmd := exec.CommandContext(p.t.Context(), must.Get(sqlcProgram()), "generate")
	cmd.Dir = root
	if out, err := cmd.CombinedOutput(); err != nil {
		p.t.Fatalf("sqlc: %v\n%s", err, out)
	}
}

// wantGenerated checks the models and the types of the functions.
func wantGenerated(t *testing.T, root, folder, wantModels string) {
	t.Helper()
	var models string
	for _, match := range goStruct.FindAllStringSubmatch(generated(t, root, folder+"-store", "models.go"), -1) {
		models += "\n" + match[1] + " " + match[2]
	}
	if models != wantModels {
		t.Errorf("%s: the models are%s\nwant%s", folder, models, wantModels)
	}
	queries := generated(t, root, folder+"-store", "queries.sql.go")
	for _, want := range []string{
		"DecodeRow struct { Minted pgtype.Timestamptz Worker int32 Code string }",
		"Since(ctx context.Context, t pgtype.Timestamptz) ([]int64, error)",
		"KeyOf(ctx context.Context, id int64) (string, error)",
		"ByKey(ctx context.Context, key string) (int64, error)",
		"Mint(ctx context.Context) (int64, error)",
	} {
		if !strings.Contains(queries, want) {
			t.Errorf("%s: %q is missing from\n%s", folder, want, queries)
		}
	}
}

func TestSqlcReadsEveryFormat(t *testing.T) {
	pgtest.Full(t)
	t.Parallel()
	root := t.TempDir()
	var p *project
	var folders []string
	for _, tool := range []tool{gooseTool, golangMigrateTool, ternTool, psqlTool} {
		p = newProject(t, tool)
		for _, s := range steps {
			p.writeStep(s)
			must.OK(t, tool.up(t.Context(), p))
		}
		folders = append(folders, string(tool.format))
		must.OK(t, os.CopyFS(filepath.Join(root, string(tool.format)), os.DirFS(p.dir)))
	}

	// A team that began with a release's file upgrades. As the docs say, it hides that of v0.1 from sqlc.
	var upgraded []string
	for _, release := range released.All {
		p = open(t, gooseTool, pgtest.URL(t))
		file := must.Get(release.Run(t, p.url, "sql", "install"))
		if release == released.First {
			file = "-- migrate:down\n" + file
		}
		must.OK(t, os.WriteFile(filepath.Join(p.dir, "00001_pgsnow.sql"), []byte(file), 0o600))
		must.OK(t, errors.Join(p.write("table events"), p.write(fmt.Sprint("install --from ", release.Schema)), gooseTool.up(t.Context(), p)))
		upgraded = append(upgraded, fmt.Sprint("upgraded", release.Schema))
		must.OK(t, os.CopyFS(filepath.Join(root, upgraded[len(upgraded)-1]), os.DirFS(p.dir)))
	}

	p.runSqlc(root, append(folders, upgraded...)...)
	for _, folder := range upgraded {
		wantGenerated(t, root, folder, "\nEvent { ID int64 }")
	}
	for _, folder := range folders {
		wantGenerated(t, root, folder, wantModels)
	}
}
