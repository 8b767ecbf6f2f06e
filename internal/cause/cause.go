// Package cause holds the errors that say why a call to an ID space failed. Package db exports them,
// and package pg maps PostgreSQL's errors onto them. They stand apart from both, so that the lease
// engine can act on a cause without knowing a database.
package cause

import (
	"crypto/tls"
	"errors"
	"fmt"
)

// The causes. Package db documents those that it exports.
var (
	ErrInvalidConfig     = errors.New("invalid configuration")
	ErrNotInstalled      = errors.New("the pgsnow schema is not installed")
	ErrSchemaTooOld      = errors.New("the pgsnow schema is too old for this library")
	ErrLibraryTooOld     = errors.New("the pgsnow schema no longer serves this library")
	ErrUnreachable       = errors.New("the database is unreachable")
	ErrReadOnly          = errors.New("the database is read-only")
	ErrPermission        = errors.New("the database role lacks a right")
	ErrRetired           = errors.New("the ID space is retired")
	ErrUnsupportedServer = errors.New("pgsnow cannot keep IDs unique on this server")

	// ErrNoDatabase is the kind of ErrInvalidConfig that a deploy may still mend, by creating the database.
	ErrNoDatabase = fmt.Errorf("%w: create the database, or correct its name in the URL", ErrInvalidConfig)
)

// WorthWaiting reports whether err may pass with no change to the caller's settings: the server is
// down, starting or full, or a failover or a cut-over is under way. A refused login, a missing
// database or schema, and a certificate that does not verify will not pass.
func WorthWaiting(err error) bool {
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return false
	}
	return errors.Is(err, ErrUnreachable) || errors.Is(err, ErrReadOnly) || errors.Is(err, ErrRetired)
}
