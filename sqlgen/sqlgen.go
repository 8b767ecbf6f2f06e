// Package sqlgen writes migrations that put Snowflake IDs into your own
// tables.
//
// Each function returns the text of one file, to be reviewed, saved with your
// other migrations and applied by goose. None of them changes the database.
// [Convert] rewrites that text for another tool, and [Save] puts it into a folder.
//
//   - [Install] installs the ID space itself, and [Upgrade] upgrades it.
//   - [Table] creates a table whose key is a Snowflake ID.
//   - [Adopt] moves a serial, bigserial or identity key to Snowflake IDs, in
//     one transaction or while the table stays in use. [AdoptTables] and
//     [AdoptAll] move several keys in one file.
//   - [Plan] lists the decisions that a whole database needs, for people to edit,
//     and [AdoptPlan] follows them.
//   - [Widen] makes integer columns bigint, and nothing else.
//   - [Partitions] splits a table by hour, day, week or month, on its key.
//   - [Keys] installs SQL functions that mask and unmask keys.
//   - [Declarations] is no migration: it tells sqlc the types of the SQL functions.
//
// A table's name is read as SQL reads one: Orders means orders, "Orders" keeps
// its capital, and sales.orders names a schema. A name that SQL would not accept,
// or a setting out of range, is a [db.ErrInvalidConfig].
//
// Adopt and Partitions read the catalog, and their files restate parts of it,
// such as the definitions of views. Write a file from a database whose schema is
// the one that it will be applied to.
package sqlgen

import (
	"embed"

	"github.com/pgsnow/pgsnow/internal/adopt"
)

//go:embed templates/*.sql
var templates embed.FS

var (
	// ErrNoTable is returned by Adopt and Partitions for a table that does not
	// exist.
	ErrNoTable = adopt.ErrNoTable

	// ErrUnsupported is returned by Adopt and Partitions when a migration would
	// fail or lose something, and by Convert and Save when a format cannot carry
	// one. The error's text names every obstacle.
	ErrUnsupported = adopt.ErrUnsupported
)
