package pgsnowtest

import (
	"context"
	"crypto/rand"
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"strings"
	texttemplate "text/template"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/pgsnow/pgsnow/internal/pg"
)

//go:embed database.sql
var databaseSQL string

var statements = texttemplate.Must(texttemplate.New("").Funcs(texttemplate.FuncMap{"literal": pg.Literal, "ident": pg.Ident}).Parse(databaseSQL))

// database is one that this package made. Its exported fields are for database.sql.
type database struct {
	Name     string   // random; its login role, if it gets one, has the same name
	Source   string   // the template that it is a copy of, if any
	Roles    []string // sorted, so that concurrent tests take their locks in one order
	Role     string   // what the login role acts as
	Password string   // the login role's

	server       *server
	ownerURL     string
	defaultSpace bool  // the migrations installed no ID space, so this package did
	will         *will // nil in a container, which takes its databases with it
}

// sql returns one of the statements in database.sql.
func (d *database) sql(name string) string {
	var out strings.Builder
	if err := statements.ExecuteTemplate(&out, name, d); err != nil {
		panic(err) // the template and the type of its data are fixed
	}
	return out.String()
}

// createDatabase makes an empty database or a copy of source, and those of the
// roles that the server lacks.
func (s *server) createDatabase(source *database, roles []string) (d *database, err error) {
	d = &database{Name: "pgsnowtest_" + strings.ToLower(rand.Text()), server: s}
	if source != nil {
		d.Source, d.defaultSpace, roles = source.Name, source.defaultSpace, slices.Concat(roles, source.Roles)
	}
	d.Roles = slices.Compact(slices.Sorted(slices.Values(roles)))
	if d.ownerURL, err = s.connectionString(d.Name, "", ""); err != nil {
		return nil, err
	}
	// Migrations must never reach the database that the user named.
	if parsed, err := parseAddress(d.ownerURL); err != nil || parsed.Database != d.Name {
		return nil, errors.Join(errors.New("cannot put another database's name into the server's URL"), err)
	}
	if s.containerID == "" {
		if d.will, err = s.leaveWill(d.removal()); err != nil {
			return nil, fmt.Errorf("arrange for its removal: %w", err)
		}
	}
	if err := d.withConn(d.create); err != nil {
		if pg.State(err) == pgerrcode.InsufficientPrivilege {
			err = fmt.Errorf("%w; the server's user needs CREATEDB, and CREATEROLE for Config.Role and Config.Roles", err)
		}
		return nil, errors.Join(err, d.drop())
	}
	return d, nil
}

// withConn runs a job that makes or alters the database from outside it. If this process
// dies meanwhile, the will waits for the statement that is running, and so removes what it made.
func (d *database) withConn(job func(context.Context, *pgx.Conn) error) error {
	if d.will == nil {
		return d.server.withConn(job)
	}
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	return job(ctx, d.will.holder)
}

func (d *database) create(ctx context.Context, conn *pgx.Conn) error {
	var create string
	if err := conn.QueryRow(ctx, d.sql("write CREATE DATABASE"), pgx.QueryExecModeExec).Scan(&create); err != nil {
		return err
	}
	if _, err := conn.Exec(ctx, create); err != nil {
		return err
	}
	if err := d.createRoles(ctx, conn); err != nil || d.Source == "" {
		return err
	}
	_, err := conn.Exec(ctx, d.sql("copy rights and settings"))
	return err
}

// createRoles tries again where another test, perhaps in another process, was
// making or removing one of the roles at that moment.
func (d *database) createRoles(ctx context.Context, conn *pgx.Conn) error {
	if len(d.Roles) == 0 {
		return nil
	}
	races := []string{pgerrcode.UniqueViolation, pgerrcode.DuplicateObject, pgerrcode.UndefinedObject, pgerrcode.DeadlockDetected}
	const attempts = 50
	for attempt := 1; ; attempt++ {
		_, err := conn.Exec(ctx, d.sql("create roles"))
		if attempt == attempts || !slices.Contains(races, pg.State(err)) {
			return err
		}
	}
}

// createLogin returns a URL whose sessions act as role. It logs in by a role of
// its own, since role may be shared with others or have a password that is not ours.
func (d *database) createLogin(ctx context.Context, owner *pgxpool.Pool, role string) (string, error) {
	d.Role, d.Password = role, rand.Text()
	if _, err := owner.Exec(ctx, d.sql("create login")); err != nil {
		return "", err
	}
	return d.server.connectionString(d.Name, d.Name, d.Password)
}

// resetFences spares a copy the fence that a restored database gets. A copy
// shares no IDs with anything that matters, and its template mints no more.
func (d *database) resetFences(ctx context.Context, owner *pgxpool.Pool) error {
	_, err := owner.Exec(ctx, d.sql("reset fences"))
	return err
}

// begin opens a transaction that sees what others commit meanwhile, whatever the server's default.
const begin = "BEGIN ISOLATION LEVEL READ COMMITTED"

// eviction returns the statements that leave the database without sessions, for good. Sessions are
// ended twice: one might hold up the closing, and another might begin before that is committed.
func (d *database) eviction() []string {
	return []string{
		begin, d.sql("end sessions"), d.sql("close to sessions"), "COMMIT",
		begin, d.sql("end sessions"), "COMMIT",
	}
}

// removal returns the statements that remove the database and its roles. They may run twice.
func (d *database) removal() []string {
	statements := append(d.eviction(), d.sql("drop database"))
	if len(d.Roles) > 0 {
		statements = append(statements, begin, d.sql("drop roles"), "COMMIT")
	}
	return statements
}

func (d *database) drop() error {
	if d.will != nil && d.will.execute() == nil {
		return nil
	}
	// There is no will, or something has ended its sessions.
	return d.server.withConn(inTurn(d.removal()))
}

// inTurn returns a job that runs statements until one fails.
func inTurn(statements []string) func(context.Context, *pgx.Conn) error {
	return func(ctx context.Context, conn *pgx.Conn) error {
		for _, statement := range statements {
			if _, err := conn.Exec(ctx, statement); err != nil {
				_, _ = conn.Exec(ctx, "ROLLBACK") // the connection will be used again
				return err
			}
		}
		return nil
	}
}
