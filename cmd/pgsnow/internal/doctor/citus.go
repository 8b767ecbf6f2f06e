package doctor

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/jackc/pgx/v5"

	"github.com/pgsnow/pgsnow/internal/citus"
	"github.com/pgsnow/pgsnow/internal/pg"
)

//go:embed citus.sql
var citusSQL string

// citusNode is a row of citus.sql.
type citusNode struct {
	Group            int
	Address, Failure string
	HasSpace         bool
	HasCopy          bool // of the coordinator's counter
}

// dial connects to the hosts of one URL. Where none leads further than to a Citus worker node,
// it tries those hosts again, since each may be a balancer.
func dial(ctx context.Context, hosts []*host) {
	for try, left := 1, slices.Clone(hosts); len(left) > 0; try++ {
		var dialing sync.WaitGroup
		for _, h := range left {
			dialing.Go(func() { h.conn, h.err = connectUnlessWorkerNode(ctx, h.config) })
		}
		dialing.Wait()
		if slices.ContainsFunc(left, func(h *host) bool { return h.err == nil }) {
			return
		}
		left = slices.DeleteFunc(left, func(h *host) bool {
			node, isNode := errors.AsType[citus.WorkerNodeError](h.err)
			return !isNode || try >= node.Tries
		})
	}
}

func connectUnlessWorkerNode(ctx context.Context, config *pgx.ConnConfig) (*pgx.Conn, error) {
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, config.ConnectTimeout)
	defer cancel()
	installed, err := citus.Installed(ctx, conn)
	if installed {
		err = citus.ExpectCoordinator(ctx, conn.PgConn())
	}
	if err != nil {
		_ = conn.Close(ctx) // err says more
		return nil, err
	}
	return conn, nil
}

// isWorkerNode reports whether providers pass over the host for that reason. The check citus looks at such nodes.
func (h *host) isWorkerNode() bool { return errors.As(h.err, new(citus.WorkerNodeError)) }

func (e *exam) readCitus(ctx context.Context) error {
	return reading(ctx, e.pool, func(tx pgx.Tx) (err error) {
		if e.onCitus, err = citus.Installed(ctx, tx); e.onCitus {
			e.managed, err = citus.ManagedTables(ctx, tx, e.schema, "space", "worker", "pgsnow_version")
		}
		return err
	})
}

// citus asks every worker node what it holds, and compares that with the coordinator's record.
func (e *exam) citus(ctx context.Context) ([]Finding, error) {
	switch {
	case !e.onCitus:
		return ok("the database has no Citus"), nil
	case e.managed != "":
		return problem(fmt.Sprintf("Citus manages %s, which must be local tables of the coordinator", e.managed), fmt.Sprintf(
			"Do not undistribute them, since that drops functions that they need. Note the space's settings, stop every provider and all inserts, and wait for the horizon. "+
				"Then run DROP SCHEMA %s CASCADE, if it holds nothing of yours. That also drops the defaults, indexes and views that use its functions, and lists them. "+
				"Run '%s' with the same settings and then '%s', and put those objects back.",
			e.schemaName(), e.command("migrate"), e.command("fence"))), nil
	}
	nodes, err := query(ctx, e.pool, pgx.RowToStructByPos[citusNode], citusSQL, e.schema)
	if err != nil {
		return nil, err
	}
	var findings []Finding
	for _, node := range nodes {
		finding, err := e.examineNode(ctx, node)
		if err != nil {
			return nil, err
		}
		findings = append(findings, finding...)
	}
	switch {
	case findings != nil:
		return findings, nil
	case e.spaceErr != nil:
		return skipped("the ID space cannot be read"), nil
	case len(nodes) == 0:
		return ok("Citus has no worker node"), nil
	}
	return ok(fmt.Sprintf("each Citus worker node (%d) mints on a worker of its own", len(nodes))), nil
}

func (e *exam) examineNode(ctx context.Context, node citusNode) ([]Finding, error) {
	migrate := "As the schema's owner, run on the coordinator: " + e.command("migrate")
	switch {
	case node.Failure != "":
		return problem(fmt.Sprintf("the Citus node %s cannot be examined: %s", node.Address, node.Failure),
			"Start it, or let this role log in there from the coordinator."), nil
	case node.HasSpace:
		return problem(fmt.Sprintf("the Citus node %s has an ID space of its own, whose IDs can repeat the coordinator's", node.Address), fmt.Sprintf(
			"Stop the providers that use it, and on that node run DROP TABLE %[1]s.space, %[1]s.worker CASCADE. Then run '%s' and '%s' on the coordinator.",
			e.schemaName(), e.command("fence"), e.command("migrate"))), nil
	case e.spaceErr != nil:
		return nil, nil
	case e.space.Version < citus.SchemaVersion && node.HasCopy:
		return problem(fmt.Sprintf("the Citus node %s has a copy of the coordinator's counter, so next_id() there fails or repeats IDs", node.Address), migrate), nil
	}
	state := "unprepared"
	if e.space.Version >= citus.SchemaVersion {
		var err error
		if state, err = e.nodeState(ctx, node.Group); err != nil {
			return problem(fmt.Sprintf("the Citus node %s cannot be examined: %v", node.Address, err), migrate), ctx.Err()
		}
	}
	switch {
	case state == "forgotten":
		return problem(fmt.Sprintf("the Citus node %s mints on a worker that the coordinator has no record of, and may lease or have given away", node.Address), migrate), nil
	case state == "unprepared" && !e.space.Retired:
		return problem(fmt.Sprintf("the Citus node %s is not prepared, so next_id() fails there", node.Address), migrate), nil
	}
	return nil, nil
}

// nodeState returns "prepared", "unprepared" or "forgotten".
func (e *exam) nodeState(ctx context.Context, group int) (string, error) {
	schema := pg.Ident(e.schema)
	return value[string](ctx, e, `
		SELECT CASE WHEN (report -> 'mints')::boolean IS NOT TRUE THEN 'unprepared'
		            WHEN (report ->> 'ticket')::uuid = (SELECT ticket FROM `+schema+`.node_tickets() WHERE groupid = $1) THEN 'prepared'
		            ELSE 'forgotten' END
		  FROM (SELECT CASE WHEN NOT `+schema+`.needs_sharing() THEN `+schema+`.ask_node($1, $2)::jsonb END AS report OFFSET 0) AS asked`,
		group, "SELECT "+schema+".node_report()")
}

// schemaName returns the schema's name for a statement in advice.
func (e *exam) schemaName() string {
	if e.schema == "pgsnow" {
		return e.schema
	}
	return pg.Ident(e.schema)
}
