package sqlkeys

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/pgsnow/pgsnow/internal/secrets"
)

// Lock waits for others who store secrets, and returns what is stored. Keys are masked meanwhile.
func Lock(ctx context.Context, tx pgx.Tx) ([]Entry, error) {
	if _, err := tx.Exec(ctx, "LOCK TABLE pgsnow_keys.secrets IN SHARE ROW EXCLUSIVE MODE", pgx.QueryExecModeExec); err != nil {
		return nil, err
	}
	rows, _ := tx.Query(ctx, StoredSQL, pgx.QueryExecModeExec) // CollectRows reports the error
	return pgx.CollectRows(rows, pgx.RowToStructByPos[Entry])
}

// Replace stores the list. It sends it as the data of a COPY, which neither the server's
// log of statements nor a pgx tracer records.
func Replace(ctx context.Context, tx pgx.Tx, list []secrets.Entry) error {
	// TRUNCATE would leave a transaction with an older snapshot without any secret.
	if _, err := tx.Exec(ctx, "DELETE FROM pgsnow_keys.secrets WHERE true", pgx.QueryExecModeExec); err != nil {
		return err
	}
	var rows bytes.Buffer
	for i, e := range list {
		last := int64(math.MaxInt64)
		if next := slices.IndexFunc(list, func(other secrets.Entry) bool { return other.Start > e.Start }); next >= 0 {
			last = list[next].Start - 1
		}
		writes := i == 0 || list[i-1].Start != e.Start
		fmt.Fprintf(&rows, "%d,%d,%d,%t,\\x%x\n", i+1, e.Start, last, writes, e.Secret)
	}
	_, err := tx.Conn().PgConn().CopyFrom(ctx, &rows, "COPY pgsnow_keys.secrets (entry, first_id, last_id, writes, secret) FROM STDIN (FORMAT csv)")
	return err
}
