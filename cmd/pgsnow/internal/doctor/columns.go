package doctor

import (
	"context"
	"fmt"
	"math"

	"github.com/jackc/pgx/v5"

	"github.com/pgsnow/pgsnow/internal/pg"
)

// reference is a row of columns.sql. Names are quoted as SQL needs them.
type reference struct {
	Table, Column, Type string
	KeyTable, KeyColumn string
	Certain             bool // by foreign keys, not by the column's name
	Minted              bool // the key defaults to next_id()
	Supplied            bool // the key has no default and no foreign key
}

// contents is what a look at a key's values showed.
type contents int

const (
	unknown contents = iota // no rows, or none that this role may read
	small
	large // beyond the largest integer
)

func (e *exam) columns(ctx context.Context) ([]Finding, error) {
	references, err := query(ctx, e.pool, pgx.RowToStructByPos[reference], columnsSQL)
	if err != nil {
		return nil, err
	}
	var findings []Finding
	reported, keys := map[string]bool{}, map[string]contents{}
	for _, r := range references {
		column, key := r.Table+"."+r.Column, r.KeyTable+"."+r.KeyColumn
		if reported[column] {
			continue
		}
		if _, seen := keys[key]; !seen && !r.Minted {
			if keys[key], err = e.look(ctx, r); err != nil {
				return nil, err
			}
		}
		if why := r.evidence(keys[key]); why != "" {
			reported[column] = true
			relation := "refers to " + key + ", which "
			if column == key {
				relation = ""
			} else if !r.Certain {
				relation = "by its name " + relation
			}
			findings = append(findings, problem(fmt.Sprintf("%s is %s, but %s%s", column, r.Type, relation, why),
				fmt.Sprintf("Widen it, which rewrites the table under an exclusive lock: ALTER TABLE %s ALTER COLUMN %s TYPE bigint;", r.Table, r.Column))...)
		}
	}
	if findings == nil {
		return ok("no integer column refers to a Snowflake key"), nil
	}
	return findings, nil
}

// evidence says why the key counts as a Snowflake key, or returns "". The
// catalog does not show that a key is minted in Go, so its values decide.
func (r reference) evidence(values contents) string {
	switch {
	case r.Minted:
		return "defaults to next_id()"
	case values == large:
		return "already holds IDs beyond 32 bits"
	case values == unknown && r.Supplied && r.Certain:
		return "is a bigint with no default, as a key minted in Go is"
	}
	return ""
}

func (e *exam) look(ctx context.Context, r reference) (contents, error) {
	largest, err := query(ctx, e.pool, pgx.RowTo[*int64], fmt.Sprintf("SELECT max(%s)::bigint FROM %s", r.KeyColumn, r.KeyTable))
	switch pg.State(err) {
	case "42501", "55P03", "57014", "42P01", "0A000": // no right, locked, too slow, just dropped, unlogged on a standby
		return unknown, ctx.Err()
	}
	switch {
	case err != nil || largest[0] == nil:
		return unknown, err
	case *largest[0] > math.MaxInt32:
		return large, nil
	}
	return small, nil
}
