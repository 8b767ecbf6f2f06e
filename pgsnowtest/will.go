package pgsnowtest

import (
	"context"
	"errors"
	"math/rand/v2"
	"strconv"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// A will is a list of statements that the server runs when this process has
// ended, in whatever way. Go has no hook for that, and a template must outlast
// the test that made it.
//
// It takes two sessions. The holder keeps a lock until its connection closes,
// and until the statement that it may be running then has ended.
// The executor has been sent a wait for that lock and then the statements, as
// one pipeline. The server answers only at the end of a pipeline, so it does not
// learn that the client is gone until it has run them all.
type will struct {
	server           *server
	holder, executor *pgx.Conn
	pipeline         *pgconn.Pipeline
}

// prepareToWait frees a session from all of the server's timeouts.
const prepareToWait = `SELECT set_config(name, '0', false) FROM pg_settings WHERE name IN ('statement_timeout', 'lock_timeout',
	'transaction_timeout', 'idle_in_transaction_session_timeout', 'idle_session_timeout', 'client_connection_check_interval');
SET client_min_messages = error /* a notice would be sent at once */`

func (s *server) leaveWill(statements []string) (*will, error) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	key := strconv.FormatInt(rand.Int64(), 10)
	holder, err := s.connAfter(ctx, prepareToWait+"; SELECT pg_advisory_lock("+key+")")
	if err != nil {
		return nil, err
	}
	executor, err := s.connAfter(ctx, prepareToWait)
	if err != nil {
		return nil, errors.Join(err, holder.Close(ctx))
	}
	pipeline := executor.PgConn().StartPipeline(context.Background())
	for _, statement := range append([]string{begin, "SELECT pg_advisory_xact_lock(" + key + ")", "COMMIT"}, statements...) {
		pipeline.SendQueryParams(statement, nil, nil, nil, nil)
	}
	if err := pipeline.Sync(); err != nil {
		return nil, errors.Join(err, holder.Close(ctx), executor.Close(ctx))
	}
	return &will{s, holder, executor, pipeline}, nil
}

// connAfter returns a connection on which sql has run.
func (s *server) connAfter(ctx context.Context, sql string) (*pgx.Conn, error) {
	conn, err := s.takeConn(ctx)
	if err != nil {
		return nil, err
	}
	if _, err := conn.Exec(ctx, sql); err != nil {
		return nil, errors.Join(err, conn.Close(ctx))
	}
	return conn, nil
}

// execute has the statements run at once, and gives up both sessions.
func (w *will) execute() error {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	stop := context.AfterFunc(ctx, func() { _ = w.executor.PgConn().Conn().Close() }) // ends the wait below
	defer stop()
	_, err := w.holder.Exec(ctx, "SELECT pg_advisory_unlock_all()")
	if err == nil {
		err = w.pipeline.Close() // waits for the results
	}
	if err != nil {
		return errors.Join(err, w.holder.Close(ctx), w.executor.Close(ctx))
	}
	w.server.keepConn(w.holder)
	w.server.keepConn(w.executor)
	return nil
}
