package migrate

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
	"github.com/pressly/goose/v3/database"

	"github.com/pgsnow/pgsnow/internal/pg"
)

// store is goose's version table, in the shape goose gives it. Goose's own
// store writes names into SQL unquoted and uses prepared statements, which a
// pooler in transaction mode may not carry.
type store struct {
	schema, name  string
	begin, create string
	args          []any
}

var _ database.StoreExtender = store{}

func (s Set[T]) store(db *sql.DB) store {
	return store{s.Schema, s.VersionTable, s.frame("begin"), s.frame("create"), Unprepared(db)}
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
func (s store) guarded(from int64, script string) *goose.GoFunc {
	return &goose.GoFunc{RunTx: func(ctx context.Context, tx *sql.Tx) error {
		if _, err := tx.ExecContext(ctx, s.begin); err != nil {
			return err
		}
		version, err := s.GetLatestVersion(ctx, tx)
		if err != nil {
			return err
		}
		if version != from {
			return errOvertaken
		}
		_, err = tx.ExecContext(ctx, script)
		return err
	}}
}

func (s store) Tablename() string { return pg.Ident(s.schema) + "." + pg.Ident(s.name) }

func (s store) TableExists(ctx context.Context, db database.DBTxConn) (exists bool, err error) {
	query := "SELECT EXISTS (SELECT FROM pg_catalog.pg_tables WHERE schemaname = " + pg.Literal(s.schema) +
		" AND tablename = " + pg.Literal(s.name) + ")"
	err = db.QueryRowContext(ctx, query, s.args...).Scan(&exists)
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
	_, err := db.ExecContext(ctx, s.insertSQL(req.Version))
	return err
}

func (s store) Delete(ctx context.Context, db database.DBTxConn, version int64) error {
	_, err := db.ExecContext(ctx, s.deleteSQL(version))
	return err
}

func (s store) insertSQL(version int64) string {
	return fmt.Sprintf("INSERT INTO %s (version_id, is_applied) VALUES (%d, true);\n", s.Tablename(), version)
}

func (s store) deleteSQL(version int64) string {
	return fmt.Sprintf("DELETE FROM %s WHERE version_id = %d;\n", s.Tablename(), version)
}

// GetMigration serves goose's status reports, which nothing here asks for.
func (store) GetMigration(context.Context, database.DBTxConn, int64) (*database.GetMigrationResult, error) {
	return nil, errors.ErrUnsupported
}

func (s store) GetLatestVersion(ctx context.Context, db database.DBTxConn) (version int64, err error) {
	query := "SELECT coalesce(pg_catalog.max(version_id), 0) FROM " + s.Tablename()
	err = db.QueryRowContext(ctx, query, s.args...).Scan(&version)
	return version, err
}

// ListMigrations lists newest first. Versions have no gaps and are applied in
// order, so the latest tells all.
func (s store) ListMigrations(ctx context.Context, db database.DBTxConn) ([]*database.ListMigrationsResult, error) {
	latest, err := s.GetLatestVersion(ctx, db)
	if err != nil {
		return nil, err
	}
	var applied []*database.ListMigrationsResult
	for v := latest; v >= 0; v-- {
		applied = append(applied, &database.ListMigrationsResult{Version: v, IsApplied: true})
	}
	return applied, nil
}
