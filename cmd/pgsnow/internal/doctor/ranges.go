package doctor

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

//go:embed ranges.sql
var rangesSQL string

// A limitedSequence is a row of ranges.sql.
type limitedSequence struct {
	Name    string
	Key     string // the column that it fills, if any
	Ascends bool
	Reading string // an expression for its present value; empty if this role has none
	Limits  []rangeLimit
}

// A rangeLimit is the range of a sequence itself, or of a column that takes its values.
type rangeLimit struct {
	Column, Type string // empty for the sequence's own
	Refers       bool   // by a foreign key
	First, Last  int64
}

// ranges reports each sequence that has used more than half of a range that it must stay in.
func (e *exam) ranges(ctx context.Context) ([]Finding, error) {
	sequences, err := query(ctx, e.pool, pgx.RowToStructByPos[limitedSequence], rangesSQL)
	if err != nil {
		return nil, err
	}
	all := len(sequences)
	sequences = slices.DeleteFunc(sequences, func(s limitedSequence) bool { return s.Reading == "" })
	unread := all - len(sequences)

	var findings []Finding
	// Each reading holds a lock until its transaction ends, and the server has room for only so many.
	for batch := range slices.Chunk(sequences, 100) {
		var readings []string
		for _, s := range batch {
			readings = append(readings, s.Reading+"::bigint")
		}
		values, err := query(ctx, e.pool, pgx.RowTo[*int64], "SELECT unnest(ARRAY["+strings.Join(readings, ", ")+"])")
		if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && (refusal.Code == pgerrcode.LockNotAvailable || refusal.Code == pgerrcode.UndefinedTable) {
			unread += len(batch) // a migration is under way
			continue
		} else if err != nil {
			return nil, err
		}
		for i, value := range values {
			if value != nil {
				findings = append(findings, e.judgeRange(batch[i], *value)...)
			}
		}
	}
	if unread > 0 {
		return append(findings, ok(fmt.Sprintf("%d of %d limited sequences were not read: they are locked, or this role may read neither them nor their tables.", unread, all))...), nil
	}
	if findings == nil {
		return ok("no sequence has used half of its range, or of a column's that takes its values."), nil
	}
	return findings, nil
}

func (e *exam) judgeRange(s limitedSequence, value int64) []Finding {
	var details, columns []string
	ownLimit := false
	for _, l := range s.Limits {
		used := (float64(value) - float64(l.First)) / (float64(l.Last) - float64(l.First))
		if s.Ascends && value >= l.Last || !s.Ascends && value <= l.Last {
			used = 1
		}
		if used <= 0.5 {
			continue
		}
		whose := "its own range"
		if l.Column == "" {
			ownLimit = true
		} else {
			whose = fmt.Sprintf("the range of the %s column %s", l.Type, l.Column)
			columns = append(columns, l.Column)
		}
		// Rounded down, so that 100% means that nothing is left.
		details = append(details, fmt.Sprintf("%.1f%% of %s, which ends at %d", math.Floor(used*1000)/10, whose, l.Last))
	}
	if details == nil {
		return nil
	}
	// Widening a key takes its sequence and its references along.
	if s.Key != "" && (ownLimit || slices.Contains(columns, s.Key)) {
		columns = slices.DeleteFunc(columns, func(column string) bool {
			return column == s.Key || slices.ContainsFunc(s.Limits, func(l rangeLimit) bool { return l.Column == column && l.Refers })
		})
		columns = slices.Insert(columns, 0, s.Key)
	}
	var advice []string
	if len(columns) > 0 {
		for i := range columns {
			columns[i] = shellWord(columns[i])
		}
		advice = append(advice, fmt.Sprintf("Apply the migration that %s writes.", e.command("sql widen "+strings.Join(columns, " "))))
	}
	if ownLimit && s.Key == "" {
		advice = append(advice, fmt.Sprintf("Once all that takes its values can hold a bigint, run: ALTER SEQUENCE %s AS bigint %s;",
			s.Name, map[bool]string{true: "NO MAXVALUE", false: "NO MINVALUE"}[s.Ascends]))
	}
	return problem(fmt.Sprintf("the sequence %s is at %d, and has used %s", s.Name, value, strings.Join(details, ", and ")),
		strings.Join(advice, " ")+" If it will never get that far, put pgsnow:ignore in the sequence's COMMENT.")
}
