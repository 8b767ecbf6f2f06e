// Package sqlfile renders migration files from templates, in goose's format.
//
// The user's text reaches a file in three ways only: as a sqltext.SQL, which escapes
// itself when printed, through "literal" or "text", or through "comment", "item" or
// "command". So outside comments no line break, "--" or dollar quote is the user's,
// goose's parser acts only on what the templates wrote, and no file holds a character
// that a terminal would obey.
package sqlfile

import (
	"fmt"
	"io/fs"
	"strings"
	"text/template"
	"time"
	"unicode"

	"github.com/pgsnow/pgsnow/internal/sqltext"
)

// Render executes one of the files templates/*.sql, each of which may use the others' definitions.
func Render[T any](templates fs.FS, name string, data T) (string, error) {
	t := template.New("")
	t.Funcs(template.FuncMap{
		"literal":  sqltext.Literal[sqltext.SQL],
		"text":     sqltext.Literal[string],
		"comment":  func(text string) string { return comment("", text) },
		"command":  func(text string) string { return "--     " + defuse(text) },
		"item":     func(text string) string { return comment("  - ", text) },
		"indent":   indent,
		"trim":     strings.TrimSpace,
		"duration": durationLiteral,
		"time":     func(t time.Time) string { return sqltext.Literal(t.UTC().Format("2006-01-02 15:04:05.999Z07")) },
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

func durationLiteral(d time.Duration) string {
	if d%time.Second == 0 {
		return fmt.Sprintf("'%ds'", d/time.Second)
	}
	return fmt.Sprintf("'%dms'", d.Milliseconds())
}

// defuse makes text fit for one comment line, where goose looks for annotations.
func defuse(text string) string {
	return sqltext.Visible(strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) {
			return ' '
		}
		return r
	}, strings.ReplaceAll(text, "+goose", "+ goose")))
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
