// Package pg holds what every package that talks to PostgreSQL shares: errors that
// name their cause, quoting, and the versions of the schema that this library serves.
package pg

// Versions are the numbers of migrations.
const (
	// LibraryVersion is the last migration that this library knows. A schema serves
	// the library while its oldest_library is no higher.
	LibraryVersion = 1
	// OldestSchema is the last migration that this library cannot do without.
	OldestSchema = 1
)
