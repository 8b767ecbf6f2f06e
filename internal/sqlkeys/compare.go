// Package sqlkeys stores and compares the secrets in the schema pgsnow_keys, with which
// PostgreSQL masks keys. The schema itself is in sqlgen/templates/keys.sql.
package sqlkeys

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"

	"github.com/pgsnow/pgsnow/internal/secrets"
)

// StoredSQL reads the stored list as rows of [Entry].
const StoredSQL = "SELECT start, pg_catalog.encode(fingerprint, 'hex') FROM pgsnow_keys.fingerprints()"

// Entry stands for one secret of a list, and does not reveal it.
type Entry struct {
	Start       int64
	Fingerprint string
}

// Fingerprints returns what [StoredSQL] would read after the list was stored.
func Fingerprints(list []secrets.Entry) []Entry {
	entries := make([]Entry, len(list))
	for i, e := range list {
		sum := sha256.Sum256(append([]byte("pgsnow_keys"), e.Secret...))
		entries[i] = Entry{e.Start, hex.EncodeToString(sum[:])}
	}
	return entries
}

// A Change is what one list of secrets does to the keys of another.
type Change struct {
	From      int64 // the lowest ID that is affected
	Rewritten bool  // its key gets another text; otherwise one of its texts is no longer read
}

// FirstChange reports whether any key would change, or stop being read, if next replaced stored.
func FirstChange(stored, next []Entry) (Change, bool) {
	var starts []int64
	for _, e := range slices.Concat(stored, next) {
		starts = append(starts, e.Start)
	}
	slices.Sort(starts)
	for _, id := range slices.Compact(starts) {
		before, after := serving(stored, id), serving(next, id)
		if len(before) == 0 || len(after) == 0 {
			continue // nothing is stored for this ID
		}
		if before[0] != after[0] {
			return Change{From: id, Rewritten: true}, true
		}
		if slices.ContainsFunc(before, func(reader string) bool { return !slices.Contains(after, reader) }) {
			return Change{From: id}, true
		}
	}
	return Change{}, false
}

// serving returns the fingerprints of the secrets that read an ID. The first also writes it.
func serving(list []Entry, id int64) []string {
	var span []string
	for i, e := range list {
		if e.Start > id {
			break
		}
		if i > 0 && e.Start != list[i-1].Start {
			span = nil
		}
		span = append(span, e.Fingerprint)
	}
	return span
}
