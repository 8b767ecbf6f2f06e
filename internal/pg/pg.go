// Package pg holds what every package that talks to PostgreSQL shares: errors that
// name their cause, quoting, and the versions of the schema that this library serves.
package pg

// Versions are the numbers of migrations.
const (
	// LibraryVersion is the last migration that this library knows. A schema serves
	// the library while its oldest_library is no higher.
	LibraryVersion = 3
	// OldestSchema is the last migration that this library cannot do without.
	OldestSchema = 1
)

// VersionSQL returns an expression for the version of the ID space in schema, or 0.
// It needs no rights.
//
// It goes by the functions that each migration creates. The version table can be
// wrong both ways: emptied or loaded from an older dump, or given a publisher's row
// without the DDL. Only a version beyond this library's has to be read from there.
func VersionSQL(schema string) string {
	return `(SELECT CASE WHEN bool_or(proname = 'next_id_slot') IS NOT TRUE THEN 0
	                     WHEN NOT bool_or(proname = 'acquire_leases') THEN 1
	                     WHEN NOT bool_or(proname = 'fence_horizon') THEN 2
	                     ELSE 3 END
	           FROM pg_catalog.pg_proc AS p JOIN pg_catalog.pg_namespace AS n ON n.oid = pronamespace
	          WHERE proname IN ('next_id_slot', 'acquire_leases', 'fence_horizon') AND nspname = ` + Literal(schema) + `)`
}

// CounterEpoch returns the Unix millisecond from which the counter of next_id() counts.
// It has 41 bits of time, so for a longer layout it starts no earlier than 2025-01-01.
func CounterEpoch(layoutEpoch int64, timeBits int) int64 {
	if timeBits > 41 {
		return max(layoutEpoch, 1735689600000)
	}
	return layoutEpoch
}
