package leasedb

import (
	"context"
	_ "embed"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/pgsnow/pgsnow/db"
	"github.com/pgsnow/pgsnow/internal/citus"
	"github.com/pgsnow/pgsnow/internal/pg"
)

//go:embed sql/inspect.sql
var inspectSQL string

// server is what the catalog says of the server behind a connection.
type server struct {
	readOnly, retired bool
	upgraded          bool // the schema has acquire_leases, and the role may run it
	claimsIdle        bool // the same for claim_idle
	counterCache      int64
	version           string
	citus             bool
}

// fields returns the destinations for the row of inspect.sql.
func (v *server) fields() []any {
	return []any{&v.readOnly, &v.retired, &v.upgraded, &v.claimsIdle, &v.counterCache, &v.version, &v.citus}
}

// inspect looks at a server that has just accepted the login. Its errors make pgx pass over
// the standbys, the Citus worker nodes and the retired spaces of a multi-host URL.
func (s *Store) inspect(ctx context.Context, conn *pgconn.PgConn) (v server, err error) {
	var batch pgconn.Batch // a transaction, so that a pooler asks the primary
	batch.ExecParams("BEGIN", nil, nil, nil, nil)
	batch.ExecParams(toPrimary+inspectSQL, [][]byte{[]byte(pg.Ident(s.schema))}, nil, nil, nil)
	batch.ExecParams("COMMIT", nil, nil, nil, nil)
	results, err := conn.ExecBatch(ctx, &batch).ReadAll()
	if err != nil {
		return v, err
	}
	for _, result := range results {
		for _, row := range result.Rows {
			if err := pgx.ScanRow(pgtype.NewMap(), result.FieldDescriptions, row, v.fields()...); err != nil {
				return v, err
			}
		}
	}
	if v.citus { // first, because a node's copy of an old counter looks retired
		if err := citus.ExpectCoordinator(ctx, conn); err != nil {
			return v, err
		}
	}
	switch {
	case v.readOnly:
		return v, db.ErrReadOnly
	case v.retired:
		return v, fmt.Errorf("%w: 'pgsnow cutover' has moved schema %q to another database; connect to that one, or see 'pgsnow status' for the way back",
			pg.ErrRetired, s.schema)
	}
	return v, nil
}
