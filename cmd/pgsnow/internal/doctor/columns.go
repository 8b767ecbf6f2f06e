package doctor

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/pgsnow/pgsnow/internal/adopt/suspect"
)

// columns reports what is likely to take a Snowflake key into a narrow integer
// as a problem, and names what only may.
func (e *exam) columns(ctx context.Context) ([]Finding, error) {
	var report *suspect.Report
	err := reading(ctx, e.pool, func(tx pgx.Tx) (err error) {
		report, err = suspect.Find(ctx, tx, suspect.Request{Adopted: true})
		return err
	})
	if err != nil {
		return nil, err
	}
	var findings []Finding
	var doubtful []string
	for _, s := range report.Columns {
		if !s.Likely {
			doubtful = append(doubtful, s.Name)
			continue
		}
		findings = append(findings, problem(fmt.Sprintf("%s is %s, but %s", s.Name, s.Type, strings.Join(s.Evidence, ", and ")), e.widening(s))...)
	}
	for _, f := range report.Functions {
		if !f.Likely {
			doubtful = append(doubtful, f.Name)
			continue
		}
		findings = append(findings, problem(fmt.Sprintf("%s %s %s", f.Kind, f.Name, strings.Join(f.Evidence, ", and ")),
			"Change it to work with a bigint key. If it is sound as it is, put pgsnow:ignore in its COMMENT.")...)
	}

	var doubts []string
	if doubtful != nil {
		doubts = append(doubts, fmt.Sprintf("Less likely (%s says why): %s.", e.command("plan --all"), suspect.Some(doubtful, 20)))
	}
	if findings != nil && doubts == nil {
		return findings, nil
	}
	verdict := "nothing else found is likely to take a Snowflake key."
	if report.Keys == 0 {
		verdict = "no key was seen to take Snowflake IDs."
	} else if findings == nil {
		verdict = "no integer found in the database is likely to take a Snowflake key."
	}
	return append(findings, ok(strings.Join(slices.Concat([]string{verdict}, doubts, report.Unread), " "))...), nil
}

func (e *exam) widening(s suspect.Suspect) string {
	wide := "bigint"
	if s.IsArray {
		wide = "bigint[]"
	}
	return fmt.Sprintf("Widen it with %s (or, if it holds no key, put pgsnow:ignore in its COMMENT). "+
		"Where no view or policy uses it, this does too, under an exclusive lock: ALTER TABLE %s ALTER COLUMN %s TYPE %s;",
		e.command("sql widen "+shellWord(s.Name)), s.Table, s.Quoted, wide)
}
