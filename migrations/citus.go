package migrations

import (
	"context"
	"database/sql"
	"fmt"

	"github.com/jackc/pgx/v5/stdlib"

	"github.com/pgsnow/pgsnow/db"
	"github.com/pgsnow/pgsnow/internal/citus"
	"github.com/pgsnow/pgsnow/internal/migrate"
	"github.com/pgsnow/pgsnow/internal/pg"
)

// findCoordinator notes whether the database has Citus. If so, the application's pool may lead
// to any node, and the installer gets a handle of its own. The caller then calls done.
func (in *installer) findCoordinator(ctx context.Context) (done func(), err error) {
	ctx, cancel := context.WithTimeout(ctx, lookTimeout)
	defer cancel()
	if in.pool == nil {
		in.onCitus, err = citus.Installed(ctx, querier{in.handle})
		return func() {}, err
	}
	coordinator, err := citus.Coordinator(ctx, in.pool)
	if coordinator == nil {
		return func() {}, err
	}
	handle := stdlib.OpenDBFromPool(coordinator)
	in.handle, in.onCitus = handle, true
	return func() {
		_ = handle.Close() // its connections are the pool's
		coordinator.Close()
	}, nil
}

// expectLocalTables refuses a space whose tables Citus manages.
func (in installer) expectLocalTables(ctx context.Context) error {
	if !in.onCitus {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, lookTimeout)
	defer cancel()
	tables, err := citus.ManagedTables(ctx, querier{in.handle}, in.cfg.schema(), "space", "worker", "pgsnow_version")
	if tables != "" {
		return fmt.Errorf("%w: Citus manages %s, which must be local tables; 'pgsnow doctor' says what to do", db.ErrInvalidConfig, tables)
	}
	return err
}

// prepareNodes lets the Citus nodes mint. Unless the installer insists, it talks to them only where
// the coordinator knows of work to do, and leaves a failure to the nodes, which then refuse to mint.
func (in installer) prepareNodes(ctx context.Context) error {
	if !in.onCitus {
		return nil
	}
	schema := pg.Ident(in.cfg.schema())
	due, err := in.commit(ctx, fmt.Sprintf(`SELECT (pg_has_role(relowner, 'USAGE') AND (%[1]t OR %[2]s.needs_sharing()
		OR EXISTS (SELECT FROM %[2]s.citus_nodes() WHERE ticket IS NULL)))::text FROM pg_catalog.pg_class WHERE oid = %[3]s::regclass`,
		in.insist, schema, pg.Literal(schema+".space")))
	if err == nil && due == "true" {
		err = citus.Prepare(ctx, querier{in.handle}, in.commit, in.cfg.schema())
	} else if err == nil && in.insist {
		err = in.expectPrepared(ctx)
	}
	if !in.insist && ctx.Err() == nil {
		return nil
	}
	return err
}

// expectPrepared is for a role that may not prepare the nodes.
func (in installer) expectPrepared(ctx context.Context) error {
	nodes, err := citus.Nodes(ctx, querier{in.handle}, in.cfg.schema())
	for _, node := range nodes {
		if node.Worker == nil {
			return fmt.Errorf("%w: preparing the Citus node %s needs the owner of schema %q", db.ErrPermission, node.Address, in.cfg.schema())
		}
	}
	return err
}

// commit is a [citus.Commit].
func (in installer) commit(ctx context.Context, query string) (value string, err error) {
	ctx, cancel := context.WithTimeout(ctx, statementTimeout)
	defer cancel()
	tx, err := in.handle.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelReadCommitted})
	if err != nil {
		return "", pg.ExplainServer(err)
	}
	defer tx.Rollback()
	if err = tx.QueryRowContext(ctx, query, migrate.Unprepared(in.handle)...).Scan(&value); err == nil {
		err = tx.Commit()
	}
	return value, explain(pg.Explain(err, in.cfg.schema()))
}
