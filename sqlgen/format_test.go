package sqlgen_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pgsnow/pgsnow/db"
	"github.com/pgsnow/pgsnow/internal/test/must"
	"github.com/pgsnow/pgsnow/internal/test/pgtest"
	"github.com/pgsnow/pgsnow/sqlgen"
)

// The module internal/test/tools gives every format to its real tool.

const (
	smallMigration = `-- About it.

-- +goose Up
-- +goose StatementBegin
SELECT '{{1}}';
-- +goose StatementEnd

-- +goose Down
SELECT 2;
`
	noTransaction = "-- +goose NO TRANSACTION\n"
)

func TestConvert(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		format    sqlgen.Format
		migration string
		want      []sqlgen.File
	}{
		{"", smallMigration, []sqlgen.File{{Suffix: ".sql", Text: smallMigration}}},
		{sqlgen.GolangMigrate, smallMigration, []sqlgen.File{{Suffix: ".up.sql", Text: "-- About it.\n\nSELECT '{{1}}';\n"}, {Suffix: ".down.sql", Text: "SELECT 2;\n"}}},
		{sqlgen.Tern, strings.ReplaceAll(smallMigration, "\n", "\r\n"), []sqlgen.File{
			{Suffix: ".sql", Text: "-- About it.\n\nSELECT '{{`{{`}}1}}';\n\n---- create above / drop below ----\n\nSELECT 2;\n"},
		}},
		{sqlgen.Plain, smallMigration, []sqlgen.File{
			{Suffix: ".sql", Text: "-- Apply this file in one transaction: psql -1 -v ON_ERROR_STOP=1 -f FILE\n\n-- About it.\n\nSELECT '{{1}}';\n"},
		}},
	} {
		if got, err := sqlgen.Convert(c.migration, c.format); err != nil || !slices.Equal(got, c.want) {
			t.Errorf("%q: got %q, %v, want %q", c.format, got, err, c.want)
		}
	}
}

func TestConvertRefuses(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		format    sqlgen.Format
		migration string
		want      error
		says      string
	}{
		{"dbmate", smallMigration, db.ErrInvalidConfig, "golang-migrate, tern or plain"},
		{sqlgen.Plain, "SELECT 1;", db.ErrInvalidConfig, "+goose Up"},
		{sqlgen.GolangMigrate, noTransaction + smallMigration, sqlgen.ErrUnsupported, "one transaction"},
		{sqlgen.Tern, "-- \uFFFD\n" + noTransaction + smallMigration, sqlgen.ErrUnsupported, "U+FFFD"},
	} {
		if _, err := sqlgen.Convert(c.migration, c.format); !errors.Is(err, c.want) || !strings.Contains(err.Error(), c.says) {
			t.Errorf("%s: got %v, want %q that says %q", c.format, err, c.want, c.says)
		}
	}
}

func TestGooseFileRunWholeFails(t *testing.T) {
	t.Parallel()
	pool := pgtest.Connect(t, pgtest.URL(t))
	pgtest.Exec(t, pool, "CREATE SCHEMA pgsnow; CREATE FUNCTION pgsnow.next_id() RETURNS bigint RETURN 1")
	file, err := sqlgen.Table("orders", sqlgen.TableConfig{})
	must.OK(t, err)
	if _, err := pool.Exec(t.Context(), file); err == nil || !strings.Contains(err.Error(), "this file is for goose") {
		t.Fatalf("got %v, want the file's refusal", err)
	}
	files, err := sqlgen.Convert(file, sqlgen.GolangMigrate)
	must.OK(t, err)
	pgtest.Exec(t, pool, files[0].Text)
	pgtest.Exec(t, pool, "INSERT INTO orders DEFAULT VALUES")
	pgtest.Exec(t, pool, files[1].Text)
}

func folderWith(t *testing.T, names string) string {
	dir := t.TempDir()
	for name := range strings.FieldsSeq(names) {
		must.OK(t, os.WriteFile(filepath.Join(dir, name), nil, 0o600))
	}
	return dir
}

func TestSaveTakesTheNextNumber(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		format     sqlgen.Format
		have, want string
	}{
		{"", "", "00001_adopt_sales_order_lines.sql"},
		{sqlgen.Goose, "00001_a.sql 00002_b.go 00009_b_test.go 77_notes.txt embed.go", "00003_adopt_sales_order_lines.sql"},
		{sqlgen.Goose, "9_a.sql 10_b.sql", "11_adopt_sales_order_lines.sql"},
		{sqlgen.Goose, "00001_a.sql 29991231235959_b.sql", "30000101000000_adopt_sales_order_lines.sql"},
		{sqlgen.Tern, "tern.conf", "001_adopt_sales_order_lines.sql"},
		{sqlgen.GolangMigrate, "0007_a.up.sql 0007_a.down.sql", "0008_adopt_sales_order_lines.up.sql 0008_adopt_sales_order_lines.down.sql"},
		{sqlgen.Plain, "V1__a.sql V2.1__b.sql R__views.sql", "V3__adopt_sales_order_lines.sql"},
	} {
		dir := folderWith(t, c.have)
		paths, err := sqlgen.Save(dir, `adopt ../sales."Order Lines"`, smallMigration, c.format)
		must.OK(t, err)
		files, err := sqlgen.Convert(smallMigration, c.format)
		must.OK(t, err)
		for i, name := range strings.Fields(c.want) {
			text, err := os.ReadFile(filepath.Join(dir, name))
			if err != nil || string(text) != files[i].Text || paths[i] != filepath.Join(dir, name) {
				t.Errorf("after %q: got %q, want %s with the migration (%v)", c.have, paths, name, err)
			}
		}
	}
}

func TestSaveAmongTimestampsTakesTheTime(t *testing.T) {
	t.Parallel()
	before := time.Now().Truncate(time.Second)
	paths, err := sqlgen.Save(folderWith(t, "20200102150405_a.sql"), "b", smallMigration, sqlgen.Goose)
	must.OK(t, err)
	if at, err := time.Parse("20060102150405", strings.TrimSuffix(filepath.Base(paths[0]), "_b.sql")); err != nil || at.Before(before) || at.After(time.Now()) {
		t.Errorf("got %s, want the present time", paths[0])
	}
}

func TestSaveRefusesAndWritesNothing(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		format     sqlgen.Format
		have, says string
	}{
		{sqlgen.Goose, "1_a.up.sql", "named for golang-migrate"},
		{sqlgen.GolangMigrate, "1_a.sql", "not named for golang-migrate"},
		{sqlgen.Tern, "V1__a.sql", "Flyway"},
		{sqlgen.Goose, "99999999999999999999_a.sql", "too high"},
	} {
		dir := folderWith(t, c.have)
		_, err := sqlgen.Save(dir, "b", smallMigration, c.format)
		if left, _ := os.ReadDir(dir); !errors.Is(err, db.ErrInvalidConfig) || !strings.Contains(err.Error(), c.says) || len(left) != 1 {
			t.Errorf("%s after %s: got %v and %d files, want an error that says %q", c.format, c.have, err, len(left), c.says)
		}
	}

	dir := t.TempDir()
	must.OK(t, os.Mkdir(filepath.Join(dir, "000001_b.down.sql"), 0o700))
	_, err := sqlgen.Save(dir, "b", smallMigration, sqlgen.GolangMigrate)
	if left, _ := os.ReadDir(dir); err == nil || len(left) != 1 {
		t.Errorf("where the down file cannot be written: got %v and %v, want an error and no up file", err, left)
	}
}
