package sqltext

import (
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/pgsnow/pgsnow/internal/pg"
)

// MaxName is the length at which PostgreSQL cuts a name.
const MaxName = 63

// reserved holds the words that cannot name a table or a schema unless quoted.
const reserved Words = `all analyse analyze and any array as asc asymmetric authorization binary both case cast check
 collate collation column concurrently constraint create cross current_catalog current_date current_role
 current_schema current_time current_timestamp current_user default deferrable desc distinct do else end except
 false fetch for foreign freeze from full grant group having ilike in initially inner intersect into is isnull
 join lateral leading left like limit localtime localtimestamp natural not notnull null offset on only or order
 outer overlaps placing primary references returning right select session_user similar some symmetric
 system_user table tablesample then to trailing true union unique user using variadic verbose when where window
 with`

var (
	namePart  = regexp.MustCompile(`^\s*(?:"((?:[^"]|"")+)"|([A-Za-z_[:^ascii:]][\w$[:^ascii:]]*))\s*`)
	plainName = regexp.MustCompile(`^[a-z_][a-z0-9_]*$`)
)

// ParseName splits a dotted name into at least fewest and at most most parts,
// as SQL does: it folds A to Z to lower case, except inside double quotes.
func ParseName(name string, fewest, most int, example string) ([]string, error) {
	wrong := fmt.Errorf("%w: %q is not a name; write it as in SQL, such as %s", pg.ErrInvalidConfig, name, example)
	if !utf8.ValidString(name) || strings.ContainsRune(name, 0) {
		return nil, wrong
	}
	var parts []string
	for rest, more := name, true; more; {
		m := namePart.FindStringSubmatch(rest)
		if m == nil {
			return nil, wrong
		}
		part := strings.ReplaceAll(m[1], `""`, `"`) + strings.Map(foldASCII, m[2])
		if len(part) > MaxName {
			return nil, fmt.Errorf("%w: the name %q is longer than PostgreSQL's %d bytes", pg.ErrInvalidConfig, part, MaxName)
		}
		parts = append(parts, part)
		if rest, more = strings.CutPrefix(rest[len(m[0]):], "."); !more && rest != "" {
			return nil, wrong
		}
	}
	if len(parts) < fewest || len(parts) > most {
		return nil, wrong
	}
	return parts, nil
}

// ParseTable returns a table's name, quoted where it must be.
func ParseTable(name string) (SQL, error) {
	parts, err := ParseName(name, 1, 2, `orders, sales.orders or "Order Lines"`)
	return Ident(parts...), err
}

// Ident joins names with dots, and quotes those that need it.
func Ident(parts ...string) SQL {
	quoted := make([]string, len(parts))
	for i, part := range parts {
		if quoted[i] = part; !plainName.MatchString(part) || reserved.Has(part) {
			quoted[i] = pg.Ident(part)
		}
	}
	return SQL(strings.Join(quoted, "."))
}
