package pgsnowtest

import (
	"context"
	"errors"
	"math/rand/v2"
	"strconv"

	"github.com/jackc/pgx/v5/pgconn"
)

// A will is a list of statements that the server runs when this process has
// ended, in whatever way. Go has no hook for that, and a template must outlast
// the test that made it.
//
// It takes two sessions. The holder keeps a lock until its connection closes.
// The executor has been sent a wait for that lock and then the statements, as
// one pipeline. The server answers only at the end of a pipeline, so it does not
// learn that the client is gone until it has run them all.
type will struct{ holder, executor *pgconn.PgConn }

// beginWaiting opens a transaction that none of the server's timeouts ends.
const beginWaiting = `SELECT set_config(name, '0', false) FROM pg_settings WHERE name IN ('statement_timeout',
	'lock_timeout', 'transaction_timeout', 'idle_in_transaction_session_timeout', 'client_connection_check_interval');
SET client_min_messages = error; -- a notice would be sent at once
BEGIN ISOLATION LEVEL READ COMMITTED`

func leaveWill(address string, statements []string) (*will, error) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	lock := "SELECT pg_advisory_xact_lock(" + strconv.FormatInt(rand.Int64(), 10) + ")"
	holder, err := connectAndRun(ctx, address, beginWaiting, lock)
	if err != nil {
		return nil, err
	}
	executor, err := connectAndRun(ctx, address, beginWaiting)
	if err != nil {
		return nil, errors.Join(err, holder.Close(ctx))
	}
	w := &will{holder, executor}
	pipeline := executor.StartPipeline(context.Background())
	for _, statement := range append([]string{lock, "COMMIT"}, statements...) {
		pipeline.SendQueryParams(statement, nil, nil, nil, nil)
	}
	if err := pipeline.Sync(); err != nil {
		w.release()
		return nil, err
	}
	return w, nil
}

func connectAndRun(ctx context.Context, address string, statements ...string) (*pgconn.PgConn, error) {
	config, err := parseAddress(address)
	if err != nil {
		return nil, err
	}
	conn, err := pgconn.ConnectConfig(ctx, &config.Config)
	if err != nil {
		return nil, err
	}
	for _, statement := range statements {
		if err := conn.Exec(ctx, statement).Close(); err != nil {
			return nil, errors.Join(err, conn.Close(ctx))
		}
	}
	return conn, nil
}

// release closes both sessions, as the end of the process would.
func (w *will) release() {
	_ = w.holder.Conn().Close() // an error means that it is closed already
	_ = w.executor.Conn().Close()
}
