package table

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// maxName is the length past which a cell is prose, and has no words to match.
const maxName = 1024

// Role is what a column is for, and how to know it when no flag names it.
type Role struct {
	Flag, Noun string
	Best       []string // whole names
	Likely     []string // last words
}

// IsBest reports whether name is one of the role's own.
func (r Role) IsBest(name string) bool { return slices.Contains(r.Best, NameKey(name)) }

// IsLikely reports whether name ends in one of the role's words.
func (r Role) IsLikely(name string) bool {
	words := Words(name)
	return len(words) > 0 && slices.Contains(r.Likely, words[len(words)-1])
}

// Find returns the index of the column that spec names or, without a spec, of
// the one whose name fits the role.
func (r Role) Find(names []string, spec string) (int, error) {
	tests := []func(string) bool{r.IsBest, r.IsLikely}
	if key := NameKey(spec); spec != "" {
		tests = []func(string) bool{
			func(name string) bool { return name == spec },
			func(name string) bool { return strings.EqualFold(name, spec) },
			func(name string) bool { return key != "" && NameKey(name) == key },
		}
	}
	for _, fits := range tests {
		switch found := Keep(names, fits); len(found) {
		case 0:
		case 1:
			return slices.IndexFunc(names, fits), nil
		default:
			return -1, r.Several(found)
		}
	}
	if spec != "" {
		return -1, fmt.Errorf("%w: %s %q is not among %s", ErrUnnamed, r.Flag, spec, List(names))
	}
	return -1, fmt.Errorf("%w: which of %s holds the %s? Say so with %s", ErrUnnamed, List(names), r.Noun, r.Flag)
}

// Several returns the error for columns that all fit the role.
func (r Role) Several(names []string) error {
	return fmt.Errorf("%w: the %s may be any of %s; choose one with %s", ErrColumn, r.Noun, List(names), r.Flag)
}

// Position returns the index that spec gives as a number from 1.
func Position(spec string) (int, bool) {
	n, err := strconv.Atoi(spec)
	return n - 1, err == nil && n > 0
}

// NameKey is what two spellings of one column's name share.
func NameKey(name string) string { return strings.Join(Words(name), "") }

// Words splits a column's name into lower-case words, so that "User ID",
// "user_id" and "userId" give the same. It leaves out a remark in brackets, as
// in "Time (UTC)".
func Words(name string) []string {
	if len(name) > maxName {
		return nil
	}
	name = norm.NFKC.String(name)
	if i := strings.IndexAny(name, "(["); i > 0 {
		name = name[:i]
	}
	return word.FindAllString(strings.ToLower(hump.ReplaceAllString(name, "$1 $2")), -1)
}

var word, hump = regexp.MustCompile(`[\pL\p{Nd}]+`), regexp.MustCompile(`(\p{Ll})(\p{Lu})`)

// Keep returns the names that fit.
func Keep(names []string, fits func(string) bool) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !fits(name) })
}

// List quotes the first names for a message.
func List(names []string) string {
	const limit = 12
	var quoted []string
	for i, name := range names {
		if i == limit {
			quoted = append(quoted, "...")
			break
		}
		quoted = append(quoted, fmt.Sprintf("%.40q", name))
	}
	return strings.Join(quoted, ", ")
}
