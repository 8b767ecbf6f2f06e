package planfile_test

import (
	"errors"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/pgsnow/pgsnow/db"
	"github.com/pgsnow/pgsnow/internal/adopt/planfile"
	"github.com/pgsnow/pgsnow/internal/test/must"
)

// stored is what testdata/v0.3.plan means.
var stored = []planfile.Line{
	{Number: 3, Verb: "keep", Name: "public.users.id"},
	{Number: 4, Verb: "mend", Name: "public.tally(integer[],text)"},
	{Number: 5, Verb: "accept", Name: `public."Next"(character varying)`},
	{Number: 6, Verb: "widen", Name: "public.notes.author"},
	{Number: 7, Verb: "widen", Name: `"Sales #2"."a ""b"" c".größe`},
	{Number: 8, Verb: "widen", Name: "public.\"a\nb--\\\U000E0041\".n"},
	{Number: 9, Verb: "adopt", Name: "public.notes.id"},
	{Number: 10, Verb: "resume", Name: "public.notes.id", Position: 1500},
	{Number: 11, Verb: "resume", Name: `public."count down".id`, Position: -7},
	{Number: 12, Verb: "refresh", Name: "public.totals"},
}

func TestAReleasedPlanReadsAsEditorsSaveIt(t *testing.T) {
	text := string(must.Get(os.ReadFile("testdata/v0.3.plan")))
	for name, saved := range map[string]string{
		"as written":        text,
		"CRLF with a mark":  "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n"),
		"CR":                strings.ReplaceAll(text, "\n", "\r"),
		"UTF-16":            must.Get(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)),
		"no last line end":  strings.TrimSpace(text),
		"tabs and capitals": strings.NewReplacer("\nwiden ", "\n\tWiden\t\t", "\nkeep ", "\nKEEP\u00a0").Replace(text),
		"other comments":    strings.NewReplacer("  # integer", "-- caf\xe9", "# Every", "-- Every").Replace(text),
	} {
		if got, err := planfile.Read(strings.NewReader(saved)); err != nil || !slices.Equal(got, stored) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

func TestWhatIsWrittenReadsBack(t *testing.T) {
	lines := slices.Clone(stored)
	for i := range lines {
		lines[i].Comment = "a value\nadopt public.other.id \x1b"
	}
	text := planfile.Format("", []planfile.Section{{Heading: "No lines"}, {Lines: lines}})
	got := must.Get(planfile.Read(strings.NewReader(text)))
	for i := range got {
		got[i].Number--
	}
	if !slices.Equal(got, stored) || strings.Contains(text, "\x1b") {
		t.Errorf("got %+v from:\n%s", got, text)
	}
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return len(p), nil }

func TestMistakesAreNamedByLine(t *testing.T) {
	for want, source := range map[string]io.Reader{
		`line 2: "widne" is no decision`:     strings.NewReader("keep a.b\r\nwidne a.c"),
		`line 1: a name must follow "keep"`:  strings.NewReader("keep # a.b"),
		"line 1: give a key and a whole":     strings.NewReader("resume a.b 1,500"),
		"line 1: it is not in UTF-8":         strings.NewReader("keep a.caf\xe9"),
		`line 1: "<<<<<<<" is no decision`:   strings.NewReader("<<<<<<< HEAD"),
		"it is not text in UTF-8":            strings.NewReader("k\x00e\x00e\x00p\x00"),
		"it has no decisions":                strings.NewReader("# only this\n"),
		"and 70 more":                        strings.NewReader(strings.Repeat("x\n", 100)),
		"more than 32 MB, so it is no saved": endless{},
	} {
		if _, err := planfile.Read(source); !errors.Is(err, db.ErrInvalidConfig) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
