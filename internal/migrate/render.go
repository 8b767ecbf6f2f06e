package migrate

import (
	"cmp"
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

// Step is one rendered migration.
type Step struct {
	Version  int64
	Up, Down string
}

var annotation = regexp.MustCompile(`(?m)^-- \+goose .*\n`)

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
		"lockWait":   func() string { return cmp.Or(s.LockWait, "60s") },
		"latest":     s.latest,
		"ident":      pg.Ident,
		"literal":    pg.Literal,
	})
}

// frame renders some of the statements in frame.sql, which surround migrations.
func (s Set[T]) frame(names ...string) (statements string) {
	frames := template.Must(s.template().Parse(frameSQL))
	for _, name := range names {
		var out strings.Builder
		if err := frames.ExecuteTemplate(&out, name, s.VersionTable); err != nil {
			panic(err) // the template and its data are fixed
		}
		statements += strings.TrimSpace(out.String()) + "\n"
	}
	return statements
}

// glob lists the set's files that match a pattern.
func (s Set[T]) glob(pattern string) []string {
	names, err := fs.Glob(s.Files, pattern)
	if err != nil {
		panic(err) // the patterns are valid
	}
	return names
}

func (s Set[T]) latest() int64 { return int64(len(s.glob("*.sql"))) }

func (s Set[T]) table() string { return pg.Ident(s.Schema) + "." + pg.Ident(s.VersionTable) }

// version returns an expression for the last migration applied.
func (s Set[T]) version() string {
	if s.VersionSQL == "" {
		return "(SELECT coalesce(pg_catalog.max(version_id), 0) FROM " + s.table() + ")"
	}
	return fmt.Sprintf("coalesce((SELECT pg_catalog.max(version_id) FROM %s WHERE version_id > %d AND %s = %[2]d), %[3]s)", s.table(), s.latest(), s.VersionSQL)
}

// rendered is a set with its data filled in.
type rendered struct {
	steps []Step
	// The optional templates that the package's comment lists.
	afterInstall, beforeScript, beforeUpgradeScript, afterScript, beforeRemove, afterRemove string
}

// Steps returns the migrations, oldest first.
func (s Set[T]) Steps() ([]Step, error) {
	r, err := s.render()
	return r.steps, err
}

func (s Set[T]) render() (r rendered, err error) {
	if err := s.check(); err != nil {
		return r, err
	}
	names := s.glob("*.sql")
	files, err := s.template().ParseFS(s.Files, slices.Concat(names, s.glob("*/*.sql"))...)
	if err != nil {
		return r, err
	}
	execute := func(name string) (string, error) {
		var text strings.Builder
		err := files.ExecuteTemplate(&text, name, s.Data)
		return strings.ReplaceAll(text.String(), "\r\n", "\n"), err // a checkout on Windows may have changed the line ends
	}
	for name, dst := range map[string]*string{
		"afterInstall": &r.afterInstall, "beforeScript": &r.beforeScript,
		"beforeUpgradeScript": &r.beforeUpgradeScript, "afterScript": &r.afterScript,
		"beforeRemove": &r.beforeRemove, "afterRemove": &r.afterRemove,
	} {
		if files.Lookup(name) != nil {
			if *dst, err = execute(name); err != nil {
				return r, err
			}
		}
	}
	for i, name := range names {
		version, err := goose.NumericComponent(name)
		if err != nil || version != int64(i+1) {
			return r, fmt.Errorf("migration %s is not number %d", name, i+1)
		}
		text, err := execute(name)
		if err != nil {
			return r, err
		}
		up, down, ok := strings.Cut(text, "\n-- +goose Down\n")
		if !ok {
			return r, fmt.Errorf("migration %s has no Down", name)
		}
		r.steps = append(r.steps, Step{version, plain(up), plain(down)})
	}
	return r, nil
}

// up returns all that the transaction of a step runs.
func (r rendered) up(st Step) string {
	if st.Version == 1 {
		return st.Up + r.afterInstall
	}
	return st.Up
}

// down returns the removal of a schema at version, newest migration first.
func (r rendered) down(version int64) (script string) {
	for _, st := range r.steps[:version] {
		script = st.Down + "\n" + script
	}
	if version == 0 {
		return ""
	}
	return r.beforeRemove + script + r.afterRemove
}

func plain(half string) string {
	return strings.TrimSpace(annotation.ReplaceAllString(half+"\n", "")) + "\n"
}
