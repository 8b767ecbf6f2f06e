package generate

import (
	"fmt"
	"hash/crc32"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/pgsnow/pgsnow/db"
	"github.com/pgsnow/pgsnow/internal/generate/catalog"
	"github.com/pgsnow/pgsnow/internal/pg"
)

// maxName is the length at which PostgreSQL cuts a name.
const maxName = 63

// reserved holds the words that cannot name a table or a schema unless quoted.
const reserved = `all analyse analyze and any array as asc asymmetric authorization binary both case cast check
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

// parseName splits a dotted name into at least fewest and at most most parts,
// as SQL does: it folds A to Z to lower case, except inside double quotes.
func parseName(name string, fewest, most int, example string) ([]string, error) {
	wrong := fmt.Errorf("%w: %q is not a name; write it as in SQL, such as %s", db.ErrInvalidConfig, name, example)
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
		if len(part) > maxName {
			return nil, fmt.Errorf("%w: the name %q is longer than PostgreSQL's %d bytes", db.ErrInvalidConfig, part, maxName)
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

func foldASCII(r rune) rune {
	if 'A' <= r && r <= 'Z' {
		return r - 'A' + 'a'
	}
	return r
}

// parseTable returns a table's name, quoted where it must be.
func parseTable(name string) (catalog.SQL, error) {
	parts, err := parseName(name, 1, 2, `orders, sales.orders or "Order Lines"`)
	return ident(parts...), err
}

// ident joins names with dots, and quotes those that need it.
func ident(parts ...string) catalog.SQL {
	quoted := make([]string, len(parts))
	for i, part := range parts {
		if quoted[i] = part; !plainName.MatchString(part) || slices.Contains(strings.Fields(reserved), part) {
			quoted[i] = pg.Ident(part)
		}
	}
	return catalog.SQL(strings.Join(quoted, "."))
}

// beside returns the name of an object in t's schema.
func beside(t *catalog.Relation, name string) catalog.SQL { return t.Schema + "." + ident(name) }

// shorten returns name if it has at most limit bytes, and else its start and a
// checksum of the whole, so that long names stay distinct.
func shorten(name string, limit int) string {
	if len(name) <= limit {
		return name
	}
	sum := fmt.Sprintf("_%08x", crc32.ChecksumIEEE([]byte(name)))
	return strings.ToValidUTF8(name[:limit-len(sum)], "") + sum
}

// suffixed returns a name that PostgreSQL will not cut.
func suffixed(name, suffix string) string { return shorten(name, maxName-len(suffix)) + suffix }
