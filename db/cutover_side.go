package db

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"net"
	"strconv"
	"time"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/pgsnow/pgsnow/internal/pg"
)

const (
	// The first halves of a cut-over's advisory locks.
	spaceLock = 1885827952
	nonceLock = 1885827953
)

var (
	//go:embed cutover_side.sql
	sideSQL string
	//go:embed cutover_copiers.sql
	copiersSQL string
)

// side is one of a cut-over's two databases, locked against other cut-overs.
type side struct {
	role    string // in errors
	address string // host:port/database
	schema  string
	pool    *pgxpool.Pool // ours
	lock    pgx.Tx        // holds the advisory locks, as only a transaction can through a pooler
	nonce   string        // a random UUID, on which lock holds one of them

	space             Space
	onCitus           bool
	readOnlyByDefault bool
	used              bool // a worker is held, or next_id() was called within the horizon
	hasGranted        bool // since the last restart or restore
	hasMinted         bool // at any time, for certain
	mayHaveMinted     bool // at any time, or an operator's command has wiped the traces

	// The tools that copy this database, or copy to it.
	foreignSlot            string // a logical slot whose reader may write as an ordinary session
	copiedAsJSON           bool   // pgcopydb reads it through wal2json
	publishesSequences     bool
	subscribesToCounter    bool
	pglogicalCopiesCounter bool

	// As the SQL function cutover_state returns them, with "" for NULL.
	number            int
	ticket, successor string
	takenOver         bool

	newTicket string // for a cut-over to this database
}

// succeeds reports whether s is the database for which old was retired.
func (s *side) succeeds(old *side) bool { return s.ticket != "" && s.ticket == old.successor }

// openSide locks a database and reads it. other is the side that is open already, if any.
func openSide(ctx context.Context, like *pgxpool.Pool, schema, role string, other *side) (s *side, err error) {
	if like == nil {
		return nil, fmt.Errorf("%s: %w", role, errNilPool)
	}
	if _, schema, err = inSchema("", schema); err != nil {
		return nil, err
	}
	// The caller's pool may have one connection only, or be exhausted by the outage that led here.
	cfg := like.Config()
	cfg.MaxConns, cfg.MinConns, cfg.MinIdleConns = 2, 0, 0
	cfg.ConnConfig.DefaultQueryExecMode = pgx.QueryExecModeExec
	pool, err := pgxpool.NewWithConfig(ctx, cfg)
	if err != nil {
		return nil, err
	}
	conn := cfg.ConnConfig
	s = &side{role: role, schema: schema, pool: pool, address: net.JoinHostPort(conn.Host, strconv.Itoa(int(conn.Port))) + "/" + conn.Database}
	if err = s.findCoordinator(ctx); err == nil {
		err = s.takeLock(ctx, other)
	}
	if err == nil {
		err = s.read(ctx)
	}
	if err != nil {
		s.close()
		return nil, s.wrap(err)
	}
	return s, nil
}

func (s *side) takeLock(ctx context.Context, other *side) (err error) {
	if s.lock, err = s.pool.Begin(ctx); err != nil {
		return pg.ExplainServer(err)
	}
	var standby bool
	err = s.lock.QueryRow(ctx, `SELECT pg_is_in_recovery(), gen_random_uuid()::text,
		set_config('lock_timeout', '3s', true), set_config('idle_in_transaction_session_timeout', '2min', true)`).Scan(&standby, &s.nonce, nil, nil)
	if err != nil {
		return pg.ExplainServer(err)
	}
	if standby {
		return fmt.Errorf("%w: it is a standby; name the primary. A standby that is promoted in its place needs no cut-over", ErrReadOnly)
	}
	if other != nil {
		var free bool
		if err := s.lock.QueryRow(ctx, "SELECT pg_try_advisory_xact_lock($1, hashtext($2))", nonceLock, other.nonce).Scan(&free); err != nil {
			return pg.ExplainServer(err)
		}
		if !free {
			return fmt.Errorf("%w: it is the same database as the new one", ErrInvalidConfig)
		}
	}
	_, err = s.lock.Exec(ctx, "SELECT pg_advisory_xact_lock($1, hashtext($2)), pg_advisory_xact_lock($3, hashtext($4))", spaceLock, s.schema, nonceLock, s.nonce)
	if pg.State(err) == pgerrcode.LockNotAvailable {
		return fmt.Errorf("%w: another cut-over is running on it", ErrBusy)
	}
	return pg.ExplainServer(err)
}

func (s *side) read(ctx context.Context) (err error) {
	primary := pg.OnPrimary(s.pool)
	if err := pg.CheckServer(ctx, primary, s.schema); err != nil {
		return err
	}
	if s.space, err = ReadSpace(ctx, primary, s.schema); err != nil {
		return err
	}
	if s.space.Version < 2 {
		return fmt.Errorf("%w: it is at version %d, and a cut-over needs 2; run 'pgsnow migrate' on it, on a subscriber before its publisher",
			ErrSchemaTooOld, s.space.Version)
	}
	if err := expectCitusSchema(s.onCitus, s.space); err != nil {
		return err
	}
	var owner bool
	err = primary.QueryRow(ctx, "SELECT pg_has_role(relowner, 'USAGE') FROM pg_catalog.pg_class WHERE oid = $1::text::regclass", s.sql("{{schema}}.space")).Scan(&owner)
	if err == nil && !owner {
		return fmt.Errorf("%w: a cut-over needs the owner of schema %q", ErrPermission, s.schema)
	}
	if err == nil {
		err = primary.QueryRow(ctx, s.sql(sideSQL), s.sql("{{schema}}.counter"), pg.CounterEpoch(s.space.Layout.EpochMillis, s.space.Layout.TimeBits)).
			Scan(&s.number, &s.ticket, &s.newTicket, &s.takenOver, &s.successor, &s.readOnlyByDefault, &s.used, &s.hasGranted, &s.hasMinted, &s.mayHaveMinted)
	}
	if err == nil {
		err = s.readCopiers(ctx, primary)
	}
	return pg.Explain(err, s.schema)
}

func (s *side) readCopiers(ctx context.Context, primary Querier) error {
	counter := s.sql("{{schema}}.counter")
	var mayReadSets *bool // nil without pglogical
	err := primary.QueryRow(ctx, copiersSQL, counter).Scan(&s.foreignSlot, &s.copiedAsJSON, &s.publishesSequences, &s.subscribesToCounter, &mayReadSets)
	if err != nil || mayReadSets == nil {
		return err
	}
	if !*mayReadSets {
		s.pglogicalCopiesCounter = true // for all that this role can tell
		return nil
	}
	return primary.QueryRow(ctx, "SELECT count(*) > 0 FROM pglogical.replication_set_seq WHERE set_seqoid = $1::text::regclass", counter).
		Scan(&s.pglogicalCopiesCounter)
}

// sql fills in the schema of a statement.
func (s *side) sql(statement string) string {
	statement, _, _ = inSchema(statement, s.schema) // openSide has checked the name
	return statement
}

// write runs f in a transaction. That is read-write whatever the default, since
// operators make the old database read-only before they leave it.
func (s *side) write(ctx context.Context, f func(pgx.Tx) error) error {
	// If this process vanishes, the server must not keep the locks until TCP gives up.
	const begin = "BEGIN ISOLATION LEVEL READ COMMITTED, READ WRITE; SET LOCAL idle_in_transaction_session_timeout = '8s'"
	err := pgx.BeginTxFunc(ctx, s.pool, pgx.TxOptions{BeginQuery: begin}, f)
	if _, named := errors.AsType[sideError](err); err == nil || named {
		return err
	}
	return s.wrap(explainBusy(err, s.schema))
}

// sideError says which database an error came from.
type sideError struct{ error }

func (e sideError) Unwrap() error { return e.error }

func (s *side) wrap(err error) error {
	return sideError{fmt.Errorf("%s, %s: %w", s.role, s.address, err)}
}

// awaitStandbys waits until the standbys have what was just committed. After a failover,
// one that lacks the retirement grants again, and one that lacks the take-over
// may start too low. The commit stands either way, so a doubt is a warning.
func (s *side) awaitStandbys(ctx context.Context, what string, report *CutoverReport) {
	switch step, warning := awaitStandbys(ctx, s.pool, s.address, what); {
	case warning != "":
		report.warn("%s", warning)
	case step != "":
		report.step("%s", step)
	}
}

func (s *side) close() {
	if s.lock != nil {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		_ = s.lock.Rollback(ctx) // else the locks end with the connection
	}
	s.pool.Close()
}
