package citus

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/pgsnow/pgsnow/internal/pg"
)

// SchemaVersion is the first version of the ID schema that knows Citus.
const SchemaVersion = 3

// Node is a primary node other than the coordinator, as the coordinator knows it.
type Node struct {
	Group   int    `json:"groupid"`
	Address string `json:"address"`
	Active  bool   `json:"active"`
	Worker  *int   `json:"worker"` // nil unless it has been given one
}

// Nodes lists the nodes. Without Citus there are none.
func Nodes(ctx context.Context, q pg.Querier, schema string) (nodes []Node, err error) {
	var list []byte
	err = q.QueryRow(ctx, "SELECT coalesce(jsonb_agg(n ORDER BY groupid), '[]') FROM "+pg.Ident(schema)+".citus_nodes() AS n", pgx.QueryExecModeExec).Scan(&list)
	if err != nil {
		return nil, pg.Explain(err, schema)
	}
	return nodes, json.Unmarshal(list, &nodes)
}

// ManagedTables names those of pgsnow's tables that Citus manages. The database must have Citus.
func ManagedTables(ctx context.Context, q pg.Querier, schema string, tables ...string) (names string, err error) {
	return citusTables(ctx, q, "true", schema, tables)
}

// SpreadTables is [ManagedTables] for only those that Citus splits into shards, or copies to every node.
func SpreadTables(ctx context.Context, q pg.Querier, schema string, tables ...string) (names string, err error) {
	return citusTables(ctx, q, "(partmethod <> 'n' OR repmodel = 't')", schema, tables)
}

func citusTables(ctx context.Context, q pg.Querier, condition, schema string, tables []string) (names string, err error) {
	list, err := json.Marshal(tables)
	if err != nil {
		return "", err
	}
	err = q.QueryRow(ctx, `SELECT coalesce(string_agg(format('%I.%I', nspname, relname), ', ' ORDER BY relname), '')
		  FROM pg_catalog.pg_dist_partition
		  JOIN pg_catalog.pg_class AS c ON c.oid = logicalrelid
		  JOIN pg_catalog.pg_namespace AS n ON n.oid = relnamespace
		 WHERE `+condition+` AND nspname = `+pg.Literal(schema)+` AND `+pg.Literal(string(list))+`::jsonb ? relname`, pgx.QueryExecModeExec).Scan(&names)
	return names, pg.ExplainServer(err)
}

// Commit runs a query on the coordinator in a READ COMMITTED transaction of its own, and returns its one value.
type Commit func(ctx context.Context, query string) (string, error)

// Prepare lets every node mint. It writes nothing where all of them can, and however it
// fails or is interrupted, no ID repeats and the next call finishes the work.
func Prepare(ctx context.Context, primary pg.Querier, commit Commit, schema string) error {
	name := pg.Ident(schema)
	if _, err := commit(ctx, "SELECT '' FROM "+name+".share_functions()"); err != nil {
		return err
	}
	tickets, err := commit(ctx, "SELECT "+name+".assign_nodes()::text")
	if err != nil {
		return err
	}
	if tickets != "{}" {
		if err := awaitStandbys(ctx, primary); err != nil {
			return err
		}
	}
	_, err = commit(ctx, "SELECT '' FROM "+name+".start_nodes("+pg.Literal(tickets)+")")
	return err
}

// awaitStandbys keeps invariant C3: a standby that does not know of a node's worker would, once promoted, lease it.
func awaitStandbys(ctx context.Context, primary pg.Querier) error {
	const notYet = "the Citus nodes have not been started"
	s, err := pg.WatchStandbys(ctx, primary)
	switch {
	case err != nil:
		return fmt.Errorf("%s, because the coordinator's standbys could not be checked: %w", notYet, pg.ExplainServer(err))
	case s.Behind > 0:
		return pg.Unavailable(fmt.Errorf("%s: %d of the coordinator's %d standbys have not stored the nodes' workers within %s; run 'pgsnow migrate' once they have caught up",
			notYet, s.Behind, s.Connected, pg.StandbyPatience))
	case s.Hidden > 0:
		return fmt.Errorf("%w: %s, because it cannot see whether %d of the coordinator's standbys have stored the nodes' workers; grant it pg_monitor, and run 'pgsnow migrate'",
			pg.ErrPermission, notYet, s.Hidden)
	}
	return nil
}
