package sqltext_test

import (
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/pgsnow/pgsnow/internal/sqltext"
)

func TestScan(t *testing.T) {
	source := `a."B""c"::int4>=$1 'it''s' E'\'' $x$ $$ $x$ /* /* */ */1.5..2--'` + "\n?"
	want := []string{"a", ".", `B"c`, "::", "int4", ">=", "$1", "it's", "'", " $$ ", "/* /* */ */", "1.5", "..", "2", "--'", "?"}
	var got []string
	for p := range sqltext.Scan(source) {
		if p.Kind != sqltext.Space {
			got = append(got, p.Value())
		}
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestPiecesMakeUpAnySource(t *testing.T) {
	parts := append(strings.Fields(`' " $ $$ $a$ e E \ /* */ -- . .. 1 a é ( ) ::`), " ", "\n", "\xff")
	random := rand.New(rand.NewPCG(1, 2))
	for range 20000 {
		var source, joined string
		for range random.IntN(8) {
			source += parts[random.IntN(len(parts))]
		}
		for p := range sqltext.Scan(source) {
			if p.Offset != len(joined) || len(p.Value()) > 3*len(p.Text) {
				t.Fatalf("%q: %+v", source, p)
			}
			joined += p.Text
		}
		if joined != source {
			t.Fatalf("%q became %q", source, joined)
		}
	}
}

func TestParseLimitsNesting(t *testing.T) {
	for _, pair := range [][2]string{{"(", ")"}, {"[", "]"}, {"CASE ", "END "}} {
		deepest := strings.Repeat(pair[0], sqltext.MaxDepth) + strings.Repeat(pair[1], sqltext.MaxDepth)
		if _, err := sqltext.Parse(deepest + deepest); err != nil {
			t.Errorf("%s at the limit: %v", pair[0], err)
		}
		if _, err := sqltext.Parse(pair[0] + deepest); !errors.Is(err, sqltext.ErrTooDeep) {
			t.Errorf("%s past the limit: %v", pair[0], err)
		}
	}
	if _, err := sqltext.Parse(strings.Repeat("CASE x WHEN 1 THEN NULL; END CASE; ", 1000)); err != nil {
		t.Errorf("a run of CASE statements: %v", err)
	}
}

func TestSQLSpellsOutWhatATerminalWouldObey(t *testing.T) {
	for text, want := range map[sqltext.SQL]string{
		`public."Größe"`:            `public."Größe"`,
		"\"a\x1b[2J\\\u202e\"":      `U&"a\001B[2J\\\202E"`,
		"\"\U000E0041\"":            `U&"\+0E0041"`,
		"SELECT\n  'a\u009b\\\t--'": "SELECT\n  " + `E'a\u009B\\\t\x2d\x2d'`,
	} {
		if got := text.String(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
