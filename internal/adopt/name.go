package adopt

import (
	"fmt"
	"hash/crc32"
	"strings"

	"github.com/pgsnow/pgsnow/internal/adopt/catalog"
	"github.com/pgsnow/pgsnow/internal/sqltext"
)

const maxName = sqltext.MaxName

// ident joins names with dots, and quotes those that need it.
func ident(parts ...string) catalog.SQL { return sqltext.Ident(parts...) }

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
