package pgsnowtest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

const serverVariable = "PGSNOW_TEST_DATABASE_URL"

// server is a PostgreSQL on which tests get their databases.
type server struct {
	address   string   // a connection string, for a user who may create databases
	templates sync.Map // from templateKey to *template
	// spare saves each test up to three logins. A pgxpool would leave a goroutine
	// running, which a test that looks for leaks would report.
	spare chan *pgx.Conn

	// These are set for a container only.
	containerID string
	lifeline    net.Conn // never used; the container ends when it closes
}

func newServer(address string) *server {
	return &server{address: address, spare: make(chan *pgx.Conn, 3)}
}

// serverKey says which server a test wants. At most one field is set.
type serverKey struct{ address, image string }

// servers holds, for each key, a function that finds or starts its server once.
var servers = struct {
	sync.Mutex
	byKey map[serverKey]func() (*server, error)
}{byKey: map[serverKey]func() (*server, error){}}

// serverFor returns the server that tests with this config share.
func serverFor(cfg Config) (*server, error) {
	key := serverKey{address: strings.TrimSpace(cmp.Or(cfg.ServerURL, os.Getenv(serverVariable)))}
	if key.address == "" {
		key.image = cfg.Image
	}
	servers.Lock()
	get, ok := servers.byKey[key]
	if !ok {
		get = sync.OnceValues(func() (*server, error) {
			if key.address == "" {
				return startContainer(key.image)
			}
			return existingServer(key.address)
		})
		servers.byKey[key] = get
	}
	servers.Unlock()
	return get()
}

// existingServer checks that a server that the user named answers.
func existingServer(address string) (*server, error) {
	s := newServer(address)
	if err := s.withConn(func(context.Context, *pgx.Conn) error { return nil }); err != nil {
		return nil, fmt.Errorf("the one in Config.ServerURL or %s: %w", serverVariable, err)
	}
	return s, nil
}

// withConn runs a job on a connection to the database in the server's address.
func (s *server) withConn(job func(context.Context, *pgx.Conn) error) error {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	conn, err := s.takeConn(ctx)
	if err != nil {
		return err
	}
	defer s.keepConn(conn)
	return job(ctx, conn)
}

// takeConn returns a spare connection that still works, or a new one. A test
// that ends every session thus harms no later one.
func (s *server) takeConn(ctx context.Context) (*pgx.Conn, error) {
	for {
		select {
		case conn := <-s.spare:
			if conn.Ping(ctx) == nil {
				return conn, nil
			}
			_ = conn.Close(ctx) // it is broken already
		default:
			config, err := parseAddress(s.address)
			if err != nil {
				return nil, err
			}
			return pgx.ConnectConfig(ctx, config)
		}
	}
}

// keepConn makes conn a spare one, or closes it if there are enough.
func (s *server) keepConn(conn *pgx.Conn) {
	select {
	case s.spare <- conn:
	default:
		_ = conn.Close(context.Background()) // nothing depends on it
	}
}

// parseAddress reads a connection string, which may hold a pool's settings too.
func parseAddress(address string) (*pgx.ConnConfig, error) {
	config, err := pgxpool.ParseConfig(address)
	if err != nil {
		return nil, err
	}
	return config.ConnConfig, nil
}

// connectionString returns the server's address with another database and, unless
// user is empty, another user. None of the three may need quoting.
func (s *server) connectionString(database, user, password string) (string, error) {
	changes := map[string]string{"dbname": database}
	if user != "" {
		changes["user"], changes["password"] = user, password
	}
	if !strings.HasPrefix(s.address, "postgres://") && !strings.HasPrefix(s.address, "postgresql://") {
		address := s.address
		for _, key := range slices.Sorted(maps.Keys(changes)) {
			address += " " + key + "=" + changes[key] // the last one counts
		}
		return address, nil
	}
	u, err := url.Parse(s.address)
	if err != nil {
		return "", fmt.Errorf("the server's URL: %w", errors.Unwrap(err)) // the outer error quotes the password
	}
	u.Path, u.RawPath = "/"+database, ""
	if user != "" {
		u.User = url.UserPassword(user, password)
	}
	// A parameter would outrank the path and the user.
	u.RawQuery = strings.Join(slices.DeleteFunc(strings.Split(u.RawQuery, "&"), func(parameter string) bool {
		key, _, _ := strings.Cut(parameter, "=")
		return key == "database" || changes[key] != ""
	}), "&")
	return u.String(), nil
}
