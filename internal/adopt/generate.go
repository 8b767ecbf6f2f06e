// Package adopt reads a database's catalog and writes goose migrations for its tables.
// Package sqlgen is its public face, and the command "pgsnow plan" prints its [Analysis].
package adopt

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pgsnow/pgsnow/db"
	"github.com/pgsnow/pgsnow/internal/adopt/catalog"
	"github.com/pgsnow/pgsnow/internal/pg"
)

// The causes. See package sqlgen.
var (
	ErrNoTable     = catalog.ErrNoTable
	ErrUnsupported = errors.New("cannot write this migration")
)

const defaultLockTimeout = 5 * time.Second

// SpaceSchema returns the ID space's schema for a config's Schema field.
func SpaceSchema(name string) (string, error) {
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
