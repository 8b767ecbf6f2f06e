package table

import (
	"regexp"
	"strings"
	"unicode"
)

// IsBlank reports whether r is a space or an invisible character of the kind
// that copying from a page leaves behind, or the end-of-file mark of DOS.
func IsBlank(r rune) bool {
	return unicode.IsSpace(r) || r == 0x1a || r > unicode.MaxASCII && unicode.Is(unicode.Cf, r)
}

// Trim returns s without blanks at its ends.
func Trim(s string) string { return strings.TrimFunc(s, IsBlank) }

// isDecoration reports whether a line is blank or only dresses up a table: a
// rule, a Markdown fence, a row of empty cells, psql's "(3 rows)" or MySQL's
// "3 rows in set (0.00 sec)".
func isDecoration(line string) bool {
	line = Trim(line)
	if strings.HasPrefix(line, "(") {
		count, unit, _ := strings.Cut(line[1:], " ")
		return strings.Trim(count, "0123456789") == "" && (unit == "rows)" || unit == "row)")
	}
	if strings.HasSuffix(line, " sec)") {
		rest := strings.TrimLeft(line, "0123456789")
		return strings.HasPrefix(rest, " rows in set") || strings.HasPrefix(rest, " row in set")
	}
	if strings.HasPrefix(line, "```") {
		return !strings.ContainsAny(line, "0123456789")
	}
	return !strings.ContainsFunc(line, func(r rune) bool { return !strings.ContainsRune("-+=|:,;\" \t", r) })
}

// isComment reports whether text starts as a comment does.
func isComment(text string) bool {
	text = strings.TrimLeftFunc(text, IsBlank)
	return strings.HasPrefix(text, "#") || strings.HasPrefix(text, "//")
}

// prose matches the start of a comment, as in "# note" or "#Date: ...", that is no tag such as "#general".
var prose = regexp.MustCompile(`^(?:#+|//)(?: |[A-Za-z-]+:(?: |$))`)

// isProse reports whether r is plainly a comment, whichever columns are wanted.
func isProse(r Row, separator string) bool {
	switch first := r.Cell(0); {
	case !isComment(first), separator == " " && strings.HasPrefix(r.Text, `"`): // a cell that is quoted for its spaces
		return false
	case separator == "": // in a list, "#123" is a damaged ID and "//host/123" a link
		return prose.MatchString(first) || first[0] == '#' && !StartsWithDigit(first[1:])
	default:
		return len(r.Cells) == 1 || strings.ContainsAny(first, " :") && prose.MatchString(first) || separator == " " && strings.Trim(first, "#/") == ""
	}
}

// sameWord is a quicker strings.EqualFold, for comparisons that are made on every row.
func sameWord(a, b string) bool { return len(a) == len(b) && strings.EqualFold(a, b) }

// IsDigits reports whether s is one or more of 0 to 9.
func IsDigits(s string) bool {
	for i := range len(s) {
		if s[i] < '0' || s[i] > '9' {
			return false
		}
	}
	return s != ""
}

// StartsWithDigit reports whether s starts with one of 0 to 9.
func StartsWithDigit(s string) bool { return s != "" && IsDigits(s[:1]) }

// LooksRounded reports whether id is a long number that has kept only the 15
// digits that a spreadsheet keeps. A spreadsheet rounds a whole column, so it is enough to look at one ID.
func LooksRounded(id string) bool {
	return len(id) >= 18 && IsDigits(id[:15]) && strings.Trim(id[15:], "0") == ""
}
