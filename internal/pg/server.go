package pg

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"
)

// Querier is a pgx pool, connection or transaction.
type Querier interface {
	QueryRow(ctx context.Context, sql string, args ...any) pgx.Row
}

// CheckServer returns [ErrUnsupportedServer] where the IDs of a space in schema could
// repeat. The space need not be installed, and the role needs no rights.
func CheckServer(ctx context.Context, q Querier, schema string) error {
	var version string
	var cache int64
	err := q.QueryRow(ctx, `SELECT version(), coalesce((
		SELECT seqcache FROM pg_catalog.pg_sequence
		  JOIN pg_catalog.pg_class AS c ON c.oid = seqrelid JOIN pg_catalog.pg_namespace AS n ON n.oid = relnamespace
		 WHERE relname = 'counter' AND nspname = `+Literal(schema)+`), 1)`, pgx.QueryExecModeExec).Scan(&version, &cache)
	// The fence goes by the start time of the one server that grants.
	const distributed = "has no single server whose restart would raise the fence"
	switch {
	case err != nil:
		return ExplainServer(err)
	case strings.Contains(version, "-YB-"):
		return fmt.Errorf("%w: YugabyteDB caches every sequence, and %s; keep the ID space on PostgreSQL", ErrUnsupportedServer, distributed)
	case strings.Contains(version, "CockroachDB"):
		return fmt.Errorf("%w: CockroachDB %s; keep the ID space on PostgreSQL", ErrUnsupportedServer, distributed)
	case cache != 1:
		return fmt.Errorf("%w: the counter of next_id() caches %d values; as its owner, run ALTER SEQUENCE %s.counter CACHE 1",
			ErrUnsupportedServer, cache, Ident(schema))
	}
	return nil
}

// ErrEmptied is the kind of [ErrNotInstalled] where the tables are there and their rows are not.
var ErrEmptied = errors.New("the ID space has lost its rows")

// Emptied makes err, which names the table and the repair, an [ErrEmptied] and an [ErrNotInstalled].
func Emptied(err error) error { return emptiedError{err} }

type emptiedError struct{ error }

func (e emptiedError) Unwrap() []error { return []error{ErrEmptied, ErrNotInstalled, e.error} }
