package sqltext

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/pgsnow/pgsnow/internal/pg"
)

// SQL is a name, an expression or a statement as PostgreSQL prints one: with no
// comments and no dollar quotes.
type SQL string

// String returns s as a migration must hold it. The meaning stays the same, but
// inside quotes it escapes whatever goose, a dollar quote or a terminal could act on.
func (s SQL) String() string {
	if !strings.ContainsAny(string(s), `'"`) {
		return string(s)
	}
	var out strings.Builder
	for p := range Scan(string(s)) {
		switch first := p.Text[0]; {
		case first != '"' && p.Kind != String, first == '$', !hazardous(p.Text):
			out.WriteString(p.Text)
		case first == '"':
			out.WriteString("U&" + spellOut(nameEscapes.Replace(p.Text), `\%04X`, `\+%06X`))
		case first == '\'':
			p.Text = "E" + strings.ReplaceAll(p.Text, `\`, `\\`)
			fallthrough
		default:
			out.WriteString(spellOut(literalEscapes.Replace(p.Text), `\u%04X`, `\U%08X`))
		}
	}
	return out.String()
}

// hazardous reports whether quoted text needs escapes. goose reads lines without
// regard to quotes, so a line break or "--" there can end a statement early, hide
// its end or pass for an annotation. The dollar quotes are those that the templates use.
func hazardous(text string) bool {
	for _, hazard := range []string{"--", "$$", "$sql$", "$query$"} {
		if strings.Contains(text, hazard) {
			return true
		}
	}
	return strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsGraphic(r) })
}

var (
	literalEscapes = strings.NewReplacer("\n", `\n`, "\r", `\r`, "\t", `\t`, "--", `\x2d\x2d`, "$", `\x24`)
	nameEscapes    = strings.NewReplacer("--", `\002D\002D`, "$", `\0024`, `\`, `\\`)
)

// spellOut replaces each character that a terminal would obey or hide by its
// number, in the short format if that has 16 bits and else in the long one.
func spellOut(text, short, long string) string {
	var out strings.Builder
	written := 0
	for i, r := range text {
		if unicode.IsGraphic(r) {
			continue
		}
		format := short
		if r > 0xFFFF {
			format = long
		}
		out.WriteString(text[written:i])
		fmt.Fprintf(&out, format, r)
		written = i + len(string(r))
	}
	return out.String() + text[written:]
}

// Visible returns prose with a number in place of each character that a terminal would obey or hide.
func Visible(text string) string { return spellOut(text, `\u%04x`, `\U%08x`) }

// Literal returns text as a string constant, escaped as [SQL.String] does.
func Literal[T ~string](text T) string { return SQL(pg.Literal(string(text))).String() }

// Pieces returns the texts that [Scan] cuts s into.
func (s SQL) Pieces() []string {
	var texts []string
	for p := range Scan(string(s)) {
		texts = append(texts, p.Text)
	}
	return texts
}
