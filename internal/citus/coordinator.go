package citus

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/pgsnow/pgsnow/internal/pg"
)

const (
	installedSQL = "SELECT pg_catalog.to_regclass('pg_catalog.pg_dist_local_group') IS NOT NULL"

	// groupSQL fails without Citus.
	groupSQL = "SELECT groupid, (SELECT pg_catalog.count(*) FROM pg_catalog.pg_dist_node) FROM pg_catalog.pg_dist_local_group"

	// triesPerNode is enough that a balancer which picks at random misses the coordinator less than once in 100,000 times.
	triesPerNode = 12
)

// WorkerNodeError says that a server is a Citus node other than the coordinator. It is a kind of
// [pg.ErrReadOnly], because such a node grants nothing, just as a standby does not.
type WorkerNodeError struct {
	// Tries is how often to connect in search of the coordinator, where one address may lead to any node.
	Tries int
}

func (WorkerNodeError) Error() string {
	return "the server is a Citus worker node, and the ID space is on the coordinator: connect to that, or add it to the URL's hosts"
}

// Unwrap returns [pg.ErrReadOnly].
func (WorkerNodeError) Unwrap() error { return pg.ErrReadOnly }

// Installed reports whether the database has Citus.
func Installed(ctx context.Context, q pg.Querier) (installed bool, err error) {
	err = q.QueryRow(ctx, installedSQL, pgx.QueryExecModeExec).Scan(&installed)
	return installed, pg.ExplainServer(err)
}

// ExpectCoordinator returns a [WorkerNodeError] unless the server, which must have Citus, is the coordinator.
func ExpectCoordinator(ctx context.Context, conn *pgconn.PgConn) error {
	result := conn.ExecParams(ctx, groupSQL, nil, nil, nil, nil).Read()
	if result.Err != nil || len(result.Rows) == 0 || string(result.Rows[0][0]) == "0" {
		return result.Err
	}
	nodes, err := strconv.Atoi(string(result.Rows[0][1]))
	if err != nil {
		return err
	}
	return WorkerNodeError{Tries: triesPerNode * (nodes + 1)} // the coordinator need not be listed
}

// Connect is [pgx.ConnectConfig] for a config whose ValidateConnect calls [ExpectCoordinator].
// Where every host answers and one is a worker node, it tries again, since that may be a balancer.
func Connect(ctx context.Context, cfg *pgx.ConnConfig) (*pgx.Conn, error) {
	for try := 1; ; try++ {
		conn, err := pgx.ConnectConfig(ctx, cfg)
		node, isNode := errors.AsType[WorkerNodeError](err)
		if !isNode {
			return conn, err
		}
		if pg.Unanswered(err) { // that host may be the coordinator
			return nil, pg.Unavailable(err)
		}
		if try >= node.Tries {
			return nil, err
		}
	}
}

// Coordinator returns nil where the database has no Citus. Otherwise it returns a new pool
// like the given one, which passes over every node but the coordinator. The caller closes it.
func Coordinator(ctx context.Context, pool *pgxpool.Pool) (*pgxpool.Pool, error) {
	if installed, err := Installed(ctx, pool); err != nil || !installed {
		return nil, err
	}
	var group, nodes int
	if err := pool.QueryRow(ctx, groupSQL, pgx.QueryExecModeExec).Scan(&group, &nodes); err != nil {
		return nil, pg.ExplainServer(err)
	}
	cfg := pool.Config()
	cfg.MinConns, cfg.MinIdleConns = 0, 0
	before := cfg.BeforeConnect
	cfg.BeforeConnect = func(ctx context.Context, c *pgx.ConnConfig) error {
		if before != nil {
			if err := before(ctx, c); err != nil {
				return err
			}
		}
		passOverNodes(&c.Config, triesPerNode*(nodes+1))
		return nil
	}
	coordinator, err := pgxpool.NewWithConfig(ctx, cfg)
	if err != nil {
		return nil, err
	}
	if err := coordinator.Ping(ctx); err != nil {
		coordinator.Close()
		if node, ok := errors.AsType[WorkerNodeError](err); ok { // err has a line for every try
			if pg.Unanswered(err) {
				return nil, fmt.Errorf("%w: of the URL's hosts, only Citus worker nodes answer; check the coordinator", pg.ErrUnreachable)
			}
			return nil, node
		}
		return nil, pg.ExplainServer(err)
	}
	return coordinator, nil
}

// passOverNodes has pgx go through its hosts up to so many times, until it meets the coordinator.
func passOverNodes(c *pgconn.Config, rounds int) {
	hosts := append(slices.Clone(c.Fallbacks), &pgconn.FallbackConfig{Host: c.Host, Port: c.Port, TLSConfig: c.TLSConfig})
	c.Fallbacks = slices.Repeat(hosts, rounds)
	validate := c.ValidateConnect
	c.ValidateConnect = func(ctx context.Context, conn *pgconn.PgConn) error {
		if err := ExpectCoordinator(ctx, conn); err != nil || validate == nil {
			return err
		}
		return validate(ctx, conn)
	}
}
