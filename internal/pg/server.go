package pg

import (
	"context"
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
	if err != nil {
		return ExplainServer(err)
	}
	return JudgeServer(version, cache, schema)
}

// JudgeServer is [CheckServer] for a caller that has read version() and the counter's cache size itself.
func JudgeServer(version string, cache int64, schema string) error {
	// The fence goes by the start time of the one server that grants.
	const distributed = "has no single server whose restart would raise the fence"
	switch {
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

// EmptiedError is the kind of [ErrNotInstalled] where a table is there and its rows are not.
type EmptiedError struct {
	Table  string // with its schema
	Repair string // an SQL statement
}

func (e EmptiedError) Error() string {
	return fmt.Sprintf("the table %s is empty: let any restore finish; if this is a copy of a database that still grants, follow 'pgsnow doctor'; otherwise, as its owner, run %s",
		e.Table, e.Repair)
}

// Unwrap returns [ErrNotInstalled].
func (EmptiedError) Unwrap() error { return ErrNotInstalled }
