package queryfile

import (
	"regexp"
	"sort"
	"strings"

	"github.com/pgsnow/pgsnow/internal/sqltext"
)

// A source is SQL that knows where each of its bytes was written.
type source struct {
	text  []byte
	marks []mark
}

// A mark says that the text from an offset on, up to the next mark, was written at a place.
type mark struct {
	offset int
	Place
}

// add appends text that was written on one line.
func (s *source) add(text string, at Place) {
	s.marks = append(s.marks, mark{len(s.text), at})
	s.text = append(s.text, text...)
}

// addLines appends text whose first line was written at a place.
func (s *source) addLines(text string, at Place) {
	for line := range strings.Lines(text) {
		s.add(line, at)
		at.Line++
	}
}

func (s *source) place(offset int) Place {
	after := sort.Search(len(s.marks), func(i int) bool { return s.marks[i].offset > offset })
	return s.marks[max(after-1, 0)].Place
}

// A token is a piece of a statement other than white space or a comment.
type token struct {
	sqltext.Piece
	place Place
	gap   string // stands for what came between it and the token before: nothing, a space or a line break
}

type tokens []token

// word returns the token at i in lower case, or "" if there is none.
func (ts tokens) word(i int) string {
	if i < 0 || i >= len(ts) {
		return ""
	}
	return strings.ToLower(ts[i].Text)
}

// joined is word for a token that follows the one before it without a gap.
func (ts tokens) joined(i int) string {
	if i < len(ts) && ts[i].gap != "" {
		return ""
	}
	return ts.word(i)
}

// nameComment begins a query in the files of goyesql and sqlc. goyesql needs no semicolon before it.
var nameComment = regexp.MustCompile(`^--\s*name\s*:\s*(\S+)\s*(:.*)?$`)

// statements cuts the source at semicolons, at comments that name a query, and at psql's commands.
func (s *source) statements() []Query {
	var all []Query
	var current Query
	finish := func() {
		if len(current.tokens) > 0 {
			current.Place = current.tokens[0].place
			all, current = append(all, current), Query{}
		}
	}
	for text, start := string(s.text), 0; start < len(text); {
		gap, next := "", len(text)
		for p := range sqltext.Scan(text[start:]) {
			p.Offset += start
			if p.Text == `\` { // psql's command ends with its line, whatever quotes it has
				command, _, _ := strings.Cut(text[p.Offset:], "\n")
				next = p.Offset + len(command)
				break
			}
			switch {
			case p.Kind == sqltext.Comment && nameComment.MatchString(p.Text):
				finish()
				current.Name = nameComment.FindStringSubmatch(p.Text)[1]
			case p.Kind == sqltext.Space && strings.Contains(p.Text, "\n"):
				gap = "\n"
			case p.Kind == sqltext.Space || p.Kind == sqltext.Comment:
				if gap == "" {
					gap = " "
				}
			case p.Text == ";":
				finish()
			default:
				current.tokens, gap = append(current.tokens, token{p, s.place(p.Offset), gap}), ""
			}
		}
		finish()
		start = next
	}
	return all
}

// narrowCast reports whether the token at i begins a cast to a narrow integer, as "::int" or "AS int)" do.
func (ts tokens) narrowCast(i int) bool {
	const types sqltext.Words = "int integer int4 smallint int2"
	return (ts.word(i) == "::" || ts.word(i) == "as" && (ts.word(i+2) == ")" || ts.word(i+2) == "[")) && types.Has(ts.word(i+1))
}

// NarrowCasts returns the lines on which the query's text casts to a narrow integer.
func (q Query) NarrowCasts() []Place {
	var places []Place
	for i, t := range q.tokens {
		if q.tokens.narrowCast(i) && (places == nil || places[len(places)-1] != t.place) {
			places = append(places, t.place)
		}
	}
	return places
}
