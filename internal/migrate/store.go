package migrate

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3/database"

	"github.com/pgsnow/pgsnow/internal/pg"
)

// store is goose's version table, in the shape goose gives it. Goose's own
// store writes names into SQL unquoted and uses prepared statements, which a
// pooler in transaction mode may not carry.
type store struct {
	schema, name  string
	begin, create string
	version       string // an expression
	args          []any
}

var _ database.StoreExtender = store{}

func (s Set[T]) store(db *sql.DB) store {
	return store{s.Schema, s.VersionTable, s.frame("begin", "expectCoordinator", "keepLocal"), s.frame("create"), s.version(), Unprepared(db)}
}

// Unprepared returns the arguments that keep a query without parameters from
// becoming a named prepared statement on db.
func Unprepared(db *sql.DB) []any {
	if _, ok := db.Driver().(*stdlib.Driver); ok {
		return []any{pgx.QueryExecModeExec}
	}
	return nil
}

// guarded runs script under the lock, provided that the schema is still at
// version from.
func (s store) guarded(from int64, script string) func(context.Context, *sql.Tx) error {
	return func(ctx context.Context, tx *sql.Tx) error {
		if _, err := tx.ExecContext(ctx, s.begin); err != nil {
			return err
		}
		version, err := s.GetLatestVersion(ctx, tx)
		if err != nil {
			return err
		}
		if version != from {
			return ErrOvertaken
		}
		_, err = tx.ExecContext(ctx, script)
		return err
	}
}

func (s store) Tablename() string { return pg.Ident(s.schema) + "." + pg.Ident(s.name) }

func (s store) TableExists(ctx context.Context, db database.DBTxConn) (exists bool, err error) {
	query := "SELECT EXISTS (SELECT FROM pg_catalog.pg_tables WHERE schemaname = " + pg.Literal(s.schema) +
		" AND tablename = " + pg.Literal(s.name) + ")"
	err = pg.RowOnPrimary(ctx, db, query, s.args...).Scan(&exists)
	return exists, err
}

func (s store) CreateVersionTable(ctx context.Context, db database.DBTxConn) error {
	_, err := db.ExecContext(ctx, s.begin+s.create)
	return err
}

func (s store) Insert(ctx context.Context, db database.DBTxConn, req database.InsertRequest) error {
	if req.Version == 0 {
		return nil // created with the table
	}
	_, err := db.ExecContext(ctx, recordSQL(s.Tablename(), req.Version))
	return err
}

// recordSQL gives the version table the rows that it lacks, up to version. It first
// sets the table's sequence, which logical replication and a load of rows leave behind.
func recordSQL(table string, version int64) string {
	return fmt.Sprintf(`SELECT setval(pg_get_serial_sequence(%[2]s, 'id'), max(id)) FROM %[1]s;
INSERT INTO %[1]s (version_id, is_applied)
SELECT version, true FROM generate_series(0, %[3]d) AS version WHERE version NOT IN (SELECT version_id FROM %[1]s);
`, table, pg.Literal(table), version)
}

// Delete serves goose's Down, which commits step by step. [Set.Down] does without it.
func (store) Delete(context.Context, database.DBTxConn, int64) error { return errors.ErrUnsupported }

func (s store) GetMigration(ctx context.Context, db database.DBTxConn, version int64) (*database.GetMigrationResult, error) {
	latest, err := s.GetLatestVersion(ctx, db)
	if err != nil {
		return nil, err
	}
	if version > latest {
		return nil, database.ErrVersionNotFound
	}
	return &database.GetMigrationResult{IsApplied: true}, nil
}

func (s store) GetLatestVersion(ctx context.Context, db database.DBTxConn) (version int64, err error) {
	err = pg.RowOnPrimary(ctx, db, "SELECT "+s.version, s.args...).Scan(&version)
	return version, err
}

// ListMigrations serves goose's own choice of what to apply, which [Set.UpFrom] makes instead.
func (store) ListMigrations(context.Context, database.DBTxConn) ([]*database.ListMigrationsResult, error) {
	return nil, errors.ErrUnsupported
}
