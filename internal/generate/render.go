package generate

import (
	"embed"
	"fmt"
	"strings"
	"text/template"
	"time"
	"unicode"

	"github.com/pgsnow/pgsnow/internal/generate/catalog"
	"github.com/pgsnow/pgsnow/internal/pg"
)

// The user's text reaches a file in three ways only: as a catalog.SQL, which
// escapes itself when printed, through literal, or through defuse. So outside
// comments no line break, "--" or dollar quote is the user's, and goose's parser
// acts only on what the templates wrote.
//
//go:embed templates/*.sql
var templates embed.FS

// render executes one of the templates.
func render(name string, data any) (string, error) {
	t := template.New("")
	t.Funcs(template.FuncMap{
		"literal":  literal[catalog.SQL],
		"text":     literal[string],
		"comment":  func(text string) string { return comment("", text) },
		"command":  func(text string) string { return "--     " + defuse(text) },
		"item":     func(text string) string { return comment("  - ", text) },
		"indent":   indent,
		"trim":     strings.TrimSpace,
		"names":    names,
		"duration": durationLiteral,
		"time":     func(t time.Time) string { return literal(t.UTC().Format("2006-01-02 15:04:05.999Z07")) },
		"include": func(name string, data any) (string, error) {
			var out strings.Builder
			err := t.ExecuteTemplate(&out, name, data)
			return strings.TrimSpace(out.String()), err
		},
	})
	if _, err := t.ParseFS(templates, "templates/*.sql"); err != nil {
		return "", err
	}
	var out strings.Builder
	if err := t.ExecuteTemplate(&out, name, data); err != nil {
		return "", err
	}
	return GuardDown(unixLines(strings.TrimSpace(out.String())) + "\n"), nil
}

// literal returns text as a string constant.
func literal[T ~string](text T) string { return catalog.SQL(pg.Literal(string(text))).String() }

func durationLiteral(d time.Duration) string {
	if d%time.Second == 0 {
		return fmt.Sprintf("'%ds'", d/time.Second)
	}
	return fmt.Sprintf("'%dms'", d.Milliseconds())
}

// defuse makes text fit for one comment line, where goose looks for annotations.
func defuse(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, strings.ReplaceAll(text, "+goose", "+ goose"))
}

// comment wraps text into comment lines, the first of which starts with lead.
func comment(lead, text string) string {
	const width = 100
	text = defuse(text)
	var lines []string
	line := "-- " + lead
	for i, word := range strings.Fields(text) {
		if i > 0 && len(line)+len(word) > width {
			lines = append(lines, strings.TrimRight(line, " "))
			line = "-- " + strings.Repeat(" ", len(lead))
		}
		line += word + " "
	}
	return strings.Join(append(lines, strings.TrimRight(line, " ")), "\n")
}

// indent moves every line of text to the right.
func indent(spaces int, text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		if line != "" {
			lines[i] = strings.Repeat(" ", spaces) + line
		}
	}
	return strings.Join(lines, "\n")
}

// names lists tables, with commas.
func names(tables []*catalog.Relation) string {
	return join(tables, func(t *catalog.Relation) string { return t.Name.String() })
}

func join[T any](items []T, text func(T) string) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = text(item)
	}
	return strings.Join(texts, ", ")
}

// A script is a run of statements without their semicolons.
type script []string

func (s *script) addf(format string, args ...any) { *s = append(*s, fmt.Sprintf(format, args...)) }

func (s *script) add(statements ...catalog.SQL) {
	for _, statement := range statements {
		*s = append(*s, statement.String())
	}
}

// String returns the statements, each with a semicolon and on its own lines.
func (s script) String() string { return strings.Join(s, ";\n") + ";" }
