package pg

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"strings"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/pgsnow/pgsnow/internal/cause"
)

// The causes. See package db.
var (
	ErrInvalidConfig     = cause.ErrInvalidConfig
	ErrNotInstalled      = cause.ErrNotInstalled
	ErrSchemaTooOld      = cause.ErrSchemaTooOld
	ErrLibraryTooOld     = cause.ErrLibraryTooOld
	ErrUnreachable       = cause.ErrUnreachable
	ErrReadOnly          = cause.ErrReadOnly
	ErrPermission        = cause.ErrPermission
	ErrRetired           = cause.ErrRetired
	ErrUnsupportedServer = cause.ErrUnsupportedServer
)

// retiredMessage starts the error that a retired space raises. Its SQLSTATE is a standby's.
const retiredMessage = "pgsnow: this ID space was retired"

// emptied is the SQLSTATE that a space raises when one of its tables has lost its rows.
const emptied = "PS002"

// refusedOnCitus is the SQLSTATE of a refusal that concerns Citus. Its message has the advice.
const refusedOnCitus = "PS003"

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
	case pgerrcode.InvalidSchemaName, pgerrcode.UndefinedTable, pgerrcode.UndefinedFunction:
		return fmt.Errorf("%w as %q: if this database never had it, call migrations.Up or run 'pgsnow migrate'; if it had, 'pgsnow doctor' says how to put it back (%w)",
			ErrNotInstalled, schema, err)
	case emptied: // its message has the advice
		return fmt.Errorf("%w as %q (%w)", ErrNotInstalled, schema, err)
	case pgerrcode.InsufficientPrivilege:
		if !connecting(err) {
			return fmt.Errorf("%w on schema %q: as the schema's owner, run 'pgsnow migrate --grant ROLE' to let a role mint; all else needs the owner (%w)",
				ErrPermission, schema, err)
		}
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
	case state == pgerrcode.TooManyConnections: // first, since the URL's other hosts may be standbys
		return Unavailable(fmt.Errorf("the database has too many connections: close some, or raise max_connections or the role's limit (%w)", err))
	case errors.Is(err, ErrRetired) && connecting(err): // pgx lists every attempt, and may start with one that lacked TLS
		return fmt.Errorf("%w: point the URL at its successor (%w)", ErrRetired, err)
	case errors.Is(err, ErrRetired):
		return err
	case errors.Is(err, ErrReadOnly):
		return fmt.Errorf("no writable server: connect to the primary (%w)", err)
	case state == pgerrcode.ReadOnlySQLTransaction && strings.Contains(err.Error(), retiredMessage):
		return fmt.Errorf("%w (%w)", ErrRetired, err)
	case state == pgerrcode.ReadOnlySQLTransaction:
		return fmt.Errorf("%w: connect to the primary (%w)", ErrReadOnly, err)
	case pgerrcode.IsInvalidAuthorizationSpecification(state):
		return fmt.Errorf("%w: its login was refused; check the user, the password and pg_hba.conf (%w)", ErrPermission, err)
	case state == pgerrcode.InsufficientPrivilege && connecting(err):
		return fmt.Errorf("%w: its login was refused; grant it CONNECT on the database (%w)", ErrPermission, err)
	case state == refusedOnCitus && !errors.Is(err, ErrInvalidConfig):
		return fmt.Errorf("%w: %w", ErrInvalidConfig, err)
	case state == pgerrcode.InvalidCatalogName:
		return fmt.Errorf("%w (%w)", cause.ErrNoDatabase, err)
	case (state == pgerrcode.UndefinedObject || state == pgerrcode.InvalidParameterValue) && connecting(err):
		return fmt.Errorf("%w: the server refuses a setting in the URL (%w)", ErrInvalidConfig, err)
	case unreachable(err, state):
		return fmt.Errorf("%w: check the URL, the network and the server (%w)", ErrUnreachable, err)
	}
	return err
}

// Unavailable makes err an [ErrUnreachable] and leaves its text alone. It is for a server that was
// reached but cannot serve for now: a caller may try again, and a reader is not sent to the network.
func Unavailable(err error) error { return unavailable{err} }

type unavailable struct{ error }

func (e unavailable) Unwrap() []error { return []error{ErrUnreachable, e.error} }

// WorthWaiting is [cause.WorthWaiting], for an error that [Explain] or [ExplainServer] returned.
func WorthWaiting(err error) bool { return cause.WorthWaiting(err) }

func connecting(err error) bool {
	_, ok := errors.AsType[*pgconn.ConnectError](err)
	return ok
}

func unreachable(err error, state string) bool {
	return connecting(err) || pgerrcode.IsConnectionException(state) || Unanswered(err)
}

// Unanswered reports whether err holds a failure of the network, or comes from a server that is starting or stopping.
// It does not ask for a net.Error, since the error for a missing file is one too.
func Unanswered(err error) bool {
	_, network := errors.AsType[*net.OpError](err)
	_, lookup := errors.AsType[*net.DNSError](err)
	return network || lookup || strings.HasPrefix(State(err), "57P") ||
		errors.Is(err, context.DeadlineExceeded) || errors.Is(err, os.ErrDeadlineExceeded) ||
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
