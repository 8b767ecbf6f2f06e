package adopt

import (
	"embed"
	"fmt"
	"strings"

	"github.com/pgsnow/pgsnow/internal/adopt/catalog"
	"github.com/pgsnow/pgsnow/internal/sqltext"
)

//go:embed templates/*.sql
var templates embed.FS

// literal returns text as a string constant.
func literal[T ~string](text T) string { return sqltext.Literal(text) }

// tables print as their names, with commas.
type tables []*catalog.Relation

func (ts tables) String() string {
	return join(ts, func(t *catalog.Relation) string { return t.Name.String() })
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
