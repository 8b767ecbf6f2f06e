package textfile

import (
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

// IsDecoration reports whether a line is blank or only dresses up a table: a
// rule, a Markdown fence, a row of empty cells, psql's "(3 rows)" or MySQL's
// "3 rows in set (0.00 sec)".
func IsDecoration(line string) bool {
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
	return strings.TrimLeft(line, "-+=|:,;\" \t") == ""
}

// IsDigits reports whether s is one or more of 0 to 9.
func IsDigits(s string) bool {
	for i := range len(s) {
		if s[i] < '0' || s[i] > '9' {
			return false
		}
	}
	return s != ""
}

// LooksRounded reports whether id is a long number that has kept only the 15
// digits that a spreadsheet does. It rounds a whole column, so one ID tells.
func LooksRounded(id string) bool {
	return len(id) >= 18 && IsDigits(id[:15]) && strings.Trim(id[15:], "0") == ""
}
