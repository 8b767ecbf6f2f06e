// Package suspect finds where a key can end up in a smallint or an integer, which
// cannot hold a Snowflake ID. It serves pgsnow plan, the header of an adoption's
// file, pgsnow doctor and pgsnow check, and works before an adoption and after it.
//
// Its evidence comes from three packages, in this order:
//
//   - schema follows foreign keys and reads checks, which are proof;
//   - guess goes by names and by samples of values;
//   - flow follows the keys through functions, views, rules and policies.
//
// Only the first is complete, so no report is an all-clear. The package only
// reads, and its cost grows in step with the schema, not with the rows.
package suspect

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/pgsnow/pgsnow/internal/adopt/suspect/flow"
	"github.com/pgsnow/pgsnow/internal/adopt/suspect/guess"
	"github.com/pgsnow/pgsnow/internal/adopt/suspect/schema"
)

// A Column is a row of pg_attribute. An inherited one stands for its parent's.
type Column = schema.Address

// A Request names the keys to follow, and what a migration is about to change.
type Request struct {
	Keys    []Column // they take IDs, or will
	Adopted bool     // also follow every key that is seen to take IDs already
	Widened []Column // every column that the migration makes a bigint
	Kept    []Column // the columns that are known to hold no key
	Dropped []uint32 // the sequences that the migration drops
	Accept  []string // functions that may break, with or without their schema and their parameters
	NoGuess bool     // do not guess from the names or the values of columns
}

// Find follows the keys through the database. It works in a savepoint of tx,
// and leaves no lock or setting behind.
func Find(ctx context.Context, tx pgx.Tx, req Request) (report *Report, err error) {
	marks := schema.Request{Keys: req.Keys, Adopted: req.Adopted, Widened: req.Widened, Kept: req.Kept, Dropped: req.Dropped}
	err = search(ctx, tx, marks, func(s *schema.Schema) error {
		if err := s.RuleOut(ctx); err != nil {
			return err
		}
		if !req.NoGuess {
			// How much should matching values count, if a column's name says nothing? Before an adoption a wrong
			// guess costs four bytes a row. After it, a wrong "likely" would fail every run of doctor.
			unnamed := schema.Likely
			if req.Adopted {
				unnamed = schema.Possible
			}
			if err := guess.Weigh(ctx, s, unnamed); err != nil {
				return err
			}
		}
		routines, err := follow(ctx, s)
		report = newReport(s, routines, req.Accept)
		return err
	})
	return report, err
}

// Holders returns the columns of an adopted database that hold Snowflake IDs, each with
// the name of its key. They are the keys, the columns that foreign keys, views and
// functions pass them to, and the bigints that are named for a table with such a key.
// A partition's column is listed beside its parent's.
func Holders(ctx context.Context, tx pgx.Tx) (map[Column]string, error) {
	holders := map[Column]string{}
	return holders, search(ctx, tx, schema.Request{Adopted: true}, func(s *schema.Schema) error {
		guess.HoldNamedBigints(s)
		_, err := follow(ctx, s)
		for address, c := range s.ByAddress {
			if c.Key != nil {
				holders[address] = c.Key.Label()
			}
		}
		return err
	})
}

// search reads the schema, marks its keys and passes it to examine, all in a savepoint.
func search(ctx context.Context, tx pgx.Tx, req schema.Request, examine func(*schema.Schema) error) (err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("looking for narrow integers: %w", err)
		}
	}()
	savepoint, err := tx.Begin(ctx)
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, savepoint.Rollback(ctx)) }()
	s, err := schema.Load(ctx, savepoint)
	if err != nil {
		return err
	}
	if err := s.MarkKeys(ctx, req); err != nil {
		return err
	}
	return examine(s)
}

// follow follows the keys through the functions. If there are no keys, it does not read the functions at all.
func follow(ctx context.Context, s *schema.Schema) ([]flow.Routine, error) {
	if !slices.ContainsFunc(s.Columns, func(c *schema.Column) bool { return c.Key != nil }) {
		return nil, nil
	}
	return flow.Follow(ctx, s)
}
