package pg

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
)

// The causes. See package db.
var (
	ErrInvalidConfig = errors.New("invalid configuration")
	ErrNotInstalled  = errors.New("the pgsnow schema is not installed")
	ErrSchemaTooOld  = errors.New("the pgsnow schema is too old for this library")
	ErrLibraryTooOld = errors.New("the pgsnow schema no longer serves this library")
	ErrUnreachable   = errors.New("the database is unreachable")
	ErrReadOnly      = errors.New("the database is read-only")
	ErrPermission    = errors.New("the database role lacks a right")
)

// State returns the SQLSTATE in err, from pgx or lib/pq, or "".
func State(err error) string {
	type coded interface {
		error
		SQLState() string
	}
	if e, ok := errors.AsType[coded](err); ok {
		return e.SQLState()
	}
	return ""
}

// Explain classifies an error from a call to the ID space in schema.
func Explain(err error, schema string) error {
	switch State(err) {
	case "3F000", "42P01", "42883": // no such schema, table, function
		return fmt.Errorf("%w as %q: call migrations.Up or run 'pgsnow migrate' (%w)", ErrNotInstalled, schema, err)
	case "42501":
		return fmt.Errorf("%w on schema %q: as the schema's owner, run 'pgsnow migrate --grant ROLE' to let a role mint; all else needs the owner (%w)",
			ErrPermission, schema, err)
	}
	return ExplainServer(err)
}

// ExplainServer classifies the errors that concern the server as a whole and
// returns any other, nil included, as it is.
func ExplainServer(err error) error {
	state := State(err)
	switch {
	case err == nil, errors.Is(err, context.Canceled), errors.Is(err, ErrUnreachable):
		return err
	case errors.Is(err, ErrReadOnly):
		return fmt.Errorf("no writable server: connect to the primary (%w)", err)
	case state == "25006":
		return fmt.Errorf("%w: connect to the primary (%w)", ErrReadOnly, err)
	case strings.HasPrefix(state, "28"):
		return fmt.Errorf("%w: its login was refused; check the user, the password and pg_hba.conf (%w)", ErrPermission, err)
	case state == "3D000":
		return fmt.Errorf("%w: create the database, or correct its name in the URL (%w)", ErrInvalidConfig, err)
	case unreachable(err, state):
		return fmt.Errorf("%w: check the URL, the network and the server (%w)", ErrUnreachable, err)
	}
	return err
}

func unreachable(err error, state string) bool {
	_, connecting := errors.AsType[*pgconn.ConnectError](err)
	_, network := errors.AsType[net.Error](err) // deadlines too
	return connecting || network ||
		strings.HasPrefix(state, "08") || strings.HasPrefix(state, "57P") || // connection faults, shutdowns
		errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) ||
		errors.Is(err, pgconn.ErrConnClosed) || errors.Is(err, driver.ErrBadConn)
}

// Detail returns the server's detail in err, to follow its message, or "".
func Detail(err error) string {
	if e, ok := errors.AsType[*pgconn.PgError](err); ok && e.Detail != "" {
		return ": " + strings.ReplaceAll(e.Detail, "\n", "; ")
	}
	return ""
}

// ExplainURL describes pgx's refusal of a connection string without quoting any
// of it. In a malformed string, pgx cannot tell which part is the password.
func ExplainURL(err error) error {
	advice := "want postgres://USER:PASSWORD@HOST:PORT/DATABASE, with special characters percent-encoded"
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		advice = "a file that it names cannot be read: " + e.Error()
	} else if _, reason, ok := strings.Cut(err.Error(), "`: "); ok {
		for _, setting := range []string{"sslmode", "target_session_attrs", "connect_timeout", "pool_", "port", "service", "TLS"} {
			if strings.Contains(reason, setting) {
				advice = "check its " + strings.TrimSuffix(setting, "_") + " setting; " + advice
				break
			}
		}
	}
	return fmt.Errorf("%w: the database URL cannot be parsed: %s", ErrInvalidConfig, advice)
}
