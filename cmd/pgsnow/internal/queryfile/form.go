package queryfile

import (
	"regexp"
	"slices"
	"sort"
	"strconv"
	"strings"

	"github.com/pgsnow/pgsnow/internal/sqltext"
)

// Form is a query in a spelling that the server may accept.
type Form struct {
	SQL        string
	Parameters []string // how the file writes $1, $2 and so on
	Filled     bool     // it is a template, whose blanks have been filled with stand-ins

	tokens tokens
	spans  []span
}

// A span says which token stands at an offset of the form's SQL.
type span struct{ offset, token int }

// Forms returns the spellings to try, the likeliest first. There are several because
// the marks of parameters have other meanings too: @n is also the absolute value of n,
// :n the end of a slice, and ? an operator of jsonb.
func (q Query) Forms() []Form {
	var forms []Form
	for _, s := range []spelling{
		{named: true},
		{questions: true},
		{},
		{named: true, blanks: true},
		{questions: true, blanks: true},
	} {
		form := s.spell(q.tokens)
		if !slices.ContainsFunc(forms, func(f Form) bool { return f.SQL == form.SQL }) {
			forms = append(forms, form)
		}
	}
	return forms
}

// index returns the number of the token that stands at a byte of SQL.
func (f Form) index(offset int) int {
	after := sort.Search(len(f.spans), func(i int) bool { return f.spans[i].offset > offset })
	return f.spans[max(after-1, 0)].token
}

// Place returns the line from which a byte of SQL comes.
func (f Form) Place(offset int) Place { return f.tokens[f.index(offset)].place }

// Word returns the word at a byte of SQL, without its schema and as the server folds it.
func (f Form) Word(offset int) string {
	i := f.index(offset)
	if f.tokens.word(i+1) == "." && i+2 < len(f.tokens) {
		i += 2
	}
	return f.tokens[i].Value()
}

// CastAt reports whether the parameter at a byte of SQL is written with a cast to a narrow integer.
func (f Form) CastAt(offset int) bool {
	i := f.index(offset)
	if f.tokens.word(i) == "cast" {
		return true
	}
	next := sort.Search(len(f.spans), func(n int) bool { return f.spans[n].token > i })
	return next < len(f.spans) && f.tokens.narrowCast(f.spans[next].token)
}

// A spelling says which marks to replace, beside $1 and sqlc's macros.
type spelling struct {
	named     bool // @name and :name are parameters, as in sqlc, pgx and sqlx
	questions bool // ? is a parameter, as in GORM, bun and sqlx
	blanks    bool // %s, %name% and {{...}} are blanks of a template
}

var numbered = regexp.MustCompile(`^\$\d+$`)

func (s spelling) spell(ts tokens) Form {
	form := Form{tokens: ts}
	var sql strings.Builder
	// Even $n is numbered anew: the server refuses a statement that leaves a number out.
	numbers := map[string]int{}
	parameter := func(written, identity string) string {
		if identity == "" || numbers[identity] == 0 {
			form.Parameters = append(form.Parameters, written)
			numbers[identity] = len(form.Parameters)
		}
		return "$" + strconv.Itoa(numbers[identity])
	}
	for i, n := 0, 0; i < len(ts); i += n {
		word, text := ts.word(i), ts[i].Text
		n = 1
		switch {
		case numbered.MatchString(word):
			text = parameter(word, word)
		case word == "sqlc" && ts.word(i+1) == "." && ts.word(i+3) == "(" && ts.word(i+5) == ")":
			if n = 6; ts.word(i+2) == "embed" {
				text = ts[i+4].Text + ".*"
			} else {
				text = parameter("sqlc."+ts.word(i+2)+"("+ts[i+4].Text+")", "@"+ts[i+4].Value())
			}
		case s.named && (word == "@" || word == ":") && ts.joined(i+1) != "" && ts[i+1].Kind == sqltext.Name && ts.word(i-1) != "@" && !numbered.MatchString(ts.word(i+1)):
			n, text = 2, parameter(word+ts[i+1].Text, word+ts[i+1].Value())
		case s.questions && word == "?":
			text = parameter("?", "")
		case s.blanks && word == "$" && ts.blank(i+1) > 0: // "$%d"
			n, text, form.Filled = 1+ts.blank(i+1), parameter("$%d", ""), true
		case s.blanks && ts.blank(i) > 0:
			n, text, form.Filled = ts.blank(i), standIn(ts.word(i-1)), true
		}
		sql.WriteString(ts[i].gap)
		form.spans = append(form.spans, span{sql.Len(), i})
		if ts.word(i-1) == "in" && strings.HasPrefix(text, "$") { // GORM's "IN ?"
			text = "(" + text + ")"
		}
		sql.WriteString(text)
	}
	form.SQL = sql.String()
	return form
}

// blank returns how many tokens from i on are a template's blank, or 0.
func (ts tokens) blank(i int) int {
	const longest = 40 // of the tokens between {{ and }}
	switch {
	case ts.word(i) == "{" && ts.joined(i+1) == "{":
		for n := 2; n < longest; n++ {
			if ts.word(i+n) == "}" && ts.joined(i+n+1) == "}" {
				return n + 2
			}
		}
	case ts.word(i) != "%" || ts.joined(i+1) == "":
	case ts.word(i+1) == "[" && ts.word(i+3) == "]" && ts.joined(i+4) != "": // %[1]s
		return 5
	case len(ts[i+1].Text) > 1 && ts.joined(i+2) == "%":
		return 3
	case ts[i+1].Kind == sqltext.Name:
		return 2
	}
	return 0
}

// standIn returns something that may follow a word.
func standIn(before string) string {
	switch {
	case sqltext.Words("where and or not on having when by").Has(before):
		return "(1 = 1)"
	case sqltext.Words("select limit offset then else ( , = <> != < <= > >=").Has(before):
		return "NULL"
	}
	return " "
}
