// Package suspect finds where a key can end up in a smallint or an integer, which
// cannot hold a Snowflake ID. It serves pgsnow plan, the header of an adoption's
// file and pgsnow doctor, and works before an adoption and after it.
//
// It gathers four kinds of evidence, each in a file of its own:
//
//   - keys.go: foreign keys, which are proof;
//   - names.go: what a column and its neighbours are called;
//   - values.go: bounded samples of a column's values;
//   - flow.go: where functions, views, rules and policies pass a key.
//
// Only the first is complete, so no report is an all-clear. The package only
// reads, and its cost grows in step with the schema, not with the rows.
package suspect

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"
)

// A Column is a row of pg_attribute. An inherited one stands for its parent's.
type Column struct {
	Table  uint32
	Number int16
}

// A Request names the keys to follow, and what a migration is about to change.
type Request struct {
	Keys    []Column // they take IDs, or will
	Adopted bool     // also follow every key that is seen to take IDs already
	Widened []Column // every column that the migration makes a bigint
	Dropped []uint32 // the sequences that it drops
}

// Find follows the keys through the database. It works in a savepoint of tx,
// and leaves no lock or setting behind.
func Find(ctx context.Context, tx pgx.Tx, req Request) (*Report, error) {
	f, err := search(ctx, tx, req, false)
	if err != nil {
		return nil, err
	}
	return f.report(), nil
}

func search(ctx context.Context, tx pgx.Tx, req Request, bigints bool) (*finder, error) {
	savepoint, err := tx.Begin(ctx)
	if err != nil {
		return nil, fmt.Errorf("looking for narrow integers: %w", err)
	}
	f := &finder{reader: reader{tx: savepoint}}
	err = f.find(ctx, req, bigints)
	if undone := savepoint.Rollback(ctx); err == nil {
		err = undone
	}
	if err != nil {
		return nil, fmt.Errorf("looking for narrow integers: %w", err)
	}
	return f, nil
}

// A finder is the state of one search.
type finder struct {
	reader
	schema
	keys []*key
}

func (f *finder) find(ctx context.Context, req Request, bigints bool) error {
	if err := f.loadTables(ctx); err != nil {
		return err
	}
	if err := f.markKeys(ctx, req); err != nil || len(f.keys) == 0 {
		return err
	}
	if bigints {
		f.holdNamedBigints()
	}
	if err := f.weighColumns(ctx); err != nil {
		return err
	}
	if err := f.loadRoutines(ctx); err != nil {
		return err
	}
	f.followFlows()
	return nil
}
