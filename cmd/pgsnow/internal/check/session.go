package check

import (
	"context"
	_ "embed"
	"errors"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

//go:embed sql/begin.sql
var beginSQL string

// A session asks the server how it reads a statement.
//
// A user's text reaches the server in parse alone, and there only in the protocol's Parse
// message. Running a statement takes a Bind and an Execute message, which are never sent for it.
type session struct {
	conn *pgx.Conn
	tree string // the last one that the server printed
}

func connect(ctx context.Context, cfg *pgx.ConnConfig) (s *session, err error) {
	s, cfg = &session{}, cfg.Copy()
	cfg.DefaultQueryExecMode = pgx.QueryExecModeExec // no named statements, for the sake of poolers
	cfg.OnNotice = func(_ *pgconn.PgConn, notice *pgconn.Notice) {
		if notice.Message == "rewritten parse tree:" { // never translated
			s.tree = notice.Detail
		}
	}
	s.conn, err = pgx.ConnectConfig(ctx, cfg)
	return s, err
}

// begin starts the transaction in which parse works. It ends with the connection.
func (s *session) begin(ctx context.Context) error {
	_, err := s.conn.Exec(ctx, beginSQL)
	return err
}

// parse returns a list of the trees that a statement becomes, or else why the server refused it.
func (s *session) parse(ctx context.Context, sql string) (trees *node, refusal *pgconn.PgError, err error) {
	s.tree = ""
	_, err = s.conn.PgConn().Prepare(ctx, "", sql, nil)
	printed := s.tree
	refusal, _ = errors.AsType[*pgconn.PgError](err)
	if err != nil && (refusal == nil || s.conn.IsClosed()) {
		return nil, nil, err
	}
	// This lets go of the statement's locks, and clears its error.
	if _, err := s.conn.Exec(ctx, "ROLLBACK TO SAVEPOINT before"); err != nil || refusal != nil {
		return nil, refusal, err
	}
	if printed == "" {
		return nil, nil, errors.New("the server sent no parse tree; connect to PostgreSQL itself, not through a proxy")
	}
	trees, err = parseTree(printed)
	return trees, nil, err
}
