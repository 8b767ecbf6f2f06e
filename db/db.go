// Package db makes typed calls to an installed ID space: it reads the settings
// and the workers, and has the operator's actions. Its errors are also those of
// packages migrations and idprovider.
//
// In every call an empty schema means [DefaultSchema]. A cut-over and [SetHorizon] end within
// a minute, and every other call within 15 seconds, or sooner if its context does. All work
// through PgBouncer.
package db

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/pgsnow/pgsnow/internal/pg"
)

// DefaultSchema holds the ID space unless another schema is named.
const DefaultSchema = "pgsnow"

const callTimeout = 15 * time.Second

// Errors of any call that reaches the database. Test for them with errors.Is.
var (
	// ErrInvalidConfig reports a setting or an argument that cannot work.
	ErrInvalidConfig = pg.ErrInvalidConfig
	// ErrNotInstalled reports that the schema holds no ID space.
	ErrNotInstalled = pg.ErrNotInstalled
	// ErrSchemaTooOld reports that the schema lacks a migration this library needs.
	ErrSchemaTooOld = pg.ErrSchemaTooOld
	// ErrLibraryTooOld reports that the schema no longer serves this library.
	ErrLibraryTooOld = pg.ErrLibraryTooOld
	// ErrUnreachable reports that no server could be reached or answered in time.
	ErrUnreachable = pg.ErrUnreachable
	// ErrReadOnly reports a standby, or a database that is set to read-only.
	ErrReadOnly = pg.ErrReadOnly
	// ErrPermission reports that the role lacks a right, or that its login was refused.
	ErrPermission = pg.ErrPermission
	// ErrRetired reports that a cut-over has moved the ID space to another database.
	ErrRetired = pg.ErrRetired
	// ErrUnsupportedServer reports a server on which IDs could repeat: YugabyteDB,
	// CockroachDB, or one whose counter for next_id() caches values.
	ErrUnsupportedServer = pg.ErrUnsupportedServer
	// ErrBusy reports that an operator's action gave up waiting for a lock. It
	// changed nothing, and can be tried again.
	ErrBusy = errors.New("the ID space is busy")
)

var errNilPool = fmt.Errorf("%w: the pool is nil", ErrInvalidConfig)

// inSchema fills in the schema of a statement, and returns the schema's name.
func inSchema(sql, schema string) (statement, name string, err error) {
	name = cmp.Or(schema, DefaultSchema)
	if err := pg.CheckSchema(name); err != nil {
		return "", "", err
	}
	return strings.ReplaceAll(sql, "{{schema}}", pg.Ident(name)), name, nil
}
