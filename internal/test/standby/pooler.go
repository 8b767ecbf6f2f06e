package standby

import (
	"context"
	"errors"
	"net"
	"net/url"
	"regexp"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pgsnow/pgsnow/internal/test/must"
)

// Pooler starts a stand-in for PgDog and pgcat, and returns the superuser's URL through it.
// Any other role and database may be put into that URL.
//
// It has their routing and nothing else. Outside a transaction, a SELECT or a BEGIN READ ONLY goes
// to the standby, and all else to the primary. One of them judges a pipeline by its first
// statement and the other by its last, so either sends it to the standby here.
// The stand-in shares no server connections, and drops cancel requests.
func (p Pair) Pooler(t testing.TB) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must.OK(t, err)
	ctx, cancel := context.WithCancel(context.Background())
	var clients sync.WaitGroup
	clients.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			clients.Go(func() { p.serve(ctx, conn) })
		}
	})
	t.Cleanup(func() {
		cancel()
		_ = listener.Close()
		clients.Wait()
	})
	address := must.Get(url.Parse(p.Primary))
	address.Host = listener.Addr().String()
	return address.String()
}

// isRead matches a statement that the poolers take for a read, after any comments.
var isRead = regexp.MustCompile(`(?is)^(\s|--[^\n]*\n|/\*.*?\*/)*(SELECT\b|WITH\b|(BEGIN|START)\b[^;]*READ\s+ONLY)`).MatchString

// link is one client, with a connection to each server.
type link struct {
	client           *pgproto3.Backend
	primary, standby *upstream
	inTransaction    *upstream                 // nil outside a transaction
	statements       map[string]pgproto3.Parse // the client's, by name
}

type upstream struct {
	*pgproto3.Frontend
	prepared map[string]bool
}

// serve returns when any of the three connections ends.
func (p Pair) serve(ctx context.Context, conn net.Conn) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	l := &link{client: pgproto3.NewBackend(conn, conn), statements: map[string]pgproto3.Parse{}}
	err := l.logIn(ctx, p)
	for err == nil {
		err = l.relay()
	}
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		l.client.Send(&pgproto3.ErrorResponse{Severity: "FATAL", Code: refusal.Code, Message: refusal.Message})
		_ = l.client.Flush() // the connection ends either way
	}
}

// logIn asks the client for its password, and logs in to both servers in its name.
func (l *link) logIn(ctx context.Context, p Pair) error {
	first, err := l.client.ReceiveStartupMessage()
	startup, ok := first.(*pgproto3.StartupMessage)
	if !ok {
		return errors.Join(errors.New("no start-up message"), err)
	}
	l.client.Send(&pgproto3.AuthenticationCleartextPassword{})
	if err := errors.Join(l.client.Flush(), l.client.SetAuthType(pgproto3.AuthTypeCleartextPassword)); err != nil {
		return err
	}
	second, err := l.client.Receive()
	password, ok := second.(*pgproto3.PasswordMessage)
	if !ok {
		return errors.Join(errors.New("no password"), err)
	}
	var settings map[string]string
	connect := func(address string) (*upstream, error) {
		cfg := must.Get(pgconn.ParseConfig(address))
		cfg.User, cfg.Database, cfg.Password = startup.Parameters["user"], startup.Parameters["database"], password.Password
		cfg.RuntimeParams = startup.Parameters
		conn, err := pgconn.ConnectConfig(ctx, cfg)
		if err != nil {
			return nil, err
		}
		// After a slow write, pgx reads in the background, and would take the server's first answer.
		if err := conn.SyncConn(ctx); err != nil {
			return nil, err
		}
		raw := must.Get(conn.Hijack())
		context.AfterFunc(ctx, func() { _ = raw.Conn.Close() })
		settings = raw.ParameterStatuses
		return &upstream{pgproto3.NewFrontend(raw.Conn, raw.Conn), map[string]bool{}}, nil
	}
	if l.standby, err = connect(p.Standby); err != nil {
		return err
	}
	if l.primary, err = connect(p.Primary); err != nil {
		return err
	}
	l.client.Send(&pgproto3.AuthenticationOk{})
	for name, value := range settings {
		l.client.Send(&pgproto3.ParameterStatus{Name: name, Value: value})
	}
	l.client.Send(&pgproto3.ReadyForQuery{TxStatus: 'I'})
	return l.client.Flush()
}

// request is what a client sends before it waits for an answer.
type request struct {
	messages []pgproto3.FrontendMessage
	queries  []string
	parsed   []string // names of statements that it prepares
	bound    []string // and of those that it runs
}

// relay passes one request to the server that it belongs to, and the answer back.
func (l *link) relay() error {
	r, err := l.readRequest()
	if err != nil {
		return err
	}
	server := l.inTransaction
	if server == nil {
		server = l.primary
		if n := len(r.queries); n > 0 && (isRead(r.queries[0]) || isRead(r.queries[n-1])) {
			server = l.standby
		}
	}
	for _, name := range r.parsed {
		server.prepared[name] = true
	}
	for _, name := range r.bound {
		if statement := l.statements[name]; !server.prepared[name] { // it was prepared on the other server
			server.prepared[name] = true
			if _, err := server.exchange([]pgproto3.FrontendMessage{&statement, &pgproto3.Sync{}}, func(pgproto3.BackendMessage) {}); err != nil {
				return err
			}
		}
	}
	status, err := server.exchange(r.messages, l.client.Send)
	if l.inTransaction = server; status == 'I' {
		l.inTransaction = nil
	}
	return errors.Join(err, l.client.Flush())
}

func (l *link) readRequest() (r request, err error) {
	for {
		message, err := l.client.Receive()
		if err != nil {
			return r, err
		}
		r.messages = append(r.messages, encoded{message, must.Get(message.Encode(nil))})
		switch m := message.(type) {
		case *pgproto3.Parse:
			l.statements[m.Name] = pgproto3.Parse{Name: m.Name, Query: m.Query, ParameterOIDs: append([]uint32(nil), m.ParameterOIDs...)}
			r.queries, r.parsed = append(r.queries, m.Query), append(r.parsed, m.Name)
		case *pgproto3.Bind:
			r.queries, r.bound = append(r.queries, l.statements[m.PreparedStatement].Query), append(r.bound, m.PreparedStatement)
		case *pgproto3.Query:
			r.queries = append(r.queries, m.String)
			return r, nil
		case *pgproto3.Sync:
			return r, nil
		case *pgproto3.Terminate:
			return r, net.ErrClosed
		}
	}
}

// encoded is a message whose bytes are kept, since the reader reuses its memory for the next.
type encoded struct {
	pgproto3.FrontendMessage
	bytes []byte
}

func (e encoded) Encode(to []byte) ([]byte, error) { return append(to, e.bytes...), nil }

// exchange sends messages, and returns the transaction status once the server is ready for more.
func (u *upstream) exchange(messages []pgproto3.FrontendMessage, answer func(pgproto3.BackendMessage)) (status byte, err error) {
	for _, message := range messages {
		u.Send(message)
	}
	if err := u.Flush(); err != nil {
		return 0, err
	}
	for {
		message, err := u.Receive()
		if err != nil {
			return 0, err
		}
		answer(message)
		if ready, ok := message.(*pgproto3.ReadyForQuery); ok {
			return ready.TxStatus, nil
		}
	}
}
