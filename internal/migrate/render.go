package migrate

import (
	_ "embed"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"
	"text/template"

	"github.com/pressly/goose/v3"

	"github.com/pgsnow/pgsnow/internal/pg"
)

//go:embed frame.sql
var frameSQL string

// step is one rendered migration.
type step struct {
	version  int64
	up, down string
}

var annotation = regexp.MustCompile(`(?m)^-- \+goose .*\n`)

// Script returns the whole set as SQL for another tool to run, each half in
// one transaction. It keeps the version table as Up and Down would.
func (s Set[T]) Script() (up, down string, err error) {
	steps, err := s.render()
	if err != nil {
		return "", "", err
	}
	table := store{schema: s.Schema, name: s.VersionTable}
	ups := []string{s.frame("enter"), s.frame("create"), s.frame("expectEmpty")}
	downs := []string{s.frame("leave"), s.frame("tidy")}
	for _, st := range steps {
		ups = append(ups, st.up, table.insertSQL(st.version))
		downs = append(downs, table.deleteSQL(st.version), st.down)
	}
	ups = append(ups, s.frame("leave"))
	downs = append(downs, s.frame("expectKnown"), s.frame("enter"))
	slices.Reverse(downs)
	return strings.Join(ups, "\n"), strings.Join(downs, "\n"), nil
}

func (s Set[T]) check() error {
	if err := pg.CheckSchema(s.Schema); err != nil {
		return err
	}
	if strings.HasPrefix(s.Schema, "pg_") {
		return fmt.Errorf("%w: schema %q: PostgreSQL reserves names that start with pg_", pg.ErrInvalidConfig, s.Schema)
	}
	return nil
}

func (s Set[T]) template() *template.Template {
	return template.New("").Funcs(template.FuncMap{
		"schema":     func() string { return pg.Ident(s.Schema) },
		"schemaText": func() string { return pg.Literal(s.Schema) },
		"latest": func() (int, error) {
			names, err := fs.Glob(s.Files, "*.sql")
			return len(names), err
		},
		"ident":   pg.Ident,
		"literal": pg.Literal,
	})
}

// frame renders one of the statements in frame.sql, which surround migrations.
func (s Set[T]) frame(name string) string {
	var out strings.Builder
	if err := template.Must(s.template().Parse(frameSQL)).ExecuteTemplate(&out, name, s.VersionTable); err != nil {
		panic(err) // the template and its data are fixed
	}
	return strings.TrimSpace(out.String()) + "\n"
}

func (s Set[T]) render() ([]step, error) {
	if err := s.check(); err != nil {
		return nil, err
	}
	names, err := fs.Glob(s.Files, "*.sql")
	if err != nil {
		return nil, err
	}
	parts, err := fs.Glob(s.Files, "*/*.sql")
	if err != nil {
		return nil, err
	}
	files, err := s.template().ParseFS(s.Files, slices.Concat(names, parts)...)
	if err != nil {
		return nil, err
	}
	var steps []step
	for i, name := range names {
		version, err := goose.NumericComponent(name)
		if err != nil || version != int64(i+1) {
			return nil, fmt.Errorf("migration %s is not number %d", name, i+1)
		}
		var text strings.Builder
		if err := files.ExecuteTemplate(&text, name, s.Data); err != nil {
			return nil, err
		}
		// A checkout on Windows may have changed the line ends.
		up, down, ok := strings.Cut(strings.ReplaceAll(text.String(), "\r\n", "\n"), "\n-- +goose Down\n")
		if !ok {
			return nil, fmt.Errorf("migration %s has no Down", name)
		}
		steps = append(steps, step{version, plain(up), plain(down)})
	}
	return steps, nil
}

func plain(half string) string {
	return strings.TrimSpace(annotation.ReplaceAllString(half+"\n", "")) + "\n"
}
