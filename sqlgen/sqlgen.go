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
//     [AdoptAll] move several keys in one file, and [Analyze] says beforehand
//     what they would do.
//   - [Widen] makes integer columns bigint, and nothing else.
//   - [Partitions] splits a table by day, week or month, on its key.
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
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pgsnow/pgsnow/db"
	"github.com/pgsnow/pgsnow/internal/pg"
	"github.com/pgsnow/pgsnow/sqlgen/internal/catalog"
)

var (
	// ErrNoTable is returned by Adopt and Partitions for a table that does not
	// exist.
	ErrNoTable = catalog.ErrNoTable

	// ErrUnsupported is returned by Adopt and Partitions when a migration would
	// fail or lose something, and by Convert and Save when a format cannot carry
	// one. The error's text names every obstacle.
	ErrUnsupported = errors.New("cannot write this migration")
)

const defaultLockTimeout = 5 * time.Second

// spaceSchema returns the ID space's schema for a config's Schema field.
func spaceSchema(name string) (string, error) {
	name = cmp.Or(name, db.DefaultSchema)
	return name, pg.CheckSchema(name)
}

// lockTimeout returns the wait for a config's LockTimeout field.
func lockTimeout(d, fallback time.Duration) (time.Duration, error) {
	d = cmp.Or(d, fallback)
	if d < time.Millisecond || d > time.Hour {
		return 0, fmt.Errorf("%w: the lock timeout is %v; give one from 1ms to 1h", db.ErrInvalidConfig, d)
	}
	return d, nil
}

// findings are what a look at the catalog has turned up.
type findings struct {
	refusals []string // no file is written
	Notes    []string // for whoever reviews the file
}

func (f *findings) refuse(format string, args ...any) {
	f.refusals = appendNew(f.refusals, fmt.Sprintf(format, args...))
}

func (f *findings) note(format string, args ...any) {
	f.Notes = appendNew(f.Notes, fmt.Sprintf(format, args...))
}

// refusal returns an error that lists the refusals, if there are any.
func (f *findings) refusal(t *catalog.Relation) error {
	if len(f.refusals) == 0 {
		return nil
	}
	return fmt.Errorf("%w for %s:\n  - %s", ErrUnsupported, t.Name, strings.Join(f.refusals, "\n  - "))
}

// restore returns the settings' statements, and refuses any that has a problem.
func (f *findings) restore(what catalog.SQL, settings []catalog.Setting) []string {
	var statements []string
	for _, s := range settings {
		if s.Problem != "" {
			f.refuse("%s %s", what, s.Problem)
		}
		statements = append(statements, s.Statement.String())
	}
	return statements
}

// appendNew appends v unless list holds it already.
func appendNew[T comparable](list []T, v T) []T {
	if slices.Contains(list, v) {
		return list
	}
	return append(list, v)
}
