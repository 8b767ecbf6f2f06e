// Package planfile reads and writes the lines of a saved plan. It knows no database.
//
// The format is a stored one: whatever a release has written, every later one must
// read. A line holds a verb, a name as SQL writes it, and a comment after "#".
package planfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	encoding "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/pgsnow/pgsnow/internal/pg"
	"github.com/pgsnow/pgsnow/internal/sqltext"
)

// A Verb says what a line decides or records.
type Verb string

// The decisions.
const (
	Adopt  Verb = "adopt"  // a key takes Snowflake IDs
	Widen  Verb = "widen"  // a column becomes a bigint
	Keep   Verb = "keep"   // a key or a column stays as it is
	Mend   Verb = "mend"   // a function stops the migration while it would break
	Accept Verb = "accept" // a function may break
)

// The facts, which a copy without rows does not show.
const (
	Resume  Verb = "resume"  // the last value of a key's sequence
	Refresh Verb = "refresh" // a materialized view is filled
)

// MaxBytes is the most that a plan may have. It is room for some 200,000 lines.
const MaxBytes = 32 << 20

// A Line is one decision or fact.
type Line struct {
	Number   int // from 1
	Verb     Verb
	Name     string
	Position int64 // only after Resume
	Comment  string
}

// A Section is some lines, under a heading that explains them.
type Section struct {
	Heading string
	Lines   []Line
}

// String returns the line as a file holds it. Nothing in a name or a comment can start another line.
func (l Line) String() string {
	text := string(l.Verb) + " " + sqltext.SQL(l.Name).String()
	if l.Verb == Resume {
		text += " " + strconv.FormatInt(l.Position, 10)
	}
	if l.Comment != "" {
		text += "  # " + sqltext.Visible(l.Comment)
	}
	return text
}

// Format returns a file's text. It leaves out the sections that have no lines.
func Format(preface string, sections []Section) string {
	var out strings.Builder
	comment := func(text string) {
		for line := range strings.SplitSeq(text, "\n") {
			out.WriteString(strings.TrimSpace("# "+sqltext.Visible(line)) + "\n")
		}
	}
	comment(preface)
	for _, s := range sections {
		if len(s.Lines) > 0 {
			out.WriteString("\n")
			comment(s.Heading)
		}
		for _, line := range s.Lines {
			out.WriteString(line.String() + "\n")
		}
	}
	return out.String()
}

// Mistakes are what is wrong with a plan.
type Mistakes []string

// Addf records a mistake in the line of that number.
func (m *Mistakes) Addf(number int, format string, args ...any) {
	*m = append(*m, fmt.Sprintf("line %d: ", number)+fmt.Sprintf(format, args...))
}

// Err returns an ErrInvalidConfig that lists the first mistakes, or nil if there are none.
func (m Mistakes) Err() error {
	const most = 30
	if len(m) == 0 {
		return nil
	}
	text := strings.Join(m[:min(len(m), most)], "\n  - ")
	if len(m) > most {
		text += fmt.Sprintf("\n  - and %d more", len(m)-most)
	}
	return fmt.Errorf("%w: the plan cannot be followed:\n  - %s", pg.ErrInvalidConfig, text)
}

// Read returns the lines of a plan, without their comments. The text is UTF-8 or, after a byte-order mark, UTF-16.
func Read(r io.Reader) ([]Line, error) {
	raw, err := io.ReadAll(io.LimitReader(transform.NewReader(r, encoding.BOMOverride(transform.Nop)), MaxBytes+1))
	switch {
	case err != nil:
		return nil, fmt.Errorf("reading the plan: %w", err)
	case len(raw) > MaxBytes:
		return nil, Mistakes{fmt.Sprintf("it has more than %d MB, so it is no saved plan", MaxBytes>>20)}.Err()
	case bytes.Contains(raw, []byte{0}):
		return nil, Mistakes{"it is not text in UTF-8; save it in that encoding"}.Err()
	}
	var lines []Line
	var mistakes Mistakes
	number := 0
	for text := range strings.Lines(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(raw))) {
		number++
		if line, err := parse(text); err != nil {
			mistakes.Addf(number, "%v", err)
		} else if line.Verb != "" {
			line.Number = number
			lines = append(lines, line)
		}
	}
	if len(lines)+len(mistakes) == 0 {
		mistakes = Mistakes{`it has no decisions; write one with "pgsnow plan --all --save FILE"`}
	}
	return lines, mistakes.Err()
}

// parse reads one line. One that holds only a comment gives no verb.
func parse(text string) (Line, error) {
	text = withoutComment(text)
	if text == "" {
		return Line{}, nil
	}
	verb, name, _ := strings.Cut(text, " ")
	line := Line{Verb: Verb(strings.ToLower(verb)), Name: strings.TrimSpace(name)}
	switch {
	case !utf8.ValidString(text):
		return line, errors.New("it is not in UTF-8; save the file in that encoding")
	case !slices.Contains([]Verb{Adopt, Widen, Keep, Mend, Accept, Resume, Refresh}, line.Verb):
		return line, fmt.Errorf("%.40q is no decision; start the line with adopt, widen, keep, mend or accept, or with # for a comment", verb)
	case line.Name == "":
		return line, fmt.Errorf("a name must follow %q", verb)
	case line.Verb == Resume:
		last := strings.LastIndex(line.Name, " ")
		position, err := strconv.ParseInt(line.Name[last+1:], 10, 64)
		if err != nil || last < 0 {
			return line, errors.New("give a key and a whole number, as in: resume public.orders.id 1500")
		}
		line.Name, line.Position = strings.TrimSpace(line.Name[:last]), position
	}
	return line, nil
}

var escape = regexp.MustCompile(`\\(?:\\|[[:xdigit:]]{4}|\+[[:xdigit:]]{6})`)

// withoutComment returns what stands before a comment. Outside quotes all white
// space becomes plain, and a name in the form U&"..." loses its escapes.
func withoutComment(text string) string {
	var out []byte
	for p := range sqltext.Scan(text) {
		switch {
		case p.Text == "#" || strings.HasPrefix(p.Text, "--"):
			return strings.TrimSpace(string(out))
		case p.Text[0] == '"' && bytes.HasSuffix(out, []byte("U&")):
			out = append(out[:len(out)-2], escape.ReplaceAllStringFunc(p.Text, unescape)...)
		case p.Text[0] == '"' || !utf8.ValidString(p.Text):
			out = append(out, p.Text...)
		default:
			out = append(out, strings.Map(plainSpace, p.Text)...)
		}
	}
	return strings.TrimSpace(string(out))
}

func unescape(sequence string) string {
	r, err := strconv.ParseInt(sequence[1:], 16, 32)
	if err != nil {
		return `\`
	}
	return string(rune(r))
}

func plainSpace(r rune) rune {
	if r < ' ' || unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) {
		return ' '
	}
	return r
}
