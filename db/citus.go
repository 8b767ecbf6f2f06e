package db

// What the operator's actions do about Citus. The SQL refuses whatever is unsafe, so nothing
// here bears on uniqueness: see migrations/sql/00003/00003_citus.sql.

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/pgsnow/pgsnow/internal/citus"
	"github.com/pgsnow/pgsnow/internal/pg"
)

// expectCitusSchema refuses a schema whose functions would let Citus copy the counter to its nodes.
func expectCitusSchema(onCitus bool, space Space) error {
	if onCitus && space.Version < citus.SchemaVersion {
		return fmt.Errorf("%w: it is at version %d, and on Citus this needs %d; run 'pgsnow migrate' on the coordinator",
			ErrSchemaTooOld, space.Version, citus.SchemaVersion)
	}
	return nil
}

// checkCitusSchema is expectCitusSchema for a caller that has read nothing yet.
func checkCitusSchema(ctx context.Context, pool *pgxpool.Pool, schema string) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	space, err := ReadSpace(ctx, pool, schema)
	if err != nil || space.Version >= citus.SchemaVersion {
		return err
	}
	onCitus, err := citus.Installed(ctx, pool)
	if err != nil {
		return err
	}
	return expectCitusSchema(onCitus, space)
}

// findCoordinator has the side's pool pass over the worker nodes, where the database has Citus.
func (s *side) findCoordinator(ctx context.Context) error {
	coordinator, err := citus.Coordinator(ctx, s.pool)
	if coordinator != nil {
		s.pool.Close()
		s.pool, s.onCitus = coordinator, true
	}
	return err
}

// commit is a [citus.Commit].
func (s *side) commit(ctx context.Context, query string) (value string, err error) {
	err = s.write(ctx, func(tx pgx.Tx) error { return tx.QueryRow(ctx, query).Scan(&value) })
	return value, err
}

// supposeNodesStopped lets a rehearsal, which is rolled back, go on as if stopNodes had run.
func (s *side) supposeNodesStopped(ctx context.Context, tx pgx.Tx) error {
	if !s.onCitus {
		return nil
	}
	_, err := tx.Exec(ctx, s.sql(`SET LOCAL lock_timeout = '2s'; SELECT {{schema}}.hold_counter();
		SELECT {{schema}}.record_stops('{}', ARRAY(SELECT ticket FROM {{schema}}.node_tickets()))`))
	return err
}

// citusSides returns those of the move's databases that have Citus, the new one first.
func (m *move) citusSides() (sides []*side) {
	for _, s := range []*side{m.target, m.source} {
		if s != nil && s.onCitus {
			sides = append(sides, s)
		}
	}
	return sides
}

// stopNodes stops next_id() on the worker nodes of both databases. The old one's would mint on
// beside the new database, and the new one's have workers that the old one may have leased.
func (m *move) stopNodes(ctx context.Context) error {
	// Look for what would refuse on either side before stopping any node.
	const check = `SELECT (SELECT count({{schema}}.ask_node(groupid, 'SELECT 1')) FROM {{schema}}.citus_nodes())::text
		FROM {{schema}}.refuse_while_nodes_mint(0, 2147483647)`
	for _, s := range m.citusSides() {
		if _, err := s.commit(ctx, s.sql(check)); err != nil {
			return err
		}
	}
	for _, s := range m.citusSides() {
		m.stopped = append(m.stopped, s)
		count, err := s.commit(ctx, s.sql("SELECT {{schema}}.stop_nodes()::text"))
		if err != nil {
			return err
		}
		if count != "0" {
			m.report.step("Stopped next_id() on the Citus worker nodes of %s (%s).", s.address, count)
		}
	}
	return nil
}

// restartNodes undoes stopNodes after a failure. The nodes of a retired space stay stopped.
func (m *move) restartNodes(ctx context.Context) {
	for _, s := range m.stopped {
		if err := s.startNodes(ctx, m.report); err != nil {
			m.report.warn("On %s, %v", s.address, err)
		}
	}
}

func (s *side) startNodes(ctx context.Context, report *CutoverReport) error {
	if !s.onCitus {
		return nil
	}
	primary := pg.OnPrimary(s.pool)
	if err := citus.Prepare(ctx, primary, s.commit, s.schema); err != nil {
		return fmt.Errorf("next_id() fails on the Citus worker nodes until 'pgsnow migrate' has run on their coordinator: %w", err)
	}
	nodes, err := citus.Nodes(ctx, primary, s.schema)
	if len(nodes) > 0 && nodes[0].Worker != nil {
		report.step("The Citus worker nodes of %s (%d) mint, each on a worker of its own.", s.address, len(nodes))
	}
	return err
}
