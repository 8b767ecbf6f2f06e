// Package sqltext reads and writes the text of SQL. It holds the project's one tokenizer.
//
// [Scan] cuts text into pieces, and [Parse] nests them by their parentheses. Neither
// knows a grammar. [SQL] and [Ident] make text safe to put into a migration.
package sqltext

import (
	"iter"
	"strings"
	"unicode"
)

// A Kind is a sort of piece or token.
type Kind int

// The kinds. Only Scan gives Space and Comment, and only Parse gives Parens and Brackets.
const (
	Name     Kind = iota + 1 // a keyword, a name with or without quotes, or a parameter such as $1
	String                   // a constant in single quotes or in dollar quotes
	Number                   // without a sign
	Symbol                   // an operator, or a mark such as a comma
	Space                    // a run of white space
	Comment                  // without the line break that ends it
	Parens                   // with what they enclose
	Brackets                 // likewise
)

// A Piece is a run of the source, exactly as it was written.
type Piece struct {
	Kind   Kind
	Text   string
	Offset int // in bytes, from the start of the source
}

// Scan cuts any text into pieces, which together are that text again. A quote
// or a comment that is never closed runs to the end.
func Scan(source string) iter.Seq[Piece] {
	return func(yield func(Piece) bool) {
		for offset := 0; offset < len(source); {
			kind, length := measure(source[offset:])
			if !yield(Piece{kind, source[offset : offset+length], offset}) {
				return
			}
			offset += length
		}
	}
}

// longSymbols are the operators of several characters that readers tell apart. Any other is cut into single characters.
var longSymbols = []string{"->>", "::", ":=", "=>", "->", "<>", "!=", "<=", ">=", "||", "@>", "<@", "&&", "<<", ">>", ".."}

// measure returns the kind and the length of the piece that s starts with.
func measure(s string) (Kind, int) {
	switch first := rune(s[0]); {
	case first <= ' ':
		return Space, span(s, func(r rune) bool { return r <= ' ' })
	case strings.HasPrefix(s, "--"):
		return Comment, span(s, func(r rune) bool { return r != '\n' && r != '\r' })
	case strings.HasPrefix(s, "/*"):
		return Comment, blockComment(s)
	case first == '\'':
		return String, quoted(s, false)
	case (first == 'e' || first == 'E') && strings.HasPrefix(s[1:], "'"):
		return String, 1 + quoted(s[1:], true)
	case first == '"':
		return Name, quoted(s, false)
	case dollarTag(s) != "":
		tag := dollarTag(s)
		_, rest, _ := strings.Cut(s[len(tag):], tag)
		return String, len(s) - len(rest)
	case isDigit(first):
		n := span(s, IsNameRune)
		if strings.HasPrefix(s[n:], ".") && !strings.HasPrefix(s[n:], "..") {
			n += 1 + span(s[n+1:], IsNameRune)
		}
		return Number, n
	case first == '$' || IsNameRune(first):
		return Name, span(s, func(r rune) bool { return r == '$' || IsNameRune(r) })
	}
	for _, symbol := range longSymbols {
		if strings.HasPrefix(s, symbol) {
			return Symbol, len(symbol)
		}
	}
	return Symbol, 1
}

// blockComment returns the length of the comment that s starts with. Such comments nest.
func blockComment(s string) int {
	depth := 0
	for i := 0; i+1 < len(s); i++ {
		switch s[i : i+2] {
		case "/*":
			depth, i = depth+1, i+1
		case "*/":
			if depth, i = depth-1, i+1; depth == 0 {
				return i + 1
			}
		}
	}
	return len(s)
}

// quoted returns the length of the quoted text that s starts with.
func quoted(s string, backslashes bool) int {
	for i := 1; i < len(s); i++ {
		switch {
		case backslashes && s[i] == '\\', s[i] == s[0] && i+1 < len(s) && s[i+1] == s[0]:
			i++
		case s[i] == s[0]:
			return i + 1
		}
	}
	return len(s)
}

// dollarTag returns the $tag$ that s starts with, or "".
func dollarTag(s string) string {
	if s[0] != '$' || len(s) > 1 && isDigit(rune(s[1])) {
		return ""
	}
	end := 1 + span(s[1:], IsNameRune)
	if !strings.HasPrefix(s[end:], "$") {
		return ""
	}
	return s[:end+1]
}

// Value returns what a piece stands for: a name as the server folds it, or a constant without its quotes.
// In an escape string, a backslash and the character after it give a space, unless that character is a quote.
func (p Piece) Value() string {
	switch text := p.Text; {
	case p.Kind == Name && text[0] != '"':
		return strings.Map(foldASCII, text)
	case p.Kind != Name && p.Kind != String:
		return text
	case text[0] == '$':
		tag := dollarTag(text)
		return strings.TrimSuffix(text[len(tag):], tag)
	case text[0] == 'e' || text[0] == 'E':
		return unquote(text[1:], true)
	}
	return unquote(p.Text, false)
}

func unquote(s string, backslashes bool) string {
	var b strings.Builder
	for i := 1; i < len(s); i++ {
		escape := backslashes && s[i] == '\\'
		switch {
		case !escape && s[i] != s[0]:
			b.WriteByte(s[i])
		case i+1 == len(s): // the closing quote
		case s[i+1] == s[0]:
			b.WriteByte(s[0])
			i++
		default:
			b.WriteByte(' ')
			i++
		}
	}
	return b.String()
}

func isDigit(r rune) bool { return '0' <= r && r <= '9' }

// IsNameRune reports whether r may be part of a name without quotes.
func IsNameRune(r rune) bool {
	return r == '_' || r > unicode.MaxASCII || unicode.IsLetter(r) || isDigit(r)
}

func foldASCII(r rune) rune {
	if 'A' <= r && r <= 'Z' {
		return r - 'A' + 'a'
	}
	return r
}

// span returns the length of the start of s in which every rune is ok.
func span(s string, ok func(rune) bool) int { return len(s) - len(strings.TrimLeftFunc(s, ok)) }
