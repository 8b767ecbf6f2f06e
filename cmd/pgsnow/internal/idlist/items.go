package idlist

import (
	"fmt"
	"iter"
	"regexp"
	"strings"

	"golang.org/x/text/width"

	"github.com/pgsnow/pgsnow/cmd/pgsnow/internal/table"
	"github.com/pgsnow/pgsnow/snowflake"
)

// Item is an ID, or something in an ID's place that is not one.
type Item struct {
	Line int
	ID   snowflake.ID
	Key  string // the prefixed or masked text that ID was read from, or ""
	Err  error
}

// isLarge reports whether the item is a key, or a number too large to be anything but an ID.
func (i Item) isLarge() bool { return i.Key != "" || i.Err == nil && i.ID >= 1<<53 }

// Syntax is how IDs are written.
type Syntax struct {
	Encoding snowflake.Encoding
	// ParseKey reads a prefixed or masked key. No encoding has an underscore, so
	// keys can stand among the other IDs.
	ParseKey func(string) (snowflake.ID, error)
}

var (
	// Numbers with commas or spaces inside, which must not be taken for lists.
	decimalComma = regexp.MustCompile(`\b\d,\d+[eE]\+\d+|\b\d{16,},0+\b`)
	grouped      = regexp.MustCompile(`^\d{1,3}(?:[,.'\pZ]\d{3}){4,}$`)

	// keyLike also matches a key that is somewhat damaged, so that it gets an
	// error. The digit after the underscore tells it from a name such as user_id.
	keyLike  = regexp.MustCompile(`[A-Za-z]\w*_[0-7][0-9A-Za-z]{9,}\b`)
	wholeKey = regexp.MustCompile(`_[0-7][0-9a-hjkmnp-tv-z]{12}(?:[0-9a-hjkmnp-tv-z]{13})?\b`)
	escape   = regexp.MustCompile(`%[0-9A-Fa-f]{2}`)

	linkStart = regexp.MustCompile(`^(?:[a-z]+://|[\w.-]+\.[a-z]{2,}/|/)`)
	// pathNumber matches a part of a link's path that is too long for a page, a date or a time.
	pathNumber = regexp.MustCompile(`/\d{15,}\b`)
)

// Split returns the items in one piece of text.
func (s Syntax) Split(text string) iter.Seq[Item] {
	return func(yield func(Item) bool) {
		text := table.Trim(width.Fold.String(text))
		if s.Encoding == snowflake.Decimal {
			if grouped.MatchString(strings.Trim(text, `"`)) {
				yield(Item{Err: fmt.Errorf("%w %.48q: it may be one number in groups of three or a list; "+
					"remove the separators, or put one ID on each line", snowflake.ErrInvalidID, text)})
				return
			}
			if strings.Contains(text, ",0") || strings.Contains(text, "+") {
				text = decimalComma.ReplaceAllStringFunc(text, func(s string) string { return strings.Replace(s, ",", ".", 1) })
			}
		}
		for field := range strings.FieldsFuncSeq(text, isSeparator) {
			numbers, keys := s.idsIn(field)
			for _, number := range numbers {
				id, err := s.Encoding.Parse(strings.TrimPrefix(number, "/"))
				if !yield(Item{ID: id, Err: err}) {
					return
				}
			}
			for _, key := range keys {
				id, err := s.ParseKey(key)
				if !yield(Item{ID: id, Key: key, Err: err}) {
					return
				}
			}
			if numbers == nil && keys == nil && field != "=" { // of ="123", which keeps a spreadsheet from rounding
				id, err := s.Encoding.Parse(field)
				if !yield(Item{ID: id, Err: err}) {
					return
				}
			}
		}
	}
}

// idsIn returns the keys in field and, if it is a link, the long numbers in its path.
func (s Syntax) idsIn(field string) (numbers, keys []string) {
	if !strings.Contains(field, "/") || !linkStart.MatchString(field) {
		return nil, keysIn(field)
	}
	path, query := field, ""
	if i := strings.IndexAny(field, "?#"); i >= 0 {
		path, query = field[:i], field[i:]
	}
	if s.Encoding == snowflake.Decimal {
		numbers = pathNumber.FindAllString(path, -1)
	}
	// Beside an ID, what only resembles a key in the query is a word, such as spring_2024newsletter.
	hasID := numbers != nil || wholeKey.MatchString(field)
	keys = keysIn(path)
	for _, key := range keysIn(query) {
		if !hasID || wholeKey.MatchString(key) {
			keys = append(keys, key)
		}
	}
	return numbers, keys
}

// keysIn returns the keys in field, which may be a link.
func keysIn(field string) []string {
	if !strings.Contains(field, "_") {
		return nil
	}
	return keyLike.FindAllString(escape.ReplaceAllString(field, "/"), -1)
}

func isSeparator(r rune) bool {
	return (r < '0' || r > '9') && (table.IsBlank(r) || strings.ContainsRune(",;|[]{}()\"'`‘’“”«»", r))
}
